"""The quirks of IPython and of the programs that show notebooks."""

import base64
from collections.abc import Iterator
from contextlib import contextmanager
from html import escape
from typing import Any

from IPython.core.interactiveshell import InteractiveShell
from IPython.display import display

from workbench.core.diagnostics import Report
from workbench.display import objects
from workbench.display import report as rendering
from workbench.errors import ReportedError, WorkbenchError
from workbench.notebook import launch_line


class RunningCell:
    """The cell as the editor has it. Before a magic sees one, IPython drops its leading blank lines, and
    takes a `>>>` at the start of a line for a prompt, which breaks a launch that is wrapped there."""

    def __init__(self, shell: InteractiveShell) -> None:
        self._raw = ""
        self.id: str | None = None
        """The same after an edit, if the host sends one."""
        shell.events.register("pre_run_cell", self._note)

    def _note(self, info: Any) -> None:
        self._raw, self.id = info.raw_cell or "", getattr(info, "cell_id", None)

    def body(self, given: str) -> tuple[str, int]:
        """The text below the magic's line, and the number of its first line in the gutter."""
        raw, self._raw = self._raw, ""
        found = launch_line.MAGIC.match(raw)
        return (raw[found.end() :], found[0].count("\n") + 1) if found else (given, 2)


class StatusLine:
    """An output that is replaced each time it is shown."""

    def __init__(self) -> None:
        self._handle: Any = None

    def show(self, text: str) -> None:
        bundle = {"text/html": objects.remark(text), "text/plain": text} if text else {"text/plain": ""}
        if self._handle:
            self._handle.update(bundle, raw=True)
        else:
            self._handle = display(bundle, raw=True, display_id=True)


def show(html: str, text: str) -> None:
    display({"text/html": html, "text/plain": text}, raw=True)


def show_report(report: Report, handle: Any = None) -> Any:
    """Shows a report under the cell. With the handle that an earlier call returned, replaces what that showed."""
    text = "\n\n".join(filter(None, (report.text(color=True), report.target and rendering.footer(report))))
    bundle = {"text/html": rendering.as_html(report), "text/plain": text}
    return handle.update(bundle, raw=True) if handle else display(bundle, raw=True, display_id=True)


def show_markdown(text: str) -> None:
    display({"text/markdown": text, "text/plain": text}, raw=True)


def show_image(png: bytes, size: dict[str, int], description: str, handle: Any = None) -> None:
    """Shows an image under the cell, or in the place of a `placeholder`."""
    bundle = {"image/png": base64.b64encode(png).decode(), "text/plain": description}
    metadata = {"image/png": {**size, "alt": escape(description)}}
    (handle.update if handle else display)(bundle, raw=True, metadata=metadata)


def placeholder() -> Any:
    """An empty output that can be filled later; None in a terminal."""
    return display({"text/plain": ""}, raw=True, display_id=True) if has_widgets() else None


def is_attended() -> bool:
    """Whether an output may still arrive after its cell. A host that runs a notebook in batch takes no input."""
    return has_widgets() and bool(InteractiveShell.instance().get_parent()["content"].get("allow_stdin"))  # type: ignore[attr-defined]


def show_widget(widget: Any, still: str = "", text: str = "") -> None:
    """Shows a widget. Where it cannot run, as on GitHub or after its kernel has ended, the HTML of `still` shows."""
    view = {"version_major": 2, "version_minor": 0, "model_id": widget.model_id}
    bundle = {"application/vnd.jupyter.widget-view+json": view, "text/plain": text}
    display(bundle | ({"text/html": still} if still else {}), raw=True)


def has_widgets() -> bool:
    """Whether widgets can be shown, and an output replaced later. Neither holds in a terminal."""
    return InteractiveShell.initialized() and hasattr(InteractiveShell.instance(), "kernel")


@contextmanager
def without_traceback() -> Iterator[None]:
    """Hides the traceback of our own errors.

    Still raises, so that Run All and graders stop. A report has been shown, so its summary is enough.
    """
    try:
        yield
    except (WorkbenchError, KeyboardInterrupt) as error:
        message = error.report.summary if isinstance(error, ReportedError) else str(error) or "the cell was stopped"
        lines = [f"\x1b[31m{type(error).__name__}\x1b[0m: {message}"]
        error._render_traceback_ = lambda: lines  # type: ignore[union-attr]
        raise
