"""`check`, `count` and `trace`, which are no part of PTX. toolchain/ir/ adds them for the observers."""

from workbench.devices.cpu.translate.instructions.registry import Form, instruction
from workbench.devices.cpu.translate.steps import Input, Output, Step, Unsupported

OPERATORS = {"add": "+", "sub": "-", "mul": "*", "sdiv": "/", "udiv": "/", "srem": "%", "urem": "%"}


@instruction("check")
def _check(form: Form) -> Step:
    if kind := form.take(("unset", "set", "copy")):
        return _of_values(form, kind)
    if kind := form.take(("aligned", "atomic", "work_group")):
        return _of_demands(form, kind)
    if form.flag("array"):
        result, address, size, _ = form.exactly(4)
        named = "Lanes<u64, $N>(name_array(w, $site, $0[0], $1[0]))"
        return Step((Input(address, "u64"), Input(size, "u64")), (Output(result, "u64", named),))
    inputs = tuple(Input(operand, form.type) for operand in form.operands[:2])
    if form.flag("index") and form.take(("read", "write")):
        return Step(inputs, effect="check_index(w, m, $site, $0, $1[0]);")
    if operation := form.take(OPERATORS):
        effect = f"check_arithmetic<Operation::{operation}>(w, m, $site, $0, $1);"
        return Step(inputs, effect=effect) if form.context.has_taints else Step()  # only the sanitizer hears of it
    raise Unsupported


def _of_values(form: Form, kind: str) -> Step:
    """Those of toolchain/ir/undefined.py. translate/taints.py gives them their meaning."""
    if kind == "copy":
        return Step()
    first, second = form.operands[:2]
    if kind == "set":
        return Step((Input(second, "b64"),), (Output(first, "b64", "$0"),))
    if form.flag("array"):
        effect = "unset_variable(w, m, $site, $0[0], $1[0]);"
        return Step((Input(first, "u64"), Input(second, "u64")), effect=effect)
    return Step(outputs=(Output(first, "b64", "0"),))


def _of_demands(form: Form, kind: str) -> Step:
    """Those of toolchain/ir/demands.py."""
    if kind == "work_group":
        flags = tuple(Input(operand, "u32") for operand in form.operands)
        effect = "events::work_group_call(w, m, $site);" + (" w.core->fenced = $0[0];" if flags else "")
        return Step(flags, effect=effect, meets=True)
    inputs = tuple(Input(operand, "u64") for operand in form.operands)
    if kind == "atomic":
        return Step(inputs, effect="check_atomic(w, m, $site, $0);", warp_wide=True)
    writes = form.take(("read", "write")) == "write"
    return Step(inputs, effect=f"check_alignment(w, m, $site, $0, $1[0], {writes:d});", warp_wide=True)


@instruction("count")
def _count(form: Form) -> Step:
    number = Input(form.operands[0], "u32")
    if form.take(("reached", "taken")) == "reached":
        return Step((number,), effect="events::branch_reached(w, m, $site, $0[0]);")
    return Step((number, Input(form.operands[1], "pred")), effect="events::branch_taken(w, m & $1, $site, $0[0]);")


@instruction("trace")
def _trace(form: Form) -> Step:
    number = Input(form.operands[0], "u32")
    if form.flag("variable"):
        inputs = number, Input(form.operands[1], "u64"), Input(form.operands[2], "u32")
        effect = "events::variable_begins(w, m, $0[0], $1[first_lane(m)], $2[0]);"
        return Step(inputs, effect=effect, warp_wide=True)
    if not (kind := form.take(("line", "enter", "leave"))):
        raise Unsupported
    return Step((number,), effect=f"events::trace_mark(w, m, Happening::{kind}, $0[0], 0);")
