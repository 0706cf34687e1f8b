"""What running a `%%gpukernel` cell does, step by step."""

import re
import sys
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

from workbench import api
from workbench.core.diagnostics import Diagnostic, Report
from workbench.core.source import Source
from workbench.core.unit import Unit
from workbench.devices import limits
from workbench.devices.sampling import StoppingRule
from workbench.errors import (
    CompileError,
    ExitError,
    KernelError,
    LaunchError,
    OptionError,
    OutOfMemoryError,
    TraceError,
    WorkbenchError,
)
from workbench.host import foresight
from workbench.host.functions.call import PreparedCall
from workbench.host.functions.module import HostFunction, HostModule
from workbench.host.program import NoMain, Program, has_main, seems_to_have_main
from workbench.host.runnable import ProgramRun
from workbench.kernels.launch import PROFILED_BLOCKS
from workbench.kernels.module import Module
from workbench.kernels.prepared import Prepared, Run
from workbench.measure import history
from workbench.measure.estimate import Estimate
from workbench.measure.profile import Profile
from workbench.measure.timing import Timing
from workbench.notebook import definitions, estimating, hosts, launch_line, names, program_cell, query, reports
from workbench.notebook.launch_line import LaunchLine
from workbench.notebook.session import named_cells
from workbench.trace.trace import Trace

Copied = TypeVar("Copied", Prepared, PreparedCall)

_TIMING = "The repeated timing was"
_STEPPED_BYTES = 4 << 20  # of arrays that are copied unasked, so that a finding can be stepped to


@dataclass
class CellResult:
    """The results that `--result NAME` keeps. A step that did not happen leaves None."""

    report: Report | None = None
    module: Module | None = None
    run: Run | None = None
    timing: Timing | None = None
    profile: Profile | None = None
    estimate: Estimate | None = None
    trace: Trace | None = None


@dataclass
class Notebook:
    """The state that lasts from cell to cell."""

    namespace: dict[str, Any]
    timings: history.History = field(default_factory=history.History)
    dry_runs_done: set[tuple[str, str]] = field(default_factory=set)
    names: dict[str | None, list[str]] = field(default_factory=dict)
    """The Python names that each cell has last given, by its id."""

    def invalidate(self, cell: str | None, line: str, source: Source, error: WorkbenchError) -> None:
        """Takes back all that an earlier run of a cell has left, now that it has failed."""
        report = error.report if isinstance(error, CompileError) else Report.of([Diagnostic("error", None, str(error))])
        earlier = self.names.get(cell, ()) if cell else ()
        names.invalidate((*earlier, *definitions.guessed(source)), report, self.namespace)
        for option, name in re.findall(r"--(result|name)[ =]+([\w.-]+)", line):
            if option == "name":
                named_cells[name] = replace(source, name=name)
            elif isinstance(self.namespace.get(name), CellResult):
                self.namespace[name] = CellResult(report)


class Cell:
    def __init__(self, notebook: Notebook, id: str | None, unit: Unit, launch: LaunchLine | None) -> None:
        self._notebook, self._id, self._unit, self._launch = notebook, id, unit, launch
        self._result = CellResult()
        self._view: reports.View | None = None
        self._copies: Prepared | PreparedCall | None = None
        """The launch as it was before it ran, for a trace that may yet be asked for."""

    def run(self) -> None:
        options = self._unit.options
        if options.name:
            named_cells[options.name] = self._unit.source
        estimating.cancel(self._id)
        try:
            with self.reporting():
                if options.match:
                    self._show_matches()
                if options.check_only or (options.match and not self._launch):
                    self._show(foresight.check(self._unit))
                elif not self._launch and (program := self._program()):
                    self._run_program(program)
                else:
                    if options.profile and not self._launch:
                        hosts.notice("`--profile` counts a program, or a launch on the magic's line, and there is none")
                    if options.trace and not self._launch:
                        hosts.notice("`--trace` follows a program, or a launch on the magic's line, and there is none")
                    self._compile_and_launch()
        except KeyboardInterrupt as error:
            has_run = self._launch and self._result.run
            stopped = "the cell was stopped" + (f": {error}" if str(error) and not has_run else "")
            raise KeyboardInterrupt(
                f"{stopped} after its launch, which has changed the arrays" if has_run else stopped
            ) from None
        except WorkbenchError as error:
            if not self._result.module:
                self._notebook.invalidate(self._id, "", self._unit.source, error)
            raise
        else:
            if not (self._result.module or (report := self._result.report) is None or report.ok):
                self._notebook.invalidate(self._id, "", self._unit.source, CompileError(report))
        finally:  # last, in case the launch line uses the name's old value
            if options.result:
                self._notebook.namespace[options.result] = self._result

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Shows the report of an error on its way out."""
        try:
            yield
        except CompileError as error:
            self._add(error.report) if self._view else self._show(error.report)
            raise
        except KernelError as error:
            self._result.run = error.run
            _print("" if error.run else error.stdout)  # a program's has been shown as it came
            self._add(error.report)
            self._result.trace = self._result.trace or getattr(error.run, "trace", None)
            self._show_trace()
            raise

    def build(self, units: Sequence[Unit], only_with_main: bool = False) -> Program:
        program = Program(units, only_with_main)
        self._show(program.report, can_be_judged=len(units) == 1)
        return program

    def run_and_serve(self, program: Program, wrapper: Sequence[str] = ()) -> None:
        options = self._unit.options
        stdin = launch_line.evaluate(options.stdin, self._notebook.namespace) if options.stdin else None
        if options.stdin and not isinstance(stdin, str | bytes | Path):
            raise OptionError(f"`--stdin` takes a string, bytes or a pathlib.Path, not {type(stdin).__name__}")
        run = self._result.run = program_cell.run(
            program, stdin.read_bytes() if isinstance(stdin, Path) else stdin, wrapper
        )
        self._add(run.report)
        program_cell.show_launches(run, program.times_itself, options)
        self._result.trace = run.trace
        self._show_trace()
        _require_success(run)

    def run_quietly(self, program: Program) -> ProgramRun:
        """Runs a program for its time. Its findings are shown, and its output only if it fails."""
        try:
            run = program.run()
        except KernelError as error:
            _print(error.stdout)
            raise
        assert self._result.report
        if not set(run.diagnostics) <= set(self._result.report.diagnostics):
            self._add(run.report)
        if run.returncode:
            _print(run.stdout + run.stderr)
        _require_success(run)
        return run

    def _program(self) -> Program | None:
        """Builds the cell as a program if it defines `main`."""
        # The text gives a hint, so that the host code can be built while the parse decides.
        if not (seems_to_have_main(self._unit) or has_main(self._unit)):
            return None
        try:
            return self.build([self._unit], only_with_main=True)
        except NoMain:
            return None

    def _run_program(self, program: Program) -> None:
        if self._unit.options.assignments:
            raise OptionError("`--set` is for a launch on the magic's line; a program sets its own variables")
        module = self._result.module = HostModule(program.compiled[0])
        self._export(module)
        self.run_and_serve(program)

    def _show_matches(self) -> None:
        matches, count = query.matches(self._unit, self._notebook.namespace)
        if matches.diagnostics:
            hosts.show_report(matches)
        hosts.notice(count)

    def _compile_and_launch(self) -> None:
        module = self._result.module = api.build_unit(self._unit)
        self._show(module.report)
        try:
            for assignment in self._unit.options.assignments:
                name, _, expression = assignment.partition("=")
                module.variables[name] = launch_line.evaluate(expression, self._notebook.namespace)
            prepared = self._prepared(module, self._launch) if self._launch else None
        finally:  # after the launch line, on which a kernel's name may still mean an array
            self._export(module)
        if prepared and self._unit.options.trace:
            with _skipped_without_trace():
                self._result.trace = prepared.trace()
        elif prepared and hosts.has_widgets() and sum(each.size for each in prepared.buffers) <= _STEPPED_BYTES:
            self._copies = prepared.frozen()
        if isinstance(prepared, PreparedCall):
            self._call(prepared)
        elif prepared:
            self._run(prepared)
        self._show_trace()

    def _export(self, module: HostModule) -> None:
        self._notebook.names[self._id] = names.export(module, self._notebook.namespace)

    def _show_trace(self) -> None:
        if self._result.trace:
            from workbench.notebook import stepper

            with _skipped_without_trace():
                stepper.show(self._result.trace)

    def _prepared(self, module: HostModule, line: LaunchLine) -> Prepared | PreparedCall:
        callee = module[line.kernel_name(self._notebook.namespace)]
        if not isinstance(callee, HostFunction) and not line.configuration:
            raise launch_line.lacking_brackets(f"{line.kernel}(...)")
        configuration, positional, keywords = line.evaluate(self._notebook.namespace)
        prepared: Prepared | PreparedCall = (callee[configuration] if configuration else callee)._prepare(
            positional, keywords
        )
        return prepared

    def _for_measuring(self, copy: Callable[[], Copied]) -> Copied | None:
        """Copies of the values that the launch starts from, if it is to be timed or profiled and they fit."""
        options = self._unit.options
        if options.bench or options.profile:
            with _skipped_without_room("Timing and profiling on copies were" if options.profile else _TIMING):
                return copy()
        return None

    def _call(self, prepared: PreparedCall) -> None:
        options, before = self._unit.options, self._for_measuring(prepared.frozen)
        try:
            run = self._result.run = prepared.run()
        except KernelError as error:
            _print(error.run.stdout + error.run.stderr)
            raise
        self._add(run.report)
        _print(run.stdout + run.stderr)
        program_cell.show_call(run)
        content = self._unit.source.text, self._unit.options.defines, prepared.call.bound.parameters
        versions = self._versions(prepared, f"{prepared.name}()", content) if options.bench else []
        is_estimated = versions and before and prepared.device.is_instrumented and run.launches
        output = estimating.Output(versions) if is_estimated else None
        if versions and before:
            with _skipped_without_room(_TIMING):
                self._show_timing(before.time(StoppingRule()), versions, plot=output is None)
        self._count(before, output)

    def _run(self, prepared: Prepared) -> None:
        options, before = self._unit.options, self._for_measuring(lambda: prepared.frozen(gpu_inputs=False))
        identity = prepared.job.binary.key, prepared.job.symbol
        if identity not in self._notebook.dry_runs_done and (reason := prepared.dry_run()):
            hosts.notice(f"The dry run on copies was skipped: {reason}. A fault would now need a restart of Python.")
        run = self._result.run = prepared.run()
        self._notebook.dry_runs_done.add(identity)
        self._add(run.report)
        _print(run.stdout)
        if remark := run.coverage if options.bench else run.summary:
            hosts.notice(remark)
        job = prepared.job
        content = self._unit.source.text, job.binary.key, job.symbol, job.parameters
        versions = self._versions(prepared, limits.as_written(job.geometry), content) if options.bench else []
        output = estimating.Output(versions) if versions and before and prepared.device.is_instrumented else None
        if versions:
            self._time(prepared, before, run, versions, plot=output is None)
        self._count(before, output)

    def _count(self, before: Prepared | PreparedCall | None, output: estimating.Output | None) -> None:
        """Shows the profile if that was asked for, and else fills the output with an estimate."""
        options = self._unit.options
        if before and options.profile:
            with _skipped_without_room("The profile was"):
                self._profile(before.profile(PROFILED_BLOCKS), output)
        elif before and output:
            if options.result or not hosts.is_attended():
                self._result.estimate = output.fill_now(before)
            else:
                output.fill_later(before, self._id or before.call.signature.name)

    def _versions(self, prepared: Prepared | PreparedCall, shape: str, content: Hashable) -> list[history.Version]:
        setting = f"{shape}\n{_amount(sum(buffer.size for buffer in prepared.buffers))}"
        cell = self._id or prepared.call.signature.name.partition("<")[0]
        return self._notebook.timings.record((cell, prepared.device.name), content, setting)

    def _time(
        self, prepared: Prepared, before: Prepared | None, run: Run, versions: list[history.Version], plot: bool
    ) -> None:
        timing = prepared.timing_of(run)
        if before and (timing is None or timing.median <= StoppingRule.budget):
            with _skipped_without_room(_TIMING):
                timing = before.time(StoppingRule())
        if timing:
            self._show_timing(timing, versions, plot)

    def _show_timing(self, timing: Timing, versions: list[history.Version], plot: bool) -> None:
        self._result.timing = versions[-1].timing = timing
        timed = [(version, version.timing) for version in versions if version.timing]
        verdict = history.verdict(timed)
        description = "; ".join(filter(None, (f"{timing.kernel}: {timing.summary}", verdict, timing.where)))
        hosts.notice(description)
        if plot:
            from workbench.display import figures, plots

            rows = [(version.label, each) for version, each in timed]
            hosts.show_image(*figures.png(plots.timings(rows, verdict)), description)

    def _profile(self, profile: Profile, output: estimating.Output | None) -> None:
        from workbench.display import figures

        estimate, timing = profile.estimate(), self._result.timing
        self._result.profile, self._result.estimate = profile, estimate
        if output:
            output.fill(profile)
        elif timing and timing.is_gpu_time:
            hosts.notice(f"{estimate.summary}; the measured time is {timing.median / estimate.seconds:.2g} times that")
        hosts.show(profile._repr_html_(), repr(profile))
        hosts.show_image(*figures.png(estimate.plot()), estimate.summary)

    def _show(self, report: Report, can_be_judged: bool = True) -> None:
        self._result.report = report
        self._view = reports.View(report, self._id, self._unit if report.target and can_be_judged else None)

    def _add(self, found: Report) -> None:
        assert self._result.report and self._view
        if found.diagnostics or found.silenced:
            self._result.report = self._result.report.adding(found.diagnostics, found.silenced)
            self._view.add(found)
        if any(each.culprits for each in found.diagnostics) and not self._unit.options.trace:
            if self._copies:
                self._view.offer_steps(self._copies.trace)
            elif hosts.has_widgets() and self._launch:
                hosts.notice("`--trace` steps to where this happens.")


@contextmanager
def _skipped_without_room(subject: str) -> Iterator[None]:
    """Lets the cell go on, with a notice, if a step's copies do not fit into memory."""
    try:
        yield
    except OutOfMemoryError as error:
        hosts.notice(f"{subject} skipped: {error}.")


@contextmanager
def _skipped_without_trace() -> Iterator[None]:
    try:
        yield
    except (TraceError, LaunchError) as error:
        hosts.notice(f"There is no trace: {error}.")


def _require_success(run: ProgramRun) -> None:
    if run.returncode:
        raise ExitError(f"the program ended with exit code {run.returncode}")


def _print(text: str) -> None:
    sys.stdout.write(text if text.endswith("\n") or not text else text + "\n")
    sys.stdout.flush()


def _amount(size: float) -> str:
    for unit in ("B", "kB", "MB"):
        if size < 999.5:
            return f"{size:.3g} {unit} of arrays"
        size /= 1000
    return f"{size:.3g} GB of arrays"
