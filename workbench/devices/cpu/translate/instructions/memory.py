"""Loads, stores, atomics and fences."""

import re

from workbench import ptx
from workbench.devices.cpu.abi import AccessFlags
from workbench.devices.cpu.translate.instructions.arithmetic import INTEGER, float_expression, is_float, with_inputs
from workbench.devices.cpu.translate.instructions.conversions import WINDOWS
from workbench.devices.cpu.translate.instructions.registry import Form, instruction, items
from workbench.devices.cpu.translate.steps import Access, FunctionContext, Input, Output, Step, Unsupported, cxx_type

_SPACES = {
    **dict.fromkeys(("global", "const"), "global"),
    **dict.fromkeys(("shared", "shared::cta", "shared::cluster"), "shared"),
    **dict.fromkeys(("param", "param::entry", "param::func"), "param"),
    "local": "local",
}
_ORDERINGS = {
    **dict.fromkeys(("volatile", "cv"), AccessFlags.VOLATILE),
    **dict.fromkeys(("relaxed", "acquire", "release", "acq_rel", "sc"), AccessFlags.ATOMIC),
}
_SCOPES = ("cta", "gpu", "gl", "sys")
_HINTS = ("weak", "nc", "ca", "cg", "cs", "lu", "wb", "wt", "noftz", "mmio")
_ATOMICS = {
    **{name: INTEGER[name].expression for name in ("add", "min", "max", "and", "or", "xor")},
    "exch": "$1",
    "cas": "select(where($0 == $1), $2, $0)",
    "inc": "select(where($0 >= $1), $0 - $0, $0 + 1)",
    "dec": "select(where($0 == 0) | where($0 > $1), $1, $0 - 1)",
}


def take_space(form: Form) -> str:
    """Takes the state space, and the modifiers that change nothing on a CPU."""
    form.ignore((*_SCOPES, *_HINTS, *(word for word in form.rest if word.startswith(("L1::", "L2::")))))
    return _SPACES.get(form.take(_SPACES), "generic")


def _address(operand: ptx.Operand) -> ptx.Address:
    if not isinstance(operand, ptx.Address):
        raise Unsupported
    return operand


def _true_space(form: Form, space: str, base: ptx.Operand) -> str:
    context = form.context
    if space == "param":
        return "global" if context.function.is_kernel else "local"
    if space == "generic" and isinstance(base, ptx.Symbol):  # a variable's name says where it is
        shared = (*context.layout.static_shared, *context.layout.dynamic_shared)
        in_shared = any(variable.name == base.name for variable in shared)
        return "local" if base.name in context.local_offsets else "shared" if in_shared else "global"
    return space


def located(form: Form, space: str, operand: ptx.Operand, hole: str) -> tuple[Input, str]:
    """The base of an address as an input, and the generic address, for an instruction that the runtime carries out."""
    address = _address(operand)
    window = WINDOWS.get(_true_space(form, space, address.base), "0")
    return Input(address.base, "u64"), f"{hole} + u64({window} + {address.offset})"


def _access(form: Form, space: str, address: ptx.Address, count: int, flags: AccessFlags) -> Access:
    return Access(_true_space(form, space, address.base), address, count * ptx.BITS[form.type] // 8, flags)


def _arguments(offset: int, size: int) -> str:
    return f"w, $group, {{{offset}, $site, {size}}}"


def _take_ordering(form: Form) -> tuple[AccessFlags, str]:
    """The flags that an ordering gives an access, and the fence that it implies before it."""
    ordering = form.take(_ORDERINGS)
    releases = ordering in ("release", "acq_rel", "sc")
    flags = _ORDERINGS.get(ordering, AccessFlags(0))
    if "cta" in form.rest:
        flags |= AccessFlags.BLOCK_SCOPE
    return flags, f"events::fence(w, m, {'cta' in form.rest:d});" if releases else ""


def _ordering(access: Access, order: str) -> str:
    """The fence by which another core sees a volatile or atomic access in order. On x86 it is no instruction."""
    is_signal = access.flags & (AccessFlags.VOLATILE | AccessFlags.ATOMIC) and access.space in ("global", "generic")
    return f" __atomic_thread_fence(__ATOMIC_{order}); " if is_signal else ""


def argument_of(context: FunctionContext, address: ptx.Address) -> str | None:
    """The array of words that an address lies in, if it is a call's argument or result."""
    if not isinstance(address.base, ptx.Symbol) or address.base.name in context.local_offsets:
        return None
    return context.arguments.get(address.base.name)


def moved_argument(context: FunctionContext, instruction: ptx.Instruction) -> tuple[str, int] | None:
    """The array and the offset, if an instruction loads or stores a call's argument or result."""
    if instruction.opcode not in ("ld", "st") or not any(word.startswith("param") for word in instruction.modifiers):
        return None
    address = _address(instruction.operands[instruction.opcode == "ld"])
    array = argument_of(context, address)
    return (array, address.offset) if array else None


@instruction("ld", "ldu")
def _load(form: Form) -> Step:
    form.take(("v2", "v4", "v8"))
    flags, _ = _take_ordering(form)
    space, type = take_space(form), form.type
    if len(form.operands) < 2:
        raise Unsupported
    results, address = items(form.operands[0]), _address(form.operands[1])
    bits, size, base = f"u{ptx.BITS[type]}", ptx.BITS[type] // 8, address.base
    offsets = [address.offset + i * size for i in range(len(results))]
    access, effect, array, is_parameter = None, "", None, False
    if space == "param" and (array := argument_of(form.context, address)):
        values = [f"get_argument<{bits}>({array}, {offset})" for offset in offsets]
    elif space == "param" and isinstance(base, ptx.Symbol) and base.name in form.context.layout.parameter_offsets:
        start, is_parameter = form.context.layout.parameter_offsets[base.name], True
        values = [f"kernel_parameter<{bits}>(parameters, {start + offset})" for offset in offsets]
    else:
        access = _access(form, space, address, len(results), flags | AccessFlags.READS)
        effect = f"auto loaded$id = load<{bits}, {len(results)}>({_arguments(address.offset, access.size)});"
        effect += _ordering(access, "ACQUIRE")
        values = [f"loaded$id.part[{i}]" for i in range(len(results))]
    # The same address in local memory holds something else for each lane, and a generic one may be there.
    per_lane = bool(array) or (access is not None and access.space in ("local", "generic"))
    outputs = tuple(Output(result, type, value) for result, value in zip(results, values, strict=True))
    return Step((), outputs, effect, access=access, warp_wide=per_lane, polls=bool(flags), is_parameter=is_parameter)


@instruction("st")
def _store(form: Form) -> Step:
    form.take(("v2", "v4", "v8"))
    flags, fence = _take_ordering(form)
    space, type = take_space(form), form.type
    if len(form.operands) < 2:
        raise Unsupported
    address, values = _address(form.operands[0]), items(form.operands[1])
    inputs, bits = tuple(Input(value, type) for value in values), f"u{ptx.BITS[type]}"
    words = [f"Lanes<{bits}>(${i})" for i in range(len(values))]
    if space == "param" and (array := argument_of(form.context, address)):
        offsets = range(address.offset, 1 << 62, ptx.BITS[type] // 8)
        effect = " ".join(f"set_argument({array}, {at}, m, {word});" for at, word in zip(offsets, words, strict=False))
        return Step(inputs, effect=effect, warp_wide=True)
    access = _access(form, space, address, len(values), flags | AccessFlags.WRITES)
    effect = f"store<{bits}, {len(values)}>({_arguments(address.offset, access.size)}, {{{', '.join(words)}}});"
    return Step(inputs, effect=_ordering(access, "RELEASE") + effect, event=fence, access=access, warp_wide=True)


@instruction("atom", "red")
def _atomic(form: Form) -> Step:
    form.take(("v2", "v4", "v8"))
    flags, fence = _take_ordering(form)
    space, type, name = take_space(form), form.type, form.take(_ATOMICS)
    if not name:
        raise Unsupported
    count = 2 if name == "cas" else 1
    *given, operand = form.exactly(1 + count + (form.opcode == "atom"))[:-count]
    address, results = _address(operand), items(given[0]) if given else ()
    inputs = tuple(Input(item, type) for operand in form.operands[-count:] for item in items(operand))
    bits, size, change = f"u{ptx.BITS[type]}", ptx.BITS[type] // 8, _change(form, name, space)
    effect = " ".join(
        f"auto found{i}_$id = atomically<{bits}>({_arguments(address.offset + i * size, size)}, "
        f"Lanes<{bits}>(${i}), Lanes<{bits}>(${i + count - 1}), {change});"
        for i in range(len(inputs) // count)
    )
    flags |= AccessFlags.ATOMIC | AccessFlags.READS | AccessFlags.WRITES
    flags |= {"cas": AccessFlags.COMPARES, "exch": AccessFlags.COPIES}.get(name, 0)
    answers = any(form.context.mentions[result] > 1 for result in results)
    outputs = tuple(Output(result, type, f"found{i}_$id") for i, result in enumerate(results))
    return Step(inputs, outputs, effect, fence, _access(form, space, address, 1, flags), warp_wide=True, polls=answers)


def _change(form: Form, name: str, space: str) -> str:
    """A C++ function from a cell's value and the operands to its new value."""
    type, expression = form.type, _ATOMICS[name]
    if is_float(type) and name != "exch":
        expression = float_expression(form, name, type).replace("$N", "1")
        if type == "f32" and space != "shared":  # the hardware's adder in L2 flushes subnormals
            expression = f"flush({with_inputs(expression, 'flush(#)')})"
    expression = re.sub(r"\$(\d)", rf"Lanes<{cxx_type(type)}, 1>(x\1)", expression)
    return f"[](auto x0, auto x1, auto x2) {{ return Lanes<u{ptx.BITS[type]}, 1>({expression}); }}"


@instruction("membar", "fence")
def _fence(form: Form) -> Step:
    if form.take(("proxy", "mbarrier_init")):  # there is one path to memory here, and no cluster
        form.rest.clear()
        return Step()
    within_block = form.flag("cta")  # a block runs on one core, so only the compiler must keep the order
    form.ignore((*_ORDERINGS, *_SCOPES))
    effect = f"__atomic_{'signal' if within_block else 'thread'}_fence(__ATOMIC_SEQ_CST);"
    return Step(effect=effect, event=f"events::fence(w, m, {within_block:d});")


@instruction("prefetch", "prefetchu", "nanosleep", "pmevent")
def _hint(form: Form) -> Step:
    form.rest.clear()
    return Step()
