"""A child process that serves one object's methods under a deadline, and is replaced after a crash.

libclang can crash or hang, a GPU fault poisons its process for good, and a kernel may never end. All
three therefore happen here, where the remedy is always the same: kill the child and start another.
"""

import atexit
import logging
import math
import os
import signal
import socket
import subprocess
import sys
import threading
import time
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from typing import Any, Generic, TypeVar, cast

from workbench.system import memory_files, serving
from workbench.system.serving import Call, Message

_BOOTSTRAP = "import sys; sys.path[:] = sys.argv[3:]; from workbench.system.serving import serve; serve(*sys.argv[1:3])"
_TICK_SECONDS = 0.25

_log = logging.getLogger(__name__)

Served = TypeVar("Served", covariant=True)
Environment = Mapping[str, str | None]
"""Changes to the environment variables. None removes one."""


class Died(Exception):
    """The child ended during a call. The message says how."""

    def __init__(self, message: str, code: int | None = None) -> None:
        super().__init__(message)
        self.code = code


class TimedOut(Exception):
    """The call ran past its deadline, and the child was killed."""


class Lock:
    """A lock that is free in a forked process, where the thread that held it does not exist."""

    def __init__(self) -> None:
        self._renew()
        os.register_at_fork(after_in_child=self._renew)

    def _renew(self) -> None:
        self._lock = threading.Lock()

    def __enter__(self) -> None:
        self._lock.acquire()

    def __exit__(self, *_: object) -> None:
        self._lock.release()


class Worker(Generic[Served]):
    """An object of the class `Served`, which lives in a child process."""

    def __init__(
        self,
        target: str,
        *settings: object,
        inherited: Sequence[int] = (),
        environment: Environment | None = None,
        in_background: bool = False,
    ) -> None:
        """Makes a worker, whose child starts on the first call.

        `target` is `module:Class`, so that this process need not import it, and `settings` are its arguments. Each
        child gets the file descriptors in `inherited` under the same numbers, and `environment`'s changes. One
        that works `in_background` has the lowest priority.
        """
        self._target, self._settings, self._in_background = target, settings, in_background
        self._inherited, self._environment = tuple(inherited), environment or {}
        self._child: _Child | None = None
        self._lock = threading.RLock()
        _workers.add(self)

    @property
    def pid(self) -> int | None:
        return self._child.process.pid if self._child else None

    def remote(
        self,
        deadline: float | None = None,
        tick: Callable[[], None] = lambda: None,
        listen: Callable[[Any], None] = lambda event: None,
    ) -> Served:
        """A proxy whose methods run in the child, and return or raise what they do there; or raise Died or TimedOut.

        During a call, `tick` is called a few times a second, and `listen` with whatever the child passes to `notify`.
        """

        def call(method: str, arguments: tuple[object, ...], keywords: dict[str, object]) -> Any:
            level = logging.getLogger("workbench").getEffectiveLevel()
            request = Call(self._target, self._settings, method, arguments, keywords, level)
            with self._turn(tick):
                if self._child is None or self._child.process.poll() is not None:
                    self.stop()
                    self._child = _Child(self._inherited, self._environment, self._in_background)
                    _log.debug("started process %d for %s", self.pid, self._target)
                try:
                    message, value = self._child.exchange(request, deadline, tick, listen)
                except BaseException as cause:  # an interrupt too: the child is still busy with the call
                    _log.info("stopping %s during %s: %r", self._target, method, cause)
                    self.stop()
                    raise
            if message is Message.RAISED:
                raise value
            return value

        return cast(Served, _Proxy(call))

    @contextmanager
    def _turn(self, tick: Callable[[], None]) -> Iterator[None]:
        """Waits for another thread's call to end."""
        lock = self._lock
        while not lock.acquire(timeout=_TICK_SECONDS):
            tick()
        try:
            yield
        finally:
            lock.release()

    def interrupt(self) -> None:
        """Makes the call that another thread has under way raise `Died`."""
        if child := self._child:
            with suppress(ProcessLookupError):
                os.killpg(child.process.pid, signal.SIGKILL)

    def stop(self) -> None:
        child, self._child = self._child, None
        if child:
            child.kill()

    def _disown(self) -> None:
        """Forgets the child after a fork, since it belongs to the other process."""
        child, self._child, self._lock = self._child, None, threading.RLock()
        if child:
            child.close()


class InProcess(Worker[Served]):
    """A worker whose object lives in this process, where neither a deadline nor a crash can be survived."""

    def remote(self, *_: Any, **__: Any) -> Served:
        return cast(Served, serving.served(self._target, self._settings))


class _Proxy:
    def __init__(self, call: Callable[[str, tuple[object, ...], dict[str, object]], Any]) -> None:
        self._call = call

    def __getattr__(self, method: str) -> Callable[..., Any]:
        return lambda *arguments, **keywords: self._call(method, arguments, keywords)


class _Child:
    def __init__(self, inherited: tuple[int, ...], environment: Environment, in_background: bool) -> None:
        ours, theirs = socket.socketpair()
        lifeline, self._lifeline = os.pipe()
        self._output = memory_files.create("gpukernel-log")
        with theirs, open(lifeline, "rb"):
            descriptors = (theirs.fileno(), lifeline)
            self.process = subprocess.Popen(
                [sys.executable, "-c", _BOOTSTRAP, *map(str, descriptors), *filter(None, sys.path)],
                stdin=subprocess.DEVNULL,
                stdout=self._output,
                stderr=self._output,
                env={name: value for name, value in {**os.environ, **environment}.items() if value is not None},
                pass_fds=(*descriptors, *inherited),
                # In a group of its own, Interrupt is for the parent to handle, and its compilers die with it. A
                # priority counts only within a session, since Linux may give each session an equal share.
                start_new_session=not in_background,
                process_group=0 if in_background else None,
            )
        if in_background:
            os.setpriority(os.PRIO_PROCESS, self.process.pid, 19)
        self._connection = Connection(ours.detach())

    def exchange(
        self, call: Call, deadline: float | None, tick: Callable[[], None], listen: Callable[[Any], None]
    ) -> tuple[Message, Any]:
        with self._translating_eof():
            self._connection.send(call)
        remaining = deadline or math.inf
        end, next_tick = time.monotonic() + remaining, time.monotonic() + _TICK_SECONDS
        while True:
            if self._connection.poll(max(0, min(end, next_tick) - time.monotonic())):
                with self._translating_eof():
                    message, value = self._connection.recv()
                match message:
                    case Message.EVENT:
                        listen(value)
                    case Message.LOG:
                        logging.getLogger(value.name).handle(value)
                    case Message.CLOCK_STOPPED:
                        remaining, end = end - time.monotonic(), math.inf
                    case Message.CLOCK_STARTED:
                        end = time.monotonic() + remaining
                    case _:
                        return message, value
            if time.monotonic() >= end:
                raise TimedOut
            if time.monotonic() >= next_tick:
                tick()
                next_tick = time.monotonic() + _TICK_SECONDS

    @contextmanager
    def _translating_eof(self) -> Iterator[None]:
        try:
            yield
        except (EOFError, OSError):
            raise Died(self._cause_of_death(), self.process.returncode) from None

    def _cause_of_death(self) -> str:
        code = self.process.wait()
        output = os.pread(self._output, 1 << 16, 0).decode(errors="replace").strip()
        _log.warning("process %d ended with code %d, after printing: %s", self.process.pid, code, output)
        if code < 0:
            return (signal.strsignal(-code) or f"signal {-code}").lower()
        return output.rpartition("\n")[2] or f"exit code {code}"

    def kill(self) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        self.close()

    def close(self) -> None:
        self._connection.close()
        os.close(self._lifeline)
        os.close(self._output)


_workers: "weakref.WeakSet[Worker[object]]" = weakref.WeakSet()


def _disown_all() -> None:
    for worker in _workers:
        worker._disown()


@atexit.register
def _stop_all() -> None:
    for worker in _workers:
        worker.stop()


os.register_at_fork(after_in_child=_disown_all)
