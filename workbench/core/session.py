"""The callbacks through which a launch reaches its user. These are a script's; `notebook` supplies its own."""

import sys
import warnings
from collections.abc import Callable, Mapping

from workbench.core.diagnostics import Report
from workbench.core.source import Source
from workbench.errors import KernelWarning


class Session:
    @property
    def named_cells(self) -> Mapping[str, Source]:
        """The sources that can be included by name although they are not on disk."""
        return {}

    def warn(self, report: Report, stacklevel: int = 3) -> None:
        """Shows the findings of a run from Python, whose caller may drop the result."""
        if report.diagnostics:
            warnings.warn(f"{report.summary}\n{report.text()}", KernelWarning, stacklevel=stacklevel)

    def remark(self, text: str, stacklevel: int = 3) -> None:
        """Says something about a run from Python that is no finding, such as that the sanitizer stopped early."""
        if text:
            warnings.warn(text, KernelWarning, stacklevel=stacklevel)

    def ask(self) -> str | None:
        """A line that the user types for a program; None if nobody is there to ask. Raises EOFError at the end."""
        return None

    def status_line(self) -> Callable[[str], None]:
        """A function that shows a line of progress in place of its last one. An empty line removes it."""

        def show(text: str) -> None:
            if sys.stderr.isatty():
                print(f"\r\x1b[K{text}", end="", file=sys.stderr, flush=True)

        return show


current = Session()
