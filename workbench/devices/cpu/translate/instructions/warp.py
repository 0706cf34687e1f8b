"""Barriers, and the exchanges between a warp's lanes."""

from workbench import ptx
from workbench.devices.cpu.translate.instructions.arithmetic import INTEGER
from workbench.devices.cpu.translate.instructions.registry import Form, instruction, items
from workbench.devices.cpu.translate.steps import Input, Output, Step, Unsupported

_VOTES = {
    "ballot": "($0 & m & $1)",
    "any": "where(($0 & m & $1) != 0)",
    "all": "where((~$0 & m & $1) == 0)",
    "uni": "where(($0 & m & $1) == 0) | where((~$0 & m & $1) == 0)",
}
_TALLIES = {
    "popc": "tally$id.votes",
    "or": "(tally$id.votes ? ALL : 0)",
    "and": "(tally$id.votes == tally$id.threads ? ALL : 0)",
}


def _exchange(form: Form, inputs: list[Input], outputs: list[Output], effect: str = "") -> Step:
    """The member mask becomes the last input. Instructions from before Volta have none: all take part."""
    members: ptx.Operand = ptx.Number(-1)
    event = ""
    if form.flag("sync"):
        members, arguments = form.exactly(len(inputs) + 2)[-1], f"w, m, $site, ${len(inputs)}"
        event, effect = f"events::lanes_meet({arguments}); ", f"meet({arguments}); {effect}"
    return Step((*inputs, Input(members, "u32")), tuple(outputs), effect, event, warp_wide=True, meets=True)


@instruction("bar", "barrier")
def _barrier(form: Form) -> Step:
    form.ignore(("aligned", "cta"))
    if form.flag("warp") and form.flag("sync"):
        event = "events::lanes_meet(w, m, $site, $0); events::warp_synchronizes(w, m, $0);"
        return Step((Input(form.exactly(1)[0], "u32"),), event=event, warp_wide=True, meets=True)
    operation, operands = form.take(("sync", "arrive", "red")), list(form.operands)
    if not operation or "cluster" in form.rest:
        raise Unsupported("thread block clusters" if "cluster" in form.rest else "")
    inputs, outputs = [], []
    if operation == "red":
        if not (tally := _TALLIES.get(form.take(_TALLIES))) or len(operands) < 3:
            raise Unsupported
        outputs.append(Output(operands.pop(0), form.type, tally))
        inputs.append(Input(operands.pop(), "pred"))
    votes, counted = ("$0", "BarrierCount tally$id = ") if inputs else ("0", "")
    if operands == [ptx.Number(0)] and operation != "arrive":
        return Step(tuple(inputs), tuple(outputs), f"{counted}barrier(w, m, $site, {votes});", meets=True)
    if len(operands) not in ((2,) if operation == "arrive" else (1, 2)):
        raise Unsupported
    name, threads = (f"${len(inputs) + i}[first_lane(m)]" for i in range(2))
    inputs += (Input(operand, "u32") for operand in [*operands, ptx.Number(0)][:2])
    effect = f"{counted}named_barrier(w, m, $site, {name}, {threads}, {operation != 'arrive':d}, {votes});"
    return Step(tuple(inputs), tuple(outputs), effect, warp_wide=True, meets=True)


@instruction("shfl")
def _shuffle(form: Form) -> Step:
    mode = form.take(("up", "down", "bfly", "idx"))
    if not mode or len(form.operands) < 4:
        raise Unsupported
    parts = (("b32", "shuffled$id.value"), ("pred", "shuffled$id.in_range"))
    outputs = [Output(result, *part) for result, part in zip(items(form.operands[0]), parts, strict=False)]
    inputs = [Input(operand, "b32") for operand in form.operands[1:4]]
    return _exchange(form, inputs, outputs, f"Shuffled shuffled$id = shuffle<Shuffle::{mode}>(m, $0, $1, $2);")


@instruction("vote")
def _vote(form: Form) -> Step:
    if not (mode := form.take(_VOTES)) or len(form.operands) < 2:
        raise Unsupported
    return _exchange(form, [Input(form.operands[1], "pred")], [Output(form.operands[0], form.type, _VOTES[mode])])


@instruction("match")
def _match(form: Form) -> Step:
    results, value, _ = form.exactly(3)
    parts = [("b32", "same$id")]
    if form.take(("any", "all")) == "all":
        agree = "where(same$id == ($1 & m))"
        parts = [("b32", f"select({agree}, same$id, Lanes<u32>(0))"), ("pred", agree)]
    outputs = [Output(result, *part) for result, part in zip(items(results), parts, strict=False)]
    return _exchange(form, [Input(value, form.type)], outputs, "Lanes<u32> same$id = match($0, $1 & m);")


@instruction("redux")
def _reduce(form: Form) -> Step:
    result, value, _ = form.exactly(3)
    if not (name := form.take(("add", "min", "max", "and", "or", "xor"))) or form.type == "f32":
        raise Unsupported
    operation = f"[](auto x0, auto x1) {{ return {INTEGER[name].expression.replace('$', 'x')}; }}"
    return _exchange(form, [Input(value, form.type)], [Output(result, form.type, f"reduce(m, $0, $1, {operation})")])


@instruction("activemask")
def _active_mask(form: Form) -> Step:
    return Step(outputs=(Output(form.exactly(1)[0], "b32", "m"),))
