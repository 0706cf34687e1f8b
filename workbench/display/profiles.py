"""A profile as a heat map beside the source, with its advice."""

from html import escape
from typing import NamedTuple

from workbench.core.text import aligned
from workbench.devices.counts import Counters
from workbench.display import objects, requests
from workbench.measure.profile import Profile

HEAT = "#e8730c"
_GAP = 3  # idle lines in a row that are still shown
_COLUMNS = {
    "global requests": "global_requests",
    "global sectors": "global_sectors",
    "{t.shared} requests": "shared_requests",
    "{t.shared} wavefronts": "shared_wavefronts",
    "{t.local} requests": "local_requests",
    "constant wavefronts": "constant_wavefronts",
    "atomics": "atomics",
    "branches": "branches",
    "divergent branches": "divergent_branches",
    "flops": "flops",
}
# A column is as hot as its share of this one's largest, so that requests pale beside the sectors that they cost.
_SCALES = {
    "global_requests": "global_sectors",
    "shared_requests": "shared_wavefronts",
    "divergent_branches": "branches",
}
_CELL = "padding:0 6px;line-height:1.5;border:none;white-space:pre;font-family:monospace"


class TableCell(NamedTuple):
    text: str = ""
    heat: float = 0


class TableRow(NamedTuple):
    cells: list[TableCell]
    number: str
    source: str


def table(profile: Profile) -> tuple[list[str], list[TableRow]]:
    """The headings and rows, without the columns and the stretches of source in which nothing happens."""
    columns = {heading: name for heading, name in _COLUMNS.items() if getattr(profile.total, name)}

    def row(counters: Counters, number: str, source: str, is_hot: bool = True) -> TableRow:
        cells = []
        for name in columns.values():
            largest = max(getattr(line, _SCALES.get(name, name)) for line in profile.places.values())
            count, strength = getattr(counters, name), 0.12 if name in ("branches", "flops") else 0.45
            heat = strength * min(count / max(largest, 1), 1) if is_hot else 0
            cells.append(TableCell(_short(count), heat) if count else TableCell())
        return TableRow(cells, number, source)

    rows = []
    for source in profile.sources:
        places = (place for place, line in profile.places.items() if any(getattr(line, n) for n in columns.values()))
        busy = [line for file, line in places if file == source.name and line]
        if busy and source is not profile.sources[0]:
            rows.append(row(Counters(), "", f"// {source.name}"))
        for before, line in zip([0, *busy], busy, strict=False):
            is_near = before and line - before <= _GAP + 1
            if before and not is_near:
                rows.append(row(Counters(), "", "..."))
            for number in range(before + 1 if is_near else line, line + 1):
                counters = profile.places.get((source.name, number), Counters())
                rows.append(row(counters, str(number + source.first_line - 1), source.line(number).expandtabs(4)))
    margin = min(
        (len(each.source) - len(each.source.lstrip()) for each in rows if each.number and each.source), default=0
    )
    rows = [each._replace(source=each.source[margin:]) if each.number else each for each in rows]
    return [heading.format(t=profile.terms) for heading in columns], [
        *rows,
        row(profile.total, "", "total", is_hot=False),
    ]


def _short(count: float) -> str:
    if count < 10_000:
        return f"{count:,}"
    return next(
        f"{count / 1000**power:.3g}{unit}" for power, unit in enumerate("kMGTPE", 1) if count < 999.5 * 1000**power
    )


def _estimate(profile: Profile) -> str:
    return "; ".join((profile.estimate().summary, *profile.estimate().remarks))


def _remarks(profile: Profile) -> str:
    occupancy, terms, own = profile.occupancy, profile.terms, profile.sources[0]
    remarks: list[str] = []
    if occupancy is not None:
        remarks += (
            occupancy.resources.describe(terms),
            occupancy.describe(terms),
            occupancy.describe_underfilling(terms),
        )
    if own.first_line != 1 and (first := min(filter(None, profile.lines), default=0)):
        shown = first + own.first_line - 1
        remarks.append(
            f"Lines are numbered as in the editor. In Python, line {shown} is `lines[{first}]`, or give its text."
        )
    return "\n".join(filter(None, remarks))


def as_text(profile: Profile) -> str:
    headings, rows = table(profile)
    words = [heading.rpartition(" ") for heading in headings]
    grid = [[*(word[0] for word in words), "", ""], [*(word[2] for word in words), "", ""]]
    grid += [[*(cell.text for cell in row.cells), row.number, row.source] for row in rows]
    advice = (f"{advice.message}\n  help: {advice.help}\n  expected: {advice.expectation}" for advice in profile.advice)
    return "\n".join(
        [profile.summary, _estimate(profile), *aligned(grid, last_is_text=True), *advice, _remarks(profile)]
    )


def as_html(profile: Profile) -> str:
    headings, rows = table(profile)
    names = (f'<th style="{_CELL};text-align:right">{heading.replace(" ", "<br>")}</th>' for heading in headings)
    body = [f"<tr>{''.join(names)}<th></th><th></th></tr>"]
    for row in rows:
        cells = (
            f'<td style="{_CELL};text-align:right;background:{HEAT}{round(255 * cell.heat):02x}">{cell.text}</td>'
            for cell in row.cells
        )
        number = f'<td style="{_CELL};text-align:right;color:{objects.INK}">{row.number}</td>'
        code = f'<code style="background:none;padding:0;white-space:pre-wrap">{escape(row.source)}</code>'
        source = f'<td style="{_CELL};text-align:left">{code}</td>'
        body.append(f'<tr style="background:none">{"".join(cells)}{number}{source}</tr>')
    parts = [
        objects.listing(profile.summary, [_estimate(profile)], wraps=True),
        f'<table style="margin:0;border-collapse:collapse;table-layout:auto">{"".join(body)}</table>',
    ]
    for advice in profile.advice:
        text = f"<b>{escape(advice.message)}</b>\nhelp: {escape(advice.help)}\nexpected: {escape(advice.expectation)}"
        parts.append(f'{objects.PRE}<span style="white-space:pre-wrap">{text}</span></pre>')
        parts.append(requests.as_image(advice.accesses) if advice.accesses else "")
    return f"<div>{''.join(parts)}{objects.remark(_remarks(profile))}</div>"
