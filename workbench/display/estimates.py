"""Plots of estimates. Each is a hollow mark on its range, so that none looks like a measurement."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from workbench.display import figures, plots
from workbench.measure.estimate import Estimate, rough
from workbench.measure.timing import unit_for

Rows = Sequence[tuple[str, Estimate]]

_COLOR = figures.COLORS[3]
_WIDEST_LINEAR = 30  # the ratio of times beyond which an axis is logarithmic


def whose(estimates: Sequence[Estimate]) -> str:
    return f"Estimated for the {' and the '.join(dict.fromkeys(each.gpu for each in estimates))}, not measured"


def versions(rows: Rows, remark: str = "") -> Figure:
    """A cell's versions, the present one last."""
    present = rows[-1][1]
    title = f"{plots.shortened(present.profile.kernel)}: estimated for the {present.gpu}, not measured"
    return _figure(rows, f"{title}; {remark}" if remark else title, [present])


def compared(rows: Rows) -> Figure:
    estimates = [each for _, each in rows]
    labelled = [(plots.shortened(name).replace("<<<", "\n<<<"), each) for name, each in rows]
    return _figure(labelled, whose(estimates), estimates)


def explained(estimate: Estimate) -> Figure:
    """How busy each part of the GPU would be, and the estimates for other GPUs."""
    others = estimate.on_each_gpu()
    figure = figures.Plot(0.9 + 0.17 * len(others), layout=None)
    left, right = figure.add_axes((0.125, 0.14, 0.26, 0.76)), figure.add_axes((0.54, 0.14, 0.25, 0.76))
    shares = [seconds / estimate.seconds for seconds in estimate.parts.values()]
    colors = [_COLOR if part == estimate.bound else figures.FADED for part in estimate.parts]
    left.barh(list(estimate.parts), shares, 0.6, color=colors)
    for y, share in enumerate(shares):
        left.text(share + 0.02, y, f"{share:.0%}", color=colors[y], va="center", fontsize=8.5)
    left.set(xlim=(0, 1.15), xticks=(0, 0.5, 1), ylim=(len(shares) - 0.5, -0.5))
    left.xaxis.set_major_formatter("{x:.0%}")
    figures.style(left, f"How busy the {estimate.gpu} would be", f"share of the estimated {rough(estimate.seconds)}")
    _ranges(right, [(each.gpu, each) for each in others], "Estimates by GPU, not measured", [estimate], 8.5)
    return figure


def _figure(rows: Rows, title: str, highlighted: Sequence[Estimate]) -> Figure:
    figure, axes = figures.of_rows([label for label, _ in rows], title, right=0.24)
    _ranges(axes, rows, "", highlighted, 10)
    return figure


def _ranges(axes: Axes, rows: Rows, title: str, highlighted: Sequence[Estimate], font_size: float) -> None:
    least, most = min(each.interval[0] for _, each in rows), max(each.interval[1] for _, each in rows)
    scale, unit = unit_for(most)
    for y, (_, estimate) in enumerate(rows):
        color, (low, high) = _COLOR if estimate in highlighted else figures.FADED, estimate.interval
        axes.plot((low / scale, high / scale), (y, y), "|--", color=color, linewidth=1.2, markersize=7)
        axes.plot(estimate.seconds / scale, y, "D", color=color, fillstyle="none", markersize=6, markeredgewidth=1.5)
        label = f"≈ {rough(estimate.seconds)}, {estimate.bound}"
        axes.text(1.03, y, label, color=color, va="center", fontsize=font_size, transform=axes.get_yaxis_transform())
    if most > _WIDEST_LINEAR * least:
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.minorticks_off()
    else:
        axes.set_xlim(0, 1.05 * most / scale)
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.set_yticks(range(len(rows)), [label for label, _ in rows], parse_math=False)
    figures.style(axes, title, f"{unit} a launch; the estimate, its range and its bound")
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
