"""The quirks of IPython and of the programs that show notebooks."""

import base64
import uuid
from collections.abc import Iterable, Iterator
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

_OUR_WIDGET = "application/vnd.gpukernel.widget+json"  # which extensions/jupyterlab/src/outputs.ts shows


class RunningCell:
    """The cell as the editor has it. Before a magic sees one, IPython drops its leading blank lines, and
    takes a `>>>` at the start of a line for a prompt, which breaks a launch that is wrapped there."""

    def __init__(self, shell: InteractiveShell) -> None:
        self._raw = ""
        self.id: str | None = None
        """The cell's id, which an edit does not change; None if the host sends none."""
        shell.events.register("pre_run_cell", self._note)

    def _note(self, info: Any) -> None:
        self._raw, self.id = info.raw_cell or "", getattr(info, "cell_id", None)

    def body(self, given: str) -> tuple[str, int]:
        """The text below the magic's line, and the number of its first line in the gutter."""
        raw, self._raw = self._raw, ""
        found = launch_line.MAGIC.match(raw)
        return (raw[found.end() :], found[0].count("\n") + 1) if found else (given, 2)


class Output:
    """An output under the running cell that can be replaced later. It appears when it is first shown.

    Its name is in its metadata too, by which the extension finds it after the page has been reloaded.
    """

    def __init__(self) -> None:
        self._name, self._is_shown = uuid.uuid4().hex, False

    def show(self, bundle: dict[str, Any], metadata: dict[str, Any] | None = None, is_for_saving: bool = False) -> None:
        """Shows a bundle, or replaces the one that was shown.

        Only the extension takes an update that `is_for_saving`, since any other host would draw a widget anew.
        """
        metadata = {**(metadata or {}), "gpukernel": {"output": self._name}}
        name = f"{self._name}-saved" if is_for_saving else self._name
        display(bundle, raw=True, metadata=metadata, display_id=name, update=self._is_shown)
        self._is_shown = True


class StatusLine:
    """A line of text that is replaced each time it is shown."""

    def __init__(self) -> None:
        self._output = Output()

    def show(self, text: str) -> None:
        self._output.show({"text/html": objects.remark(text), "text/plain": text} if text else {"text/plain": ""})


class WidgetOutput:
    """A widget, and the HTML that shows in its place where it cannot run: on GitHub, or after its kernel has ended."""

    def __init__(self, widget: Any, still: str = "", text: str = "") -> None:
        view = {"version_major": 2, "version_minor": 0, "model_id": widget.model_id}
        self._output = Output()
        self._bundle = {"application/vnd.jupyter.widget-view+json": view, _OUR_WIDGET: {}, "text/plain": text}
        self._output.show(self._bundle | ({"text/html": still} if still else {}))

    def keep(self, still: str) -> None:
        """Makes this the picture that is saved."""
        self._output.show(self._bundle | {"text/html": still}, is_for_saving=True)


def close_widgets(closing: Iterable[Any]) -> None:
    """Closes widgets with their children, layouts and styles, all of which ipywidgets would otherwise keep."""
    for widget in closing:
        close_widgets(getattr(widget, "children", ()))
        for part in filter(None, (widget.layout, getattr(widget, "style", None), widget)):
            part.close()


def show(html: str, text: str) -> None:
    display({"text/html": html, "text/plain": text}, raw=True)


def notice(text: str) -> None:
    show(objects.remark(text), text)


def show_report(report: Report, output: Output | None = None) -> Output:
    """Shows a report under the cell, or in the place of what an output has."""
    text = "\n\n".join(filter(None, (report.text(color=True), report.target and rendering.footer(report))))
    output = output or Output()
    output.show({"text/html": rendering.as_html(report), "text/plain": text})
    return output


def show_markdown(text: str) -> None:
    display({"text/markdown": text, "text/plain": text}, raw=True)


def show_image(png: bytes, size: dict[str, int], description: str, output: Output | None = None) -> None:
    """Shows an image under the cell, or in the place of a `placeholder`."""
    bundle = {"image/png": base64.b64encode(png).decode(), "text/plain": description}
    (output or Output()).show(bundle, {"image/png": {**size, "alt": escape(description)}})


def placeholder() -> Output | None:
    """An empty output that can be filled later; None in a terminal."""
    if not has_widgets():
        return None
    (output := Output()).show({"text/plain": ""})
    return output


def is_attended() -> bool:
    """Whether an output may still arrive after its cell. A host that runs a notebook in batch takes no input."""
    return has_widgets() and bool(InteractiveShell.instance().get_parent()["content"].get("allow_stdin"))  # type: ignore[attr-defined]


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
