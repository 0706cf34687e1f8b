"""The helper process that builds host code and serves its runtime calls, as the user's process sees it."""

import mmap
import os
import signal
import tempfile
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from workbench.core.diagnostics import Diagnostic, Report
from workbench.core.progress import Progress
from workbench.devices.arena import Arena
from workbench.devices.printed import Printed
from workbench.devices.wire import Binary, NotLoadedError
from workbench.errors import CompileError
from workbench.host.channel import RESERVED_BYTES
from workbench.host.events import (
    Advancing,
    AwaitsInput,
    Copied,
    LaunchRecord,
    Output,
    Profiled,
    Remark,
    Snapshot,
    Started,
)
from workbench.measure.profile import Profile
from workbench.system import cache
from workbench.system.worker import Died, TimedOut, Worker

if TYPE_CHECKING:
    from workbench.host.child import ProgramChild

CHILD = "workbench.host.child:ProgramChild"

Result = TypeVar("Result")


class Helper:
    """A helper process and its shared memory. It serves one caller at a time, who holds its `lock`."""

    def __init__(self, target: str = CHILD, inherited: Iterable[int] = (), **details: Any) -> None:
        """The arguments are a `Worker`'s."""
        self._target, self._inherited, self._details = target, tuple(inherited), details
        self._begin()
        os.register_at_fork(after_in_child=self._begin)

    def _begin(self) -> None:
        self.lock = threading.RLock()
        self.arena = Arena(RESERVED_BYTES, mmap.PAGESIZE)
        """The start of the device's memory, where a host function finds its arrays."""
        self.worker: Worker[ProgramChild] = Worker(
            self._target, inherited=[self.arena.descriptor, self.arena.printed, *self._inherited], **self._details
        )


shared = Helper()


class Build:
    """An executable or a library that the helper builds while this process goes on.

    After a failure or an interrupt, the next wait starts it again.
    """

    def __init__(self, build: Callable[["ProgramChild", Path], Path]) -> None:
        self._build, self._scratch, self._steps = build, cache.Scratch(), list[Advancing]()
        self._start()

    def _start(self) -> None:
        self._future: Future[Path] = Future()
        self._is_spent = False
        self._thread = threading.Thread(target=self._work, args=(self._future,), daemon=True)
        self._thread.start()

    def _work(self, future: Future[Path]) -> None:
        with shared.lock:
            if future.set_running_or_notify_cancel():
                try:
                    folder = Path(tempfile.mkdtemp(dir=self._scratch.path))
                    future.set_result(self._build(shared.worker.remote(listen=self._steps.append), folder))
                except BaseException as error:
                    future.set_exception(error)

    def result(self, report: Report) -> Path:
        """Waits for the build. Raises CompileError, with the checker's report beside the compiler's."""
        if self._is_spent or not (self._thread.is_alive() or self._future.done()):  # a fork copies no threads
            self._start()
        future = self._future
        try:
            with Progress("building") as progress:
                while not wait([future], 0.25).done:
                    progress.show(*self._steps[-1] if self._steps else ("building", None))
            return future.result()
        except CompileError as error:
            raise CompileError(report.adding(error.report.diagnostics)) from None
        except Died as cause:
            raise CompileError(report.adding([Diagnostic("error", None, f"the compiler crashed ({cause})")])) from None
        finally:
            self.cancel()

    def cancel(self) -> None:
        """Stops the build, unless it is over."""
        future = self._future
        while self._thread.is_alive() and not (future.cancel() or future.done()):
            shared.worker.interrupt()
            wait([future], 0.05)
        self._is_spent = not future.done() or future.cancelled() or future.exception() is not None


@dataclass
class Listener:
    """Collects what the helper tells, so that a program which is stopped loses none of it."""

    progress: Progress
    show: Callable[[Output], None] = lambda output: None
    give_input: Callable[[], None] = lambda: None
    pid: int | None = None
    texts: dict[str, list[str]] = field(default_factory=lambda: {"stdout": [], "stderr": []})
    launches: list[LaunchRecord] = field(default_factory=list)
    findings: list[Diagnostic] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    profiles: dict[int, Profile | None] = field(default_factory=dict)
    next_profile: Profile | None = None
    snapshots: list[Snapshot] = field(default_factory=list)
    copies: dict[int, int] = field(default_factory=dict)
    _printed: list[str] = field(default_factory=list)
    _latest_data: dict[int, bytes] = field(default_factory=dict)

    def run_and_serve(
        self,
        helper: Helper,
        call: Callable[["ProgramChild"], Result],
        binaries: Iterable[Binary],
        subject: str,
        timeout: float | None,
    ) -> Result | None:
        """Makes a call that runs host code. If that times out or ends the helper, notes a fault and returns None."""
        worker = helper.worker
        child = worker.remote(timeout, listen=self.hear)
        try:
            try:
                result = call(child)
            except NotLoadedError:
                worker.remote().load(list(binaries))
                result = call(child)
            self.pid = None
            return result
        except TimedOut:
            advice = "look for a loop that never ends, or allow more time with `--timeout`"
            fault = Diagnostic("error", "timeout", f"{subject} was stopped after {timeout:g} s", help=advice)
        except Died as cause:
            fault = Diagnostic("error", "crash", f"{subject} ended the process that ran its kernels ({cause})")
        finally:
            if not worker.pid and (text := "".join(self._printed) + helper.arena.take_printed()):
                self.hear(Output("stdout", text))
            if self.pid:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(self.pid, signal.SIGKILL)
        self.findings.append(fault)
        return None

    def hear(self, event: object) -> None:
        match event:
            case Started(pid):
                self.pid = pid
            case Output(stream, text):
                self.texts[stream].append(text)
                self.show(event)
            case Advancing(what, share):
                self.progress.show(what, share)
            case AwaitsInput():
                self.give_input()
            case Remark(text):
                self.remarks.append(text)
            case Profiled(number, profile):
                self.next_profile = self.profiles.setdefault(number, profile)
            case Snapshot(contents=contents):
                self._latest_data |= {each.start: each.data for each in contents if each.data is not None}
                whole = tuple(each._replace(data=self._latest_data[each.start]) for each in contents)
                self.snapshots.append(event._replace(contents=whole))
            case Printed(text):
                self._printed.append(text)
            case Copied(argument, other):
                self.copies[argument] = other
            case LaunchRecord():
                self.launches.append(event._replace(profile=self.next_profile))
                self.next_profile, self._printed = None, []
                self.progress.restart()
            case Diagnostic():
                self.findings.append(event)
