"""A step is what one PTX instruction does, said in C++ with holes, and with enough beside it for analysis.

The holes: `$0`, `$1`... are the inputs; `$N` is the number of lanes, 1 or 32; `$site` identifies the
instruction in a finding; `$id` makes a C++ name unique; `$group` is the base of its address. In the text,
`w` is the warp and `m` the mask of active lanes.
"""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from workbench import ptx
from workbench.devices.cpu.abi import AccessFlags
from workbench.devices.cpu.layout import Layout

CARRY = ptx.Register("%carry")
"""The condition code of `add.cc`, as a predicate that every function has."""
JUMP = ptx.Register("%jump")
"""The predicate by which a jump table is turned into branches."""


class Unsupported(Exception):
    """The CPU device cannot run an instruction. The message, if any, names the feature."""


class Undefined(Unsupported):
    """An instruction uses a function or variable that is only declared. The message is its symbol."""


class Input(NamedTuple):
    operand: ptx.Operand
    type: str


class Output(NamedTuple):
    operand: ptx.Operand
    type: str
    expression: str


class Access(NamedTuple):
    space: str
    address: ptx.Address
    size: int
    flags: AccessFlags

    @property
    def is_update(self) -> bool:
        return AccessFlags.READS | AccessFlags.WRITES in self.flags


@dataclass(frozen=True, slots=True)
class Step:
    inputs: tuple[Input, ...] = ()
    outputs: tuple[Output, ...] = ()
    effect: str = ""
    """Statements that run before the outputs are computed."""
    event: str = ""
    """Statements before those, which only the sanitizer needs."""
    access: Access | None = None
    warp_wide: bool = False
    """Inputs and outputs have 32 lanes, even where the inputs are uniform."""
    meets: bool = False
    """Lanes must get here together, as at a barrier or shuffle."""
    polls: bool = False
    """Whether it may read what another thread has just written, as the load of a spin lock does."""
    is_parameter: bool = False
    """Whether its outputs are a kernel's parameters, whose expressions hold anywhere in the kernel."""


@dataclass(frozen=True)
class FunctionContext:
    """The function that an instruction stands in."""

    layout: Layout
    function: ptx.Function
    has_taints: bool = False
    """Whether each array of `arguments` has another beside it, for its taints."""

    @cached_property
    def registers(self) -> dict[str, str]:
        return self.function.registers | {CARRY.name: "pred", JUMP.name: "pred"}

    @cached_property
    def spilled(self) -> list[ptx.Variable]:
        """Parameters of a device function whose address is taken. They are copied to local memory."""
        operands = (op for i in self.function.instructions if i.opcode != "call" for op in i.operands)
        taken = {operand.name for operand in operands if isinstance(operand, ptx.Symbol)}
        return [] if self.function.is_kernel else [p for p in self.function.parameters if p.name in taken]

    @cached_property
    def locals(self) -> list[ptx.Variable]:
        return [v for v in self.function.variables.values() if v.space == "local"] + self.spilled

    @cached_property
    def local_offsets(self) -> dict[str, int]:
        return ptx.pack(self.locals)[0]

    @cached_property
    def arguments(self) -> dict[str, str]:
        """The C++ name of each parameter, result and argument that is an array of words."""
        own = () if self.function.is_kernel else (*self.function.results, *self.function.parameters)
        passed = (v for v in self.function.variables.values() if v.space == "param")
        return {variable.name: f"a{index}" for index, variable in enumerate((*own, *passed))}

    @cached_property
    def mentions(self) -> Counter[ptx.Operand]:
        operands = (operand for i in self.function.instructions for operand in i.operands)
        return Counter(leaf for operand in operands for leaf in ptx.leaves(operand))

    def passed(self, arrays: list[str]) -> list[str]:
        """The C++ arguments by which a call passes some arrays of `arguments`."""
        return arrays + [f"{array}_taints" for array in arrays if self.has_taints]

    def function_name(self, name: str) -> str:
        return f"f{list(self.layout.module.functions).index(self.layout.module.functions[name].name)}"


def cxx_type(type: str) -> str:
    """The C++ type in whose lanes a PTX type is computed. Those without arithmetic are their bits."""
    return type if type[0] == "s" or type in ("f32", "f64") else f"u{ptx.BITS[type]}"
