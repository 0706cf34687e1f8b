"""Answers the JupyterLab extension, which asks for the diagnostics of a cell while it is being typed.

Nothing in a cell is evaluated. The other end is extensions/jupyterlab/src/checker.ts.
"""

import logging
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from IPython.core.interactiveshell import InteractiveShell

from workbench.core.diagnostics import Diagnostic, Report
from workbench.core.source import Source, Span
from workbench.errors import nearest, unknown
from workbench.notebook import launch_line, reports
from workbench.notebook.session import named_cells

if TYPE_CHECKING:
    from workbench.core.unit import Unit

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
    return [*_of_the_launch(unit, texts[-1]), *_marks(report, unit.source, texts[-1])]


def _of_the_launch(unit: "Unit", text: str) -> Iterator[dict[str, object]]:
    """Yields a mark if the launch line names what the source does not define."""
    from workbench import checks
    from workbench.notebook import definitions

    magic = launch_line.MAGIC.match(text)
    if not (magic and text[: magic.start(1)].endswith("%%gpukernel") and (launch := launch_line.split(magic[1])[1])):
        return
    name, known = (
        launch.kernel.partition("<")[0].strip().removeprefix("::"),
        definitions.names(unit.source, checks.parse(unit)),
    )
    if name not in known:
        start = magic.start(1) + magic[1].index(launch.kernel) + launch.kernel.index(name)
        span, meant = Source("", text).span(start, start + len(name)), nearest(name, known)
        found = Diagnostic("error", None, unknown("kernel or function", name, known), "", *span)
        if meant:
            found = replace(found, help=f"replace `{name}` with `{meant}`", fixes=((span, meant),))
        yield _mark(found, found, 0)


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
        **_shifted(Span(place.line, place.column, place.end_line, place.end_column), shift),
        "fixes": [{**_shifted(span, shift), "text": text} for span, text in said.fixes if said is place],
    }


def _shifted(span: Span, shift: int) -> dict[str, int]:
    return span._replace(line=span.line + shift, end_line=span.end_line + shift)._asdict()
