"""Decides whether a warp's lanes run one after the other, as scalar code.

That pays where each lane walks its own stretch of memory for as long as it needs, as over a sparse matrix's row.
In step, each load would be a gather with idle lanes.
"""

from workbench import ptx
from workbench.devices.cpu.layout import Layout
from workbench.devices.cpu.translate.divergence import Divergence
from workbench.devices.cpu.translate.flow import BasicBlock, Line, blocks_of
from workbench.devices.cpu.translate.ramps import Ramps, same_in_warp
from workbench.devices.cpu.translate.steps import FunctionContext

_LONGEST_STEP = 64  # bytes: a cache line
_LINES_TO_AN_ACCESS = 4  # with more arithmetic than that, vectors win
_INDEPENDENT = ("ld", "st", "trap")  # of the instructions with effects, those whose order among lanes nobody can tell


def is_allowed(layout: Layout) -> bool:
    """Whether no lane of a kernel can depend on another, unless they race."""
    return bool(_independent_blocks(layout))


def is_quicker(layout: Layout, rows: int) -> bool:
    """Whether that is allowed, and pays for blocks whose warps have so many rows."""
    blocks, registers = _independent_blocks(layout), FunctionContext(layout, layout.kernel).registers
    if not any(block.depth for block in blocks):
        return False
    lanes = Divergence(blocks, registers, same_in_warp(rows))
    ramps = Ramps(blocks, lanes, registers, rows)
    return any(block.depth and _walks(block, lanes, ramps) for block in blocks)


def _independent_blocks(layout: Layout) -> list[BasicBlock]:
    """The kernel's basic blocks; none if its lanes may depend on each other."""
    if layout.static_shared or layout.dynamic_shared or layout.functions[1:]:
        return []
    blocks = blocks_of(FunctionContext(layout, layout.kernel))
    return blocks if all(_is_independent(line) for block in blocks for line in block.lines) else []


def _is_independent(line: Line) -> bool:
    step, opcode = line.step, line.instruction.opcode
    return not (step.meets or step.polls or opcode == "activemask" or (step.effect and opcode not in _INDEPENDENT))


def _walks(block: BasicBlock, lanes: Divergence, ramps: Ramps) -> bool:
    """Whether a loop that lanes leave at different times moves their own pointers on, and does little but access."""
    if not (block.condition and lanes.varies(block.condition)):
        return False
    bases = {line.step.access.address.base for line in block.lines if line.step.access}
    moves = any(
        _moved(line) in bases and lanes.varies(_moved(line)) and not ramps.of(_moved(line)) for line in block.lines
    )
    return moves and sum(bool(line.step.access) for line in block.lines) * _LINES_TO_AN_ACCESS >= len(block.lines)


def _moved(line: Line) -> ptx.Operand:
    match line.instruction.opcode, line.instruction.operands:
        case "add", (result, source, ptx.Number(step)) if result == source and abs(step) <= _LONGEST_STEP:
            return result
    return ptx.Number(0)
