"""Answers a running program. This much is the same on every device: its kernels' names, and its crash."""

import inspect
import re
import signal
from collections.abc import Callable
from typing import Any, NewType

from workbench.core.diagnostics import Diagnostic
from workbench.host.channel import WORDS, ApiCall, Channel, Stack
from workbench.host.events import Advancing, Plan
from workbench.host.lines import LineTable
from workbench.system import serving

Int = NewType("Int", int)
"""A parameter that is a C `int`, and so only the lower half of its word."""

_SIGNALS: dict[int, str] = {
    signal.SIGFPE: "divided an integer by zero",
    signal.SIGILL: "reached an invalid instruction, as at the end of a function that lacks its `return`",
    signal.SIGABRT: "was aborted",
}
_ABORTS = {
    r"uncaught exception of type (.*)": "threw an exception that nothing caught: {}",
    r"after throwing an instance of '(.*)'": "threw an exception that nothing caught: {}",
    r"Assertion `(.*)' failed": "failed the assertion `{}`",
    r"(?m)^((?:free|malloc|realloc|munmap_chunk)\(\).*|double free.*|corrupted .*)": "damaged its heap ({})",
}


def words_for(function: Callable[..., Any], words: tuple[int, ...]) -> list[int]:
    """The words of a request that a method takes, each converted as its annotation says."""
    code = function.__code__
    if code.co_flags & inspect.CO_VARARGS:
        return list(words)
    names = code.co_varnames[inspect.ismethod(function) : code.co_argcount]
    annotations = function.__annotations__
    pairs = zip(names, words, strict=False)
    return [signed(word, 32) if annotations[name] is Int else word for name, word in pairs]


def signed(word: int, bits: int) -> int:
    """The lower bits of a word as a signed number."""
    return (word + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


def bare_name(symbol: str) -> str:
    """A kernel's name without its namespaces, template arguments and parameters."""
    start = re.match(r"_Z(N?)L?(?=\d)", symbol)
    name, position = symbol, start.end() if start else len(symbol)
    while start and (length := re.compile(r"L?(\d+)").match(symbol, position)):
        position = length.end() + int(length[1])
        name = symbol[length.end() : position]
        if not start[1]:
            break
    return name


class Server:
    subject = "the program"

    def __init__(self, plan: Plan, channel: Channel) -> None:
        self.plan, self.channel = plan, channel
        self.tell: Callable[[object], None] = serving.notify
        self.lines = LineTable(plan.executable, plan.sources)
        self.stack: Stack = ()
        """The call stack of the request that is being answered."""
        self._reported: set[tuple[str, Stack]] = set()
        self._crash: tuple[tuple[int, ...], Stack] | None = None

    def serve(self, request: ApiCall) -> int:
        self.stack = request.stack
        if request.name == "crash":
            self._crash = request.words, request.stack
            self.finish()
            return 0
        return self.answer(request)

    def answer(self, request: ApiCall) -> int:
        method = getattr(self, request.name)
        return method(*words_for(method, request.words)) or 0

    def finish(self) -> None:
        """Makes the last checks, when the program is about to end."""

    def progress(self) -> Advancing | None:
        """The progress of the running launch. Another thread asks for it."""
        return None

    def report(self, severity: Any, group: str, message: str, **details: Any) -> None:
        """Reports a finding at the call that is being answered, once for each place."""
        if (key := (group, self.stack)) not in self._reported:
            self._reported.add(key)
            self.tell(self.lines.placed(Diagnostic(severity, group, message, **details), self.stack))

    def bad_access(self, addresses: tuple[int, ...]) -> Diagnostic | None:
        """The explanation of a segmentation fault, if one of the addresses is the device's."""
        return None

    def crash(self, number: int, stderr_tail: str) -> Diagnostic:
        """The explanation of a signal that ended the program. `stderr_tail` is the end of its standard error."""
        (_, address, stack_pointer, instruction, *registers), stack = self._crash or ((0,) * WORDS, ())
        name = next((each.name for each in signal.Signals if each == number), f"signal {number}")
        what, advice = _SIGNALS.get(number, f"was ended by {name}"), None
        if number == signal.SIGABRT:
            causes = (
                text.format(found[1]) for sign, text in _ABORTS.items() if (found := re.search(sign, stderr_tail))
            )
            what = next(causes, what)
        elif number == signal.SIGKILL:
            what += ", as happens when memory runs out"
        elif number in (signal.SIGSEGV, signal.SIGBUS):
            what = "used a null pointer" if self._crash and address < 4096 else "used an invalid pointer"
            if self._crash and abs(address - stack_pointer) < 1 << 16:
                what = "ran out of stack"
                advice = "look for endless recursion, or a large array that is a local variable"
        # The faulting instruction is not one that follows a call.
        stack = tuple(frame + (frame == instruction) for frame in stack)
        known = self.bad_access((address,) if address else tuple(registers)) if number == signal.SIGSEGV else None
        return self.lines.placed(known or Diagnostic("error", "crash", f"{self.subject} {what}", help=advice), stack)
