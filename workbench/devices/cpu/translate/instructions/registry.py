"""Finds an instruction's step. A modifier that nothing asks for makes it unsupported, never ignored."""

from collections.abc import Callable, Container

from workbench import ptx
from workbench.devices.cpu.layout import GRID_SLOT, slot_start
from workbench.devices.cpu.translate.steps import FunctionContext, Step, Undefined, Unsupported

SPECIAL_REGISTERS: dict[str, tuple[str, bool]] = {
    # The C++ of each, and whether it differs between lanes.
    **{f"%tid.{axis}": (f"w.thread_index[{i}]", True) for i, axis in enumerate("xyz")},
    **{f"%ntid.{axis}": (f"place.block_size[{i}]", False) for i, axis in enumerate("xyz")},
    **{f"%ctaid.{axis}": (f"place.block_index[{i}]", False) for i, axis in enumerate("xyz")},
    **{f"%nctaid.{axis}": (f"place.grid_size[{i}]", False) for i, axis in enumerate("xyz")},
    "%laneid": ("LANE", True),
    "%lanemask_eq": ("(Lanes<u32>(1) << LANE)", True),
    "%lanemask_lt": ("~(Lanes<u32>(ALL) << LANE)", True),
    "%lanemask_le": ("~(Lanes<u32>(ALL - 1) << LANE)", True),
    "%lanemask_ge": ("(Lanes<u32>(ALL) << LANE)", True),
    "%lanemask_gt": ("(Lanes<u32>(ALL - 1) << LANE)", True),
    "%warpid": ("w.number", False),
    "%nwarpid": ("32", False),
    "%smid": ("w.core->number", False),
    "%nsmid": ("w.core->launch->cores", False),
    "%dynamic_smem_size": ("w.core->launch->dynamic_shared_bytes", False),
    "%total_smem_size": ("w.core->launch->shared_bytes", False),
    # Where cooperative groups look for the counter by which a grid synchronises.
    "%envreg1": (f"{slot_start(GRID_SLOT) >> 32}u", False),
    "%envreg2": (f"{slot_start(GRID_SLOT) & 0xFFFFFFFF}u", False),
    **dict.fromkeys(("%clock", "%clock64", "%globaltimer"), ("nanoseconds()", False)),
}

# What users know some families of instructions as.
_FEATURES = {
    **dict.fromkeys(("tld4", "txq"), "gathers and queries of textures"),
    **dict.fromkeys(("sured", "suq"), "reductions and queries of surfaces"),
    **dict.fromkeys(("wgmma", "tcgen05", "stmatrix", "movmatrix"), "the tensor-core instructions of this kind"),
    **dict.fromkeys(("mapa", "getctarank"), "thread block clusters"),
}


class Form:
    """An instruction whose modifiers are taken off it one by one."""

    def __init__(self, instruction: ptx.Instruction, context: FunctionContext) -> None:
        self.opcode, *self.modifiers = instruction.name.split(".")
        self.types = [modifier for modifier in self.modifiers if modifier in ptx.BITS]
        self.rest = [modifier for modifier in self.modifiers if modifier not in ptx.BITS]
        self.operands = instruction.operands
        self.context = context

    @property
    def type(self) -> str:
        if not self.types or "b128" in self.types:
            raise Unsupported
        return self.types[-1]

    def take(self, choices: Container[str]) -> str:
        """The first modifier that is one of the choices, or an empty string."""
        taken = next((modifier for modifier in self.rest if modifier in choices), "")
        if taken:
            self.rest.remove(taken)
        return taken

    def flag(self, name: str) -> bool:
        return bool(self.take((name,)))

    def ignore(self, choices: Container[str]) -> None:
        self.rest = [modifier for modifier in self.rest if modifier not in choices]

    def exactly(self, count: int) -> tuple[ptx.Operand, ...]:
        if len(self.operands) != count:
            raise Unsupported
        return self.operands


Handler = Callable[[Form], Step]
_handlers: dict[str, Handler] = {}


def instruction(*opcodes: str) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        _handlers.update(dict.fromkeys(opcodes, handler))
        return handler

    return register


def items(operand: ptx.Operand) -> tuple[ptx.Operand, ...]:
    return operand.items if isinstance(operand, ptx.Several) else (operand,)


def lower(source: ptx.Instruction, context: FunctionContext) -> Step:
    form = Form(source, context)
    if form.opcode not in _handlers:
        raise Unsupported(_FEATURES.get(form.opcode, ""))
    step = _handlers[form.opcode](form)
    if form.rest:
        raise Unsupported("thread block clusters" if any("cluster" in word for word in form.rest) else "")
    addresses = [step.access.address.base] if step.access else []
    for operand in (*(i.operand for i in step.inputs), *addresses):
        _require_readable(operand, context)
    for output in step.outputs:
        if output.operand != ptx.Symbol("_") and not _is_plain_register(output.operand, context):
            raise Unsupported
    return step


def _is_plain_register(operand: ptx.Operand, context: FunctionContext) -> bool:
    if not isinstance(operand, ptx.Register) or operand.selector:
        return False
    return ptx.BITS.get(context.registers[operand.name], 128) <= 64


def _require_readable(operand: ptx.Operand, context: FunctionContext) -> None:
    if not isinstance(operand, ptx.Symbol):
        if not (isinstance(operand, ptx.Number) or _is_plain_register(operand, context)):
            raise Unsupported
    elif not any(
        operand.name in known for known in (SPECIAL_REGISTERS, context.local_offsets, context.layout.addresses)
    ):
        if operand.name in context.layout.module.variables:
            raise Undefined(operand.name)
        raise Unsupported("thread block clusters" if "cluster" in operand.name else f"`{operand.name}`")
