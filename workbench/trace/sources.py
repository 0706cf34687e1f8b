"""Finds the reads that a stored value was computed from, by following a thread's path through its segments.

Addresses and conditions are not followed. What each register holds is a node: a read, a value from other lanes, or a
tuple of the nodes that it was computed from.
"""

import itertools
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Union

import numpy as np

from workbench.devices.cpu.abi import AccessFlags
from workbench.devices.watching import Happening, Move
from workbench.errors import TraceError
from workbench.trace.records import READS, WRITES, Record, Records, is_local, lanes_of

MOST_RECORDS = 2_000_000
"""The records that one question may follow, summed over its threads."""


class Read(NamedTuple):
    """Some of the bytes that a lane has read."""

    row: int
    lane: int
    offset: int
    size: int


@dataclass(frozen=True, eq=False)
class _FromLanes:
    place: tuple[int, int]
    """The row of the segment, and the position in it of the instruction that exchanges."""
    lanes: Sequence[int]


Node = Union[Read, _FromLanes, "list[Node]", None]
Own = list[tuple[int, Record]]


@dataclass
class _Frame:
    registers: dict[str | None, Node] = field(default_factory=dict)
    arguments: defaultdict[str, dict[int, Node]] = field(default_factory=lambda: defaultdict(dict))


class Sources:
    def __init__(self, records: Records) -> None:
        """Takes a recording that has all the records of each warp that it will be asked about."""
        self._records, self._paths, self._followed = records, dict[tuple[int, int], _Path](), 0

    def of(self, row: int, lane: int, offset: int, size: int) -> tuple[list[Read], list[Read]]:
        """The sources of some of the bytes that a lane has written: its own reads, and those of other lanes."""
        record = self._records[row]
        parts = self._path(record.warp, lane).stored[row]
        step = record.size // len(parts)
        pending: list[Node] = []
        for start, node in zip(range(0, record.size, step), parts, strict=False):
            first, end = max(start, offset), min(start + step, offset + size)
            if first < end and isinstance(node, Read) and node.size == step:  # a copy keeps its bytes apart
                pending.append(node._replace(offset=node.offset + first - start, size=end - first))
            elif first < end:
                pending.append(node)
        reads, seen = set[Read](), set[int]()
        while pending:
            if isinstance(node := pending.pop(), Read):
                reads.add(node)
            elif node and id(node) not in seen:
                seen.add(id(node))
                if isinstance(node, _FromLanes):
                    pending += (self._path(record.warp, other).offered.get(node.place) for other in node.lanes)
                else:
                    pending += node
        return sorted(each for each in reads if each.lane == lane), sorted(each for each in reads if each.lane != lane)

    def _path(self, warp: int, lane: int) -> "_Path":
        if (warp, lane) not in self._paths:
            table = self._records.table
            rows = np.flatnonzero((table["warp"] == warp) & (table["active"] >> lane & 1 != 0))
            self._followed += len(rows)
            if self._followed > MOST_RECORDS:
                raise TraceError("its sources lead through too much of the block; trace a smaller launch")
            self._paths[warp, lane] = _Path(self._records, lane, self._records.each(rows))
        return self._paths[warp, lane]


class _Path:
    """What one lane has stored, and what it has offered to other lanes."""

    def __init__(self, records: Records, lane: int, rows: Iterable[tuple[int, Record]]) -> None:
        self.stored: dict[int, list[Node]] = {}
        """The node of each part of a write, by its row."""
        self.offered: dict[tuple[int, int], Node] = {}
        self._records, self._lane = records, lane
        self._frames, self._passed = [_Frame()], list[dict[int, Node]]()
        self._stack: dict[int, Node] = {}
        self._copies: defaultdict[int, deque[Read]] = defaultdict(deque)
        segment: tuple[int, Record] | None = None
        own: Own = []
        for row, record in itertools.chain(rows, [(-1, None)]):
            if record and record.kind != Happening.SEGMENT:
                own.append((row, record))
                continue
            if segment:
                self._run(*segment, own)
            segment, own = record and (row, record), []

    def _run(self, row: int, segment: Record, own: Own) -> None:
        for position, move in enumerate(self._records.log.segments[segment.number]):
            registers = self._frames[-1].registers
            inputs = list(map(registers.get, move.inputs))
            if move.kind == "compute" and len(move.outputs) == 1:  # nearly all are, and most of those make an index
                registers[move.outputs[0]] = _computed(inputs) if any(inputs) else None
                continue
            if move.kind == "compute":
                outputs = [_computed(inputs)] * len(move.outputs)
            elif move.kind == "copy":
                outputs = inputs
            elif move.kind == "access":
                outputs = self._access(move, inputs, own)
            elif move.kind == "choose":
                outputs = [inputs[0 if own else 1]]
            elif move.kind in ("shuffle", "mix"):
                self.offered[row, position] = _computed(inputs)
                lanes = [
                    self._records.source_lane(each, self._lane) for _, each in own if each.kind == Happening.EXCHANGE
                ]
                outputs = [_FromLanes((row, position), lanes if move.kind == "shuffle" else lanes_of(segment.active))]
                outputs *= 1 if move.kind == "shuffle" else len(move.outputs)
            else:
                outputs = self._call(move, inputs, own)
            if move.kind != "enter":
                registers.update(itertools.zip_longest(move.outputs, outputs[: len(move.outputs)]))

    def _call(self, move: Move, inputs: list[Node], own: Own) -> list[Node]:
        """Carries out a move that is part of calling a function."""
        name, start, size = move.argument
        arguments = self._frames[-1].arguments
        if move.kind == "take":
            return [_loaded(arguments[name], start + part * size, size) for part in range(len(move.outputs))]
        if move.kind == "pass":
            _store(arguments[name], start, size, inputs)
        elif move.kind == "spill":
            for _, record in own:
                self._stack.update({record.address + at: node for at, node in arguments[name].items()})
        elif move.kind == "call":
            self._passed = [arguments[each or ""] for each in move.inputs]
        elif move.kind == "enter":
            self._frames.append(_Frame())
            self._frames[-1].arguments.update(zip(move.outputs, self._passed, strict=False))
        else:
            self._frames.pop()
        return []

    def _access(self, move: Move, inputs: list[Node], own: Own) -> list[Node]:
        loaded: list[Node] = []
        count = len(move.outputs) if len(own) == 1 and move.outputs and not own[0][1].size % len(move.outputs) else 1
        for row, record in own:
            address, size = self._records.address(record, self._lane), record.size // count
            whole = Read(row, self._lane, 0, record.size)
            if record.flags & READS and is_local(address):
                loaded += (_loaded(self._stack, address + at, size) for at in range(0, record.size, size))
            elif record.flags & READS:
                loaded += (Read(row, self._lane, at, size) for at in range(0, record.size, size))
                if not (move.outputs or record.flags & WRITES):  # an asynchronous copy, which is stored later
                    self._copies[record.number].append(whole)
            if record.flags & WRITES:
                parts = self._written(record, whole, inputs, is_only=len(own) == 1)
                if is_local(address):
                    _store(self._stack, address, record.size // len(parts), parts)
                else:
                    self.stored[row] = parts
        return loaded if len(loaded) == len(move.outputs) else [_computed(loaded)] * len(move.outputs)

    def _written(self, record: Record, found: Read, inputs: list[Node], is_only: bool) -> list[Node]:
        if record.flags & READS:
            replaces = record.flags & (AccessFlags.COPIES | AccessFlags.COMPARES)
            return [_computed(inputs[-1:] if replaces else [found, *inputs])]
        if not inputs:
            return [self._copies[record.number].popleft() if self._copies[record.number] else None]
        return inputs if is_only and not record.size % len(inputs) else [_computed(inputs)]


def _computed(inputs: list[Node]) -> Node:
    nodes: list[Node] = [node for node in inputs if node]
    return (nodes[0] if len(nodes) == 1 and not isinstance(nodes[0], Read) else nodes) or None


def _store(memory: dict[int, Node], start: int, size: int, parts: list[Node]) -> None:
    for number, node in enumerate(parts):
        memory.update(dict.fromkeys(range(start + number * size, start + (number + 1) * size), node))


def _loaded(memory: dict[int, Node], start: int, size: int) -> Node:
    nodes = list({id(node): node for node in map(memory.get, range(start, start + size))}.values())
    return nodes[0] if len(nodes) == 1 else _computed(nodes)
