"""What the runtime's calls share, and how a method becomes the answer to one."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from workbench.host.channel import Stack
from workbench.host.cudart.copies import Copier
from workbench.host.cudart.failure import Failure
from workbench.host.cudart.graphs import Captures, Node, Work
from workbench.host.cudart.kernels import Kernels
from workbench.host.cudart.synchronization import SynchronizationChecker
from workbench.host.server import Server

NO_SUCH_STREAM = "its stream was never created, or has been destroyed"

Method = TypeVar("Method", bound=Callable[..., object])


class State:
    def __init__(self, server: Server) -> None:
        self.server = server
        self.kernels = Kernels(server.plan, server.channel, server.lines)
        self.copier = Copier(server, self.kernels)
        self.checker = SynchronizationChecker(server, self.kernels)
        self.captures = Captures(server, self.checker.ordering)
        self.call = ""
        """The name of the call that is being answered."""
        self.fault = 0
        """The error of a kernel that has faulted. The host learns of it when it next waits."""
        self.sticky = 0
        """The same error, once the host has learnt of it."""
        self.printed = ""
        """The latest kernel's output, which the host has yet to print."""
        self.unflushed: tuple[str, Stack] | None = None
        """A kernel that has printed, and its launch, until the host waits for it."""
        self.translating = 0.0
        """Seconds that a GPU would not have spent, and that events therefore leave out."""
        self.has_used_a_library = False
        """Whether cuBLAS or cuRAND has done work that no launch accounts for."""

    @property
    def call_name(self) -> str:
        name = self.call.replace("cuda", self.server.plan.spelling).removesuffix("_v2")
        return name if " " in name else f"`{name}`"

    def require_stream(self, stream: int) -> None:
        if stream not in self.kernels.context.streams:
            raise Failure("InvalidResourceHandle", NO_SUCH_STREAM)

    def node(self, kind: str, work: Work) -> Node:
        """A graph's node for the call that is being answered."""
        return Node(kind, work, self.call, self.server.stack)

    def submit(self, stream: int, kind: str, work: Work) -> None:
        """Does a stream's next piece of work, unless the stream is being captured into a graph."""
        self.require_stream(stream)
        if not self.captures.take(stream, self.node(kind, work)):
            work(stream)

    def wait_for_device(self) -> None:
        self.checker.ordering.wait_for_device()
        self.checker.protect()

    def flush(self) -> None:
        """Has the program print what its latest kernel has printed."""
        if printed := self.printed:
            self.printed = ""
            self.server.channel.print(printed)


class Answer(NamedTuple):
    family: type["Calls"]
    method: str
    is_forwarded: bool
    """Whether the call comes straight from the program, with no function of the shim in between."""


ANSWERS: dict[str, Answer] = {}
"""What answers each request, by the request's name."""


class Calls:
    """A family of calls. Each of its methods gets a request's words, and returns None or the call's result."""

    def __init__(self, state: State) -> None:
        self.state, self.server, self.kernels = state, state.server, state.kernels
        self.plan, self.channel = state.server.plan, state.server.channel
        self.context, self.memory, self.ordering = state.kernels.context, state.kernels.memory, state.checker.ordering

    def __init_subclass__(cls) -> None:
        for name, method in vars(cls).items():
            for call, is_forwarded in getattr(method, "calls", {}).items():
                ANSWERS[call] = Answer(cls, name, is_forwarded)


def serves(*names: str, prefix: str = "cuda") -> Callable[[Method], Method]:
    """Makes a method the answer to calls whose arguments are all integers and pointers.

    A call may have further arguments than the method takes, which then change nothing.
    """
    return lambda method: _answering(method, {prefix + name: True for name in names})


def serves_shim(*names: str) -> Callable[[Method], Method]:
    """Makes a method the answer to requests that a function in shim/ makes; by default, to that of its own name."""
    return lambda method: _answering(method, dict.fromkeys(names or [method.__name__], False))


def _answering(method: Any, calls: dict[str, bool]) -> Any:
    method.calls = getattr(method, "calls", {}) | calls
    return method
