"""Answers the JupyterLab extension, which asks for the diagnostics of a cell while it is being typed.

Nothing in a cell is evaluated. The other end is extensions/jupyterlab/src/checker.ts.
"""

import logging
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from IPython.core.interactiveshell import InteractiveShell

from workbench.core.diagnostics import Diagnostic, Report
from workbench.core.source import Source
from workbench.notebook import launch_line, reports
from workbench.notebook.session import named_cells

_log = logging.getLogger(__name__)
_thread = ThreadPoolExecutor(1)  # so that a slow parse does not hold up the kernel's messages


def listen() -> None:
    InteractiveShell.instance().kernel.comm_manager.register_target("gpukernel", _opened)  # type: ignore[attr-defined]


def _opened(comm: Any, message: object) -> None:
    def answer(cell: str, texts: list[str]) -> None:
        found: list[dict[str, object]] = []
        try:
            found = marks(cell, texts)
        except Exception:  # as when a user's rule raises; the editor still waits for an answer
            _log.warning("checking a cell for the editor failed", exc_info=True)
        comm.send({"cell": cell, "text": texts[-1], "marks": found})

    reports.listeners[comm] = lambda cell: comm.send({"cell": cell})
    comm.on_close(lambda message: reports.listeners.pop(comm, None))
    comm.on_msg(lambda message: _thread.submit(answer, **message["content"]["data"]))


def marks(cell: str, texts: Sequence[str]) -> list[dict[str, object]]:
    """The editor's marks for the last of the texts.

    The others are earlier cells, which may name headers or set defaults.
    """
    from workbench.core.unit import Unit
    from workbench.host import foresight
    from workbench.notebook import saved

    magics = InteractiveShell.instance().magics_manager.registry.get("GpuKernel")
    cells = [(number, Source.of(text).text) for number, text in enumerate(texts, 1)]
    units = dict(saved.units(cells, Path.cwd(), defaults=magics.flags if magics else "", known=named_cells))
    if (unit := units.get(len(texts))) is None:
        return []
    if not isinstance(unit, Unit):
        return [_on_the_magics_line(Diagnostic("error", None, str(unit)), texts[-1])]
    view = reports.view_of(cell)
    report = view.for_editor(unit) if view else foresight.check(unit)
    return list(_marks(report, unit.source, texts[-1]))


def _marks(report: Report, source: Source, text: str) -> Iterator[dict[str, object]]:
    for found in report.diagnostics:
        own = [part for part in (found, *found.notes) if part.file == source.name and part.line]
        if not own:
            yield _on_the_magics_line(found, text)
        for part in own:
            # What is found in a header is shown at the first of the cell's own lines that it names.
            yield _mark(found if part is own[0] else part, part, source.first_line - 1)


def _on_the_magics_line(found: Diagnostic, text: str) -> dict[str, object]:
    magic = launch_line.MAGIC.match(text)
    line = text.count("\n", 0, magic.start(1) if magic else 0) + 1
    return _mark(found, Diagnostic("note", None, "", "", line, 1, line, len(text)), 0)


def _mark(said: Diagnostic, place: Diagnostic, shift: int) -> dict[str, object]:
    return {
        "severity": said.severity,
        "group": said.group,
        "message": ": ".join(filter(None, (said.message, said.label))),
        "help": said.help,
        "line": place.line + shift,
        "column": place.column,
        "end_line": place.end_line + shift,
        "end_column": place.end_column,
    }
