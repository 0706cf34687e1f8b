"""The exceptions that users see, and the wording that their messages share."""

import difflib
from collections.abc import Callable, Iterable
from typing import Any

from workbench.core.diagnostics import Report


class WorkbenchError(Exception):
    """The base of every error that is the user's to mend."""


class OptionError(WorkbenchError, ValueError):
    """An option, a launch line or a file name is wrong."""


class ArgumentError(WorkbenchError, TypeError):
    """An argument is missing, extra or does not fit its parameter."""


class LaunchError(WorkbenchError):
    """The shape, shared memory or kernel is not allowed on the target, or the device is missing."""


class OutOfMemoryError(LaunchError):
    """The host or the GPU has no room for the copies that a step needs."""


class UnknownNameError(LaunchError, KeyError, AttributeError):
    """A module has no such kernel or variable. `module[name]` needs a KeyError, `module.name` an AttributeError."""

    __str__ = LaunchError.__str__  # KeyError's would quote the message


class ReportedError(WorkbenchError):
    """An error whose explanation is a report."""

    def __init__(self, report: Report, stdout: str = "") -> None:
        super().__init__(report, stdout)
        self.report = report
        self.stdout = stdout

    def __str__(self) -> str:
        return f"{self.report.summary}\n\n{self.report.text()}"


class CompileError(ReportedError):
    """The source has errors."""


class KernelError(ReportedError):
    """A kernel or program faulted or ran out of time. `stdout` holds what it printed, and `run` a program's Run."""

    def __init__(self, report: Report, stdout: str = "", run: Any = None) -> None:
        super().__init__(report, stdout)
        self.run = run


class ExitError(WorkbenchError):
    """A cell's program ended with a code other than 0, or a host function called `exit`."""


class HostError(WorkbenchError, RuntimeError):
    """A host function threw an exception, as a failed `TORCH_CHECK` does."""


class TraceError(WorkbenchError, LookupError):
    """A question names what a trace does not have, or its answer lies past a limit."""


class VerificationError(WorkbenchError, AssertionError):
    """A failure of `wb.verify`.

    `report` holds what the sanitizer found, and `trace` the launch's trace. `plot` draws a map of the first wrong
    array, and is None if no array is wrong.
    """

    def __init__(self, message: str, report: Report, trace: Any = None, plot: Callable[[], Any] | None = None) -> None:
        super().__init__(message, report)
        self.report, self.trace, self.plot = report, trace, plot

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self.args

    def _render_traceback_(self) -> list[str]:
        """IPython shows this alone, since the cause is in a kernel and not in any frame of Python's."""
        return [f"\x1b[31m{type(self).__name__}\x1b[0m: {self}"]

    def __str__(self) -> str:
        return str(self.args[0])


class KernelWarning(UserWarning):
    """A finding of the sanitizer in a launch that went on, outside a notebook."""


def nearest(word: str, known: Iterable[str]) -> str | None:
    """The known word that `word` is most likely a misspelling of."""
    by_lower_case = {name.lower(): name for name in known}
    matches = difflib.get_close_matches(word.lower(), by_lower_case, n=1)
    return by_lower_case[matches[0]] if matches else None


def unknown(what: str, word: str, known: Iterable[str]) -> str:
    """One sentence that rejects `word` and offers the nearest right name, or else all of them."""
    names = list(known)
    if suggestion := nearest(word, names):
        return f"there is no {what} `{word}`; did you mean `{suggestion}`?"
    choices = "choose from " + ", ".join(f"`{name}`" for name in names) if names else "there are none"
    return f"there is no {what} `{word}`; {choices}"
