"""One step of a block as HTML: the line, the lanes with their variables, and shared memory."""

from collections.abc import Iterator, Sequence
from html import escape

from workbench.core.text import coordinates, number, plural
from workbench.display import objects
from workbench.trace.accesses import joined
from workbench.trace.records import WARP
from workbench.trace.scenes import Scene, Scenes, SharedArray, Variable

_LINES_AROUND, _MOST_ROWS, _MOST_CELLS, _WIDEST = 6, 16, 1024, 24
_LINE_WIDTH = 132  # characters, within which a row of lanes is meant to stay
_STYLES = {
    "faded": f"color:{objects.INK}",
    "idle": f"color:{objects.INK};opacity:0.55",
    "active": "background-color:rgba(45,164,78,0.25)",
    "read": "background-color:rgba(47,129,247,0.3)",
    "written": "background-color:rgba(232,115,12,0.4)",
    "racing": f"background-color:{objects.ALARM};color:white",
    "alarm": f"color:{objects.ALARM};font-weight:bold;white-space:pre-wrap",
    "heading": "font-weight:bold;white-space:pre-wrap",
}


def as_html(scenes: Scenes, step: int, variable: str | None = None) -> str:
    """The HTML of a step. With no `variable` it has as many as fit, and first those that the step has changed."""
    if not len(scenes):
        return objects.remark(f"`{scenes.launch.kernel}` runs no line of yours, so it has no steps.")
    scene = scenes.at(step)
    parts = [[_span("heading", summary(scene)), *_source(scene)], [*_happenings(scene)], [*_lanes(scene, variable)]]
    parts += ([*_shared(scene, each)] for each in scene.shared)
    return "".join(objects.PRE + "\n".join(rows) + "</pre>" for rows in parts if rows)


def summary(scene: Scene) -> str:
    launch, step = scene.launch, scene.step
    active = f"{len(step.threads):,} of {plural(launch.threads, launch.terms.thread)}"
    barriers = f", after {plural(step.barriers, 'barrier')}" if step.barriers else ""
    return (
        f"{' > '.join(scene.calls)}, {launch.block_name(scene.block)}, step {scene.number + 1:,} of {scene.steps:,}: "
        f"{active} on {launch.line_name(step.source.name, step.line)}{barriers}"
    )


def _span(style: str, text: str) -> str:
    return f'<span style="{_STYLES[style]}">{escape(text)}</span>' if style else escape(text)


def _prose(html: str) -> str:
    return f'<span style="white-space:pre-wrap">{html}</span>'


def _source(scene: Scene) -> Iterator[str]:
    """Yields the lines around the step's. Their number is constant, so that what is below them stays in place."""
    source, line = scene.step.source, scene.step.line
    count = len(source.text.rstrip().split("\n"))
    first = max(min(line - _LINES_AROUND, count - 2 * _LINES_AROUND), 1)
    for at in range(first, min(first + 2 * _LINES_AROUND, count) + 1):
        margin = _span("faded", f"{'>' if at == line else ' '}{at + source.first_line - 1:>4} | ")
        yield margin + _span("active" if at == line else "", source.line(at).expandtabs(4).rstrip())


def _happenings(scene: Scene) -> Iterator[str]:
    words = {"read": scene.read, "written": scene.written}
    parts = [
        f"{_span(style, f' {style} ')} {escape(joined(each).replace('`', ''))}" for style, each in words.items() if each
    ]
    yield _prose("   ".join(parts) or _span("faded", "no array is read or written"))
    yield from (_span("alarm", remark.replace("`", "")) for remark in scene.remarks)


def _lanes(scene: Scene, chosen: str | None) -> Iterator[str]:
    threads, terms, active = scene.launch.threads, scene.launch.terms, set(scene.step.threads)
    texts = {each.name: {thread: _text(value) for thread, value in each.values.items()} for each in scene.variables}
    varying = [each for each in scene.variables if len(set(texts[each.name].values())) > 1 or each.name == chosen]
    same = (
        (each, text)
        for each in scene.variables
        if each not in varying and (text := next(iter(texts[each.name].values()))) != each.name
    )
    if words := [_span("written" if each.is_changed else "", f"{each.name} = {text}") for each, text in same]:
        yield _prose(", ".join(words))
    warps = -(-threads // WARP)
    ranked = sorted(varying, key=lambda each: (each.name != chosen, not each.is_changed, -varying.index(each)))
    kept = {each.name for each in ranked[: 1 if chosen in texts else max(_MOST_ROWS // warps, 1)]}
    shown = [each for each in varying if each.name in kept] or [Variable("", {}, False)]
    width = max(2, *(len(text) for each in shown for text in texts.get(each.name, {}).values()), 0)
    label = max(len(each.name) for each in shown) + len(f"{terms.warp} {warps - 1} ") + 1
    across = WARP
    while (
        across > 4
        and label + across * (width + 1) > _LINE_WIDTH
        and warps * len(shown) * WARP // across < 2 * _MOST_ROWS
    ):
        across //= 2
    for first in range(0, min(WARP, threads), across):
        lanes = range(first, min(first + across, threads))
        yield _span("faded", "lane".rjust(label - 1) + " " + "".join(f"{lane:>{width}} " for lane in lanes))
        for each in shown:
            for warp in range(warps):
                cells = []
                for thread in (warp * WARP + lane for lane in lanes if warp * WARP + lane < threads):
                    style = "idle" if thread not in active else "written" if each.is_changed else "active"
                    style = "racing" if scene.racing and thread in scene.racing[0] else style
                    cells.append((style, texts.get(each.name, {}).get(thread, "·").rjust(width) + " "))
                heading = f"{each.name if not warp else ''} {terms.warp} {warp:>{len(str(warps - 1))}} ".rjust(label)
                yield _span("faded", heading) + _runs(cells)
    if hidden := [each.name for each in varying if each.name not in kept]:
        yield _span("faded", f"not shown: {', '.join(hidden)}")
    block = scene.launch.job.geometry.block
    if block[0] < threads:
        last = coordinates(min(WARP, threads) - 1, block)
        yield _span("faded", f"{terms.warp} 0 has the {terms.thread}s from {coordinates(0, block)} to {last}")


def _shared(scene: Scene, shared: SharedArray) -> Iterator[str]:
    array, texts = shared.array, ["·" if value is None else _text(value) for value in shared.values]
    width = max(map(len, texts), default=1)
    across = array.shape[-1] if len(array.shape) > 1 and array.shape[-1] <= 2 * WARP else WARP
    while len(array.shape) < 2 and across > 4 and 8 + across * (width + 1) > _LINE_WIDTH:
        across //= 2
    rows = range(0, len(texts), across)
    if len(texts) > _MOST_CELLS + 2 * WARP:
        first = min(min(shared.read | shared.written, default=0) // across, len(rows) - _MOST_CELLS // across)
        rows = rows[first : first + _MOST_CELLS // across]
    dimensions = "".join(f"[{length}]" for length in array.shape)
    part = "" if len(rows) * across >= len(texts) else ", in part"
    yield _span("heading", f"{array.name}{dimensions}") + _span(
        "faded", f" in {scene.launch.terms.shared} memory{part}"
    )
    raced = (scene.racing[1] - array.start) // array.dtype.itemsize if scene.racing else -1
    is_by_rows = len(array.shape) > 1 and across == array.shape[-1]
    indices = [array.index_at(array.start + start * array.dtype.itemsize) or () for start in rows]
    labels = ["".join(f"[{part}]" for part in (index[:-1] if is_by_rows else index)) for index in indices]
    for start, label in zip(rows, labels, strict=True):
        cells = []
        for at in range(start, min(start + across, len(texts))):
            style = "written" if at in shared.written else "read" if at in shared.read else ""
            style = "racing" if at == raced else style or ("idle" if shared.values[at] is None else "")
            cells.append((style, texts[at].rjust(width) + " "))
        yield _span("faded", label.rjust(max(map(len, labels))) + " ") + _runs(cells)


def _runs(cells: Sequence[tuple[str, str]]) -> str:
    """Cells side by side, with one span for each run of one style."""
    runs: list[list[str]] = []
    for style, text in cells:
        if runs and runs[-1][0] == style:
            runs[-1][1] += text
        else:
            runs.append([style, text])
    return "".join(_span(*run) for run in runs)


def _text(value: object) -> str:
    text = number(value, digits=4)
    return text if len(text) <= _WIDEST else text[: _WIDEST - 1] + "…"
