"""A kernel's PTX beside the lines of source that it came from."""

import itertools
from collections.abc import Iterator, Mapping
from html import escape

from workbench import ptx
from workbench.core.source import Source
from workbench.devices.cpu.report.sites import Sites
from workbench.display import objects

_CELL = "padding:2px 8px;text-align:left;vertical-align:top"


class Listing:
    def __init__(self, title: str, text: str, symbol: str, sources: Mapping[str, Source]) -> None:
        self._title, sites = title, Sites(sources)
        self.rows: list[tuple[str, list[str]]] = []
        """The listing in the order of the code: a numbered source line, and the instructions up to the next."""
        for function in ptx.parse(text).reached_from(symbol)[0]:
            if self.rows:
                self.rows.append(("", [f"{function.name}:"]))
            for line, statements in itertools.groupby(_placed(function, sites), key=lambda pair: pair[0]):
                self.rows.append((line, [statement for _, statement in statements]))

    def __repr__(self) -> str:
        blocks = ("\n".join([f"// {line}", *(f"    {each}" for each in code)]) for line, code in self.rows)
        return "\n".join([self._title, *blocks])

    def _repr_html_(self) -> str:
        rows = ((line, "\n".join(code)) for line, code in self.rows)
        cells = ("".join(f'<td style="{_CELL}">{objects.PRE}{escape(text)}</pre></td>' for text in row) for row in rows)
        body = "".join(f"<tr>{row}</tr>" for row in cells)
        return f'{objects.listing(self._title, ())}<table style="margin:0;table-layout:auto">{body}</table>'


def _placed(function: ptx.Function, sites: Sites) -> Iterator[tuple[str, str]]:
    """Yields each statement after its line of source.

    A label gets the line of the next instruction, and an instruction that has none gets that of the one before.
    """
    line, labels = "", []
    for statement in function.body or ():
        if isinstance(statement, ptx.Label):
            if statement.name in function.symbols:
                labels.append(f"{statement.name}:")
            continue
        if (position := sites.position(statement)) and position[1]:
            line = f"{position[1] + position[0].first_line - 1:>3}  {position[0].line(position[1]).strip()}"
        guard = f"@{_spelled(statement.guard)} " if statement.guard else ""
        for text in (*labels, f"{guard}{statement.name} {', '.join(map(_spelled, statement.operands))}".strip()):
            yield line, text
        labels = []


def _spelled(operand: ptx.Operand) -> str:
    match operand:
        case ptx.Register(name, negated):
            return ("!" if negated else "") + name
        case ptx.Number(value, bits) if bits:
            return f"0{'f' if bits == 32 else 'd'}{value:0{bits // 4}X}"
        case ptx.Number(value):
            return str(value)
        case ptx.Symbol(name, offset):
            return name + (f"{offset:+}" if offset else "")
        case ptx.Address(base, offset):
            return f"[{_spelled(base)}{offset:+}]" if offset else f"[{_spelled(base)}]"
        case ptx.Several(items):
            return f"{{{', '.join(map(_spelled, items))}}}"
