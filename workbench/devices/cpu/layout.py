"""The addresses that a kernel sees. runtime/launch.h explains the scheme, and has the same constants."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from workbench import ptx

SLOT_SHIFT = 40
SHARED_WINDOW = 1 << SLOT_SHIFT
LOCAL_WINDOW = 2 << SLOT_SHIFT
LOCAL_START = 1 << 27
SHARED_SHIFT = 24
SHARED_SLOTS = 256
PARAMETER_SLOT = 3
GRID_SLOT = 4
LAST_HOST_SLOT = 100
"""The last slot at which a program can have an allocation at the same address as its kernels: Linux puts nothing there.
"""
RESIDENT_WARPS = 16384
FIRST_HEAP_SLOT, HEAP_SLOTS = 1 << 20, 1 << 19
ALLOCATING = re.compile(r"malloc|__nv_aligned_device_malloc|_Zn[wa]m\w*|(__)?cuda(CDP2)?(Malloc|GetParameterBuffer)")
FREEING = re.compile(r"free|_Zd[la]Pv\w*|(__)?cuda(CDP2)?Free")
_SHOWS_ORDER = re.compile(r"v?printf|%smid")
_SYNCHRONIZING = {"atom", "red", "membar", "fence", "volatile", "cv", "relaxed", "acquire", "release"}
# From sm_80, cooperative groups keep the state of tiles wider than a warp here. It starts as zeros.
RESERVED_SHARED = ptx.Variable("%reserved_smem_offset_1", "shared", 1024, 16)


def slot_start(slot: int) -> int:
    """The address at which a slot's allocation starts.

    Near the middle, so that a negative index stays in the slot; and staggered, so that an index which is a power of two
    cannot leap from one allocation exactly into another.
    """
    return (slot << SLOT_SHIFT) + (1 << 39) + (slot % 61 << 32)


def shared_start(slot: int) -> int:
    return (slot << SHARED_SHIFT) + (1 << 23) + (slot % 15 << 18)


def function_address(name: str) -> int:
    """A function's address.

    It depends on the name alone, so a pointer that one launch stores means the same in the next.
    """
    return (0xF0 << 48) + (int.from_bytes(hashlib.sha256(name.encode()).digest()[:5]) << 4)


@dataclass(frozen=True)
class Layout:
    """The addresses at which one kernel finds the module's variables and functions."""

    module: ptx.Module
    kernel: ptx.Function
    original: ptx.Module
    """The module before it was optimised. Its variables keep their addresses."""
    first_slot: int = GRID_SLOT + 1

    @cached_property
    def _reached(self) -> tuple[list[ptx.Function], list[ptx.Variable]]:
        functions, variables = self.module.reached_from(self.kernel.name)
        if any(_is_indirect_call(instruction) for f in functions for instruction in f.instructions):
            # The pointer may come from another kernel, by way of memory.
            return self.module.reached_from(self.kernel.name, *self.pointed_to)
        return functions, variables

    @cached_property
    def pointed_to(self) -> list[str]:
        """The functions whose address is taken anywhere in the module."""
        names = {reference.symbol.name for v in self.module.variables.values() for reference in v.references}
        for function in self.module.functions.values():
            operands = (op for i in function.instructions if i.opcode != "call" for op in i.operands)
            names.update(operand.name for operand in operands if isinstance(operand, ptx.Symbol))
        functions = self.module.functions.items()
        return [name for name, f in functions if name in names and f.body is not None and not f.is_kernel]

    @property
    def functions(self) -> list[ptx.Function]:
        return self._reached[0]

    @cached_property
    def allocates(self) -> bool:
        """Whether the kernel needs a heap, for its own blocks or for the arguments of its launches."""
        return self._calls(ALLOCATING)

    @cached_property
    def frees(self) -> bool:
        return self._calls(FREEING)

    @cached_property
    def is_order_free(self) -> bool:
        """Whether a launch does the same in whichever order its blocks run, unless they race."""
        instructions = (instruction for function in self.functions for instruction in function.instructions)
        return not (self.allocates or self.frees or self._calls(_SHOWS_ORDER) or any(map(_orders_blocks, instructions)))

    def _calls(self, names: re.Pattern[str]) -> bool:
        return any(names.fullmatch(symbol) for function in self.functions for symbol in function.symbols)

    @cached_property
    def globals(self) -> dict[int, ptx.Variable]:
        return global_slots(self.module, self.original, self.first_slot)

    @cached_property
    def static_shared(self) -> list[ptx.Variable]:
        """The static shared variables, which have the slots from 1. Dynamic shared memory has the slot after them."""
        reserved = any(RESERVED_SHARED.name in function.symbols for function in self.functions)
        return ([RESERVED_SHARED] if reserved else []) + [
            v for v in self._reached[1] if v.space == "shared" and not v.extern
        ]

    @cached_property
    def dynamic_shared(self) -> list[ptx.Variable]:
        return [v for v in self._reached[1] if v.space == "shared" and v.extern]

    @cached_property
    def parameter_offsets(self) -> dict[str, int]:
        return ptx.pack(self.kernel.parameters)[0]

    @cached_property
    def addresses(self) -> dict[str, int]:
        """The address of each symbol for which that is a constant, within its own state space."""
        addresses = {name: function_address(name) for name in self.module.functions}
        addresses |= {variable.name: slot_start(slot) for slot, variable in self.globals.items()}
        addresses |= {v.name: shared_start(slot) for slot, v in enumerate(self.static_shared, 1)}
        addresses |= {v.name: shared_start(len(self.static_shared) + 1) for v in self.dynamic_shared}
        start = slot_start(PARAMETER_SLOT)
        return addresses | {name: start + offset for name, offset in self.parameter_offsets.items()}

    def initial_value(self, variable: ptx.Variable) -> bytes:
        return initial_value(variable, self.addresses)


def global_slots(module: ptx.Module, original: ptx.Module, first: int) -> dict[int, ptx.Variable]:
    """The user's come first, so that their addresses are the same in every instance."""
    variables = [v for v in (original.variables | module.variables).values() if v.space in ("global", "const")]
    variables.sort(key=lambda v: (v.name not in original.variables, not v.is_state, v.name))
    return dict(enumerate((variable for variable in variables if not variable.extern), first))


def initial_value(variable: ptx.Variable, addresses: Mapping[str, int]) -> bytes:
    """A variable's initial bytes, up to the last that is not zero. A symbol that `addresses` lacks is a function."""
    data = bytearray(variable.initial)
    for offset, size, symbol, shift in variable.references:
        address = ((addresses.get(symbol.name) or function_address(symbol.name)) + symbol.offset) >> shift
        data[offset : offset + size] = (address % (1 << 8 * size)).to_bytes(size, "little")
    return bytes(data)


def _is_indirect_call(instruction: ptx.Instruction) -> bool:
    return instruction.opcode == "call" and any(isinstance(op, ptx.Register) for op in instruction.operands)


def _orders_blocks(instruction: ptx.Instruction) -> bool:
    words = {word.partition("::")[0] for word in instruction.name.split(".")}
    if instruction.opcode in ("bar", "barrier"):
        return False
    return instruction.opcode == "mbarrier" or bool(words & _SYNCHRONIZING and "shared" not in words)
