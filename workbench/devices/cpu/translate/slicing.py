"""Finds what decides a kernel's addresses and branches. A count needs no other value, and so skips most arithmetic."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from workbench import ptx
from workbench.devices.cpu.abi import AccessFlags
from workbench.devices.cpu.translate.flow import BasicBlock, Line, readers_of

LOADED = "%loaded"
BLOCK_INDEX = {f"%ctaid.{axis}": axis for axis in "xyz"}
_HAVE_HIDDEN_ACCESSES = ("call", "cp", "ldmatrix", "wmma")


def skippable(blocks: list[BasicBlock], counted: Iterable[Line]) -> set[int]:
    """The `id` of each line of a kernel that has no bearing on a branch, or on the address of a `counted` line."""
    lines = [line for block in blocks for line in block.lines]
    if any(line.instruction.opcode in _HAVE_HIDDEN_ACCESSES for line in lines):
        return set()
    makers: defaultdict[str, list[Line]] = defaultdict(list)  # of each register, and of each state space's contents
    for line in lines:
        for name in (*line.writes, *_spaces(line, AccessFlags.WRITES)):
            makers[name].append(line)
    kept = [line for line in lines if line.step.meets or (line.step.effect and not line.step.access)]
    wanted = [*_registers(block.condition for block in blocks), *_registers(r for line in kept for r in line.reads)]
    wanted += _registers(line.step.access.address.base for line in counted if line.step.access)
    while wanted:
        for line in makers.pop(wanted.pop(), ()):
            kept.append(line)
            wanted += (*_registers(line.reads), *_spaces(line, AccessFlags.READS))
    return {*map(id, lines)} - {*map(id, kept)}


def origins(blocks: list[BasicBlock]) -> dict[str, set[str]]:
    """What each register depends on: axes of the block's index, names of parameters and variables, and `LOADED`."""
    lines = [line for block in blocks for line in block.lines]
    readers, spreading = readers_of(lines), []
    for line in lines:
        for leaf in (leaf for operand in line.instruction.operands for leaf in ptx.leaves(operand)):
            if isinstance(leaf, ptx.Symbol) and (leaf.name in BLOCK_INDEX or not leaf.name.startswith("%")):
                spreading.append((line, leaf.name))
        if any(_spaces(line, AccessFlags.READS)) or "nc" in line.instruction.modifiers:
            spreading.append((line, LOADED))
    found: defaultdict[str, set[str]] = defaultdict(set)
    for line, origin in spreading:
        for name in line.writes:
            if origin not in found[name]:
                found[name].add(origin)
                spreading += ((reader, origin) for reader in readers[name])
    return found


def _registers(operands: Iterable[ptx.Operand | None]) -> Iterator[str]:
    return (operand.name for operand in operands if isinstance(operand, ptx.Register))


def _spaces(line: Line, flag: AccessFlags) -> tuple[str, ...]:
    """The writable state spaces that a line may read, or write."""
    access = line.step.access
    if not access or flag not in access.flags or {"nc", "const", "param"}.intersection(line.instruction.modifiers):
        return ()
    return ("global", "shared", "local") if access.space == "generic" else (access.space,)
