"""`cp.async`: copies from global to shared memory that a thread waits for later."""

from workbench import ptx
from workbench.devices.cpu.translate.instructions.memory import located, take_space
from workbench.devices.cpu.translate.instructions.registry import Form, instruction
from workbench.devices.cpu.translate.steps import Input, Step, Unsupported


@instruction("cp")
def _copy(form: Form) -> Step:
    if not form.flag("async"):
        raise Unsupported("bulk copies")
    if form.flag("bulk"):
        return _copy_in_bulk(form)
    if form.flag("mbarrier") and form.flag("arrive"):
        return _arrive_after_copies(form)
    if form.flag("commit_group"):
        return Step(effect="commit_copies(w, m);")
    if form.flag("wait_all"):
        return Step(effect="commit_copies(w, m); await_copies(w, m, 0);")
    if form.flag("wait_group"):
        return Step((Input(form.exactly(1)[0], "u32"),), effect="await_copies(w, m, $0[0]);")

    operands = form.operands[:-1] if form.flag("L2::cache_hint") else form.operands
    form.ignore(("ca", "cg", "shared", "shared::cta", "global", "L2::64B", "L2::128B", "L2::256B"))
    if len(operands) not in (3, 4) or not isinstance(size := operands[2], ptx.Number) or size.value not in (4, 8, 16):
        raise Unsupported
    destination, to = located(form, "shared", operands[0], "$0")
    source, origin = located(form, "global", operands[1], "$1")
    amount, present = Input(operands[-1], "u32"), "$2"
    if isinstance(amount.operand, ptx.Register) and form.context.registers[amount.operand.name] == "pred":
        amount, present = Input(amount.operand, "pred"), f"select($2, Lanes<u32>(0), Lanes<u32>({size.value}))"
    effect = f"start_copy<{size.value // 4}>(w, m, $site, {to}, {origin}, {present});"
    return Step((destination, source, amount), effect=effect, warp_wide=True)


def _arrive_after_copies(form: Form) -> Step:
    """The copies land now, and so before anyone can have waited for the barrier."""
    base, address = located(form, take_space(form), form.exactly(1)[0], "$0")
    arrival = f"update_barrier(w, m, $site, {address}, {{{form.flag('noinc'):d}}});"
    return Step((base,), effect=f"land_all_copies(w, m); {arrival}", warp_wide=True)


def _copy_in_bulk(form: Form) -> Step:
    is_to_shared = form.take(("shared::cluster", "shared::cta")) and form.flag("global")
    if not (is_to_shared and form.flag("mbarrier::complete_tx::bytes") and not form.rest and len(form.operands) == 4):
        raise Unsupported("bulk copies of tensors, or from shared memory")
    destination, to = located(form, "shared", form.operands[0], "$0")
    source, origin = located(form, "global", form.operands[1], "$1")
    barrier, at = located(form, "shared", form.operands[3], "$3")
    inputs = destination, source, Input(form.operands[2], "u32"), barrier
    return Step(inputs, effect=f"copy_in_bulk(w, m, $site, {to}, {origin}, $2, {at});", warp_wide=True)
