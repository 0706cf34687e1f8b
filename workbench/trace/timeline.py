"""One block's run as a sequence of steps, in each of which some threads run a line.

The CPU device runs one warp at a time up to a barrier. Here the warps go through the lines together. Unless the
kernel has a race, that order gives the same values.
"""

import bisect
import functools
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from workbench.core.source import Source
from workbench.devices.watching import Happening, Watch
from workbench.toolchain.ir.steps import Mark
from workbench.trace.launch import TracedLaunch
from workbench.trace.records import READS, WARP, WRITES, Record, Records, is_local, lanes_of


class Declaration(NamedTuple):
    """The record at which some lanes first reach a variable's declaration."""

    row: int
    lanes: int
    address: int


@dataclass(eq=False)
class Frame:
    """One call of a function by some lanes of a warp."""

    function: str
    caller: "Frame | None"
    path: tuple[int, ...]
    """The marks of the calls that have led to it."""
    position: int = 0
    """The latest mark that it has passed."""
    variables: dict[int, list[Declaration]] = field(default_factory=dict)
    left: int = 0
    """The lanes that have returned from it."""


@dataclass(eq=False, slots=True)
class Visit:
    """One warp's part in a step."""

    warp: int
    frame: Frame
    mark: int
    lanes: int
    barriers: int
    """How many barriers had opened before it."""
    start: int
    end: int
    """Its records are in the rows from `start` up to `end`."""
    step: int = -1

    @property
    def position(self) -> tuple[int, ...]:
        return *self.frame.path, self.mark


class Step(NamedTuple):
    visits: list[Visit]
    source: Source
    line: int
    barriers: int

    @property
    def threads(self) -> list[int]:
        return [visit.warp * WARP + lane for visit in self.visits for lane in lanes_of(visit.lanes)]


class Timeline:
    def __init__(self, launch: TracedLaunch, block: int) -> None:
        self.launch, self.block = launch, block
        self.records = Records(launch.watch(Watch(block=block, warps=launch.all_warps, steps=True)))
        self.marks: list[Mark] = launch.steps.marks
        table = self.records.table
        self.rows = [
            np.flatnonzero((table["warp"] == warp) & (table["kind"] != Happening.BARRIER))
            for warp in range(launch.all_warps.bit_length())
        ]
        """The rows of each warp's records."""
        self._openings: list[int] = np.flatnonzero(table["kind"] == Happening.BARRIER).tolist()
        self.visits = [self._visits(warp) for warp in range(len(self.rows))]

    @property
    def is_cut(self) -> bool:
        """Whether the block goes on after the last step, with more than there was room to record."""
        return self.records.log.is_cut

    def source_of(self, mark: Mark) -> Source:
        return self.launch.source_at(mark.path)

    def _visits(self, warp: int) -> list[Visit]:
        rows, functions, end = self.rows[warp], self.launch.steps.functions, len(self.records.table)
        frames, visits = [Frame("", None, ())] * WARP, list[Visit]()
        for row, record in self.records.each(rows[self.records.table["kind"][rows] != Happening.ACCESS]):
            lanes, number = record.active, record.number
            frame = frames[(lanes & -lanes).bit_length() - 1]
            if record.kind == Happening.LINE:
                frame.position = number
                if not (visits and self._continues(visits[-1], frame, self.marks[number], lanes)):
                    if visits:
                        visits[-1].end = row
                    visits.append(Visit(warp, frame, number, lanes, bisect.bisect(self._openings, row), row, end))
            elif record.kind == Happening.VARIABLE:
                earlier = frame.variables.setdefault(number, [])
                if new := lanes & ~sum(each.lanes for each in earlier):
                    earlier.append(Declaration(row, new, record.address))
            else:
                if record.kind == Happening.ENTER:
                    following = Frame(functions[number], frame, (*frame.path, frame.position))
                else:
                    frame.left, following = frame.left | lanes, frame.caller or frame
                for lane in lanes_of(lanes):
                    frames[lane] = following
        return visits

    def _continues(self, visit: Visit, frame: Frame, mark: Mark, lanes: int) -> bool:
        is_same_line = visit.frame is frame and self.marks[visit.mark][:2] == mark[:2]
        return is_same_line and not mark.begins_step and not lanes & ~visit.lanes

    @functools.cached_property
    def steps(self) -> list[Step]:
        """The steps in order. Between two barriers, the warps that are furthest behind in the source go next."""
        queues = [iter(visits) for visits in self.visits]
        waiting: dict[tuple[int, tuple[int, ...]], list[Visit]] = {}
        steps: list[Step] = []
        moved = range(len(queues))
        while True:
            for visit in filter(None, (next(queues[warp], None) for warp in moved)):
                waiting.setdefault((visit.barriers, visit.position), []).append(visit)
            if not waiting:
                return steps
            visits = sorted(waiting.pop(min(waiting)), key=lambda visit: visit.warp)
            for visit in visits:
                visit.step = len(steps)
            mark, moved = self.marks[visits[0].mark], [visit.warp for visit in visits]  # type: ignore[assignment]
            steps.append(Step(visits, self.source_of(mark), mark.line, visits[0].barriers))

    def latest_visit(self, warp: int, step: int) -> Visit | None:
        """A warp's part in a step, or else in the last before it in which it had one."""
        _ = self.steps
        count = bisect.bisect(self.visits[warp], step, key=lambda visit: visit.step)
        return self.visits[warp][count - 1] if count else None

    def records_of(self, visit: Visit) -> Iterator[tuple[int, Record]]:
        rows = self.rows[visit.warp]
        return self.records.each(rows[slice(*np.searchsorted(rows, (visit.start, visit.end)))])

    def accesses(self, step: Step) -> Iterator[Record]:
        """Yields a step's accesses to global and shared memory."""
        for visit in step.visits:
            for _, record in self.records_of(visit):
                if record.kind == Happening.ACCESS and not is_local(
                    self.records.address(record, lanes_of(record.active)[0])
                ):
                    yield record

    def step_of(self, row: int) -> int:
        """The number of the step that a record belongs to."""
        _, visits = self.steps, self.visits[self.records[row].warp]
        return visits[max(bisect.bisect(visits, row, key=lambda visit: visit.start) - 1, 0)].step if visits else 0

    def touching(self, thread: int, address: int, file: str, line: int) -> list[int]:
        """The rows in which a thread accesses an address on a line."""
        table, (warp, lane) = self.records.table, divmod(thread, WARP)
        sites = [site for site, place in enumerate(self.records.log.lines) if place == (file, line)]
        chosen = (table["warp"] == warp) & (table["active"] >> lane & 1 != 0) & np.isin(table["number"], sites)
        found = self.records.each(np.flatnonzero(chosen & self.records.accesses(READS | WRITES)))
        return [row for row, record in found if 0 <= address - self.records.address(record, lane) < record.size]

    def barriers_before(self, row: int) -> int:
        return bisect.bisect(self._openings, row)
