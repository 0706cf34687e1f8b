"""A device's child process, and the launches that it makes on copies of the arrays."""

import os
import sys
import threading
from collections.abc import Callable
from typing import Generic, Protocol, TypeVar

from workbench.core.diagnostics import Diagnostic, Report, lets_warps_meet
from workbench.core.progress import Progress
from workbench.core.unit import Unit
from workbench.devices.arena import Arena, write_back
from workbench.devices.printed import Printed
from workbench.devices.protocol import Job
from workbench.devices.wire import MARGIN, Binary, LaunchRequest, NotLoadedError, Outcome
from workbench.errors import CompileError
from workbench.system.worker import Died, Environment, InProcess, TimedOut, Worker
from workbench.toolchain.clang import COMPILE_DEADLINE

_ALIGNMENT = 256  # the same as cudaMalloc's


class DeviceChild(Protocol):
    """The methods that a stage needs of the object in its child process."""

    def prepare(self, unit: Unit) -> None: ...

    def load(self, binary: Binary) -> None:
        """Takes a binary that a launch has found missing, by raising NotLoadedError."""


Child = TypeVar("Child", bound=DeviceChild)
Result = TypeVar("Result")


class Stage(Generic[Child]):
    def __init__(
        self,
        target: str,
        *settings: object,
        environment: Environment | None = None,
        in_process: bool = False,
        in_background: bool = False,
    ) -> None:
        """The arguments are a `Worker`'s."""
        self._target, self._settings, self._environment = target, settings, environment
        self._worker_type, self._in_background = InProcess if in_process else Worker, in_background
        self._begin()
        os.register_at_fork(after_in_child=self._begin)

    def _begin(self) -> None:
        self._lock = threading.Lock()
        self._arena = Arena(MARGIN, _ALIGNMENT)
        self.worker: Worker[Child] = self._worker_type(
            self._target,
            *self._settings,
            inherited=[self._arena.descriptor, self._arena.printed],
            environment=self._environment,
            in_background=self._in_background,
        )

    def prepare(self, unit: Unit) -> None:
        self.worker.remote(COMPILE_DEADLINE).prepare(unit)

    def compiling(self, call: Callable[[Child], Result]) -> Result:
        """Makes a call that compiles. If the child crashes or runs out of time, raises CompileError."""
        try:
            with Progress("compiling") as progress:
                is_awaited = threading.current_thread() is threading.main_thread()
                return call(self.worker.remote(COMPILE_DEADLINE, lambda: progress.update(None) if is_awaited else None))
        except TimedOut:
            message = f"the compiler was stopped after {COMPILE_DEADLINE:g} seconds"
        except Died as cause:
            message = f"the compiler crashed ({cause})"
        raise CompileError(Report.of([Diagnostic("error", None, message)]))

    def run(
        self, job: Job, call: Callable[[Child, LaunchRequest], Outcome], keep: bool = False, extra_time: float = 0
    ) -> Outcome:
        """Copies the job's arrays to the child and makes the call. If `keep`, writes back unless it has failed."""
        with self._lock:
            try:
                request = self._request(job)
                outcome = self._call(job, lambda child: call(child, request), extra_time)
                if keep and not job.has_failed(outcome):
                    write_back((job.buffers[i], self._arena.memory, request.extents[i].offset) for i in outcome.written)
                return outcome
            finally:
                self._arena.trim()

    def _request(self, job: Job) -> LaunchRequest:
        extents, memory = self._arena.fill(job.buffers)
        memory[:8] = bytes(8)  # the count of finished blocks
        return LaunchRequest(
            binary_key=job.binary.key,
            symbol=job.symbol,
            geometry=job.geometry,
            parameters=job.parameters,
            pointers=job.pointers,
            scratch=job.scratch,
            extents=extents,
            arena=self._arena.descriptor,
            arena_size=len(memory),
            lets_warps_meet=lets_warps_meet(job.warning_flags),
            first_slot=job.first_slot,
            printed_to=self._arena.printed,
        )

    def _call(self, job: Job, call: Callable[[Child], Outcome], extra_time: float) -> Outcome:
        def tick() -> None:
            if job.progress and self._arena.memory:
                job.progress(int.from_bytes(self._arena.memory[:8], "little") / job.geometry.blocks)

        def load() -> None:
            self.compiling(lambda child: child.load(job.binary))

        def printed() -> str:
            return "".join(event.text for event in events if isinstance(event, Printed)) + self._arena.take_printed()

        events: list[object] = []
        child = self.worker.remote(job.timeout and job.timeout + extra_time, tick, events.append)
        try:
            if not self.worker.pid:  # starting a child and loading are not the launch's time
                load()
            try:
                return call(child)
            except NotLoadedError:
                load()
            return call(child)
        except TimedOut:
            advice = "look for a loop that never ends, or allow more time with `--timeout`"
            fault = Diagnostic("error", "timeout", f"was stopped after {job.timeout:g} s", help=advice)
        except Died as cause:
            fault = Diagnostic("error", "crash", f"ended the process that ran it ({cause})")
        except KeyboardInterrupt:
            sys.stdout.write(printed())
            raise KeyboardInterrupt("the launch was stopped, and the arrays are unchanged") from None
        return Outcome(fault=fault, stdout=printed())
