"""`wb.exercise`: a check that tells a learner what is wrong, and fails only for a grader."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from workbench.core.diagnostics import Report
from workbench.display import objects
from workbench.errors import CompileError, ReportedError, VerificationError, WorkbenchError
from workbench.kernels import verify
from workbench.notebook import session


@contextmanager
def exercise(name: str, hint: str = "", strict: bool | None = None) -> Iterator[None]:
    """Shows whether the block's assertions hold. One that fails raises if `strict`, as it is under nbgrader."""
    grading = verify.is_grading.set(True)
    try:
        yield
    except (AssertionError, WorkbenchError, NameError) as error:
        report = error.report if isinstance(error, ReportedError | VerificationError) else Report()
        reason = str(error).removesuffix(report.text()).removeprefix(f"{report.summary}\n")
        if isinstance(error, NameError):
            reason += "; run the cell that defines it, and mend its errors"
        elif isinstance(error, CompileError):
            reason = "its source has errors"
        elif not reason.strip() and report.diagnostics:
            reason = min(report.diagnostics, key=lambda each: each.severity != "error").message
        _show(f"✗ {name}: not yet", [*reason.strip().splitlines(), *([f"hint: {hint}"] if hint else [])], report)
        if isinstance(error, VerificationError) and error.plot and session.running_shell():
            _show_map(error.plot)
        if "NBGRADER_EXECUTION" in os.environ if strict is None else strict:
            raise
    else:
        _show(f"✓ {name}: solved", [], Report())
    finally:
        verify.is_grading.reset(grading)


def _show(verdict: str, details: list[str], report: Report) -> None:
    text = "\n".join(filter(None, (verdict, *details, report.text())))
    if session.running_shell():
        from workbench.notebook import hosts

        hosts.show(
            objects.listing(verdict, details, wraps=True) + (report._repr_html_() if report.diagnostics else ""), text
        )
    else:
        print(text)


def _show_map(plot: Callable[[], Any]) -> None:
    from workbench.display import figures
    from workbench.notebook import hosts

    with suppress(WorkbenchError):  # the verdict stands without it
        hosts.show_image(*figures.png(plot()), "a map of the wrong elements")
