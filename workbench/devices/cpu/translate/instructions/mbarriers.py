"""`mbarrier`, the barrier in shared memory that `cuda::barrier` is. With no clusters, a cluster is one block."""

from workbench import ptx
from workbench.devices.cpu.translate.instructions.memory import located, take_space
from workbench.devices.cpu.translate.instructions.registry import Form, instruction
from workbench.devices.cpu.translate.steps import Input, Output, Step, Unsupported

_ARRIVALS = ("arrive", "arrive_drop")
_OPERATIONS = (*_ARRIVALS, "init", "inval", "test_wait", "try_wait", "expect_tx", "complete_tx", "pending_count")


@instruction("mbarrier")
def _barrier(form: Form) -> Step:
    operation = form.take(_OPERATIONS)
    form.ignore(("release", "acquire", "relaxed", "noComplete", "cluster"))
    space, operands = take_space(form), list(form.operands)
    if operation == "pending_count":
        return Step(
            (Input(form.exactly(2)[1], "u64"),), (Output(operands[0], "u32", "pending_in($0)"),), warp_wide=True
        )
    result = operands.pop(0) if operation in (*_ARRIVALS, "test_wait", "try_wait") and operands else ptx.Symbol("_")
    if not operation or not operands:
        raise Unsupported
    base, address = located(form, space, operands[0], "$0")
    given, place = operands[1] if operands[1:] else ptx.Number(1), f"w, m, $site, {address}"
    if operation.endswith("wait"):
        has_parity = form.flag("parity")
        effect = f"Mask over$id = is_past_phase({place}, {'$1' if has_parity else 'parity_of($1)'});"
        inputs = base, Input(given, "u32" if has_parity else "u64")
        return Step(inputs, (Output(result, "pred", "over$id"),), effect, warp_wide=True, polls=True)
    if operation in ("init", "inval"):
        effect = f"initialize_barrier({place}, $1);" if operation == "init" else ""
        return Step((base, Input(given, "u32")), effect=effect, warp_wide=True)
    amounts = {"expect_tx": "0, $1", "complete_tx": "0, -$1"}.get(
        operation, "1, $1" if form.flag("expect_tx") else "$1, 0"
    )
    effect = f"auto token$id = update_barrier({place}, {{{amounts}, {operation == 'arrive_drop':d}}});"
    return Step((base, Input(given, "u32")), (Output(result, "u64", "token$id"),), effect, warp_wide=True)
