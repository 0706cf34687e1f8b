"""Calls, and the instructions that end a thread badly."""

import re

from workbench import ptx
from workbench.devices.cpu import layout
from workbench.devices.cpu.translate.instructions.registry import Form, instruction, items
from workbench.devices.cpu.translate.steps import FunctionContext, Input, Step, Undefined, Unsupported

# Functions that the runtime has, and how many of their results and arguments it takes.
_BUILT_IN = {"vprintf": ("print", 3), "printf": ("print_with_status", 3), "__assertfail": ("fail_assertion", 1)}
# The same for the device's own CUDA runtime, by what follows `cuda` in the name that a source calls.
_DEVICE_RUNTIME = {
    "GetParameterBuffer": ("parameter_buffer", 3),
    **dict.fromkeys(("LaunchDevice", "LaunchDevice_ptsz"), ("launch_child", 7)),
    "Malloc": ("allocate_into", 3),
    "Free": ("deallocate_with_status", 2),
    **dict.fromkeys(("StreamCreateWithFlags", "EventCreateWithFlags"), ("create_handle", 2)),
    **dict.fromkeys(("GetLastError", "PeekAtLastError", "GetErrorString", "GetErrorName"), ("succeed", 1)),
    **dict.fromkeys(("StreamDestroy", "StreamWaitEvent", "EventRecord", "EventDestroy"), ("succeed", 1)),
}
_MEETING = ("bar", "barrier", "shfl", "vote", "match", "redux", "wmma", "mma", "ldmatrix")


@instruction("call")
def _call(form: Form) -> Step:
    form.flag("uni")
    context, operands = form.context, list(form.operands)
    results = items(operands.pop(0)) if operands and isinstance(operands[0], ptx.Several) else ()
    if not operands:
        raise Unsupported
    callee, passed = operands[0], items(operands[1]) if operands[1:] and isinstance(operands[1], ptx.Several) else ()
    names = [operand.name if isinstance(operand, ptx.Symbol) else "" for operand in (*results, *passed)]
    if not all(name in context.arguments for name in names):
        raise Unsupported
    arrays = [context.arguments[name] for name in names]
    if isinstance(callee, ptx.Register):
        return _call_through(callee, [context.function.variables[name] for name in names], arrays, context)
    if not isinstance(callee, ptx.Symbol):
        raise Unsupported
    function = context.layout.module.functions.get(callee.name)
    if callee.name == "__cxa_pure_virtual":
        return Step(effect="fail(w, m, Kind::bad_call, $site);")
    is_defined = function is not None and function.body is not None and not function.is_kernel
    if built_in := _BUILT_IN.get(callee.name) or (None if is_defined else _of_the_runtime(callee.name)):
        return Step(effect=f"{built_in[0]}({', '.join(['w', 'm', '$site', *arrays[: built_in[1]]])});")
    if not is_defined:
        if re.search(r"ocl_image|_kernel_|enqueue_|_queue|ndrange", callee.name):
            raise Unsupported("images" if "image" in callee.name else "device-side enqueue")
        raise Undefined(callee.name)
    return Step(effect=_invocation(callee.name, "m", arrays, context), meets=_meets([callee.name], context))


def _of_the_runtime(symbol: str) -> tuple[str, int] | None:
    if layout.ALLOCATING.fullmatch(symbol) and "cuda" not in symbol:
        return "allocate", 2
    if layout.FREEING.fullmatch(symbol) and "cuda" not in symbol:
        return "deallocate", 1
    if not (found := re.fullmatch(r"(?:__)?cuda(?:CDP2)?([A-Z]\w+)", symbol)):
        return None
    if found[1] not in _DEVICE_RUNTIME:
        raise Unsupported(f"`cuda{found[1]}` in a kernel")
    return _DEVICE_RUNTIME[found[1]]


def _call_through(
    pointer: ptx.Register, passed: list[ptx.Variable], arrays: list[str], context: FunctionContext
) -> Step:
    def words(variables: list[ptx.Variable]) -> list[int]:
        return [ptx.align(variable.size, 4) for variable in variables]

    functions = context.layout.module.functions
    candidates = [
        name
        for name in context.layout.pointed_to
        if words([*functions[name].results, *functions[name].parameters]) == words(passed)
    ]
    cases = (
        f"if (target == {context.layout.addresses[name]}ul) "
        f"{{ {_invocation(name, 'callers', arrays, context)} return true; }} "
        for name in candidates
    )
    effect = f"call_each(w, m, $site, $0, [&](u64 target, Mask callers) {{ {''.join(cases)}return false; }});"
    return Step((Input(pointer, "u64"),), effect=effect, warp_wide=True, meets=_meets(candidates, context))


def _invocation(name: str, mask: str, arrays: list[str], context: FunctionContext) -> str:
    return f"w.caller = $site; {context.function_name(name)}({', '.join(['w', mask, *context.passed(arrays)])});"


def _meets(callees: list[str], context: FunctionContext) -> bool:
    functions, _ = context.layout.module.reached_from(*callees)
    return any(i.opcode in _MEETING for function in functions for i in function.instructions)


@instruction("trap", "brkpt")
def _trap(form: Form) -> Step:
    return Step(effect="fail(w, m, Kind::trap, $site);")
