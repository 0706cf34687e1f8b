"""Writes the C++ that follows undefined values through a function's registers, as runtime/taint.h defines it.

Only a register that a load, a shuffle or a variable without a value can reach gets a taint.
"""

import functools
from collections.abc import Callable, Iterator

from workbench import ptx
from workbench.devices.cpu.abi import AccessFlags
from workbench.devices.cpu.translate.flow import BasicBlock, Line, readers_of
from workbench.devices.cpu.translate.instructions.memory import moved_argument
from workbench.devices.cpu.translate.instructions.registry import items
from workbench.devices.cpu.translate.steps import FunctionContext

CLEAN = "Taint(0)"


class Taints:
    """The statements have the holes of a step."""

    def __init__(self, context: FunctionContext, blocks: list[BasicBlock], names: dict[str, str]) -> None:
        self._context = context
        self.names: dict[str, str] = {}
        """The C++ name of the taint of each register that may have one."""
        lines = [line for block in blocks for line in block.lines]
        readers = readers_of(lines)
        reached = [line for line in lines if self._is_source(line)]
        for line in reached:
            for register in line.writes:
                if register not in self.names:
                    self.names[register] = f"u{names[register]}"
                    reached += readers[register]

    def of(self, operand: ptx.Operand) -> str:
        return self.names.get(operand.name, CLEAN) if isinstance(operand, ptx.Register) else CLEAN

    def use(self, operand: ptx.Operand, how: str) -> str:
        """The statement that reports an operand if it is undefined."""
        return "" if self.of(operand) == CLEAN else f"use_value(w, m, $site, {self.of(operand)}, Use::{how});"

    def before(self, line: Line) -> str:
        """The statements that check a line's address, and hand on the taints of what it stores."""
        inputs = [self.of(each.operand) for each in line.step.inputs]
        if place := self._argument(line, "st"):
            statements = (
                f"set_argument_taint({place[0]}_taints, {offset}, {size}, m, {taint});"
                for (offset, size), taint in zip(_parts(line, place[1]), inputs, strict=False)
            )
            return " ".join(statements)
        if line.instruction.name.startswith("wmma.store"):
            inputs = [_computed(inputs[2:])]
        elif not (access := line.step.access):
            return ""
        elif access.is_update:
            inputs = [_computed(inputs) if inputs[1:] else inputs[0]]
        stored = (f"w.stored[{part}] = {taint};" for part, taint in enumerate(inputs) if taint != CLEAN)
        return " ".join([self.use(line.step.access.address.base, "address") if line.step.access else "", *stored])

    def of_outputs(self, line: Line) -> list[str]:
        """The taint of each output, as an expression that must be evaluated once, after the line's effect."""
        outputs, access = line.step.outputs, line.step.access
        if access:
            count = 1 if access.is_update else len(outputs)
            taken = [f"take(w.loaded[{part}])" for part in range(count) if AccessFlags.READS in access.flags]
            return taken + [CLEAN] * (len(outputs) - len(taken))
        if place := self._argument(line, "ld"):
            parts = zip(_parts(line, place[1]), outputs, strict=False)
            return [f"argument_taint({place[0]}_taints, {offset}, {size})" for (offset, size), _ in parts]
        if line.instruction.name.startswith("check.unset"):
            return ["undefined_from($site, w.number, m)"] * len(outputs)
        inputs = [self.of(each.operand) for each in line.step.inputs]
        if line.instruction.opcode == "shfl":
            shuffled = f"shuffled_taint(w, m, $site, {inputs[0]}, shuffled$id.sources, $3)"
            return [_computed([shuffled, inputs[1]]) if inputs[1] != CLEAN else shuffled, CLEAN][: len(outputs)]
        if set(inputs) <= {CLEAN}:
            return [CLEAN] * len(outputs)
        rule = _RULES.get(line.instruction.opcode)
        return (rule and rule(line, inputs)) or [_computed(inputs)] * len(outputs)

    def _is_source(self, line: Line) -> bool:
        name = line.instruction.name
        return bool(line.step.access or name.startswith(("shfl", "check.unset")) or self._argument(line, "ld"))

    def _argument(self, line: Line, opcode: str) -> tuple[str, int] | None:
        """The array and the offset, if the line moves a call's argument or result."""
        return moved_argument(self._context, line.instruction) if line.instruction.opcode == opcode else None


def _size(type: str) -> int:
    return ptx.BITS[type] // 8


def _parts(line: Line, start: int) -> Iterator[tuple[int, int]]:
    size = _size(line.instruction.modifiers[-1])
    return ((offset, size) for offset in range(start, start + 8 * size, size))


def _combined(function: str, taints: list[str]) -> str:
    tainted = [taint for taint in dict.fromkeys(taints) if taint != CLEAN]
    return functools.reduce(lambda a, b: f"{function}({a}, {b})", tainted) if tainted else CLEAN


def _computed(taints: list[str]) -> str:
    combined = _combined("computed", taints)
    return combined if combined == CLEAN or combined.startswith("computed") else f"computed({combined})"


def _moved(taint: str, start: int, count: int, to: int) -> str:
    """The taint of `count` bytes from `start`, once they stand at `to`."""
    return CLEAN if taint == CLEAN or count <= 0 else f"moved({taint}, {(1 << count) - 1 << start & 255}, {to - start})"


def _constant(line: Line, index: int) -> int | None:
    operand = line.step.inputs[index].operand
    return ptx.bits_of(operand, "b64") if isinstance(operand, ptx.Number) else None


def _whole_bytes(line: Line, index: int) -> int | None:
    """A constant count of bits in bytes, if that is exact."""
    bits = _constant(line, index)
    return None if bits is None or bits % 8 else bits // 8


# The instructions by which a compiler takes structs apart and puts them together keep track of single bytes, and are no
# arithmetic. A rule returns None for a form that is arithmetic after all.
Rule = Callable[[Line, list[str]], list[str] | None]


def _move(line: Line, taints: list[str]) -> list[str]:
    inputs, outputs = line.step.inputs, line.step.outputs
    if len(inputs) == len(outputs):
        return taints
    if inputs[1:]:
        size = _size(inputs[0].type)
        return [_combined("joined", [_moved(taint, 0, size, i * size) for i, taint in enumerate(taints)])]
    size = _size(outputs[0].type)
    return [_moved(taints[0], i * size, size, 0) for i in range(len(outputs))]


def _convert(line: Line, taints: list[str]) -> list[str] | None:
    types = line.instruction.modifiers
    if len(types) != 2 or any(type[0] not in "us" for type in types):
        return None
    return [_moved(taints[0], 0, min(map(_size, types)), 0)]


def _logic(line: Line, taints: list[str]) -> list[str]:
    is_and, type = line.instruction.opcode == "and", line.step.inputs[0].type
    if type == "pred":
        sign = "~" if is_and else ""
        return [f"unless_decided({taints[0]}, {sign}$0, {taints[1]}, {sign}$1)"]
    if (constant := _constant(line, 1)) is not None:
        kept = sum(1 << i for i in range(_size(type)) if constant >> 8 * i & 255 != (0 if is_and else 255))
        return [f"moved({taints[0]}, {kept}, 0)"]
    if is_and:
        return [f"unless_decided({taints[0]}, where($0 == 0), {taints[1]}, where($1 == 0))"]
    return [_combined("joined", taints)]


def _shift(line: Line, taints: list[str]) -> list[str] | None:
    if (by := _whole_bytes(line, 1)) is None:
        return None
    count = _size(line.step.inputs[0].type) - by
    return [_moved(taints[0], 0, count, by) if line.instruction.opcode == "shl" else _moved(taints[0], by, count, 0)]


def _permute(line: Line, taints: list[str]) -> list[str] | None:
    if (selector := _constant(line, 2)) is None or line.instruction.modifiers != ["b32"]:
        return None
    picks = (selector >> 4 * place & 7 for place in range(4))
    return [_combined("joined", [_moved(taints[pick // 4], pick % 4, 1, place) for place, pick in enumerate(picks)])]


def _bit_field(line: Line, taints: list[str]) -> list[str] | None:
    start, count = _whole_bytes(line, -2), _whole_bytes(line, -1)
    if start is None or count is None:
        return None
    if line.instruction.opcode == "bfe":
        return [_moved(taints[0], start, count, 0)]
    end = start + count
    pieces = _moved(taints[0], 0, count, start), _moved(taints[1], 0, start, 0), _moved(taints[1], end, 8 - end, end)
    return [_combined("joined", list(pieces))]


def _select(line: Line, taints: list[str]) -> list[str]:
    chosen = CLEAN if taints[:2] == [CLEAN, CLEAN] else f"blended($2, {taints[0]}, {taints[1]})"
    return [_combined("joined", [chosen, _computed(taints[2:])])]


def _multiply_matrices(line: Line, taints: list[str]) -> list[str]:
    """A result's element depends on the factors in other lanes, so only the accumulator is followed."""
    count = len(line.step.outputs)
    if "mma" not in line.instruction.name.split(".") or len(items(line.instruction.operands[3])) != count:
        return [CLEAN] * count
    return [_computed([taint]) for taint in taints[-count:]]


_RULES: dict[str, Rule] = {
    "mov": _move,
    "cvta": _move,
    "cvt": _convert,
    **dict.fromkeys(("and", "or"), _logic),
    **dict.fromkeys(("shl", "shr"), _shift),
    "prmt": _permute,
    **dict.fromkeys(("bfe", "bfi"), _bit_field),
    "selp": _select,
    **dict.fromkeys(("mma", "wmma"), _multiply_matrices),
    "check": lambda line, taints: [CLEAN] * len(line.step.outputs),
}
