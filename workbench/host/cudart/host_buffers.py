"""Finds where the host's buffer at an address ends: on the heap, in a stack frame, or among the static variables."""

import bisect
import re
import struct
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from workbench.host.channel import Channel, Order
from workbench.system import processor

FRAME_LAYOUTS = ".frames"
"""The suffix of the files, beside the executable, in which clang has recorded each function's stack slots."""

_IN_HEAP, _IN_FRAME = 1, 2  # the answers of shim/buffers.cpp
_OBJECT, _FUNCTION = 1, 2  # ELF's types of symbols
_SLOT = re.compile(r"Offset: +'(-?\d+)'.*?Type: +(\w+).*?Align: +'(\d+)'.*?Size: +'(\d+)'", re.DOTALL)
_STACK_ALIGNMENT = 16


class HostBuffer(NamedTuple):
    start: int
    size: int
    kind: str
    """What it is, as a message says it."""


class HostBuffers:
    def __init__(self, channel: Channel, executable: Path) -> None:
        self._channel, self._executable = channel, executable
        self._frames: dict[bytes, list[tuple[int, int]]] = {}

    def at(self, address: int) -> HostBuffer | None:
        """The buffer that holds an address, or None if that is not known."""
        self._channel.order(Order.LOCATE, address, 0, 0)
        place, first, second = struct.unpack_from("<3Q", self._channel.memory)
        if place == _IN_HEAP:
            return HostBuffer(first, second, "a block on the heap")
        if place == _IN_FRAME:
            function, entry_stack = self._symbol(first - 1, _FUNCTION), second - processor.CURRENT.return_address_bytes
            slots = ((entry_stack + offset, size) for offset, size in (self._slots(function[2]) if function else ()))
            return next(
                (HostBuffer(*slot, "a local variable") for slot in slots if 0 <= address - slot[0] < slot[1]), None
            )
        variable = self._symbol(address, _OBJECT)
        return variable and HostBuffer(*variable[:2], "a static variable")

    def _symbol(self, address: int, type: int) -> tuple[int, int, bytes] | None:
        """The start, size and name of the symbol that holds an address."""
        symbols, names = self._symbols
        index = bisect.bisect_right(symbols, address, key=lambda symbol: symbol[0]) - 1
        start, size, found_type, name = symbols[index]
        if found_type != type or not 0 <= address - start < size:
            return None
        return start, size, names[name : names.index(0, name)]

    @cached_property
    def _symbols(self) -> tuple[list[tuple[int, int, int, int]], bytes]:
        """The executable's symbols by address, and their names. pyelftools is too slow to unpack them all."""
        from elftools.elf.elffile import ELFFile

        with self._executable.open("rb") as file:
            elf: Any = ELFFile(file)
            table, names = (elf.get_section_by_name(name).data() for name in (".symtab", ".strtab"))
        entries = struct.iter_unpack("<IBBHQQ", table)
        return sorted((start, size, info & 15, name) for name, info, _, _, start, size in entries if size), names

    def _slots(self, function: bytes) -> list[tuple[int, int]]:
        """The offset and size of each of a function's local variables, from its stack pointer at entry."""
        if function not in self._frames:
            heading = re.compile(rb"^Function: +'?%b'?$(.*?)^\.\.\.$" % re.escape(function), re.DOTALL | re.MULTILINE)
            files = self._executable.parent.glob(f"*{FRAME_LAYOUTS}")
            records = {record for file in files for record in heading.findall(file.read_bytes())}
            # Two files may each have a static function of this name, and a realigned frame has no fixed offsets.
            slots = _SLOT.findall(records.pop().decode(errors="replace")) if len(records) == 1 else []
            is_fixed = all(int(alignment) <= _STACK_ALIGNMENT for _, _, alignment, _ in slots)
            variables = [(int(offset), int(size)) for offset, type, _, size in slots if type == "Variable"]
            self._frames[function] = sorted(variables, key=lambda slot: -slot[1]) if is_fixed else []
        return self._frames[function]
