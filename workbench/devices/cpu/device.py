"""The CPU device, as the rest of the workbench sees it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from workbench import frontend
from workbench.core.diagnostics import UNGROUPED, Diagnostic, Report
from workbench.core.targets import Target
from workbench.core.text import plural
from workbench.core.unit import Unit
from workbench.devices.cpu import budget
from workbench.devices.protocol import Job, Queued
from workbench.devices.sampling import StoppingRule
from workbench.devices.stage import Stage
from workbench.devices.watching import Watch
from workbench.devices.wire import Binary, Outcome, ProgramSupport
from workbench.errors import CompileError, LaunchError
from workbench.frontend.result import Parse
from workbench.system import cores, processor
from workbench.toolchain import nvrtc

if TYPE_CHECKING:
    from workbench.devices.cpu.child import CpuChild

_FROM_NVRTC = Diagnostic(
    "warning",
    UNGROUPED.name,
    "clang refuses this source, so the CPU device runs NVIDIA's optimised code, with fewer checks",
    help="it cannot find integer overflows, unset variables, overruns of a thread's own arrays, or a mistake in an "
    "access that the optimiser has removed; mend the errors to get these back",
)


class CpuDevice:
    def __init__(self, model: str = "native", core_count: int | None = None, in_background: bool = False) -> None:
        """Makes a device that compiles for a `model` of processor, which is named as `-march` takes it."""
        count = core_count or cores.available()
        self.name, self.location = "cpu", "the CPU device"
        self.description = f"{plural(count, 'core')} of {processor.name()}"
        self.is_gpu, self.is_instrumented = False, True
        self.target: Target | None = None
        self._stage: Stage[CpuChild] = Stage(
            "workbench.devices.cpu.child:CpuChild", model, count, in_background=in_background
        )

    def prepare(self, unit: Unit) -> None:
        self._stage.prepare(unit)

    def compile(self, unit: Unit, parse: Parse) -> Binary:
        """With `--force`, a source that clang refuses goes to NVRTC, as it would on a GPU."""
        parse = parse.without_tree()
        try:
            return self._stage.compiling(lambda child: child.compile(unit, parse))
        except CompileError as refusal:
            major = next(filter(nvrtc.find, (12, 13)), None)
            if not (unit.options.force and unit.lang == "cuda" and major):
                raise
            code = frontend.device_code(unit)
            try:
                binary = self._stage.compiling(lambda child: child.compile_with_nvrtc(unit, parse, code, major))
            except CompileError:
                raise refusal from None
        return replace(binary, warnings=(*binary.warnings, _FROM_NVRTC))

    def link(self, parts: Sequence[Binary], report: Report) -> Binary:
        try:
            return self._stage.compiling(lambda child: child.link(parts))
        except CompileError as error:
            raise CompileError(report.adding(error.report.diagnostics)) from None

    def optimized_ptx(self, binary: Binary) -> str:
        return self._stage.compiling(lambda child: child.optimized_ptx(binary))

    def runs_in_process(self, job: Job) -> bool:
        return False

    def can_isolate(self) -> bool:
        return True

    def launch(self, job: Job, keep: bool = True) -> Outcome:
        work = budget.work_for(job.tracking, job.timeout)
        return self._stage.run(job, lambda child, request: child.launch(request, work), keep=keep)

    def time(self, job: Job, rule: StoppingRule) -> Outcome:
        return self._stage.run(job, lambda child, request: child.time(request, rule), extra_time=rule.budget)

    def count(self, job: Job, most_blocks: int) -> Outcome:
        return self._stage.run(job, lambda child, request: child.count_traffic(request, most_blocks))

    def count_branches(self, job: Job, most_blocks: int) -> Outcome:
        return self._stage.run(job, lambda child, request: child.count_branches(request, most_blocks))

    def watch(self, job: Job, watch: Watch) -> Outcome:
        return self._stage.run(job, lambda child, request: child.watch(request, watch))

    def interrupt(self) -> None:
        """Ends the job that another thread is waiting for."""
        self._stage.worker.interrupt()

    def enqueue(self, job: Job) -> Queued:
        raise LaunchError("`enqueue` needs a GPU, and this module is for the CPU device; call the launch itself")

    def program_support(self, target: Target) -> ProgramSupport:
        return ProgramSupport(nvcc=None, architecture=target.cuda_arch, environment={})
