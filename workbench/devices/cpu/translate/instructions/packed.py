"""The video instructions: integer arithmetic on the bytes or halves of a word, as in `__vadd4`."""

from dataclasses import replace

from workbench import ptx
from workbench.devices.cpu.translate.instructions.registry import Form, instruction
from workbench.devices.cpu.translate.steps import Input, Output, Step, Unsupported

_OPERATIONS = {
    "add": "x + y",
    "sub": "x - y",
    "avrg": "(x + y + 1 + ((x + y) >> 31)) >> 1",  # halves round away from zero
    "absdiff": "absolute(x - y)",
    "min": "minimum(x, y)",
    "max": "maximum(x, y)",
}
_RELATIONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}


def _by_parts(form: Form, types: list[str], operation: str, third: str) -> Step:
    result, *sources = form.exactly(4 if third == "$2" else 3)
    settings = ", ".join([*types, f"{form.flag('sat'):d}", f"{form.flag('add'):d}"])
    expression = f"part_by_part<{settings}>($0, $1, {third}, [](auto x, auto y) {{ return {operation}; }})"
    return Step(tuple(Input(source, "u32") for source in sources), (Output(result, "u32", expression),))


@instruction(*(f"v{name}{count}" for name in (*_OPERATIONS, "set") for count in (2, 4)))
def _video(form: Form) -> Step:
    name, bits = form.opcode[1:-1], 32 // int(form.opcode[-1])
    types = [f"{type[0]}{bits}" for type in form.types]
    if name != "set" and len(types) == 3:
        return _by_parts(form, types, _OPERATIONS[name], "$2")
    if len(types) != 2 or not (relation := form.take(_RELATIONS)):
        raise Unsupported
    return _by_parts(form, [f"u{bits}", *types], f"decltype(x)(x {_RELATIONS[relation]} y) & 1", "$2")


@instruction(*(f"v{name}" for name in ("add", "sub", "absdiff", "min", "max", "shl", "shr", "mad", "set")))
def _scalar_video(form: Form) -> Step:
    """Each operand is a whole word, or the byte or half that its selector names. All is computed in 64 bits."""
    name, types = form.opcode[1:], ["u32", *form.types][-3:]
    if len(form.operands) not in (3, 4) or len(types) != 3:
        raise Unsupported
    (result, part), *sources = map(_selected, form.operands)
    x, y = (_extracted(f"${i}", types[i + 1], sources[i][1]) for i in range(2))
    third = _extracted("$2", types[0], (0, 32))
    if name in ("shl", "shr"):
        count = f"minimum({y}, {y} * 0 + 32)" if form.take(("clamp", "wrap")) == "clamp" else f"({y} & 31)"
        value = f"({x} {'<<' if name == 'shl' else '>>'} {count})"
    elif name == "mad" and sources[2:]:
        third = _extracted("$2", "s32" if "s32" in types[1:] else "u32", (0, 32))
        value = f"({x} * {y} + {third} + {form.flag('po'):d} >> {form.take(('shr7', 'shr15'))[3:] or 0})"
    else:
        relation = name == "set" and _RELATIONS.get(form.take(_RELATIONS))
        if not (operation := f"decltype(x)(x {relation} y) & 1" if relation else _OPERATIONS.get(name)):
            raise Unsupported
        value = f"[](auto x, auto y) {{ return {operation}; }}({x}, {y})"
    start, bits = part
    if name not in ("shl", "mad") and form.flag("sat"):  # those two would need more than 64 bits
        value = f"to<s64>(clamp_to<{types[0][0]}{bits}>({value}))"
    if combination := form.take(("add", "min", "max")):
        value = f"[](auto x, auto y) {{ return {_OPERATIONS[combination]}; }}({value}, {third})"
    elif bits < 32:
        mask = (1 << bits) - 1 << start
        value = f"(({value} << {start} & {mask}l) | ({third} & ~{mask}l))"
    if "$2" in value and not sources[2:]:
        raise Unsupported
    return Step(tuple(Input(source, "u32") for source, _ in sources), (Output(result, "u32", f"to<u32>({value})"),))


def _selected(operand: ptx.Operand) -> tuple[ptx.Operand, tuple[int, int]]:
    """An operand without its selector, and the first bit and the width that this names."""
    if not isinstance(operand, ptx.Register) or not operand.selector:
        return operand, (0, 32)
    if operand.selector not in ("b0", "b1", "b2", "b3", "h0", "h1"):
        raise Unsupported
    bits = 8 if operand.selector[0] == "b" else 16
    return replace(operand, selector=""), (int(operand.selector[1]) * bits, bits)


def _extracted(word: str, type: str, part: tuple[int, int]) -> str:
    return f"to<s64>(to<{type[0]}{part[1]}>({word} >> {part[0]}))"


def on_halves(form: Form, type: str) -> Step:
    """Translates `add`, `min` and `max` on `s16x2` and `u16x2`."""
    if form.opcode not in ("add", "min", "max"):
        raise Unsupported
    operation = _OPERATIONS[form.opcode]
    return _by_parts(form, [type[:3]] * 3, f"maximum({operation}, x - x)" if form.flag("relu") else operation, "$0")
