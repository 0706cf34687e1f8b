"""A host function with its arguments bound, and the result of calling it."""

import functools
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from workbench import devices
from workbench.core.options import Tracking
from workbench.core.progress import Progress
from workbench.core.signatures import HostSignature
from workbench.devices import arena, limits, sampling
from workbench.devices.arrays import Buffer
from workbench.devices.protocol import Device
from workbench.devices.sampling import StoppingRule
from workbench.devices.wire import Binary, Extent, Outcome
from workbench.errors import ExitError, HostError, LaunchError, TraceError
from workbench.host import helper, tracing
from workbench.host.events import Plan, Profiling
from workbench.host.functions import codec
from workbench.host.functions.builds import FunctionBuild
from workbench.host.functions.wire import CallOutcome, CallRequest, Reader
from workbench.host.helper import Helper, Listener
from workbench.host.runnable import ProgramRun, Runnable
from workbench.kernels import assembled
from workbench.kernels.compiled import Compiled
from workbench.kernels.prepared import Call
from workbench.measure.profile import Profile
from workbench.measure.sequences import SummedProfile
from workbench.measure.timing import Timing
from workbench.trace.arrays import TracedArray
from workbench.trace.trace import Trace

_GPU_CHILD = "workbench.host.functions.on_gpu:GpuChild"


@dataclass(frozen=True, repr=False)
class FunctionRun(ProgramRun):
    """The result of calling a host function. `seconds` is the whole call's."""

    value: Any = None
    """What the function returned."""

    @property
    def _subject(self) -> str:
        return self.kernel


@dataclass(frozen=True)
class PreparedCall:
    """A host function, its bound arguments, and the device that is to run it."""

    call: Call
    arguments: codec.Arguments
    buffers: tuple[Buffer, ...]
    """The arrays, and after them the module's variables."""
    builds: Callable[[Compiled, HostSignature, Device], FunctionBuild]
    device: Device
    tracking: Tracking
    is_on_copies: bool = False
    warnings: tuple[str, ...] | None = None

    @property
    def name(self) -> str:
        return self.call.signature.name

    def frozen(self) -> "PreparedCall":
        """The same call on copies of the arguments as they are now. Raises OutOfMemoryError."""
        limits.require_memory("copies of the arrays need", 2 * sum(buffer.size for buffer in self.buffers))
        return replace(self, buffers=tuple(buffer.copy() for buffer in self.buffers), is_on_copies=True)

    def tracked(self, tracking: Tracking) -> "PreparedCall":
        return replace(self, tracking=tracking)

    def under(self, warnings: tuple[str, ...]) -> "PreparedCall":
        """The same call with other `-W` flags."""
        return replace(self, warnings=warnings)

    def instrumented(self, tracking: Tracking) -> "PreparedCall":
        """The same call for the CPU device."""
        return replace(self, device=devices.instrumented(), tracking=tracking)

    def run(self, keep: bool = True) -> FunctionRun:
        """Makes the call. The arrays change only if `keep` is set and it has succeeded.

        Raises KernelError for a finding that is an error, HostError for an exception, and ExitError for an `exit`.
        """
        # On a GPU the sanitizer goes first, so that what it finds still leaves the arrays unchanged.
        wants_replay = not self.device.is_instrumented and self.tracking == "all"
        replayed = self.instrumented("all").run(keep=False) if wants_replay else None
        run, _ = self._run(keep)
        return replace(run, report=replayed.report, tracked_blocks=replayed.tracked_blocks) if replayed else run

    def time(self, rule: StoppingRule) -> Timing:
        untracked = self.tracked("off")
        outcome = Outcome((untracked.run(keep=False).seconds,))  # it may translate or load the kernels
        if outcome.samples[0] < rule.budget:
            outcome = sampling.sample(lambda: Outcome((untracked.run(keep=False).seconds,)), rule)
        return Timing(
            self.name, self.device.name, self.device.description, outcome.samples, on_cpu=not self.device.is_gpu
        )

    def profile(
        self,
        most_blocks: int,
        counts_branches: bool = True,
        through: Helper = helper.shared,
        assembler: assembled.Assembler = assembled.foreground,
    ) -> Profile:
        """The sum of its launches' profiles. Raises LaunchError if there is none."""
        counting = self.instrumented("off")
        binaries, profiling = counting._runnable.for_profile(most_blocks, counts_branches, assembler)
        run, outcome = counting._run(False, binaries, profiling, through)
        if not run.launches:
            raise LaunchError(f"`{self.name}` launched no kernel of its own, so there is nothing to count")
        if missing := next((launch for launch in run.launches if not launch.profile), None):
            raise LaunchError(f"the launch of `{missing.kernel}` cannot be counted, so `{self.name}` has no profile")
        profiles = [launch.profile for launch in run.launches if launch.profile]
        return SummedProfile.of(self.name, profiles, outcome.has_used_a_library)

    def trace(self) -> Trace:
        """Makes the call on copies on the CPU device, and keeps each launch. Raises TraceError if there is none."""
        traced, through = self.instrumented("off"), helper.shared
        runnable = traced._runnable
        with through.lock, Progress(self.name) as progress:
            heard = Listener(progress)
            plan = runnable.plan(through.arena, runnable.binaries, "off", takes_snapshots=True)
            try:
                outcome, *_ = traced._make(plan, runnable.binaries, traced._variables(runnable), heard, through, False)
            finally:
                through.arena.trim()
        if not heard.snapshots:
            cause = outcome.exception or next((each.message for each in heard.findings), "")
            message = f"`{self.name}` launched no kernel, so there is nothing to trace"
            raise TraceError(f"{message}: {cause}" if cause else message)
        views = [each.view for each in outcome.tensors if each.view]
        results = (
            TracedArray.of_tensor(f"return{f'[{i}]' if views[1:] else ''}", *view[:4]) for i, view in enumerate(views)
        )
        arrays = [*tracing.arguments(self.call.bound, heard.snapshots, heard.copies), *results]
        return Trace(self.name, tracing.launches(runnable, heard.snapshots, arrays), _has_host_code=True)

    @property
    def _runnable(self) -> Runnable:
        assert isinstance(self.call.signature, HostSignature)
        built = self.builds(self.call.compiled, self.call.signature, self.device).runnable
        if self.warnings is None:
            return built
        return replace(built, unit=replace(built.unit, options=replace(built.unit.options, warnings=self.warnings)))

    @property
    def _arrays(self) -> tuple[Buffer, ...]:
        return self.buffers[: len(self.call.bound.buffers)]

    def _variables(self, runnable: Runnable) -> list[Buffer]:
        """The module's variables that this build has. A compiler may drop one that nothing uses."""
        kept = {name for b in runnable.binaries.values() for name, symbol in b.symbols.items() if symbol in b.state}
        return [each for each in self.buffers[len(self._arrays) :] if each.name in kept or not runnable.binaries]

    def _run(
        self,
        keep: bool,
        binaries: Mapping[int, Binary] | None = None,
        profiling: Profiling | None = None,
        through: Helper = helper.shared,
    ) -> tuple[FunctionRun, CallOutcome]:
        runnable, device = self._runnable, self.device
        binaries, variables = binaries or runnable.binaries, self._variables(runnable)
        through = through if device.is_instrumented else _gpu_helper(tuple(runnable.support.environment.items()))
        with through.lock, Progress(self.name) as progress:
            heard = Listener(progress)
            plan = runnable.plan(through.arena, binaries, self.tracking, profiling=profiling)
            try:
                outcome, memories, extents = self._make(plan, binaries, variables, heard, through, keep)
                run = runnable.judged(FunctionRun, heard, self.tracking, kernel=self.name, seconds=outcome.seconds)
                if outcome.results is None:
                    raise self._failure(outcome, run)
                offsets = [each.offset for each in extents] if self.is_on_copies or not keep else None
                results, returned = codec.Results(self.arguments, plan.memory, offsets), iter(outcome.tensors)
                reader = Reader(outcome.results, codec.plain, lambda view: results.tensor(view, next(returned)))
                assert isinstance(self.call.signature, HostSignature)
                run = replace(run, value=reader.value(self.call.signature.result))
                if keep:
                    changed = [
                        (self._arrays[i], *where) for i, where in memories.items() if self._has_changed(i, *where)
                    ]
                    arena.write_back([*changed, *((each, reader.bytes(each.size), 0) for each in variables)])
                return run, outcome
            finally:
                through.arena.trim()

    def _make(
        self,
        plan: Plan,
        binaries: Mapping[int, Binary],
        variables: list[Buffer],
        heard: Listener,
        through: Helper,
        keep: bool,
    ) -> tuple[CallOutcome, dict[int, tuple[Any, int]], tuple[Extent, ...]]:
        """Returns the outcome, the memory and offset of each array's copy, and the arrays' places in the arena."""
        device, timeout = self.device, self.call.compiled.unit.options.timeout
        index = int(device.name.partition(":")[2] or 0)
        has_gpu_arrays = any(array.gpu == index for buffer in self._arrays for _, array in buffer.views)
        if device.is_gpu and ((keep and has_gpu_arrays) or not device.can_isolate()):
            from workbench.host.functions import on_gpu

            buffers = self._arrays if keep else [buffer.copy() for buffer in self._arrays]
            extents, memory = through.arena.fill(self._arrays if self.is_on_copies or not keep else ())
            request = self._request(variables, extents, len(memory))
            outcome, copies = on_gpu.call_in_process(index, plan, request, buffers, heard.hear)
            for number, extent in enumerate(extents if outcome.results is not None else ()):
                memory[extent.offset : extent.offset + extent.size] = copies[number]
            return outcome, {number: (copy, 0) for number, copy in copies.items()}, extents
        extents, memory = through.arena.fill(self._arrays)
        request = self._request(variables, extents, len(memory))
        try:
            made = heard.run_and_serve(
                through, lambda child: child.call(plan, request), binaries.values(), f"`{self.name}`", timeout
            )
        except KeyboardInterrupt:
            sys.stdout.write("".join(heard.texts["stdout"]))
            raise KeyboardInterrupt("the call was stopped, and the arrays are unchanged") from None
        if device.is_gpu and not (made and made.results is not None):
            through.worker.stop()  # a fault spoils its context
        return made or CallOutcome(), {number: (memory, each.offset) for number, each in enumerate(extents)}, extents

    def _request(self, variables: list[Buffer], extents: tuple[Extent, ...], arena_size: int) -> CallRequest:
        bound, signature = self.call.bound, self.call.signature
        values = (
            codec.key(each.name) + codec.word(each.size) + each.copy().views[0][1].data.tobytes() for each in variables
        )
        assert isinstance(signature, HostSignature)
        return CallRequest(
            name=self.name,
            parts=(*bound.parameters, codec.word(len(variables)), *values),
            pointers=bound.pointers,
            extents=extents,
            tensors=self._tensor_buffers,
            arena_size=arena_size,
            result=signature.result,
        )

    @property
    def _tensor_buffers(self) -> frozenset[int]:
        bindings, names = self.call.bound.bindings, {tensor.name for tensor in self.arguments.tensors}
        others = {binding.buffer for name, binding in bindings.items() if name not in names}
        return frozenset(range(len(self._arrays))) - others

    def _has_changed(self, index: int, memory: Any, offset: int) -> bool:
        """Whether to write an array back. A tensor is compared, since autograd takes any assignment for a change."""
        buffer = self._arrays[index]
        if buffer.const or not any(array.is_tensor for _, array in buffer.views):
            return buffer.writable and not buffer.const
        return not np.array_equal(buffer.copy().views[0][1].data, np.frombuffer(memory, np.uint8, buffer.size, offset))

    def _failure(self, outcome: CallOutcome, run: FunctionRun) -> Exception:
        """The error for a call that threw or exited, with the call's output and findings."""
        details = "".join(f"\n{text.rstrip()}" for text in (run.stdout + run.stderr, run.report.text()) if text)
        if outcome.exception is not None:
            return HostError(outcome.exception + details)
        return ExitError(f"`{self.name}` called `exit({outcome.exit_code})`{details}")


@functools.cache
def _gpu_helper(environment: tuple[tuple[str, str], ...]) -> Helper:
    return Helper(_GPU_CHILD, environment=dict(environment))


def show_output(run: FunctionRun) -> None:
    sys.stdout.write(run.stdout)
    sys.stderr.write(run.stderr)
