"""The values of a block's variables and of its shared memory at any step, rebuilt from the stores that led there."""

import bisect
import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from workbench.core.signatures import CType
from workbench.core.source import Source
from workbench.devices.cpu import layout
from workbench.devices.watching import Happening
from workbench.trace.arrays import TracedArray, Values, dtype_for, numbers_in
from workbench.trace.records import WARP, WRITES, as_booleans, is_local, lanes_of
from workbench.trace.timeline import Frame, Timeline, Visit

_MOST_CHECKPOINTS = 64


class Held(NamedTuple):
    """What one variable holds in the lanes of a warp."""

    type: CType
    lanes: int
    """The lanes that have reached its declaration."""
    data: Values
    is_set: Values
    """Whether each byte of `data` has been stored. Both have a row for each lane."""
    changed_at: int
    """The row of the latest store to it."""

    def values(self) -> list[Any]:
        """Its value in each lane. A struct is a dict, an array a list, and None stands for what was never set."""
        return _decoded(self.type, self.data, self.is_set)


class Variables:
    def __init__(self, timeline: Timeline) -> None:
        self._timeline, self._records, self._locals = timeline, timeline.records, timeline.launch.steps.locals
        self._history = functools.cache(self._rows_about)

    def in_scope(self, frame: Frame, line: int, row: int) -> dict[str, int]:
        """The number of each variable that a line of a frame can name. An inner one hides an outer one."""
        begun = (number for number, declarations in frame.variables.items() if declarations[0].row < row)
        return {self._locals[number].name: number for number in begun if line in self._locals[number].lines}

    def held(self, warp: int, frame: Frame, number: int, row: int) -> Held:
        """A variable just before a row. A reference to another of the thread's variables stands for that."""
        declarations = [each for each in frame.variables[number] if each.row < row]
        lanes, type = sum(each.lanes for each in declarations), self._locals[number].type
        held = self._at(warp, declarations[0].address, type, lanes, row)
        if type.spelling == "&" and type.element and type.element.size:
            targets = {value for lane, value in enumerate(held.values()) if lanes >> lane & 1}
            if len(targets) == 1 and (address := _in_stack(targets.pop())):
                return self._at(warp, address, type.element, lanes, row)
        return held

    def _at(self, warp: int, address: int, type: CType, lanes: int, before: int) -> Held:
        data, is_set = np.zeros((WARP, type.size), np.uint8), np.zeros((WARP, type.size), bool)
        wanted = np.repeat(as_booleans(lanes)[:, None], type.size, axis=1)
        rows, changed_at = self._history(warp, address, type.size), -1
        for position in range(bisect.bisect_left(rows, before) - 1, -1, -1):
            record = self._records[rows[position]]
            active = as_booleans(record.active)
            if record.kind == Happening.VARIABLE:
                if 0 <= address - record.address < self._locals[record.number].type.size:
                    wanted[active] = False
            else:
                offsets = (self._records.addresses(record) - address)[:, None] + np.arange(record.size)
                lane, part = np.nonzero(active[:, None] & (offsets >= 0) & (offsets < type.size))
                is_new = wanted[lane, offsets[lane, part]]
                lane, part = lane[is_new], part[is_new]
                data[lane, offsets[lane, part]] = self._records.values(record)[lane, part]
                is_set[lane, offsets[lane, part]], wanted[lane, offsets[lane, part]] = True, False
                changed_at = max(changed_at, rows[position] if len(lane) else -1)
            if not wanted.any():
                break
        return Held(type, lanes, data, is_set, changed_at)

    def _rows_about(self, warp: int, address: int, size: int) -> list[int]:
        """The rows of a warp that may store to some bytes of local memory, or begin the variable that has them."""
        rows = self._timeline.rows[warp]
        table = self._records.table[rows]
        start = table["address"].astype(np.int64)
        is_uneven = table["lists_addresses"] | (table["stride"] != 0)
        is_near = (start < address + size) & (start + table["size"] > address)
        in_stack = abs(start - layout.LOCAL_WINDOW) < 1 << 38
        stores = self._records.accesses(WRITES)[rows] & in_stack & (is_uneven | is_near)
        sizes = np.array([each.type.size for each in self._locals])[
            np.where(table["kind"] == Happening.VARIABLE, table["number"], 0)
        ]
        begins = (table["kind"] == Happening.VARIABLE) & (start <= address) & (address < start + sizes)
        return rows[stores | begins].tolist()  # type: ignore[no-any-return]

    def after_line(self, name: str, source: Source, line: int) -> dict[int, list[Any]]:
        """A variable's value each time that a thread has finished a line, by the thread's number."""
        found: dict[int, list[Any]] = {}
        for warp, visits in enumerate(self._timeline.visits):
            for visit, lanes in sorted(self._finishing(visits, source, line), key=lambda pair: pair[0].end):
                if (number := self.in_scope(visit.frame, line, visit.end).get(name)) is not None:
                    held = self.held(warp, visit.frame, number, visit.end)
                    values = held.values()
                    for lane in lanes_of(lanes & held.lanes):
                        found.setdefault(warp * WARP + lane, []).append(values[lane])
        return dict(sorted(found.items()))

    def _finishing(self, visits: list[Visit], source: Source, line: int) -> Iterator[tuple[Visit, int]]:
        """Yields each visit to a line, with the lanes that then leave the line or begin a loop's next pass."""
        timeline, unfinished = self._timeline, dict[Frame, list[tuple[Visit, int]]]()
        on_line = {
            n for n, mark in enumerate(timeline.marks) if mark.line == line and timeline.source_of(mark) == source
        }
        for visit in visits:
            earlier = unfinished.pop(visit.frame, [])
            if visit.mark not in on_line or timeline.marks[visit.mark].begins_pass:
                yield from ((each, lanes & visit.lanes) for each, lanes in earlier if lanes & visit.lanes)
            remaining = [(each, lanes & ~visit.lanes) for each, lanes in earlier if lanes & ~visit.lanes]
            if remaining := remaining + ([(visit, visit.lanes)] if visit.mark in on_line else []):
                unfinished[visit.frame] = remaining
        for frame, earlier in unfinished.items():
            yield from ((each, lanes & frame.left) for each, lanes in earlier)


class SharedMemory:
    """One array of a block's shared memory."""

    def __init__(self, timeline: Timeline, array: TracedArray) -> None:
        self.array, self._records, table = array, timeline.records, timeline.records.table
        is_near = abs(table["address"].astype(np.int64) - array.start) < 1 << layout.SHARED_SHIFT
        rows = np.flatnonzero(self._records.accesses(WRITES) & (is_near | table["lists_addresses"])).tolist()
        self._writes = sorted((timeline.step_of(row), row) for row in rows)
        self._distance = max(256, len(rows) // _MOST_CHECKPOINTS)
        size = len(array.addresses)
        self._checkpoints: list[tuple[Values, Values]] = [(np.zeros(size, np.uint8), np.full(size, -1, np.int32))]

    def after(self, step: int) -> list[Any]:
        """The elements in C order, with None for each that nothing has written."""
        count = bisect.bisect_left(self._writes, (step + 1,))
        start = min(count // self._distance, len(self._checkpoints) - 1)
        data, rows = (each.copy() for each in self._checkpoints[start])
        for done, (_, row) in enumerate(self._writes[start * self._distance : count], start * self._distance + 1):
            record = self._records[row]
            offsets = (self._records.addresses(record) - self.array.start)[:, None] + np.arange(record.size)
            inside = as_booleans(record.active)[:, None] & (offsets >= 0) & (offsets < len(data))
            inside[inside] = rows[offsets[inside]] < row  # warps take turns here, and the device's order decides
            data[offsets[inside]], rows[offsets[inside]] = self._records.values(record)[inside], row
            if done == len(self._checkpoints) * self._distance:
                self._checkpoints.append((data.copy(), rows.copy()))
        is_written = (rows >= 0).reshape(-1, self.array.dtype.itemsize).any(axis=1)
        values = numbers_in(data, self.array.dtype).tolist()
        return [value if written else None for value, written in zip(values, np.ravel(is_written), strict=True)]


def _in_stack(address: int | None) -> int | None:
    """An address of a thread's own variable as records have it; None for any other, and for a local array's."""
    offset = (address or 0) - layout.LOCAL_WINDOW - layout.LOCAL_START
    return layout.LOCAL_WINDOW + offset if address and is_local(address) and 0 <= offset < layout.LOCAL_START else None


def _decoded(type: CType, data: Values, is_set: Values) -> list[Any]:
    def part(inner: CType, offset: int) -> list[Any]:
        return _decoded(inner, data[:, offset : offset + inner.size], is_set[:, offset : offset + inner.size])

    if type.fields:
        members = {each.name: part(each.type, each.offset) for each in type.fields}
        return [dict(zip(members, values, strict=True)) for values in zip(*members.values(), strict=True)]
    if type.kind == "array" and type.element:
        elements = _decoded(type.element, *(each.reshape(-1, type.element.size) for each in (data, is_set)))
        return [elements[start : start + type.count] for start in range(0, len(elements), type.count)]
    values = numbers_in(np.ascontiguousarray(data), dtype_for(type)).tolist()
    return [value if known else None for value, known in zip(values, np.ravel(is_set.all(axis=1)), strict=True)]
