"""The look that all plots share. They are figures of their own, so pyplot's state and backend stay the user's."""

import io
import textwrap
from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

# The background is transparent, and these read on a light page as on a dark one.
INK, FADED = "#808080", "#9a9a9a"
COLORS = ("#2f81f7", "#e8730c", "#2da44e", "#a371f7", "#e5484d", "#12a5b0", "#bf8700", "#db61a2")
DPI, WIDTH = 96, 7.6
_SHARPNESS = 2
_TITLE_LENGTH, _SHARE_OF_A_LETTER = 86, 0.0102  # characters across the figure, and the width of one in a label


class Plot(Figure):
    """A figure that shows itself in a notebook, where a plain one needs pyplot to have been imported."""

    def __init__(self, height: float, layout: str | None = "constrained", width: float = WIDTH) -> None:
        super().__init__(figsize=(width, height), dpi=DPI, facecolor="none", layout=layout)  # type: ignore[arg-type]

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        return png(self)


def of_rows(labels: Sequence[str], title: str, right: float) -> tuple[Plot, Axes]:
    """A figure with room for its title and for a label on the left of each row. A layout engine would take longer."""
    lines = textwrap.wrap(title, _TITLE_LENGTH)
    longest = max(len(line) for label in labels for line in label.split("\n"))
    left, top = min(0.03 + longest * _SHARE_OF_A_LETTER, 0.6), 0.17 + 0.18 * len(lines)
    height = 0.45 + top + max(0.45, 0.16 * max(label.count("\n") + 1 for label in labels)) * len(labels)
    figure = Plot(height, layout=None)
    axes = figure.add_axes((left, 0.45 / height, 1 - right - left, 1 - (0.45 + top) / height))
    start = (0.01 - left) / (1 - right - left)
    axes.set_title("\n".join(lines), loc="left", x=start, color=INK, fontsize=10, weight="bold", parse_math=False)
    return figure, axes


def style(axes: Axes, title: str, x: str = "", y: str = "") -> None:
    axes.set_facecolor("none")
    if title:
        wrapped = textwrap.fill(title, _TITLE_LENGTH - 8)
        axes.set_title(wrapped, loc="left", color=INK, fontsize=10, weight="bold", parse_math=False)
    axes.set_xlabel(x, color=INK, fontsize=8.5, parse_math=False)
    axes.set_ylabel(y, color=INK, fontsize=8.5, parse_math=False)
    axes.tick_params(which="both", colors=INK, labelsize=8.5)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(INK)


def legend(axes: Axes) -> None:
    box = axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=8.5, labelcolor=INK)
    for text in box.get_texts():
        text.set_parse_math(False)


def png(figure: Figure) -> tuple[bytes, dict[str, int]]:
    """The image, and how to show it. In a narrow window it scrolls, since shrunk it could not be read."""
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=DPI * _SHARPNESS, transparent=True)
    return image.getvalue(), {"width": round(figure.get_figwidth() * DPI), "unconfined": True}
