"""A PTX module. Names are resolved: one that an inner scope declares again is made unique."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

BITS = {"pred": 1, "bf16": 16, "f16x2": 32, "bf16x2": 32, "b128": 128, "f16": 16, "f32": 32, "f64": 64} | {
    f"{kind}{bits}": bits for kind in "bus" for bits in (8, 16, 32, 64)
}
"""The size of each PTX type, in bits."""


class PtxError(ValueError):
    """An error in the syntax of PTX."""


@dataclass(frozen=True, slots=True)
class Register:
    name: str
    negated: bool = False
    selector: str = ""
    """The bytes that a video instruction takes of it, such as `b1`."""


@dataclass(frozen=True, slots=True)
class Number:
    value: int
    float_bits: int = 0
    """The width, 32 or 64, if `value` is the bit pattern of a float."""


@dataclass(frozen=True, slots=True)
class Symbol:
    """A variable, function, label or special register; also `_`, and what the parser cannot take apart."""

    name: str
    offset: int = 0


@dataclass(frozen=True, slots=True)
class Address:
    base: "Operand"
    offset: int = 0


@dataclass(frozen=True, slots=True)
class Several:
    """A vector `{a, b}`, a call's list `(a, b)`, a pair of results `a|b`, or a texture's `[handle, {x, y}]`."""

    items: tuple["Operand", ...]


Operand = Register | Number | Symbol | Address | Several


def leaves(operand: Operand) -> Iterator[Register | Number | Symbol]:
    if isinstance(operand, Address):
        yield from leaves(operand.base)
    elif isinstance(operand, Several):
        for item in operand.items:
            yield from leaves(item)
    else:
        yield operand


class Location(NamedTuple):
    file: str
    line: int
    column: int


@dataclass(frozen=True, slots=True)
class Instruction:
    name: str
    """The opcode with its modifiers: `ld.global.f32`."""
    operands: tuple[Operand, ...] = ()
    guard: Register | None = None
    locations: tuple[Location, ...] = ()
    """The place where it was written, and then each call that it was inlined through."""
    line: int = field(default=0, compare=False)
    """Its line in the PTX itself."""

    @property
    def opcode(self) -> str:
        return self.name.partition(".")[0]

    @property
    def modifiers(self) -> list[str]:
        return self.name.split(".")[1:]


@dataclass(frozen=True, slots=True)
class Label:
    name: str


class Reference(NamedTuple):
    """Bytes of an initialiser that hold an address, from bit `shift` of it on."""

    offset: int
    size: int
    symbol: Symbol
    shift: int


@dataclass(frozen=True)
class Variable:
    name: str
    space: str
    size: int
    alignment: int
    extern: bool = False
    initial: bytes = b""
    """The variable's first bytes. Zeros follow them."""
    references: tuple[Reference, ...] = ()

    @property
    def is_state(self) -> bool:
        """Whether the user declared it, as opposed to a string, table or vtable that the compiler made."""
        made = "$" in self.name or self.name.startswith(("__", "_ZTV", "_ZTT", "_ZTC"))
        return self.space in ("global", "const") and not made and not self.extern


@dataclass(frozen=True)
class Function:
    name: str
    is_kernel: bool
    parameters: tuple[Variable, ...]
    results: tuple[Variable, ...]
    body: tuple[Instruction | Label, ...] | None
    """The instructions and labels, or None if the function is only declared."""
    registers: dict[str, str]
    """The type of each register that is used, by its name."""
    variables: dict[str, Variable]
    """The function's local and shared variables, and the arguments of its calls."""
    jump_tables: dict[str, tuple[str, ...]]
    most_threads: int | None = None
    """The largest block that `__launch_bounds__` allows."""
    required_block: tuple[int, ...] | None = None

    @property
    def instructions(self) -> Iterator[Instruction]:
        return (statement for statement in self.body or () if isinstance(statement, Instruction))

    @cached_property
    def symbols(self) -> list[str]:
        """The names that it mentions, each once."""
        operands = (leaf for i in self.instructions for operand in i.operands for leaf in leaves(operand))
        return list(dict.fromkeys(leaf.name for leaf in operands if isinstance(leaf, Symbol)))


@dataclass(frozen=True)
class Module:
    functions: dict[str, Function]
    variables: dict[str, Variable]

    def reached_from(self, *roots: str) -> tuple[list[Function], list[Variable]]:
        """The defined functions and the variables that some functions can get to, by calls or through tables.

        A kernel that they only launch is not among them.
        """
        functions: list[Function] = []
        variables: list[Variable] = []
        names, seen = list(roots), set(roots)
        for name in names:
            further: list[str] = []
            if (function := self.functions.get(name)) and function.body is not None:
                if function.is_kernel and name not in roots:
                    continue
                functions.append(function)
                variables += function.variables.values()
                further = function.symbols
            elif variable := self.variables.get(name):
                variables.append(variable)
                further = [reference.symbol.name for reference in variable.references]
            names += [name for name in dict.fromkeys(further) if name not in seen]
            seen.update(further)
        return functions, variables

    def static_shared_bytes(self, kernel: str) -> int:
        shared = [v for v in self.reached_from(kernel)[1] if v.space == "shared" and not v.extern]
        return pack(shared)[1]


def pack(variables: Iterable[Variable]) -> tuple[dict[str, int], int]:
    """The offset of each variable when they are laid out in order, and where the last ends."""
    offsets, end = {}, 0
    for variable in variables:
        offsets[variable.name] = align(end, variable.alignment)
        end = offsets[variable.name] + variable.size
    return offsets, end


def align(offset: int, alignment: int) -> int:
    return -(-offset // alignment) * alignment
