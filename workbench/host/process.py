"""In the helper: starts a program, passes its output on as it comes, and answers it until it ends."""

import codecs
import os
import resource
import select
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from workbench.devices import wire
from workbench.host.channel import MEMORY_DESCRIPTOR, SOCKET_DESCRIPTOR, Channel, SharedMemory
from workbench.host.events import AwaitsInput, Output, Plan, Started
from workbench.host.server import Server
from workbench.system import memory_files, serving

STACK_LIMIT = 512 << 20
_STDERR_TAIL_LENGTH = 2000


def run(plan: Plan, memory: SharedMemory, make_server: Callable[[Plan, Channel], Server]) -> int:
    """Runs a program to its end. Returns the exit code, or the negated signal."""
    process = Process(plan, memory)
    try:
        process.begin(server := make_server(plan, process.channel))
        with suppress(ConnectionError):
            while True:
                process.answer(server)
        process.reader.join()
    finally:
        code = process.close()
    if code < 0:
        serving.notify(server.crash(-code, process.reader.stderr_tail))
    return code


class Process:
    """A program that has been started, and the channel to it."""

    def __init__(self, plan: Plan, memory: SharedMemory) -> None:
        self.channel = Channel(memory)
        self.pid, pipes = _spawn(plan, self.channel)
        serving.dependents.add(self.pid)
        self.reader = _Reader(self.pid, pipes, self.channel, dict(plan.outputs))
        self.reader.start()

    def begin(self, server: Server) -> None:
        """Starts a run, which reports the server's progress and has the whole output limit."""
        serving.notify(Started(self.pid))
        self.reader.begin(server)

    def answer(self, server: Server) -> None:
        """Waits for a request, and answers it. Raises ConnectionError if the program has ended."""
        request = self.channel.receive()
        if request.name != "awaits_input":
            return self.channel.answer(server.serve(request))
        if server.plan.asks_for_input:
            self.reader.drain()  # the program's own prompt goes first
            with serving.untimed():
                serving.notify(AwaitsInput())
        return self.channel.answer(0)

    def close(self) -> int:
        """Ends the program if it has not ended. Returns its exit code, or the negated signal."""
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, signal.SIGKILL)
        self.reader.join()
        serving.dependents.discard(self.pid)
        self.channel.socket.close()
        return os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])


def _limit_stack() -> None:
    """Bounds the stack that a program inherits. Clusters lift the limit, and so does NVRTC in a process that calls it.

    Endless recursion would then take all memory, and Linux would map libraries where managed memory belongs.
    """
    soft, hard = resource.getrlimit(resource.RLIMIT_STACK)
    if not 0 <= soft <= STACK_LIMIT:
        resource.setrlimit(resource.RLIMIT_STACK, (STACK_LIMIT, hard))


def _spawn(plan: Plan, channel: Channel) -> tuple[int, dict[int, str]]:
    (stdout, writing_out), (stderr, writing_error) = os.pipe(), os.pipe()
    given = {0: _input(plan.stdin), 1: writing_out, 2: writing_error}
    shared = {SOCKET_DESCRIPTOR: channel.programs_socket.fileno(), MEMORY_DESCRIPTOR: channel.descriptor}
    os.chdir(plan.folder)
    _limit_stack()
    with channel.programs_socket:
        pid = os.posix_spawn(
            plan.wrapper[0] if plan.wrapper else plan.executable,
            [*plan.wrapper, str(plan.executable) if plan.wrapper else plan.name, *plan.arguments],
            plan.environment,
            file_actions=[(os.POSIX_SPAWN_DUP2, ours, theirs) for theirs, ours in (given | shared).items()],
            setpgroup=0,
            setsigdef=(signal.SIGPIPE, signal.SIGXFSZ),  # Python ignores them
        )
    for descriptor in given.values():
        os.close(descriptor)
    return pid, {stdout: "stdout", stderr: "stderr"}


def _input(stdin: bytes | Path | int) -> int:
    if isinstance(stdin, int):
        return os.dup(stdin)
    if isinstance(stdin, Path):
        with suppress(OSError):  # a socket, or nothing at all
            descriptor = os.open(stdin, os.O_RDONLY | os.O_NOCTTY | os.O_NONBLOCK)
            os.set_blocking(descriptor, True)
            return descriptor
    descriptor = memory_files.create("stdin")
    os.pwrite(descriptor, b"" if isinstance(stdin, Path) else stdin, 0)
    return descriptor


class _Reader(threading.Thread):
    """Passes on a program's output, and notices its end. It is a thread, since output must flow during a kernel."""

    def __init__(self, pid: int, pipes: dict[int, str], channel: Channel, outputs: dict[str, int]) -> None:
        super().__init__(daemon=True)
        self._pid, self._pipes, self._channel, self._outputs = pid, pipes, channel, outputs
        self._decoders = {pipe: codecs.getincrementaldecoder("utf-8")("replace") for pipe in pipes}
        self._turn = threading.Lock()
        self._server: Server | None = None
        self._room, self.stderr_tail = wire.OUTPUT_LIMIT, ""

    def begin(self, server: Server) -> None:
        if self._server:  # a program may have printed before its first server
            self._room, self.stderr_tail = wire.OUTPUT_LIMIT, ""
        self._server = server

    def run(self) -> None:
        while not os.waitid(os.P_PID, self._pid, os.WEXITED | os.WNOWAIT | os.WNOHANG):
            with suppress(OSError):  # `drain` has closed a pipe meanwhile
                if select.select(list(self._pipes), [], [], 0.2 if self._pipes else 0.001)[0]:
                    self._read()
                elif self._server and (progress := self._server.progress()):
                    serving.notify(progress)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._pid, signal.SIGKILL)  # whatever it has left running
        self.drain()
        with self._turn:
            while self._pipes:
                os.close(self._pipes.popitem()[0])
        self._channel.hang_up()

    def drain(self) -> None:
        """Passes on all that has been written so far. Any thread may do this."""
        while self._read():
            pass

    def _read(self) -> bool:
        with self._turn:
            ready = select.select(list(self._pipes), [], [], 0)[0]
            for pipe in ready:
                data, stream = os.read(pipe, 1 << 16), self._pipes[pipe]
                if stream == "stderr":
                    self.stderr_tail = (self.stderr_tail + data.decode(errors="replace"))[-_STDERR_TAIL_LENGTH:]
                if not self._pass_on(pipe, stream, data) or not data:
                    os.close(pipe)
                    del self._pipes[pipe]
        return bool(ready)

    def _pass_on(self, pipe: int, stream: str, data: bytes) -> bool:
        """Forwards some output, and returns whether anyone is still reading."""
        if stream in self._outputs:
            try:
                while data:
                    data = data[os.write(self._outputs[stream], data) :]
            except OSError:
                return False
        elif self._room >= 0:
            text = self._decoders[pipe].decode(data[: self._room], final=not data)
            self._room -= len(data)
            if text := text + (f"\n{wire.OUTPUT_CUT}" if self._room < 0 else ""):
                serving.notify(Output(stream, text))
        return True
