"""Plots of counts: the heat map, occupancy and the roofline."""

import numpy as np
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from workbench.display import figures, profiles
from workbench.display.figures import COLORS, INK
from workbench.measure.occupancy import Occupancy
from workbench.measure.profile import Profile
from workbench.measure.roofline import Roofline
from workbench.measure.timing import rate

_LIMITS = dict(zip(("warps", "blocks", "registers", "shared memory"), COLORS, strict=False))


def heat_map(profile: Profile) -> Figure:
    headings, rows = profiles.table(profile)
    figure = figures.Plot(0.9 + 0.2 * len(rows))
    axes = figure.add_subplot()
    figures.style(axes, profile.summary)
    width = max(len(headings) * 2.2, 13)  # in columns; the source gets the rest
    for y, row in enumerate(rows):
        for x, cell in enumerate(row.cells):
            axes.fill_between((x + 0.02, x + 0.98), y - 0.47, y + 0.47, color=_paint(cell), lw=0)
            axes.text(x + 0.93, y, cell.text, ha="right", va="center", fontsize=7.5, color="black")
        text = f"{row.number:>4} {row.source}"[: round(115 * (1 - len(headings) / width))]
        axes.text(len(headings), y, text, va="center", fontsize=7.5, color=INK, family="monospace", parse_math=False)
    axes.set(xlim=(0, width), ylim=(len(rows) - 0.5, -0.5), yticks=[])
    axes.set_xticks(np.arange(len(headings)) + 0.5, [heading.replace(" ", "\n") for heading in headings])
    axes.tick_params(length=0, labeltop=True, labelbottom=False, labelsize=6)
    axes.spines[:].set_visible(False)
    return figure


def _paint(cell: profiles.TableCell) -> tuple[float, float, float, float]:
    """A cell's colour. It is opaque under a number, which then reads on any page."""
    red, green, blue = (0.96 + 1.6 * cell.heat * (part - 0.96) for part in to_rgb(profiles.HEAT))
    return red, green, blue, float(bool(cell.text))


def occupancy(chosen: Occupancy) -> Figure:
    figure = figures.Plot(2.9)
    axes = figure.add_subplot()
    remarks = "\n".join(filter(None, (chosen.resources.summary, chosen.underfilled)))
    title = f"{chosen.kernel}: {chosen.fraction:.0%} occupancy, limited by {chosen.limit}"
    figures.style(axes, title, f"threads a block\n{remarks}", "of the most warps")
    sizes = [chosen.at(threads) for threads in range(32, chosen.target.block_threads + 1, 32)]
    for limit, color in _LIMITS.items():
        if limited := [each for each in sizes if each.limit == limit]:
            bars = [each.threads for each in limited], [max(each.fraction, 0.01) for each in limited]
            axes.bar(*bars, width=26, color=color, label=f"limited by {limit}")
    axes.plot(chosen.threads, chosen.fraction + 0.05, "v", color=INK, clip_on=False, label="this launch")
    axes.set(xlim=(0, sizes[-1].threads + 32), ylim=(0, 1.1), xticks=range(128, sizes[-1].threads + 1, 128))
    axes.yaxis.set_major_formatter("{x:.0%}")
    figures.legend(axes)
    return figure


def roofline(roof: Roofline) -> Figure:
    figure = figures.Plot(3.7)
    axes, gpu = figure.add_subplot(), roof.gpu
    x = "\n".join(["flops for each byte of device memory", *roof.remarks])
    figures.style(axes, f"{roof.profile.kernel} on the {gpu.name}", x, "GFLOP/s")
    ridge, points = roof.ceiling / gpu.bandwidth, [each for each in (roof.intensity, roof.uncached_intensity) if each]
    span = np.array([min(1 / 16, *points, ridge) / 3, ridge, max([ridge, *points]) * 5])
    ceilings = f"{rate(gpu.bandwidth, 'B/s')}, and\n{rate(roof.ceiling, 'FLOP/s')} of {roof.kind}"
    axes.loglog(span, np.minimum(span * gpu.bandwidth, roof.ceiling) / 1e9, color=INK, label=f"peaks: {ceilings}")
    if points:
        uncached = min(roof.ceiling, roof.uncached_intensity * gpu.bandwidth) / 1e9
        axes.plot(
            roof.uncached_intensity,
            uncached,
            "s",
            color=COLORS[1],
            fillstyle="none",
            markersize=9,
            label="bound with no caches",
        )
        axes.plot(
            roof.intensity, roof.bound / 1e9, "v", color=COLORS[0], markersize=8, label="bound with perfect caches"
        )
        axes.axvline(roof.intensity, color=COLORS[0], linestyle=":", linewidth=1)
        estimated = roof.profile.flops / roof.estimate.seconds / 1e9
        axes.plot(roof.intensity, estimated, "D", color=COLORS[3], fillstyle="none", markersize=7, label="estimated")
    else:
        axes.text(0.6, 0.2, "no floating-point operations", color=INK, ha="center", transform=axes.transAxes)
    if roof.measured:
        axes.plot(roof.intensity, roof.measured / 1e9, "o", color=COLORS[2], label="measured")
    axes.set_xlim(span[0], span[-1])
    axes.xaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_major_formatter("{x:,g}")
    axes.tick_params(which="minor", length=0, labelleft=False)
    figures.legend(axes)
    return figure
