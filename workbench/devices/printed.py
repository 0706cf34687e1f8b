"""The memory into which kernels print on the CPU device. A parent can still read it after killing its child."""

import functools
import mmap
import os
import struct
from typing import NamedTuple

from workbench.devices.wire import OUTPUT_LIMIT
from workbench.system import memory_files

_RECORD = struct.Struct("<QI")  # the block, and the length of the text that follows


class Printed(NamedTuple):
    """The event that tells a parent what the finished part of a launch has printed."""

    text: str


def create() -> int:
    descriptor = memory_files.create("gpukernel-printed")
    os.ftruncate(descriptor, OUTPUT_LIMIT)
    return descriptor


@functools.cache
def memory_of(descriptor: int) -> mmap.mmap:
    """The mapping of a file from `create`; for the descriptor -1, memory of this process alone."""
    return mmap.mmap(descriptor, OUTPUT_LIMIT)


def take(memory: mmap.mmap, size: int = OUTPUT_LIMIT) -> str:
    """The text in the order of the blocks, whichever core ran each. It leaves zeros, which end the next text."""
    data = memory[:size]
    memory[: len(data)] = bytes(len(data))
    records, offset = [], 0
    while offset + _RECORD.size < len(data) and (header := _RECORD.unpack_from(data, offset))[1]:
        offset += _RECORD.size + header[1]
        records.append((header[0], data[offset - header[1] : offset]))
    return b"".join(text for _, text in sorted(records, key=lambda record: record[0])).decode(errors="replace")
