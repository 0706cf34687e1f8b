"""Protects the host's pages while unfinished work uses them. shim/watch.cpp is the other end."""

import mmap
import struct
from collections import Counter
from collections.abc import Callable, Iterable
from weakref import WeakKeyDictionary

from workbench import ptx
from workbench.host.channel import Channel, Order
from workbench.host.cudart.footprints import WRITING, Interval, merged
from workbench.host.cudart.ordering import Operation

MOST_RANGES = 1024
_NO_ACCESS, _OPEN = 0, mmap.PROT_READ | mmap.PROT_WRITE
# An access to other bytes of a protected page costs two signals and a request, so only so many are stepped over.
_STEPS_FOR_A_PAGE, _STEPS_IN_ALL = 256, 10_000

Protection = tuple[int, int, int]
"""An interval of whole pages, and its `mprotect` flags."""


def pages_around(start: int, end: int) -> Interval:
    return start - start % mmap.PAGESIZE, ptx.align(end, mmap.PAGESIZE)


class PageGuard:
    def __init__(self, channel: Channel, protectable: Callable[[int], Interval | None]) -> None:
        """Makes a guard. `protectable` gives the pages around an address that hold only what the device shares."""
        self._channel, self._protectable = channel, protectable
        self._wanted: WeakKeyDictionary[Operation, list[Protection]] = WeakKeyDictionary()
        self._table: list[Protection] = []
        self._steps: Counter[int] = Counter()
        self._steps_left = _STEPS_IN_ALL
        channel.before_copying = self.open

    def follow(self, operations: Iterable[Operation]) -> None:
        """Protects the pages of these operations, and no others."""
        wanted = [each for operation in operations for each in self._protections(operation)]
        table = [
            (*interval, flags)
            for flags in (mmap.PROT_READ, _NO_ACCESS)  # the later entry wins
            for interval in merged(each[:2] for each in wanted if each[2] == flags)[: MOST_RANGES // 2]
        ]
        self._send(table)

    def ignore(self, operation: Operation) -> None:
        self._wanted[operation] = []

    def follows(self, operation: Operation) -> bool:
        return bool(self._protections(operation))

    def open(self, start: int, end: int) -> None:
        """Lifts the protection from some bytes until the next `follow`, since a system call would fail on them."""
        start, end = pages_around(start, end)
        if any(first < end and start < last for first, last, _ in self._table):
            parts = (
                (*part, flags)
                for first, last, flags in self._table
                for part in ((first, min(last, start)), (max(first, end), last))
            )
            self._send([part for part in parts if part[0] < part[1]][:MOST_RANGES])

    def after_harmless_access(self, address: int, may_step: bool) -> int:
        """The flags that a page is to have once an access has been let through."""
        page = address // mmap.PAGESIZE
        self._steps[page] += 1
        if not may_step or self._steps[page] > _STEPS_FOR_A_PAGE or not self._steps_left:
            return _OPEN
        self._steps_left -= 1
        return min((flags for first, last, flags in self._table if first <= address < last), default=_OPEN)

    def _protections(self, operation: Operation) -> list[Protection]:
        if operation not in self._wanted:
            self._wanted[operation] = [
                (max(start, allowed[0]), min(end, allowed[1]), _NO_ACCESS if way in WRITING else mmap.PROT_READ)
                for way, intervals in operation.footprint.parts
                for (start, end), allowed in {
                    pages_around(*each): self._protectable(each[0]) for each in intervals
                }.items()
                if allowed and start < allowed[1] and allowed[0] < end
            ]
        return self._wanted[operation]

    def _send(self, table: list[Protection]) -> None:
        if table != self._table:
            self._table = table
            self._steps.clear()
            self._channel.send_table(Order.PROTECT, b"".join(struct.pack("<3Q", *each) for each in table))
