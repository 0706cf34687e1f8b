"""A launch with its arguments bound, and the result of running it."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, cast

from workbench import devices
from workbench.core.diagnostics import Diagnostic, Report, group_of
from workbench.core.languages import Terms
from workbench.core.options import Tracking
from workbench.core.progress import Progress
from workbench.core.signatures import Signature
from workbench.devices import limits
from workbench.devices.arrays import Buffer
from workbench.devices.counts import Counts
from workbench.devices.cuda import nvidia
from workbench.devices.protocol import Device, InstrumentedDevice, Job
from workbench.devices.sampling import StoppingRule
from workbench.devices.watching import Place
from workbench.devices.wire import Outcome
from workbench.errors import KernelError, OutOfMemoryError, WorkbenchError
from workbench.kernels import assembled, compiled
from workbench.kernels.arguments import Bound
from workbench.kernels.compiled import Compiled
from workbench.measure.profile import Profile, Subject
from workbench.measure.timing import Timing, duration
from workbench.system import background
from workbench.trace.arrays import TracedArray
from workbench.trace.launch import TracedLaunch
from workbench.trace.trace import Trace

DRY_RUN_LIMIT = 2 << 30
"""Bytes of GPU arrays that are worth copying to try a kernel out."""
REPLAY_SECONDS = 15.0
"""How long the CPU device may look for the cause of a fault on a GPU."""
_LEAST_MEASURED_SHARE = 0.9  # of a launch's blocks

_log = logging.getLogger(__name__)


class Call(NamedTuple):
    """The overload or instance that some arguments chose, and those arguments."""

    compiled: Compiled
    signature: Signature
    bound: Bound


@dataclass(frozen=True, repr=False)
class Run:
    """The result of a launch: its time, its output and its findings."""

    kernel: str
    device: str
    seconds: float
    stdout: str
    report: Report
    """The findings of the launch."""
    blocks: int
    tracked_blocks: int | None
    """How many blocks the sanitizer followed, or None if it was off."""
    terms: Terms = field(default_factory=Terms, kw_only=True)
    location: str = field(default="", kw_only=True)
    """The device's name as a sentence has it."""
    is_slowed: bool = field(default=False, kw_only=True)
    """Whether `seconds` includes the sanitizer's work."""
    optimized_part: tuple[int, float] | None = field(default=None, kw_only=True)
    """If the sanitizer stopped early: how many blocks then ran as optimised code, and their seconds."""

    @property
    def diagnostics(self) -> tuple[Diagnostic, ...]:
        return self.report.diagnostics

    @property
    def coverage(self) -> str:
        """A remark if the sanitizer stopped early; otherwise empty."""
        if self.tracked_blocks in (None, self.blocks):
            return ""
        covered = f"{self.tracked_blocks:,} of {self.blocks:,} {self.terms.block}s"
        return f"race tracking covered {covered}; `--sanitize` covers all"

    @property
    def summary(self) -> str:
        ran = f"{self.kernel} ran on {self.location or self.device} in {duration(self.seconds)}"
        if self.is_slowed:
            ran += ", sanitizer included"
        return "; ".join(filter(None, (ran, self.report.summary if self.diagnostics else "", self.coverage)))

    def __repr__(self) -> str:
        return "\n".join([f"<{self.summary}>", *self._details()])

    def _repr_html_(self) -> str:
        from workbench.display import objects

        return objects.listing(self.summary, self._details())

    def _details(self) -> list[str]:
        return [*(f"{d.severity}: {d.message} [{d.group}]" for d in self.diagnostics), *self.stdout.splitlines()]


@dataclass(frozen=True)
class Prepared:
    """A kernel, its launch shape and its bound arguments."""

    call: Call
    job: Job

    @property
    def device(self) -> Device:
        return self.call.compiled.device

    @property
    def _terms(self) -> Terms:
        return self.call.compiled.unit.language.terms

    @property
    def buffers(self) -> tuple[Buffer, ...]:
        return self.job.buffers

    def tracked(self, tracking: Tracking) -> "Prepared":
        return replace(self, job=replace(self.job, tracking=tracking))

    def under(self, warnings: tuple[str, ...]) -> "Prepared":
        """The same launch with other `-W` flags."""
        return replace(self, job=replace(self.job, warning_flags=warnings))

    def frozen(self, gpu_inputs: bool = True) -> "Prepared":
        """The same launch on copies of the arguments as they are now."""
        return replace(self, job=self.job.frozen(gpu_inputs))

    def instrumented(self, tracking: Tracking) -> "Prepared":
        """The same launch for the CPU device. Two compilers may give a variable different symbols."""
        call, job = self.call, replace(self.job, tracking=tracking)
        if self.device.is_instrumented:
            return Prepared(call, job)
        source = compiled.compile(call.compiled.unit, devices.instrumented())
        binary, entry = source.binary, source.binary.entries[call.signature]
        variables = (replace(b, symbol=binary.symbols.get(b.name, b.symbol)) for b in job.buffers if b.symbol)
        buffers = (*(b for b in job.buffers if not b.symbol), *(b for b in variables if b.symbol in binary.state))
        geometry = job.geometry._replace(cooperative=entry.synchronizes_grid)
        job = replace(job, binary=binary, symbol=entry.symbol, geometry=geometry, buffers=buffers)
        return Prepared(call._replace(compiled=source), job)

    def run(self, keep: bool = True) -> Run:
        # On a GPU the sanitizer goes first, so that what it finds still leaves the arrays unchanged.
        wants_replay = not self.device.is_instrumented and self.job.tracking == "all"
        replayed = self.instrumented("all").run(keep=False) if wants_replay else None
        outcome = self._launch(keep)
        if outcome.fault and not self.device.is_instrumented and not (keep and self.device.runs_in_process(self.job)):
            outcome = self.explained(outcome)
        report = self._judged(outcome)
        return Run(
            kernel=self.call.signature.name,
            device=self.device.name,
            seconds=outcome.samples[0],
            stdout=outcome.stdout,
            report=replayed.report if replayed else report,
            blocks=self.job.geometry.blocks,
            tracked_blocks=(replayed or outcome).tracked_blocks,
            terms=self._terms,
            location=self.device.location,
            is_slowed=outcome.tracked_blocks is not None,
            optimized_part=outcome.optimized_part,
        )

    def timing_of(self, run: Run) -> Timing | None:
        """A run as a timing of one sample; None if the sanitizer ran too much of it to tell the kernel's own time."""
        if not run.is_slowed:
            return self.timing((run.seconds,))
        blocks, seconds = run.optimized_part or (0, 0.0)
        if (share := blocks / run.blocks) < _LEAST_MEASURED_SHARE:
            return None
        return replace(self.timing((seconds / share,)), measured_share=share)

    def explained(self, failed: Outcome) -> Outcome:
        """Replays a launch that faulted on a GPU, which says only that it did, to find the line and the cause."""
        assert failed.fault
        if failed.fault.group == "timeout":
            return failed
        try:
            replay = self.instrumented("budget")
            outcome = replace(replay, job=replace(replay.job, timeout=REPLAY_SECONDS, warning_flags=()))._launch(False)
        except WorkbenchError as error:  # the CPU device is not installed, or lacks an instruction
            _log.info("the fault cannot be replayed on the CPU device: %s", error)
            return failed
        if outcome.fault and outcome.fault.line:
            origin = Diagnostic("note", None, f"it {failed.fault.message}; a replay on the CPU device found this cause")
            fault = replace(outcome.fault, notes=(*outcome.fault.notes, origin))
        else:
            within = f" within {REPLAY_SECONDS:g} s" if outcome.fault else ""
            origin = Diagnostic("note", None, f"a replay on the CPU device met no fault{within}")
            fault = replace(failed.fault, notes=(origin,))
        return replace(failed, fault=fault, warnings=outcome.warnings)

    def dry_run(self) -> str | None:
        """Runs the launch on copies first, where a fault would cost the user their process.

        Returns the reason if that was called for and could not be done.
        """
        if not self.device.runs_in_process(self.job):
            return None
        if not self.device.can_isolate():
            return "the GPU serves one process at a time"
        if sum(buffer.size for buffer in self.job.buffers) > DRY_RUN_LIMIT:
            return f"the arrays are over {DRY_RUN_LIMIT >> 30} GiB"
        try:
            replace(self, job=replace(self.job, tracking="off")).run(keep=False)
        except OutOfMemoryError as error:
            return str(error)
        return None

    def profile(self, most_blocks: int) -> Profile:
        """Counts up to `most_blocks` blocks. NVIDIA's tools work while the branches are counted."""
        counting = self.instrumented("off")
        device = cast(InstrumentedDevice, counting.device)
        with self._progress() as progress:
            job = replace(counting.job, progress=progress.update)
            background.start(assembled.foreground.machine_code, counting.call.compiled)
            branches = counting.counts(device.count_branches(job, most_blocks))
            profile = replace(counting, job=job).counted(device, assembled.foreground, most_blocks)
        return replace(profile, counts=profile.counts.with_branches(branches))

    def counted(self, device: InstrumentedDevice, assembler: assembled.Assembler, most_blocks: int) -> Profile:
        """The profile of a launch for the CPU device, without its branches. That is all that an estimate needs."""
        source, job = self.call.compiled, self.job
        code = assembler.machine_code(source)
        counts = self.counts(device.count(replace(job, binary=job.binary.for_counting(code)), most_blocks))
        kernel = code and code.kernels.get(job.symbol)
        subject = Subject.of(source.unit, source.report.sources, nvidia.specification_for(source.unit))
        geometry = job.geometry.including(job.scratch)
        return subject.profile(self.call.signature.name, geometry, counts, kernel.resources if kernel else None)

    def trace(self) -> Trace:
        """Copies the arguments as they are now. Nothing runs until the trace is asked something."""
        limits.require_memory("copies of the arrays need", 2 * sum(buffer.size for buffer in self.buffers))
        copied = replace(self, job=replace(self.job, buffers=tuple(buffer.copy() for buffer in self.buffers)))
        bindings, name = self.call.bound.bindings, self.call.signature.name

        def make_job() -> Job:
            call, job = (traced := copied.instrumented(self.job.tracking)).call, traced.job
            return replace(job, binary=compiled.with_debug_info(call.compiled))

        def name_arguments(places: Sequence[Place]) -> list[TracedArray]:
            return [
                TracedArray.of_argument(name, places[buffer].start + start, array)
                for name, (buffer, start, array) in bindings.items()
            ]

        return Trace(name, [TracedLaunch(name, 0, make_job, name_arguments)])

    def counts(self, outcome: Outcome) -> Counts:
        """The counts of an outcome. Raises KernelError if the launch has failed."""
        self._judged(outcome)
        assert outcome.counts
        return outcome.counts

    def time(self, rule: StoppingRule) -> Timing:
        with self._progress() as progress:
            outcome = self.device.time(replace(self.job, progress=progress.update), rule)
        if outcome.fault and not self.device.is_instrumented:
            outcome = self.explained(outcome)
        self._judged(outcome)
        return replace(
            self.timing(outcome.samples),
            throttled=outcome.throttled,
            clock_share=outcome.clock_share,
            includes_queueing=outcome.includes_queueing,
        )

    def timing(self, samples: tuple[float, ...]) -> Timing:
        return Timing(
            self.call.signature.name, self.device.name, self.device.description, samples, on_cpu=not self.device.is_gpu
        )

    def _launch(self, keep: bool) -> Outcome:
        with self._progress() as progress:
            return self.device.launch(replace(self.job, progress=progress.update), keep)

    def _progress(self) -> Progress:
        return Progress(self.call.signature.name)

    def _judged(self, outcome: Outcome) -> Report:
        """The findings under the `-W` flags. Raises KernelError if one is an error."""
        faults = [self._named(outcome.fault)] if outcome.fault else []
        report = Report.of(faults, sources=self.call.compiled.report.sources)
        for warning in outcome.warnings:
            report = report.adding_group(group_of(warning), [self._named(warning)], self.job.warning_flags)
        if not report.ok:
            raise KernelError(report, outcome.stdout)
        return report

    def _named(self, finding: Diagnostic) -> Diagnostic:
        """The finding with the kernel as its subject, and at the kernel's name if it has no line of its own."""
        kernel = self.call.signature
        finding = replace(finding, message=f"`{kernel.name}` {finding.message}")
        if finding.line:
            return finding
        end = kernel.column + len(kernel.name.partition("<")[0].rpartition("::")[2])
        line = kernel.line
        return replace(finding, file=kernel.file, line=line, column=kernel.column, end_line=line, end_column=end)
