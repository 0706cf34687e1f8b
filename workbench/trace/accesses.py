"""One thread's read or write of one element, and the way back from it to the launch's inputs."""

import functools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, overload

import numpy as np

from workbench.core.text import number, plural, triple
from workbench.devices.wire import Triple
from workbench.errors import TraceError
from workbench.trace.arrays import TracedArray, spelled
from workbench.trace.launch import TOO_LONG, TracedLaunch
from workbench.trace.records import WARP, WRITES, Record, Records, as_booleans, lanes_of
from workbench.trace.sources import Read

_NAMED, _SHOWN = 4, 12


class _Moment(NamedTuple):
    """The time, thread and addresses of an access, by which another run of its launch finds it again."""

    launch: TracedLaunch
    time: int
    block: int
    thread: int
    addresses: range


@dataclass(frozen=True, repr=False)
class Access:
    array: str
    index: tuple[int, ...]
    value: Any
    line: int
    """The line, counted from the first of its source."""
    block: Triple
    thread: Triple
    launch: int
    """The position of its launch among those of a host function."""
    is_write: bool
    file: str
    member: str
    """The part of a struct, such as `.x`, if it is not the whole element."""
    _moment: _Moment = field(compare=False)

    @property
    def element(self) -> str:
        return spelled(self.array, self.index) + self.member

    @property
    def sources(self) -> tuple["Access", ...]:
        """The reads by the same thread from which a written value was computed, in order."""
        return self._sources[0]

    @property
    def from_other_lanes(self) -> tuple["Access", ...]:
        """The reads by other lanes that reached it through shuffles, votes or the tensor cores."""
        return self._sources[1]

    @functools.cached_property
    def _sources(self) -> tuple[tuple["Access", ...], ...]:
        if not self.is_write:
            return (), ()
        launch, _, block, thread, _ = self._moment
        if any(each.is_shared for each in launch.arrays.values()):
            launch.recording(block, launch.all_warps)  # which `inputs` will need, and which serves here too
        records, sources = launch.recording(block, 1 << thread // WARP)
        return tuple(_of_reads(launch, records, reads) for reads in sources.of(*self._found_in(records)))

    @functools.cached_property
    def inputs(self) -> tuple["Access", ...]:
        """The reads of global memory that a written value comes from, through shared memory and other lanes too."""
        launch, _, block, _, _ = self._moment
        direct = (*self.sources, *self.from_other_lanes)
        if not any(launch.arrays[each.array].is_shared for each in direct):
            return direct
        records, sources = launch.recording(block, launch.all_warps)
        writes, pending = _SharedWrites(launch, records), [self._found_in(records)]
        seen, found = set[Read](), set[Read]()
        while pending:
            for read in (each for reads in sources.of(*pending.pop()) for each in reads):
                address = records.address(records[read.row], read.lane) + read.offset
                if not (array := launch.array_at(address)) or not array.is_shared:
                    found.add(read)
                elif new := set(writes.seen_by(read, address)) - seen:
                    seen |= new
                    pending += new
        return _of_reads(launch, records, sorted(found))

    def _found_in(self, records: Records) -> Read:
        """The same write in a recording of its warp."""
        _, time, _, thread, addresses = self._moment
        rows = np.flatnonzero((records.table["time"] == time) & records.accesses(WRITES))
        lane = thread % WARP
        for row, record in records.each(rows):
            if (
                record.warp == thread // WARP
                and 0 <= (offset := addresses.start - records.address(record, lane)) < record.size
            ):
                return Read(row, lane, offset, len(addresses))
        raise TraceError(f"what comes before this write is {TOO_LONG}; trace a smaller launch")

    @property
    def who(self) -> str:
        """The words for its thread, its block and its line."""
        launch, _, block, thread, _ = self._moment
        return f"{launch.who(block, thread)} on {launch.line_name(self.file, self.line)}"

    def __str__(self) -> str:
        """A sentence on the access. That of a write names its sources, and so runs the launch again."""
        if not self.is_write:
            return f"`{self.element}` was read by {self.who}, and held {number(self.value)}."
        return f"`{self.element}` was written by {self.who}{self.origins}."

    @property
    def origins(self) -> str:
        """The clause that says what a written value comes from."""
        own, others = self.sources, self.from_other_lanes
        if not own and not others:
            return ", from no array"
        clause = f", from {listed(own)}" if own else ""
        if others:
            clause += f"{', and' if own else ','} through other lanes from {listed(others)}"
        if (inputs := self.inputs) and inputs != (*own, *others):
            clause += f", and so from {listed(inputs)}"
        return clause

    def __repr__(self) -> str:
        return f"<{self.element} = {number(self.value)}, {'written' if self.is_write else 'read'} by {self.who}>"


class _SharedWrites:
    """The writes to shared memory in a block's recording."""

    def __init__(self, launch: TracedLaunch, records: Records) -> None:
        rows, lanes, starts, ends = [np.zeros(0, int)], [np.zeros(0, int)], [np.zeros(0, int)], [np.zeros(0, int)]
        for row, record in records.each(np.flatnonzero(records.accesses(WRITES))):
            active = np.flatnonzero(as_booleans(record.active))
            addresses = records.addresses(record)[active]
            if (array := launch.array_at(int(addresses[0]))) and array.is_shared:
                rows.append(np.full(len(active), row))
                lanes.append(active)
                starts.append(addresses)
                ends.append(addresses + record.size)
        order = np.argsort(np.concatenate(starts), kind="stable")
        self._rows, self._lanes, self._starts, self._ends = (
            np.concatenate(x)[order] for x in (rows, lanes, starts, ends)
        )
        self._longest = int((self._ends - self._starts).max(initial=0))

    def seen_by(self, read: Read, address: int) -> Iterator[Read]:
        """Yields the parts of the latest writes whose bytes a read gets."""
        end = address + read.size
        while address < end:
            near = slice(*np.searchsorted(self._starts, (address - self._longest + 1, address + 1)))
            order = self._rows[near] * WARP + self._lanes[near]
            order[(order >= read.row * WARP + read.lane) | (self._ends[near] <= address)] = -1
            if order.max(initial=-1) < 0:
                address += 1
                continue
            at = near.start + int(order.argmax())
            size = min(int(self._ends[at]), end) - address
            yield Read(int(self._rows[at]), int(self._lanes[at]), address - int(self._starts[at]), size)
            address += size


def _of_reads(launch: TracedLaunch, records: Records, reads: Iterable[Read]) -> tuple[Access, ...]:
    found: dict[object, Access] = {}
    for row, lane, offset, size in reads:
        start = records.address(record := records[row], lane) + offset
        if array := launch.array_at(start):
            accesses = within(launch, records, record, lane, array, range(start, start + size), is_write=False)
            found |= {(row, lane, each.element): each for each in accesses}
    return tuple(found.values())


def within(
    launch: TracedLaunch, records: Records, record: Record, lane: int, array: TracedArray, wanted: range, is_write: bool
) -> Iterator[Access]:
    """Yields a lane's access to each element that has some of the wanted addresses."""
    start, geometry, size = records.address(record, lane), launch.job.geometry, array.dtype.itemsize
    data, thread = records.value(record, lane, is_found=not is_write), record.warp * WARP + lane
    first, end = max(start, wanted.start), min(start + record.size, wanted.stop, array.addresses.stop)
    file, line = records.log.lines[record.number]
    for element in range(first - (first - array.start) % size, end, size):
        if (index := array.index_at(element)) is not None:
            own = range(max(element, first), min(element + size, end))
            member, value = array.part(own.start - element, data[own.start - start : own.stop - start])
            yield Access(
                array=array.name,
                index=index,
                value=value,
                line=line,
                block=triple(record.block, geometry.grid),
                thread=triple(thread, geometry.block),
                launch=launch.number,
                is_write=is_write,
                file=file,
                member=member,
                _moment=_Moment(launch, record.time, record.block, thread, own),
            )


class Part(NamedTuple):
    """One launch's accesses to an element."""

    launch: TracedLaunch
    array: TracedArray
    records: Records


class Accesses(Sequence[Access]):
    """The reads or the writes of one element, in order."""

    def __init__(self, element: str, index: tuple[int, ...], is_write: bool, parts: Sequence[Part]) -> None:
        self._element, self._index, self._is_write, self._parts = element, index, is_write, parts
        lanes = [_counts(part.records) for part in parts]
        self._ends = np.cumsum(np.concatenate(lanes), dtype=np.int64)
        self._first_rows = np.cumsum([0, *map(len, lanes)])

    def __len__(self) -> int:
        return int(self._ends[-1]) if len(self._ends) else 0

    @overload
    def __getitem__(self, position: int) -> Access: ...
    @overload
    def __getitem__(self, position: slice) -> list[Access]: ...
    def __getitem__(self, position: int | slice) -> Access | list[Access]:
        if isinstance(position, slice):
            return [self[each] for each in range(len(self))[position]]
        position = range(len(self))[position]
        row = int(np.searchsorted(self._ends, position, side="right"))
        number = int(np.searchsorted(self._first_rows, row, side="right")) - 1
        launch, array, records = self._parts[number]
        record = records[row - self._first_rows[number]]
        lane = lanes_of(record.active)[position - int(self._ends[row])]
        return next(within(launch, records, record, lane, array, array.element(self._index), self._is_write))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    @property
    def threads(self) -> int:
        """The number of different threads that have made the accesses."""
        count = 0
        for table in (part.records.table for part in self._parts):
            warps, which = np.unique(table["block"] * WARP + table["warp"], return_inverse=True)
            lanes = np.zeros(len(warps), np.uint32)
            np.bitwise_or.at(lanes, which, table["active"])
            count += int(np.unpackbits(lanes.view(np.uint8)).sum())
        return count

    def __str__(self) -> str:
        """A sentence that counts the accesses, and one that describes the last."""
        terms, verb = self._parts[0].launch.terms, "wrote" if self._is_write else "read"
        if len(self) < 2:
            return str(self[0]) if self else f"No {terms.thread} {verb} `{self._element}`."
        times = f" {len(self):,} times" if len(self) > self.threads else ""
        last = f"The last was {self[-1].who}{self[-1].origins if self._is_write else ''}."
        return f"{plural(self.threads, terms.thread)} {verb} `{self._element}`{times}. {last}"

    def __repr__(self) -> str:
        shown = self if len(self) <= _SHOWN else [*self[: _SHOWN // 2], *self[-_SHOWN // 2 :]]
        rows = [f"  {each.element} = {number(each.value)}: {each.who}" for each in shown]
        if len(self) > _SHOWN:
            rows.insert(_SHOWN // 2, f"  ... and {len(self) - _SHOWN:,} more")
        try:
            return "\n".join([str(self), *rows])
        except TraceError:  # the sources lie past a limit
            return "\n".join(rows)


def _counts(records: Records) -> np.ndarray[Any, Any]:
    """The number of lanes in each record."""
    masks = np.ascontiguousarray(records.table["active"]).view(np.uint8)
    return np.unpackbits(masks).reshape(-1, WARP).sum(axis=1, dtype=np.int64)  # type: ignore[no-any-return]


def listed(accesses: Sequence[Access]) -> str:
    """Some elements in words. Many are given for each array, as the slice that they fill or else as their span."""
    elements = list(dict.fromkeys(each.element for each in accesses))
    if len(elements) <= _NAMED:
        return joined([f"`{each}`" for each in elements])
    arrays: dict[str, set[tuple[int, ...]]] = {}
    for each in accesses:
        arrays.setdefault(each.array, set()).add(each.index)
    return joined([elements_in_words(name, np.array(sorted(indices))) for name, indices in arrays.items()])


def elements_in_words(name: str, indices: np.ndarray[Any, Any]) -> str:
    """The words for some elements, as a slice if they fill one. `indices` has a row for each, sorted and unique."""
    slices, count = [], 1
    for axis in map(np.unique, indices.T):
        step = int(axis[1] - axis[0]) if len(axis) > 1 else 1
        count *= len(axis) if (np.diff(axis) == step).all() else 0
        slices.append(f"{axis[0]}" if len(axis) == 1 else f"{axis[0]}:{axis[-1] + 1}{f':{step}' if step > 1 else ''}")
    if count == len(indices):
        return f"`{name}[{', '.join(slices)}]`" if slices else f"`{name}`"
    first, last = (f"`{spelled(name, tuple(each))}`" for each in indices[[0, -1]].tolist())
    if len(indices) <= _NAMED:
        return joined([f"`{spelled(name, tuple(each))}`" for each in indices.tolist()])
    return f"{len(indices):,} elements from {first} to {last}"


def joined(words: Sequence[str]) -> str:
    return " and ".join([", ".join(words[:-1]), words[-1]] if words[1:] else words)
