"""All that the stepper shows of one step, and the steps at which the sanitizer's findings happen."""

import functools
from typing import Any, NamedTuple

import numpy as np

from workbench.core.diagnostics import Diagnostic
from workbench.core.signatures import CType
from workbench.trace.accesses import elements_in_words
from workbench.trace.arrays import TracedArray, spelled
from workbench.trace.launch import TracedLaunch
from workbench.trace.records import READS, WARP, WRITES, as_booleans, is_local
from workbench.trace.timeline import Frame, Step, Timeline
from workbench.trace.variables import SharedMemory, Variables


class Variable(NamedTuple):
    name: str
    values: dict[int, Any]
    """The value in each thread that has declared it. A pointer is the text of what it points to."""
    is_changed: bool


class SharedArray(NamedTuple):
    array: TracedArray
    values: list[Any]
    read: set[int]
    written: set[int]
    """`read` and `written` hold the flat indices that the step touches."""


class Scene(NamedTuple):
    """A block just after one of its steps."""

    launch: TracedLaunch
    block: int
    number: int
    steps: int
    step: Step
    calls: list[str]
    """The functions that the threads are in, the kernel first."""
    variables: list[Variable]
    shared: list[SharedArray]
    read: list[str]
    written: list[str]
    """The words for the elements of each array."""
    remarks: list[str]
    racing: tuple[set[int], int] | None
    """The threads and the address of a race that happens here."""


class Scenes:
    def __init__(self, launch: TracedLaunch, block: int) -> None:
        self.launch, self.block, self.timeline = launch, block, Timeline(launch, block)
        self.variables = Variables(self.timeline)

    @functools.cached_property
    def _shared(self) -> list[SharedMemory]:
        return [SharedMemory(self.timeline, array) for array in self.launch.arrays.values() if array.is_shared]

    def __len__(self) -> int:
        return len(self.timeline.steps)

    def at(self, number: int) -> Scene:
        step = self.timeline.steps[number]
        touched = {flag: self._touched(step, flag) for flag in (READS, WRITES)}
        read, written = ([_in_words(*each) for each in touched[flag].items()] for flag in (READS, WRITES))
        shared = [
            SharedArray(each.array, each.after(number), *(touched[flag].get(each.array, set()) for flag in touched))
            for each in self._shared
        ]
        findings = [finding for finding, at in self.findings if at == number]
        race = next((each.culprits for each in findings if len(each.culprits) > 1), None)
        remarks = [_in_a_sentence(each) for each in findings]
        if number == len(self) - 1 and self.timeline.is_cut:
            remarks.append(
                "The steps end here, since there is no room for more; trace a smaller launch to see the rest."
            )
        return Scene(
            launch=self.launch,
            block=self.block,
            number=number,
            steps=len(self),
            step=step,
            calls=[frame.function for frame in reversed(_callers(step.visits[0].frame)) if frame.function],
            variables=self._variables(step, number),
            shared=shared,
            read=read,
            written=written,
            remarks=remarks,
            racing=(race and ({each.thread for each in race if each.block == self.block}, race[0].address)) or None,
        )

    def _variables(self, step: Step, number: int) -> list[Variable]:
        values: dict[str, dict[int, Any]] = {}
        changed: set[str] = set()
        path = step.visits[0].frame.path
        for visit in filter(
            None, (self.timeline.latest_visit(warp, number) for warp in range(len(self.timeline.rows)))
        ):
            for frame in (each for each in _callers(visit.frame) if each.path == path):
                for name, variable in self.variables.in_scope(frame, step.line, visit.end).items():
                    held = self.variables.held(visit.warp, frame, variable, visit.end)
                    lanes = held.values() if not held.type.holds_a_pointer else self._pointing(held.type, held.values())
                    first = visit.warp * WARP
                    values.setdefault(name, {}).update(
                        {first + lane: value for lane, value in enumerate(lanes) if held.lanes >> lane & 1}
                    )
                    if visit.step == number and held.changed_at > visit.start:
                        changed.add(name)
        return [Variable(name, each, name in changed) for name, each in values.items()]

    def _pointing(self, type: CType, values: list[Any]) -> list[Any]:
        """The values with the element that each pointer among them points to."""
        if type.kind == "pointer":
            texts = {address: self._target(address) for address in set(values) - {None}}
            return [texts.get(address) for address in values]
        members = {each.name: self._pointing(each.type, [value[each.name] for value in values]) for each in type.fields}
        return [dict(zip(members, each, strict=True)) for each in zip(*members.values(), strict=True)] or values

    def _target(self, address: int) -> str:
        array = self.launch.array_at(address)
        if array and (index := array.index_at(address)) is not None:
            return array.name if address == array.start and array.shape else f"&{spelled(array.name, index)}"
        return "null" if not address else "&local" if is_local(address) else hex(address)

    def _touched(self, step: Step, flag: int) -> dict[TracedArray, set[int]]:
        """The elements that a step reads or writes, by their positions in memory."""
        touched: dict[TracedArray, set[int]] = {}
        for record in (each for each in self.timeline.accesses(step) if each.flags & flag):
            addresses = self.timeline.records.addresses(record)[as_booleans(record.active)]
            while len(addresses):
                array = self.launch.array_at(int(addresses[0]))
                span = array.addresses if array else range(addresses[0], addresses[0] + 1)
                inside = (addresses >= span.start) & (addresses < span.stop)
                if array:
                    size = array.dtype.itemsize
                    offsets = (addresses[inside] - array.start)[:, None] + np.arange(0, record.size, size)
                    touched.setdefault(array, set()).update((offsets[offsets < len(span)] // size).tolist())
                addresses = addresses[~inside]
        return touched

    @functools.cached_property
    def findings(self) -> list[tuple[Diagnostic, int]]:
        """The sanitizer's findings in this block, each with the number of its step."""
        own = (each for each in self.launch.findings.diagnostics if each.culprits)
        located = ((each, self._step_of(each)) for each in own if each.culprits[0].block == self.block)
        return [(finding, number) for finding, number in located if number is not None]

    def _step_of(self, finding: Diagnostic) -> int | None:
        timeline, (own, *others) = self.timeline, finding.culprits
        if finding.severity == "error" and not others:  # it is the last that its warp does
            visits = timeline.visits[own.thread // WARP]
            return timeline.step_of(visits[-1].start) if visits and not timeline.is_cut else None
        rows = timeline.touching(own.thread, own.address, finding.file, finding.line)
        if others and others[0].block == self.block:
            earlier = timeline.touching(others[0].thread, own.address, finding.notes[0].file, finding.notes[0].line)
            pairs = (
                (a, b) for a in rows for b in earlier if timeline.barriers_before(a) == timeline.barriers_before(b)
            )
            if pair := next(((a, b) for a, b in pairs if b <= a), None):
                return max(map(timeline.step_of, pair))
        if rows:
            return timeline.step_of(rows[0])
        on_line = (step for step in timeline.steps if (step.source.name, step.line) == (finding.file, finding.line))
        return next((step.visits[0].step for step in on_line if own.thread in step.threads), None)


def _callers(frame: Frame | None) -> list[Frame]:
    frames = []
    while frame:
        frames.append(frame)
        frame = frame.caller
    return frames


def _in_words(array: TracedArray, positions: set[int]) -> str:
    if array.strides is None and array.shape:
        return elements_in_words(array.name, np.transpose(np.unravel_index(sorted(positions), array.shape)))
    indices = {array.index_at(array.start + position * array.dtype.itemsize) for position in positions}
    known = sorted(index for index in indices if index is not None)
    return elements_in_words(array.name, np.array(known)) if known else f"between the elements of `{array.name}`"


def _in_a_sentence(finding: Diagnostic) -> str:
    labels = [each.label for each in (finding, *finding.notes[:1]) if each.label]
    return f"{finding.message}: {'; '.join(labels)}" if labels else finding.message
