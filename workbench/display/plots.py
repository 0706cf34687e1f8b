"""Plots of timings."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from workbench.display import figures
from workbench.measure.timing import Timing, duration, unit_for

_MOST_DOTS = 400


def timings(rows: Sequence[tuple[str, Timing]], remark: str = "") -> Figure:
    """A strip of samples for each labelled timing, with its median and its range. The last is the present one."""
    present = rows[-1][1]
    title = f"{present.kernel}: {whose([present])}" + (f"; {remark}" if remark else "")
    return _strips(rows, title, highlighted=1)


def launches(groups: Sequence[Timing]) -> Figure:
    """A program's timings, with a strip for each kernel and shape."""
    rows = [(shortened(group.kernel).replace("<<<", "\n<<<"), group) for group in groups]
    return _strips(rows, f"Launches: {whose(groups)}", highlighted=len(rows))


def shortened(name: str) -> str:
    kernel, bracket, shape = name.partition("<<<")
    return (kernel if len(kernel) <= 28 else f"{kernel[:25]}...") + bracket + shape


def compared(versions: Mapping[str, Timing]) -> Figure:
    rows = [(shortened(name), timing) for name, timing in versions.items()]
    return _strips(rows, whose(list(versions.values())), highlighted=len(rows))


def whose(timings: Sequence[Timing]) -> str:
    places = dict.fromkeys(timing.hardware if timing.is_gpu_time else "CPU time" for timing in timings)
    return "CPU time, not GPU time" if list(places) == ["CPU time"] else "; ".join(places)


def _strips(rows: Sequence[tuple[str, Timing]], title: str, highlighted: int) -> Figure:
    """Draws a strip of samples for each row, and the last `highlighted` of them in colour.

    With several rows, each band is the range by which they are compared.
    """
    bands = [timing.span if rows[1:] else timing.interval for _, timing in rows]
    scale, unit = unit_for(max(timing.median for _, timing in rows))
    # One stray sample must not squeeze the rest into a corner; those beyond the edge are drawn on it.
    edge = (
        1.15 * max(1e-9, *(min(max(t.samples), 2.5 * t.median) for _, t in rows), *(high for _, high in bands)) / scale
    )
    figure, axes = figures.of_rows([label for label, _ in rows], title, right=0.13)
    for y, (_, timing) in enumerate(rows):
        color = figures.COLORS[0] if y >= len(rows) - highlighted else figures.FADED
        samples = np.array(timing.samples[:: len(timing.samples) // _MOST_DOTS + 1]) / scale
        spread = y + (np.arange(len(samples)) * 0.618 + 0.5) % 1 * 0.44 - 0.22
        inside = samples <= edge
        axes.plot(samples[inside], spread[inside], "o", markersize=3, markeredgewidth=0, color=color, alpha=0.45)
        axes.plot(np.minimum(samples, edge)[~inside], spread[~inside], ">", markersize=3, color=color, clip_on=False)
        axes.fill_betweenx((y - 0.36, y + 0.36), *np.array(bands[y]) / scale, color=color, alpha=0.3, linewidth=0)
        axes.vlines(timing.median / scale, y - 0.36, y + 0.36, color=color, linewidth=1.5)
        axes.text(edge * 1.03, y, duration(timing.median), color=color, va="center", fontsize=10, weight="bold")
    axes.set(xlim=(0, edge), ylim=(len(rows) - 0.5, -0.5))
    axes.set_yticks(range(len(rows)), [label for label, _ in rows], parse_math=False)
    band = "where another run's may fall; overlap is no clear change" if rows[1:] else "its 95% interval"
    figures.style(axes, "", f"{unit} a launch; samples, median and {band}")
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    return figure
