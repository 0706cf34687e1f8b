"""The session inside IPython: it knows the named cells, and shows findings and progress as a cell's output."""

import builtins
import functools
from collections.abc import Callable
from typing import Any

from workbench.core import session
from workbench.core.diagnostics import Report
from workbench.core.source import Source

named_cells: dict[str, Source] = {}
"""The cells that `--name` has made includable, by that name."""


def install() -> None:
    session.current = _NotebookSession()
    if shell := running_shell():
        shell.display_formatter.ipython_display_formatter.for_type_by_name("workbench.trace.trace", "Trace", _step)


def _step(trace: Any) -> None:
    from workbench.notebook import hosts, stepper

    with hosts.without_traceback():
        stepper.show(trace)


def running_shell() -> Any:
    """IPython's shell while it runs a cell, which is when it lends `get_ipython` to the builtins; else None."""
    return getattr(builtins, "get_ipython", lambda: None)()


class _NotebookSession(session.Session):
    @property
    def named_cells(self) -> dict[str, Source]:
        return named_cells

    def warn(self, report: Report, stacklevel: int = 3) -> None:
        """Shows each finding once in a cell, however often the cell launches its kernel."""
        if (shell := running_shell()) is None:
            super().warn(report, stacklevel + 1)
        elif new := [each for each in report.diagnostics if each.identity not in _seen_in_cell(shell)]:
            from workbench.notebook.reports import View

            _seen_in_cell(shell).update(diagnostic.identity for diagnostic in new)
            View(Report.of(new, sources=report.sources))

    def remark(self, text: str, stacklevel: int = 3) -> None:
        if (shell := running_shell()) is None:
            super().remark(text, stacklevel + 1)
        elif text and text not in _seen_in_cell(shell):
            from workbench.notebook import hosts

            _seen_in_cell(shell).add(text)
            hosts.notice(text)

    def ask(self) -> str | None:
        from workbench.notebook import hosts

        return input() if running_shell() and hosts.is_attended() else None

    def status_line(self) -> Callable[[str], None]:
        if not hasattr(running_shell(), "kernel"):
            return super().status_line()
        from workbench.notebook import hosts

        return hosts.StatusLine().show


@functools.cache
def _seen_in_cell(shell: Any) -> set[object]:
    seen: set[object] = set()
    shell.events.register("post_run_cell", lambda result: seen.clear())
    return seen
