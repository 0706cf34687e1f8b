"""Maps of an array in its own shape, with a cell for each element."""

import itertools
import math
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, MaxNLocator

from workbench.core.text import coordinates, plural
from workbench.display import figures
from workbench.display.figures import COLORS, INK
from workbench.trace.arrays import Values
from workbench.trace.trace import Coverage

KINDS = ("block", "thread", "writes", "reads")

_MOST_ACROSS = 256  # cells; then each stands for several elements, and shows the gravest of them
_IN_ONE_ROW, _LABELLED_ACROSS = 32, 32
_WIDTH = 6.9  # inches, which leaves the legend in view beside JupyterLab's file browser
_SMALL_FROM, _MOST_RINGED = 64, 24  # cells across, and cells of one class
_NOTHING, _ONCE, _AGAIN, _WRONG = "#80808040", "#2f81f7", "#e8a50c", "#e5484d"
_MISSED = "#a371f7"


def of(coverage: Coverage, by: str) -> Figure:
    name, terms, geometry = coverage.array.name, coverage.launch.terms, coverage.launch.job.geometry
    counts = coverage.counts
    if by in ("writes", "reads"):
        verb = "written" if by == "writes" else "read"
        most = int(counts.max(initial=0))
        if by == "reads" and most > 2:
            edges = np.unique(np.geomspace(1, most + 1, 6).round().astype(int))
            names = [f"{a:,}" if a == b - 1 else f"{a:,} to {b - 1:,}" for a, b in itertools.pairwise(edges)]
            shades = [to_rgba(_ONCE, alpha) for alpha in np.linspace(0.3, 1, len(names))]
            classes = dict(zip((f"read {each} times" for each in names), shades, strict=True))
            levels = np.where(counts == 0, len(names), np.digitize(counts, edges) - 1)
            return _map(f"{name}: how often each element is read", levels, {**classes, "never read": _NOTHING}, counts)
        levels = np.select([counts == 0, counts > 1], [2, 1], 0)
        states = {f"{verb} once": _ONCE, f"{verb} more than once": _AGAIN, f"never {verb}": _NOTHING}
        return _map(f"{name}: how often each element is {verb}", levels, states, counts)
    owners, word = (coverage.last_blocks, terms.block) if by == "block" else (coverage.last_threads, terms.thread)
    shape = geometry.grid if by == "block" else geometry.block
    # A row of the grid starts three colours on, so that no two neighbours have the same.
    colors = (owners % shape[0] + 3 * (owners // shape[0])) % len(COLORS)
    present = np.unique(owners[owners >= 0])
    keys = None
    if len(present) <= len(COLORS):
        colors = np.searchsorted(present, owners)
        keys = [f"{word} {coordinates(int(each), shape)}" for each in present]
    levels = np.where(owners < 0, len(keys or COLORS), colors)
    palette = {**dict(zip(keys or map("_{}".format, COLORS), COLORS, strict=False)), "never written": _NOTHING}
    return _map(f"{name}: the {word} that last wrote each element", levels, palette, owners, is_ranked=False)


def of_mistakes(coverage: Coverage, wrong: Values) -> Figure:
    counts, wrong = coverage.counts, wrong.reshape(coverage.counts.shape)
    levels = np.select(
        [wrong & (counts == 0), wrong & (counts > 1), wrong, counts > 1, counts == 0], [5, 4, 3, 2, 1], 0
    )
    classes = {
        "right": to_rgba(COLORS[2], 0.45),
        "right, and never written": _NOTHING,
        "right, and written more than once": _AGAIN,
        "wrong": _WRONG,
        "wrong, and written more than once": "#a3161b",
        "wrong, and never written": _MISSED,
    }
    title = f"{coverage.array.name}: {int(wrong.sum()):,} of {plural(wrong.size, 'element')} wrong"
    return _map(title, levels, classes, None)


def _map(
    title: str, levels: Values, classes: Mapping[str, object], labels: Values | None, is_ranked: bool = True
) -> Figure:
    """Draws each element in the colour of its class, which `levels` index.

    A cell of several elements shows their highest class. Unless `is_ranked`, it shows the last class if any of them
    has that, and else its first element's.
    """
    shape, totals = levels.shape, np.bincount(levels.ravel(), minlength=len(classes))
    grid = _as_rows(levels)
    rows, columns = grid.shape
    steps = [-(-length // _MOST_ACROSS) for length in grid.shape]
    padded = np.pad(
        grid, [(0, -length % step) for length, step in zip(grid.shape, steps, strict=True)], constant_values=-1
    )
    cells = padded.reshape(padded.shape[0] // steps[0], steps[0], -1, steps[1]).max(axis=(1, 3))
    if not is_ranked:
        cells = np.where(cells == len(classes) - 1, cells, padded[:: steps[0], :: steps[1]])
    palette = np.array([*(to_rgba(color) for color in classes.values()), (0, 0, 0, 0)])  # type: ignore[arg-type]

    side = min(0.42, 4.4 / columns)
    height = min(max(rows * side, 0.3), 4.0)
    keys = [(name, color, int(total)) for (name, color), total in zip(classes.items(), totals, strict=True) if total]
    keys = [key for key in keys if not key[0].startswith("_")]
    figure = figures.Plot(max(height + 1.0, 0.6 + 0.22 * len(keys)), width=_WIDTH)
    axes = figure.add_subplot()
    extent = -0.5, padded.shape[1] - 0.5, padded.shape[0] - 0.5, -0.5
    aspect = (
        height / rows / side
        if not math.isclose(height, rows * side) and max(rows, columns) > 2 * min(rows, columns)
        else 1
    )
    axes.imshow(palette[cells], extent=extent, interpolation="nearest", aspect=aspect)
    axes.set(xlim=(-0.5, columns - 0.5), ylim=(rows - 0.5, -0.5), anchor="NW")
    shared = f"a cell is {steps[0]} by {steps[1]} elements" if max(steps) > 1 else ""
    figures.style(axes, title, shared)
    _label_axes(axes, shape, columns)
    if max(rows, columns) <= _LABELLED_ACROSS:
        axes.hlines(np.arange(rows + 1) - 0.5, -0.5, columns - 0.5, color=INK, linewidth=0.4)
        axes.vlines(np.arange(columns + 1) - 0.5, -0.5, rows - 0.5, color=INK, linewidth=0.4)
        texts = np.ndenumerate(_as_rows(labels)) if labels is not None and labels.max(initial=0) < 1000 else ()
        size = min(9, 30 * min(side, height / rows))
        for (y, x), label in (each for each in texts if each[1] >= 0):
            axes.text(
                x,
                y,
                str(label),
                ha="center",
                va="center",
                fontsize=size,
                color="white" if palette[grid[y, x]][3] > 0.6 else INK,
            )
    if is_ranked and max(cells.shape) > _SMALL_FROM:
        _ring_rare_cells(axes, cells, steps, palette)
    if keys:
        patches = [Patch(facecolor=color, label=f"{name} ({total:,})") for name, color, total in keys]  # type: ignore[arg-type]
        figure.legend(handles=patches, loc="outside right upper", frameon=False, fontsize=8.5, labelcolor=INK)
    return figure


def _ring_rare_cells(axes: Axes, cells: Values, steps: Sequence[int], palette: Values) -> None:
    """Draws a ring around each cell of a rare class, since one element among millions would be a speck."""
    for level in np.unique(cells[cells > 0]):
        if len(places := np.argwhere(cells == level)) <= _MOST_RINGED:
            y, x = ((places + 0.5) * steps - 0.5).T
            axes.scatter(
                x, y, s=110, facecolors="none", edgecolors=tuple(palette[level]), linewidths=1.6, clip_on=False
            )


def _as_rows(values: Values) -> Values:
    """An array in two dimensions. A flat one is wrapped and padded with -1, and planes lie under each other."""
    if values.ndim > 1 and values.size:
        return values.reshape(-1, values.shape[-1])
    across = (
        max(values.size, 1)
        if values.size <= _IN_ONE_ROW
        else max(_IN_ONE_ROW, 1 << math.ceil(math.log2(values.size) / 2))
    )
    return np.pad(values.ravel(), (0, -values.size % across if values.size else 1), constant_values=-1).reshape(
        -1, across
    )


def _label_axes(axes: Axes, shape: Sequence[int], columns: int) -> None:
    def row_name(row: float, _: object) -> str:
        if len(shape) < 2:
            return str(round(row) * columns)
        return ", ".join(map(str, np.unravel_index(min(max(round(row), 0), math.prod(shape[:-1]) - 1), shape[:-1])))

    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(8, integer=True, steps=[1, 2, 4, 8, 10], min_n_ticks=1))
    axes.yaxis.set_major_formatter(FuncFormatter(row_name))
    if len(shape) < 2 and math.prod(shape) <= columns:
        axes.set_yticks([])
    axes.spines[:].set_visible(False)
    axes.tick_params(length=2)
