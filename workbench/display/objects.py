"""The HTML of small things: a heading with some lines under it, a remark, an image."""

import base64
from collections.abc import Iterable
from html import escape

INK, CELL, ALARM = "#858585", "#2f81f7", "#e5484d"  # these read on a light page as on a dark one

_STYLE = "margin:0;padding:4px 0;line-height:1.35;white-space:pre;word-break:normal;overflow-x:auto;background:none"
PRE = f'<pre style="{_STYLE}">'
"""The opening tag of preformatted text.

MathJax and Markdown leave the text in a `pre` alone, and it keeps its layout where CSS is stripped.
"""


def listing(heading: str, lines: Iterable[str], wraps: bool = False) -> str:
    start = PRE.replace("white-space:pre", "white-space:pre-wrap") if wraps else PRE
    return (
        f'{start}<b style="white-space:pre-wrap">{escape(heading)}</b>'
        + "".join(f"\n{escape(line)}" for line in lines)
        + "</pre>"
    )


def remark(text: str) -> str:
    return f'{PRE}<span style="color:{INK};white-space:pre-wrap">{escape(text)}</span></pre>'


def image(png: bytes, size: dict[str, int], description: str) -> str:
    source = f"data:image/png;base64,{base64.b64encode(png).decode()}"
    return f'<img alt="{escape(description)}" width="{size["width"]}" style="max-width:none" src="{source}">'


def svg(shapes: Iterable[str], width: float, height: float, description: str, font_size: int = 12) -> str:
    """Shapes as an `img` element, since notebook hosts remove an `svg` one from output that they do not trust."""
    text = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height:.0f}" font-family="monospace" '
        f'font-size="{font_size}">{"".join(shapes)}</svg>'
    )
    return (
        f'<img alt="{escape(description)}" src="data:image/svg+xml;base64,{base64.b64encode(text.encode()).decode()}">'
    )


def svg_text(x: float, y: float, words: str, color: str, anchor: str = "middle") -> str:
    return f'<text x="{x:.1f}" y="{y:.0f}" fill="{color}" text-anchor="{anchor}">{escape(words)}</text>'
