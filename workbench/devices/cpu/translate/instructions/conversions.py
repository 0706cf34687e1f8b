"""Moves, and conversions between types and between address spaces."""

import re

from workbench import ptx
from workbench.devices.cpu.translate.instructions.arithmetic import HALVES, ROUNDINGS, is_float, rounded
from workbench.devices.cpu.translate.instructions.registry import Form, instruction, items
from workbench.devices.cpu.translate.steps import Input, Output, Step, Unsupported, cxx_type

_TO_WHOLE = {"rni": "roundeven", "rzi": "trunc", "rmi": "floor", "rpi": "ceil"}
WINDOWS = {**dict.fromkeys(("shared", "shared::cta", "shared::cluster"), "SHARED_WINDOW"), "local": "LOCAL_WINDOW"}
_WITHOUT_WINDOW = ("global", "const", "param", "param::entry")


@instruction("mov")
def _move(form: Form) -> Step:
    result, source = form.exactly(2)
    type = form.type
    if form.take(("v2", "v4")):
        if len(items(result)) != len(items(source)):
            raise Unsupported
        outputs = (Output(item, type, f"${i}") for i, item in enumerate(items(result)))
        return Step(tuple(Input(item, type) for item in items(source)), tuple(outputs))
    if isinstance(source, ptx.Several):
        bits = _part_bits(type, source)
        parts = (f"to<u{ptx.BITS[type]}>(${i}) << {i * bits}" for i in range(len(source.items)))
        return Step(tuple(Input(item, f"b{bits}") for item in source.items), (Output(result, type, " | ".join(parts)),))
    if isinstance(result, ptx.Several):
        bits = _part_bits(type, result)
        outputs = (Output(item, f"b{bits}", f"to<u{bits}>($0 >> {i * bits})") for i, item in enumerate(result.items))
        return Step((Input(source, f"b{ptx.BITS[type]}"),), tuple(outputs))
    return Step((Input(source, type),), (Output(result, type, "$0"),))


def _part_bits(type: str, parts: ptx.Several) -> int:
    if len(parts.items) not in (1, 2, 4) or ptx.BITS[type] < 8 * len(parts.items):
        raise Unsupported
    return ptx.BITS[type] // len(parts.items)


@instruction("cvt")
def _convert(form: Form) -> Step:
    if any(re.fullmatch(r"u?e\dm\d(x\d)?", word) for word in form.rest):
        raise Unsupported("floats of 8 bits or fewer")
    if form.flag("pack") and form.flag("sat"):
        return _pack(form)
    if form.flag("tf32"):
        return _to_tensor_float(form)
    if len(form.types) != 2:
        raise Unsupported
    to, source = form.types
    result, *operands = form.exactly(3 if to.endswith("x2") else 2)
    if source.endswith("x2"):
        raise Unsupported
    expression = _conversion(form, to.removesuffix("x2"), source)
    if to.endswith("x2"):  # the first input goes to the upper half
        expression = f"join({expression.replace('$0', '$1')}, {expression})"
    return Step(tuple(Input(operand, source) for operand in operands), (Output(result, to, expression),))


def _pack(form: Form) -> Step:
    """Saturates two integers, and puts the first above the second, and the low bits of a third above both."""
    narrow = form.take(("u2", "s2", "u4", "s4")) or form.types[0]
    bits, is_signed = int(narrow[1:]), narrow[0] == "s"
    result, *sources = form.exactly(3 if bits == 16 else 4)
    low, high = (-(1 << bits - 1), (1 << bits - 1) - 1) if is_signed else (0, (1 << bits) - 1)
    first, second = (
        f"(minimum(maximum(${i}, ${i} * 0 + {low}), ${i} * 0 + {high}) & {(1 << bits) - 1})" for i in range(2)
    )
    expression = f"{first} << {bits} | {second}" + (f" | $2 << {2 * bits}" if sources[2:] else "")
    return Step(tuple(Input(source, "s32") for source in sources), (Output(result, "s32", expression),))


def _to_tensor_float(form: Form) -> Step:
    """Keeps 10 bits of the mantissa."""
    result, source = form.exactly(2)
    nudge = {"rna": "0x1000", "rn": "0xfff + ($0 >> 13 & 1)"}.get(form.take(("rna", "rn", "rz")), "0")
    expression = f"select(where(($0 & 0x7fffffff) > 0x7f800000), $0 | 0x400000, $0 + {nudge}) & 0xffffe000"
    return Step((Input(source, "b32"),), (Output(result, "b32", expression),))


def _conversion(form: Form, to: str, source: str) -> str:
    rounding, whole = form.take(ROUNDINGS), form.take(_TO_WHOLE)
    flushes, saturates = form.flag("ftz"), form.flag("sat")
    if not is_float(to) and not is_float(source):
        return f"{'clamp_to' if saturates else 'to'}<{cxx_type(to)}>($0)"
    value = f"{source}::widen($0)" if source in HALVES else "flush($0)" if flushes and source == "f32" else "$0"
    if whole and (whole != "rzi" or is_float(to)):
        value = f"__builtin_elementwise_{_TO_WHOLE[whole]}({value})"
    if not is_float(to):
        return f"to_integer<{cxx_type(to)}>({value})"
    if to not in HALVES:
        value = rounded(f"to<{to}>({value})", rounding)
        value = f"flush({value})" if flushes and to == "f32" else value
    elif not is_float(source):
        value = f"to<f64>({value})"
    if saturates:
        value = f"saturate({value})"
    if form.flag("relu"):
        value = f"__builtin_elementwise_maximum({value}, decltype({value})(0))"
    return f"narrow<{to}, Rounding::{ROUNDINGS[rounding or 'rn']}>({value})" if to in HALVES else value


@instruction("cvta")
def _convert_address(form: Form) -> Step:
    result, source = form.exactly(2)
    sign = "-" if form.flag("to") else "+"
    window = WINDOWS.get(form.take((*WINDOWS, *_WITHOUT_WINDOW)))
    return Step((Input(source, "u64"),), (Output(result, "u64", f"$0 {sign} {window}" if window else "$0"),))


@instruction("isspacep")
def _is_space(form: Form) -> Step:
    result, source = form.exactly(2)
    window = WINDOWS.get(form.take((*WINDOWS, "global")))
    test = f"== {window} >> SLOT_SHIFT" if window else "> LOCAL_WINDOW >> SLOT_SHIFT"
    return Step((Input(source, "u64"),), (Output(result, "pred", f"where($0 >> SLOT_SHIFT {test})"),))
