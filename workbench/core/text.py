"""Small helpers for the wording of messages."""

import unicodedata
from collections.abc import Sequence


def plural(count: int, noun: str, ending: str = "s") -> str:
    """A count with its noun, such as `1 block` or `1,024 blocks`."""
    return f"{count:,} {noun}{'' if count == 1 else ending}"


def aligned(rows: Sequence[Sequence[str]], last_is_text: bool = False) -> list[str]:
    """The lines of a table whose columns are flush right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    if last_is_text:
        widths[-1] = 0
    return ["  ".join(map(str.rjust, row, widths)).rstrip() for row in rows]


_LOOKALIKES = {
    **dict.fromkeys("\N{MINUS SIGN}\N{EN DASH}\N{EM DASH}\N{HYPHEN}\N{NON-BREAKING HYPHEN}", "-"),
    **dict.fromkeys("\N{LEFT DOUBLE QUOTATION MARK}\N{RIGHT DOUBLE QUOTATION MARK}", '"'),
    **dict.fromkeys("\N{LEFT SINGLE QUOTATION MARK}\N{RIGHT SINGLE QUOTATION MARK}", "'"),
    **dict.fromkeys("\N{MULTIPLICATION SIGN}\N{ASTERISK OPERATOR}", "*"),
    "\N{MODIFIER LETTER CIRCUMFLEX ACCENT}": "^",
}


def pasted(text: str) -> str | None:
    """A sentence on the first typographic character in some code that looks like one of the keyboard's."""
    found = next((character for character in text if character in _LOOKALIKES), None)
    return found and f"`{found}` is Unicode's {unicodedata.name(found).lower()}, and not `{_LOOKALIKES[found]}`"


def triple(index: int, shape: Sequence[int]) -> tuple[int, int, int]:
    """The x, y and z of a block or a thread, from its flat number."""
    return index % shape[0], index // shape[0] % shape[1], index // shape[0] // shape[1]


def coordinates(index: int, shape: Sequence[int]) -> str:
    """The coordinates of a block or a thread as text, with only the axes that the shape uses."""
    x, y, z = triple(index, shape)
    return str((x, y, z) if shape[2] > 1 else (x, y) if shape[1] > 1 else x)


def number(value: object, digits: int = 7) -> str:
    """A value of a kernel's in few characters. None is one that was never set."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:.0f}" if value.is_integer() and abs(value) < 1e7 else f"{value:.{digits}g}"
    if isinstance(value, dict | list | tuple):
        items = value.values() if isinstance(value, dict) else value
        return "{" + ", ".join(number(each, digits) for each in items) + "}"
    return "?" if value is None else str(value)
