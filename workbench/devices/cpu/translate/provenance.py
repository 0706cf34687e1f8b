"""Guesses the allocation that an address points into, from the parameter or variable that it was computed from."""

from collections import defaultdict
from typing import NamedTuple

from workbench import ptx
from workbench.devices.cpu.translate.flow import BasicBlock, Line
from workbench.devices.cpu.translate.steps import Access, FunctionContext

_CARRIERS = {"mov": (0,), "cvta": (0,), "add": (0, 1), "sub": (0,), "mad": (2,), "selp": (0, 1)}
"""The inputs through which an instruction can pass a pointer on."""


class Root(NamedTuple):
    space: str
    address: str
    """The C++ of an address in the allocation, within its space. It holds from the function's start."""
    size: int = 0
    """The bytes of a static shared variable, which starts at that address; otherwise 0."""


_UNKNOWN = Root("", "")


class Provenance:
    def __init__(self, context: FunctionContext, blocks: list[BasicBlock]) -> None:
        layout = context.layout
        self._roots: defaultdict[object, set[Root]] = defaultdict(set)
        spaces = {"shared": (*layout.static_shared, *layout.dynamic_shared), "global": layout.globals.values()}
        for space, variables in spaces.items():
            for each in variables:
                size = each.size if each in layout.static_shared else 0
                self._roots[each.name].add(Root(space, f"{layout.addresses[each.name]}ul", size))
        lines = [line for block in blocks for line in block.lines if line.writes and not layout.frees]
        count = -1
        while count != (count := sum(map(len, self._roots.values()))):
            for line in lines:
                self._follow(line)

    def of(self, access: Access) -> Root | None:
        roots = self._of(access.address.base)
        return next((root for root in roots if len(roots) == 1 and root.space == access.space), None)

    def _of(self, operand: ptx.Operand) -> set[Root]:
        return self._roots[operand.name] if isinstance(operand, ptx.Register | ptx.Symbol) else set()

    def _follow(self, line: Line) -> None:
        inputs = line.step.inputs
        for output in line.step.outputs:
            roots = self._of(output.operand)
            if line.step.is_parameter and ptx.BITS[output.type] == 64:
                roots.add(Root("global", f"{output.expression}[0]"))
            elif line.instruction.opcode in ("ld", "atom") and ptx.BITS[output.type] == 64:
                roots.add(_UNKNOWN)
            for index in _CARRIERS.get(line.instruction.opcode, ()):
                roots |= self._of(inputs[index].operand) if index < len(inputs) else set()
