"""One launch that can be run again: its arrays by name, and the watches that have been made of it."""

import functools
import math
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from workbench import devices
from workbench.core.diagnostics import Diagnostic, Report, group_of
from workbench.core.languages import Terms
from workbench.core.progress import Progress
from workbench.core.signatures import CType
from workbench.core.source import Source
from workbench.core.text import coordinates
from workbench.devices import limits, wire
from workbench.devices.protocol import Job
from workbench.devices.watching import LOG_BYTES, Log, Place, Watch
from workbench.devices.wire import Recent
from workbench.errors import TraceError
from workbench.toolchain.ir.steps import Local, Steps
from workbench.trace.arrays import TracedArray, Values, numbers_in
from workbench.trace.records import WARP, Records
from workbench.trace.sources import Sources

Verb = Literal["read", "write"]
TOO_LONG = f"more than a trace records at once, which is {LOG_BYTES >> 20} MiB"


class Tally(NamedTuple):
    """What a launch does to each element of an array."""

    counts: Values
    last_threads: Values
    """The number in the grid of the last thread to touch it, or -1."""
    values: Values | None
    """The elements after the launch, unless they are in shared memory."""


@dataclass(eq=False)
class TracedLaunch:
    kernel: str
    number: int
    make_job: Callable[[], Job]
    """Gives the job with a binary that has debug information. Its buffers must be copies that nobody changes."""
    name_arguments: Callable[[Sequence[Place]], Sequence[TracedArray]]
    """Gives the arrays that the user has passed, which outrank the kernel's own names for them."""

    def __post_init__(self) -> None:
        self._recordings: Recent[Watch, Records] = Recent(limit=2)
        self._sources: Recent[Records, Sources] = Recent(limit=2)
        self._faults: list[Diagnostic | None] = []

    @functools.cached_property
    def job(self) -> Job:
        job = self.make_job()
        if not job.binary.intermediate:
            raise TraceError("a trace needs clang to accept the source; mend the errors that `--force` has let through")
        return job

    @property
    def steps(self) -> Steps:
        assert self.job.binary.intermediate
        return self.job.binary.intermediate.steps()

    @property
    def terms(self) -> Terms:
        return self.job.binary.terms

    @property
    def threads(self) -> int:
        """The threads of a block."""
        return math.prod(self.job.geometry.block)

    @property
    def all_warps(self) -> int:
        return (1 << -(-self.threads // WARP)) - 1

    @functools.cached_property
    def sources(self) -> dict[str, Source]:
        """The user's sources by their names."""
        return {source.name: source for source in self.job.binary.sources.values()}

    def source_at(self, path: str) -> Source:
        """The source that the compiler knows by a path."""
        return self._by_path.get(path) or Source(path, "")

    @functools.cached_property
    def _by_path(self) -> dict[str, Source]:
        return {os.path.normpath(path): source for path, source in self.job.binary.sources.items()}

    @functools.cached_property
    def lines(self) -> dict[tuple[Source, int], None]:
        """The lines that the kernel may run, its own first."""
        return dict.fromkeys(
            (self.source_at(mark.path), mark.line) for mark in self.steps.of_kernel(self.job.symbol)[0]
        )

    @functools.cached_property
    def locals(self) -> list[Local]:
        return self.steps.of_kernel(self.job.symbol)[1]

    def who(self, block: int, thread: int) -> str:
        geometry = self.job.geometry
        return f"{self.terms.thread} {coordinates(thread, geometry.block)} of {self.block_name(block)}"

    def block_name(self, block: int) -> str:
        return f"{self.terms.block} {coordinates(block, self.job.geometry.grid)}"

    def line_name(self, file: str, line: int) -> str:
        """The words for a line, with the number that the editor's gutter shows."""
        if file not in self.sources:
            return "a library's line"
        return f"line {line + self.sources[file].first_line - 1}" + (f" of {file}" if len(self.sources) > 1 else "")

    @functools.cached_property
    def arrays(self) -> dict[str, TracedArray]:
        places, arrays = self.watch(Watch()).places, dict[str, TracedArray]()
        for array in (*self.name_arguments(places), *self._of_parameters(places), *self._of_variables(places)):
            name = array.name
            while name in arrays and array.is_shared:  # each instance of a function has its own
                name += "'"
            arrays.setdefault(name, replace(array, name=name))
        return arrays

    def array_at(self, address: int) -> TracedArray | None:
        return next((array for array in self.arrays.values() if address in array.addresses), None)

    def _of_parameters(self, places: Sequence[Place]) -> Iterator[TracedArray]:
        job = self.job
        values = wire.with_addresses(job.parameters, job.pointers, [place.start for place in places])
        scratch = {each.parameter: each.name for each in job.scratch}
        for position, name, type in self.steps.info.parameters(job.symbol):
            if position in scratch and type.element:
                own = next(each for each in reversed(places) if each.name == scratch[position])
                yield TracedArray.of_type(name, own.start, type.element, own.size)
            for path, offset, element in _pointers(type, name, 0) if position < len(values) else ():
                address = int.from_bytes(values[position][offset : offset + 8], "little")
                if place := next((each for each in places if 0 <= address - each.start < each.size), None):
                    yield TracedArray.of_type(path, address, element, place.start + place.size - address)

    def _of_variables(self, places: Sequence[Place]) -> Iterator[TracedArray]:
        info = self.steps.info
        for start, size, name, symbol in (place for place in places if place.symbol):
            if type := info.variable_type(symbol):
                yield TracedArray.of_type(name, start, type)
            elif info.is_dynamic(symbol):
                yield TracedArray.of_type(name, start, info.dynamic_element(symbol), size)

    def watch(self, watch: Watch) -> Log:
        """Runs the launch. A fault ends the log. Raises TraceError if the run has left none."""
        with Progress(f"tracing {self.kernel}") as progress:
            outcome = devices.instrumented().watch(replace(self.job, progress=progress.update), watch)
        if not outcome.log:
            assert outcome.fault
            raise self._unanswered(outcome.fault)
        if watch.addresses and watch.block is None and not outcome.log.is_cut:
            self._faults = [outcome.fault]
        return outcome.log

    def _unanswered(self, fault: Diagnostic) -> TraceError:
        return TraceError(f"`{self.kernel}` {fault.message}, so this question has no answer")

    @property
    def fault(self) -> Diagnostic | None:
        """The error that ends the launch, if there is one."""
        if not self._faults:
            self.watch(Watch(addresses=range(1, 2)))
        return self._faults[0]

    @functools.cached_property
    def findings(self) -> Report:
        """What the sanitizer finds in the launch. Raises TraceError if its process has died."""
        job = replace(self.job, tracking="budget" if self.job.tracking == "off" else self.job.tracking)
        outcome = devices.instrumented().launch(job, keep=False)
        if outcome.fault and outcome.fault.group == "crash":
            raise self._unanswered(outcome.fault)
        shown = (each for each in outcome.warnings if group_of(each).severity_under(job.warning_flags))
        found = (replace(each, message=f"`{self.kernel}` {each.message}") for each in (*shown, outcome.fault) if each)
        return Report.of(found, sources=self.sources.values())

    def accesses(self, addresses: range, verb: Verb, block: int | None) -> Records:
        log = self.watch(Watch(addresses=addresses, verb=verb, block=block))
        if log.is_cut:
            raise TraceError(f"that element has {TOO_LONG}; give a `block`, or ask for `{verb}_counts`")
        return Records(log)

    def tally(self, array: TracedArray, verb: Verb, block: int | None) -> Tally:
        unit, size = array.unit, len(array.addresses)
        limits.require_memory("the counts need", 3 * 12 * size // unit)
        log = self.watch(Watch(addresses=array.addresses, verb=verb, block=block, unit=unit)) if size else Log(())
        shape = -1, array.dtype.itemsize // unit
        last = np.frombuffer(log.last_threads, np.int64).reshape(shape).max(axis=1) - 1
        counts = np.maximum(np.frombuffer(log.counts, np.uint32).reshape(shape).max(axis=1), last >= 0)
        values = array.arranged(numbers_in(log.contents, array.dtype)) if len(log.contents) == size else None
        return Tally(array.arranged(counts), array.arranged(last), values)

    def recording(self, block: int, warps: int) -> tuple[Records, Sources]:
        """All that some warps of a block do, as far as there is room."""
        whole, watch = Watch(block=block, warps=self.all_warps), Watch(block=block, warps=warps)
        records = self._recordings.find(whole)
        if not records or (records.log.is_cut and watch != whole):
            records = self._recordings.find(watch) or self._recordings.keep(watch, Records(self.watch(watch)))
        return records, self._sources.find(records) or self._sources.keep(records, Sources(records))


def _pointers(type: CType, name: str, offset: int) -> Iterator[tuple[str, int, CType]]:
    """Yields the name, the offset and the target of each pointer in a parameter."""
    if type.kind == "pointer" and type.element:
        yield name, offset, type.element
    for each in type.fields:
        yield from _pointers(each.type, f"{name}.{each.name}", offset + each.offset)
