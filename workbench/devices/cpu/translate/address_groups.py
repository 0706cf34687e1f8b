"""Groups a function's accesses by their base, so that a warp's addresses are examined once for each group."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from workbench import ptx
from workbench.devices.cpu.translate.divergence import Divergence
from workbench.devices.cpu.translate.flow import BasicBlock, Line
from workbench.devices.cpu.translate.ramps import Ramp, Ramps
from workbench.devices.cpu.translate.steps import Access, Input

_MOST_QUICK, _MOST_RAMPS = 40, 160  # each costs the C++ compiler some milliseconds


class Subscript(NamedTuple):
    """A 64-bit value as `array + position * scale`, in which only the position, of 32 bits, differs between lanes."""

    array: ptx.Operand
    position: Input
    scale: int


@dataclass(eq=False)
class AddressGroup:
    name: str
    depth: int
    subscript: Subscript | None
    ramp: Ramp | None
    is_uniform: bool
    lines: list[Line] = field(default_factory=list)
    quick: bool = False
    """Whether it is examined in the kernel's own code, as runtime/quick.h and rows.h do."""

    @property
    def accesses(self) -> list[Access]:
        return [line.step.access for line in self.lines if line.step.access]


def groups_of(
    blocks: list[BasicBlock], lanes: Divergence, ramps: Ramps, is_observed: Callable[[Access], bool]
) -> dict[tuple[BasicBlock, int], AddressGroup]:
    """The address group of each load and store that is not observed, by block and line."""
    groups: dict[tuple[BasicBlock, int], AddressGroup] = {}
    scalars: list[AddressGroup] = []
    even: list[AddressGroup] = []
    for block in blocks:
        current: dict[ptx.Operand, dict[object, AddressGroup]] = {}
        subscripts: dict[ptx.Operand, Subscript] = {}
        for index, line in enumerate(block.lines):
            access = line.step.access
            if access and not (access.is_update or is_observed(access)):
                base = access.address.base
                is_scalar = not any(word in ("v2", "v4", "v8") for word in line.instruction.modifiers)
                shape = (access.space, access.size, is_scalar, access.address.offset % access.size)
                if shape not in current.setdefault(base, {}):
                    known = subscripts.get(base)
                    known = known if known and known.scale == access.size else None
                    ramp = ramps.of_address(base)
                    ramp = ramp if ramp and not ramp.stride % access.size else None
                    current[base][shape] = AddressGroup(
                        f"group{index}", block.depth, known, ramp, not lanes.varies(base)
                    )
                    if (ramp or is_scalar) and lanes.varies(base) and access.space != "local":
                        (even if ramp else scalars).append(current[base][shape])
                groups[block, index] = current[base][shape]
                groups[block, index].lines.append(line)
            if line.instruction.opcode == "call":  # what it prints must come before a later access's fault
                current.clear()
            _follow(line, subscripts, lanes)
            for name in line.writes:
                current.pop(ptx.Register(name), None)
    for candidates, most in ((scalars, _MOST_QUICK), (even, _MOST_RAMPS)):
        for group in sorted(candidates, key=lambda group: -group.depth)[:most]:
            group.quick = True
    return groups


def _follow(line: Line, subscripts: dict[ptx.Operand, Subscript], lanes: Divergence) -> None:
    """Brings what is known of the registers up to date after a line."""
    written = set(map(ptx.Register, line.writes))
    if found := _computed(line.instruction, subscripts, lanes):
        subscripts[line.instruction.operands[0]] = found
    for register, (array, index, _) in list(subscripts.items()):
        if array in written or index.operand in written or (register in written and not found):
            del subscripts[register]


def _computed(instruction: ptx.Instruction, known: dict[ptx.Operand, Subscript], lanes: Divergence) -> Subscript | None:
    zero = ptx.Number(0)
    match instruction.name.split("."), instruction.operands[1:]:
        case ["cvt", "s64" | "u64", "s32" | "u32" as type], [index]:
            return Subscript(zero, Input(index, type), 1)
        case ["mul", "wide", "s32" | "u32" as type], [index, ptx.Number(scale)]:
            return Subscript(zero, Input(index, type), scale)
        case ["mad", "wide", "s32" | "u32" as type], [index, ptx.Number(scale), array] if not lanes.varies(array):
            return Subscript(array, Input(index, type), scale)
        case ["shl", "b64"], [value, ptx.Number(shift)] if value in known and known[value].array == zero and shift < 8:
            return known[value]._replace(scale=known[value].scale << shift)
        case ["add", "s64" | "u64"], [first, second]:
            array, offset = (
                (second, first)
                if lanes.varies(first) or (second not in known and not lanes.varies(second))
                else (first, second)
            )
            if not lanes.varies(array) and offset in known and known[offset].array == zero:
                return known[offset]._replace(array=array)
    return None
