"""Cuts a function into segments, and says how each passes values on. From those a trace finds a write's sources.

A warp records the start of each segment. Only a segment's last instruction makes records of its own.
"""

from workbench import ptx
from workbench.devices.cpu.translate.flow import Line
from workbench.devices.cpu.translate.instructions.memory import moved_argument
from workbench.devices.cpu.translate.instructions.registry import items
from workbench.devices.cpu.translate.steps import FunctionContext
from workbench.devices.watching import Move

_ACCESSING = ("ldmatrix", "cp", "tex", "suld", "sust", "mbarrier")
_MIXING = ("vote", "match", "redux", "mma", "wmma")
_RECORDING = ("access", "choose", "shuffle", "spill", "call")


class Segments:
    def __init__(self) -> None:
        self.moves: list[list[Move]] = []
        self._is_open = False

    def close(self) -> None:
        """Ends the segment, as the end of a basic block must."""
        self._is_open = False

    def add(self, move: Move | None) -> str:
        """Returns the C++ that must run before the move's instruction, with the holes of a step."""
        if move is None:
            return ""
        events = "" if self._is_open else f"events::trace_mark(w, m, Happening::segment, {len(self.moves)}, 0); "
        if not self._is_open:
            self.moves.append([])
        self.moves[-1].append(move)
        self._is_open = move.kind not in _RECORDING
        return events + ("events::trace_mark(w, m & $2, Happening::choice, 0, 0); " if move.kind == "choose" else "")


def move_of(line: Line, context: FunctionContext) -> Move | None:
    """None for an instruction that passes nothing on."""
    instruction, step = line
    opcode, outputs = instruction.opcode, tuple(_name(each.operand) or "_" for each in step.outputs)
    inputs = tuple(_name(each.operand) for each in step.inputs)
    if place := moved_argument(context, instruction):
        size = ptx.BITS[instruction.modifiers[-1]] // 8
        return Move("take" if opcode == "ld" else "pass", outputs, inputs, (*place, size))
    if opcode == "call":
        passed = (item for each in instruction.operands if isinstance(each, ptx.Several) for item in items(each))
        return Move(
            "call", inputs=tuple(context.arguments[each.name] for each in passed if isinstance(each, ptx.Symbol))
        )
    if instruction.name.startswith("wmma.store"):
        return Move("access", inputs=inputs[2:])
    if step.access or instruction.name.startswith("wmma.load") or opcode in _ACCESSING:
        return Move("access", outputs, inputs if step.access or opcode == "sust" else ())
    if not outputs:
        return None
    if opcode == "selp" and any(inputs[:2]):
        return Move("choose", outputs, inputs[:2])
    if opcode == "shfl":
        return Move("shuffle", outputs, inputs[:1])
    if opcode in _MIXING:
        return Move("mix", outputs, inputs)
    return Move("copy" if opcode == "mov" and len(inputs) == len(outputs) else "compute", outputs, inputs)


def _name(operand: ptx.Operand) -> str | None:
    return operand.name if isinstance(operand, ptx.Register) else None
