"""The records of one watched run, as devices/cpu/runtime/tracer.h lays them out."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from workbench.devices.cpu import abi, layout
from workbench.devices.cpu.abi import AccessFlags
from workbench.devices.watching import Happening, Log
from workbench.trace.arrays import Values

WARP = 32
LANES = np.arange(WARP)
WRITES, READS = int(AccessFlags.WRITES), int(AccessFlags.READS)


class Record(NamedTuple):
    time: int
    block: int
    address: int
    stride: int
    number: int
    active: int
    payload: int
    kind: int
    flags: int
    warp: int
    size: int
    lists_addresses: bool
    has_one_value: bool


_DTYPE = np.dtype(abi.TraceRecord)
assert _DTYPE.names == Record._fields


class Records:
    def __init__(self, log: Log) -> None:
        self.log, self.table = log, np.frombuffer(log.records, _DTYPE)

    def __getitem__(self, row: int) -> Record:
        return Record._make(self.table[row].item())

    def each(self, rows: Values) -> Iterator[tuple[int, Record]]:
        return zip(rows.tolist(), map(Record._make, self.table[rows].tolist()), strict=True)

    def accesses(self, flags: int) -> Values:
        """Whether each record is an access with one of the flags."""
        return (self.table["kind"] == Happening.ACCESS) & (self.table["flags"] & flags != 0)  # type: ignore[no-any-return]

    def address(self, record: Record, lane: int) -> int:
        if record.lists_addresses:
            return int.from_bytes(self._bytes(record.payload + 8 * lane, 8), "little")
        return (record.address + record.stride * lane) % 2**64

    def addresses(self, record: Record) -> Values:
        """The address of each lane. Those of idle lanes mean nothing."""
        if record.lists_addresses:
            return np.frombuffer(self.log.payload, np.int64, WARP, record.payload)
        return record.address + record.stride * LANES

    def value(self, record: Record, lane: int, is_found: bool = False) -> bytes:
        """What a lane has loaded or stored. With `is_found`, what its atomic has found."""
        lanes = 1 if record.has_one_value else WARP
        skipped = lanes if is_found and is_atomic(record) else 0
        return self._bytes(self._values_at(record) + (skipped + lane % lanes) * record.size, record.size)

    def values(self, record: Record) -> Values:
        """The bytes that each lane has loaded or stored, a row for each."""
        lanes = 1 if record.has_one_value else WARP
        values = np.frombuffer(self.log.payload, np.uint8, lanes * record.size, self._values_at(record))
        return values.reshape(WARP, -1) if lanes > 1 else np.broadcast_to(values, (WARP, record.size))

    def source_lane(self, shuffle: Record, lane: int) -> int:
        return self.log.payload[shuffle.payload + 4 * lane] % WARP

    def _values_at(self, record: Record) -> int:
        return record.payload + (8 * WARP if record.lists_addresses else 0)

    def _bytes(self, start: int, count: int) -> bytes:
        return self.log.payload[start : start + count]


def is_atomic(record: Record) -> bool:
    return record.flags & (READS | WRITES) == READS | WRITES or bool(record.flags & AccessFlags.COMPARES)


def is_local(address: int) -> bool:
    return address >> layout.SLOT_SHIFT == layout.LOCAL_WINDOW >> layout.SLOT_SHIFT


def lanes_of(mask: int) -> list[int]:
    return [lane for lane in range(WARP) if mask >> lane & 1]


def as_booleans(mask: int) -> Values:
    return mask >> LANES & 1 != 0  # type: ignore[no-any-return]
