"""The shared memory through which arrays reach a child process.

The child works on copies. That is why a launch which faults, times out or is interrupted changes nothing.
"""

import mmap
import os
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from workbench import ptx
from workbench.devices import limits, printed
from workbench.devices.wire import MARGIN, Extent
from workbench.system import memory_files

if TYPE_CHECKING:
    from workbench.devices.arrays import Buffer

_KEPT_BYTES = 64 << 20  # fresh pages are slow, so this much stays allocated between launches


class Arena:
    def __init__(self, start: int, alignment: int) -> None:
        """Makes an arena whose first `start` bytes are not for arrays."""
        self.descriptor = memory_files.create("gpukernel-arrays")
        self.printed = printed.create()
        """The descriptor of the file into which kernels print."""
        self.memory: mmap.mmap | None = None
        self._start, self._alignment = start, alignment

    def fill(self, buffers: "Sequence[Buffer]") -> tuple[tuple[Extent, ...], mmap.mmap]:
        """Copies the buffers in. Returns where each is, and the memory. Raises OutOfMemoryError."""
        extents, end = [], self._start
        for b in buffers:
            extents.append(Extent(end, b.size, b.writable, b.name, b.element_size, b.symbol, b.const, b.start))
            end = ptx.align(end + b.size + MARGIN, self._alignment)
        if self.memory is None or len(self.memory) < end:
            limits.require_memory("copies of the arrays need", end - len(self.memory or b""))
            os.ftruncate(self.descriptor, end)
            self.memory = mmap.mmap(self.descriptor, end, mmap.MAP_SHARED | mmap.MAP_POPULATE)
        for buffer, extent in zip(buffers, extents, strict=True):
            buffer.read_into(self.memory, extent.offset)
        return tuple(extents), self.memory

    def take_printed(self) -> str:
        """What the kernel had printed when its child was killed."""
        with mmap.mmap(self.printed, 0) as memory:
            return printed.take(memory)

    def trim(self) -> None:
        """Gives back what a child has added at the end, and all of a large arena."""
        if self.memory and len(self.memory) <= _KEPT_BYTES:
            os.ftruncate(self.descriptor, len(self.memory))
        else:
            self.clear()

    def clear(self) -> None:
        self.memory = None
        os.ftruncate(self.descriptor, 0)


def write_back(changes: "Iterable[tuple[Buffer, object, int]]") -> None:
    """Fills each buffer from some memory at an offset: all or none, since an interrupt waits for the last."""
    interrupt, remaining = None, list(changes)
    while remaining:
        try:
            buffer, memory, offset = remaining[-1]
            buffer.write_from(memory, offset)
            remaining.pop()
        except KeyboardInterrupt as error:
            interrupt = error
    if interrupt:
        raise interrupt
