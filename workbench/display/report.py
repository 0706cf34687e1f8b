"""Reports in rustc's manner. One layout, as styled fragments, is turned into both text and HTML."""

import linecache
import re
import unicodedata
from collections.abc import Callable, Iterator
from html import escape

from workbench.core.diagnostics import Diagnostic, Picture, Report
from workbench.core.source import Source, Span
from workbench.core.text import plural
from workbench.display import pictures
from workbench.display.objects import PRE

Fragment = tuple[str, str]
"""A piece of text and the name of its style."""
Row = list[Fragment]
Drawing = Callable[[Picture], list[Row]]

_WIDTH = 120  # of a quoted line; a longer one is cut around the caret
_LABEL_WIDTH = 72  # a label that would end further right gets a row of its own
_TAB = 4
# For each style its ANSI code, and a colour with a contrast of at least 3.5 on both white and black.
_STYLES = {
    "error": ("1;31", "color:#e5484d;font-weight:bold"),
    "warning": ("1;33", "color:#bb7a00;font-weight:bold"),
    "note": ("1;34", "color:#3b82f6;font-weight:bold"),
    "help": ("1;32", "color:#1f9d55;font-weight:bold"),
    "message": ("1", "font-weight:bold"),
    "margin": ("2", "color:#858585"),
}


class _Quoted(Row):
    """A line of source as a report quotes it."""

    def __init__(self, fragments: Row, line: int, column: int) -> None:
        super().__init__(fragments)
        self.place = f"line {line}, column {column}"


def as_text(report: Report, color: bool = False) -> str:
    def styled(style: str, text: str) -> str:
        return f"\x1b[{_STYLES[style][0]}m{text}\x1b[0m" if color and style else text

    return "\n".join("".join(styled(*fragment) for fragment in row).rstrip() for row in _rows(report, pictures.as_rows))


def as_html(report: Report) -> str:
    def styled(style: str, text: str) -> str:
        if style == "markup":
            return text
        return f'<span style="{_STYLES[style][1]}">{escape(text)}</span>' if style else escape(text)

    def line(row: Row) -> str:
        """One row as HTML. Prose may wrap; a quotation, which starts with its margin, scrolls."""
        html = "".join(styled(*fragment) for fragment in row)
        if isinstance(row, _Quoted):  # the extension makes it a link
            return f'<span class="gpukernel-place" title="{row.place}">{html}</span>'
        return f'<span style="white-space:pre-wrap">{html}</span>' if row and row[0][0] != "margin" else html

    rows = list(_rows(report, lambda picture: [[("markup", pictures.as_image(picture))]]))
    rows += [*([[]] if report.diagnostics and report.target else []), *_footer(report)]
    return PRE + "\n".join(map(line, rows)) + "</pre>"


def footer(report: Report) -> str:
    if report.hidden_errors:
        hidden = f"{plural(report.hidden_errors, 'error')} hidden; to go on, keep the choice and run the cell again"
        return f"{report.summary}, and {hidden}" if report.diagnostics else hidden
    silenced = f", {len(report.silenced)} in groups that are off" if report.silenced else ""
    return f"{report.summary}{f' for {report.target}' if report.target else ''}{silenced}"


def _footer(report: Report) -> list[Row]:
    if report.hidden_errors:
        return [[("error", footer(report))]]
    if report.diagnostics and not report.target:
        return []
    return [[*([("help", "✓ ")] if not report.diagnostics else []), ("margin", footer(report))]]


def _rows(report: Report, draw: Drawing) -> Iterator[Row]:
    sources = {source.name: source for source in report.sources}
    for number, diagnostic in enumerate(report.diagnostics):
        if number:
            yield []
        parts = (diagnostic, *diagnostic.notes)
        width = max(3, *(len(str(_shown_line(part, sources))) + 1 for part in parts))
        for part in parts:
            group = [("margin", f" [{part.group}]")] if part.group else []
            yield [
                (part.severity, f"{part.severity}: "),
                ("" if part.severity == "note" else "message", _printable(part.message)),
                *group,
            ]
            yield from _quotation(part, sources, width)
        if diagnostic.picture:
            yield from draw(diagnostic.picture)
        if advice := diagnostic.help or next((note.help for note in diagnostic.notes if note.help), None):
            yield [("help", "help: "), ("", _printable(advice).replace("\n", "\n      "))]


def _shown_line(diagnostic: Diagnostic, sources: dict[str, Source]) -> int:
    source = sources.get(diagnostic.file)
    return diagnostic.line + (source.first_line - 1 if source else 0)


def _quotation(diagnostic: Diagnostic, sources: dict[str, Source], width: int) -> Iterator[Row]:
    if not diagnostic.line:
        return
    source, number = sources.get(diagnostic.file), _shown_line(diagnostic, sources)
    if diagnostic.file != "cell":
        yield [("margin", f"{'-->':>{width + 1}} {_printable(diagnostic.file)}:{number}:{diagnostic.column}")]
    text = source.line(diagnostic.line) if source else linecache.getline(diagnostic.file, diagnostic.line).rstrip()
    if not text.strip():
        return
    cells = list(zip(_cells(text + " "), _marks(diagnostic, len(text)), strict=True))
    start = max(0, min(diagnostic.column - _WIDTH // 2, len(cells) - _WIDTH))
    cells = (
        ([("... ", " ")] if start > 0 else [])
        + cells[start : start + _WIDTH]
        + ([(" ...", " ")] if start + _WIDTH < len(cells) else [])
    )
    underline = "".join(
        (mark + (mark if mark == " " else "~") * 3)[: _columns(shown)] for shown, mark in cells
    ).rstrip()
    label = _printable(diagnostic.label or "")
    fits = not label or len(underline) + len(label) <= _LABEL_WIDTH
    quoted = [("margin", f"{number:>{width}} | "), ("", "".join(shown for shown, _ in cells).rstrip())]
    yield _Quoted(quoted, number, diagnostic.column)
    yield [
        ("margin", f"{'':>{width}} | "),
        (diagnostic.severity, f"{underline} {label}".rstrip() if fits else underline),
    ]
    if not fits:
        yield [("", " " * (width + 3)), (diagnostic.severity, label)]


def _marks(diagnostic: Diagnostic, length: int) -> list[str]:
    """The mark that goes under each character of the line, and under the place just after it."""
    marks = [" "] * (length + 1)
    own = Span(diagnostic.line, diagnostic.column, diagnostic.end_line, diagnostic.end_column)
    for span in (own, *diagnostic.ranges):
        if span.line <= diagnostic.line <= span.end_line:
            first = span.column - 1 if span.line == diagnostic.line else 0
            last = min(span.end_column - 1, length) if span.end_line == diagnostic.line else length
            marks[first:last] = "~" * len(marks[first:last])
    marks[min(max(diagnostic.column - 1, 0), length)] = "^"
    return marks


def _cells(text: str) -> Iterator[str]:
    """Yields each character as it is shown."""
    column = 0
    for character in text:
        shown = " " * (_TAB - column % _TAB) if character == "\t" else _printable(character)
        column += _columns(shown)
        yield shown


def _columns(text: str) -> int:
    return sum(0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)


def _printable(text: str) -> str:
    """The text with unsafe characters replaced.

    Control characters would command a terminal, and those that set direction would reorder the line.
    """
    return re.sub("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]", "\ufffd", text)
