"""The CUDA device, as the rest of the workbench sees it."""

import functools
from dataclasses import replace
from typing import TYPE_CHECKING

from workbench import frontend
from workbench.core.diagnostics import Report
from workbench.core.targets import Target
from workbench.core.unit import Unit
from workbench.devices.cuda import nvidia
from workbench.devices.protocol import Job, Queued
from workbench.devices.sampling import StoppingRule
from workbench.devices.stage import Stage
from workbench.devices.wire import Binary, LaunchRequest, Outcome, ProgramSupport
from workbench.errors import ArgumentError, CompileError
from workbench.frontend.result import Parse

if TYPE_CHECKING:
    from workbench.devices.cuda.child import CudaChild

_CHILD = "workbench.devices.cuda.child:CudaChild"
_SLOWEST_COPY = 5e8  # bytes a second; a timeout is for the kernel, and allows this for the copies


class CudaDevice:
    """An NVIDIA GPU. Kernels run in a child process, unless their arrays are on the GPU already."""

    def __init__(self, gpu: nvidia.Gpu) -> None:
        self.name = self.location = f"cuda:{gpu.index}"
        self.description = gpu.name
        self.is_gpu, self.is_instrumented = True, False
        self.target: Target | None = gpu.target
        self._gpu = gpu
        # The child waits for each launch anyway, and launches that block would defeat the timing's gate.
        self._stage: Stage[CudaChild] = Stage(
            _CHILD, gpu, environment={**dict(gpu.visibility), "CUDA_LAUNCH_BLOCKING": None}
        )

    def prepare(self, unit: Unit) -> None:
        self._stage.prepare(unit)

    def compile(self, unit: Unit, parse: Parse) -> Binary:
        asked, own = unit.target, self._gpu.target
        unit = replace(unit, target=own.with_features_of(asked))
        code, major, driver = frontend.device_code(unit), nvidia.cupy_major() or 12, nvidia.survey().driver
        try:
            return self._stage.compiling(lambda child: child.compile(unit, parse.without_tree(), code, major, driver))
        except CompileError as error:
            if asked.vendor != own.vendor or asked.version <= own.version:
                raise
            help = f"the {self._gpu.name} is {own.name}, which is older than {asked.name}; `--device cpu` runs either"
            explained = (replace(d, help=help) if d.severity == "error" else d for d in error.report.diagnostics)
            raise CompileError(Report.of(explained)) from None

    def optimized_ptx(self, binary: Binary) -> str:
        return binary.ptx

    def runs_in_process(self, job: Job) -> bool:
        is_on_gpu = any(array.gpu == self._gpu.index for buffer in job.buffers for _, array in buffer.views)
        return is_on_gpu or not self.can_isolate()

    def can_isolate(self) -> bool:
        return not (self._gpu.is_exclusive and nvidia.is_in_use_here(self._gpu.index))

    def launch(self, job: Job, keep: bool = True) -> Outcome:
        if keep and self.runs_in_process(job):
            from workbench.devices.cuda import in_place

            return in_place.launch(self._gpu.index, job)
        return self._on_copies(job, None, keep)

    def time(self, job: Job, rule: StoppingRule) -> Outcome:
        return self._on_copies(job, rule, keep=False)

    def enqueue(self, job: Job) -> Queued:
        from workbench.devices.cuda import in_place

        for buffer in job.buffers:
            if not buffer.symbol and buffer.views[0][1].gpu != self._gpu.index:
                raise ArgumentError(
                    f"`enqueue` takes only arrays on {self.name}, and `{buffer.name}` is not; move it there, "
                    "or call the launch itself, which copies and waits"
                )
        return in_place.enqueue(self._gpu.index, job)

    def program_support(self, target: Target) -> ProgramSupport:
        environment = {}
        if index := self._gpu.index:  # a program uses the first GPU that it sees
            visible = dict(self._gpu.visibility).get("CUDA_VISIBLE_DEVICES")
            environment["CUDA_VISIBLE_DEVICES"] = visible.split(",")[index] if visible else str(index)
        return ProgramSupport(nvidia.require_nvcc(), self._gpu.target.with_features_of(target).cuda_arch, environment)

    def _on_copies(self, job: Job, rule: StoppingRule | None, keep: bool) -> Outcome:
        def call(child: "CudaChild", request: LaunchRequest) -> Outcome:
            return child.run(request, rule)

        extra_time = sum(buffer.size for buffer in job.buffers) / _SLOWEST_COPY
        if rule:  # two launches come before its samples
            extra_time += rule.budget + 2 * (job.timeout or 0)
        if not self.can_isolate():
            from workbench.devices.cuda import in_place

            here = self._stage_here.run(job, call, keep)
            return replace(here, fault=here.fault and replace(here.fault, help=in_place.ADVICE))
        # Ending the child gives back its context: one that a fault has spoilt, or whose memory or turn others need.
        outcome = None
        try:
            outcome = self._stage.run(job, call, keep, extra_time)
            return outcome
        finally:
            if outcome is None or outcome.fault or self._gpu.is_exclusive:
                self._stage.worker.stop()

    @functools.cached_property
    def _stage_here(self) -> "Stage[CudaChild]":
        """A stage that does the child's work in this process, for a GPU that serves one process at a time."""
        return Stage(_CHILD, self._gpu, in_process=True)
