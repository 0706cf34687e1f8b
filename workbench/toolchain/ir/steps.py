"""Marks lines, variables and functions in LLVM IR with `trace.*` instructions, so that a block can be stepped through.

A variable's mark takes its address. That keeps it in local memory, where each store to it is seen.
"""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from workbench.core.signatures import CType
from workbench.toolchain.ir import reader
from workbench.toolchain.ir.debug_info import DECLARATION, DebugInfo
from workbench.toolchain.ir.reader import BasicBlock, Function, Instruction

# Clang names its blocks after the statements, with a dot that no label of the user's can have.
_BEGINS_A_STEP = re.compile(r"(if|for|while|do|sw)\.(then|else|body|end|bb|default|epilog|inc)\d*")
_BEGINS_A_PASS = re.compile(r"(for\.inc|do\.body)\d*")
_MAY_ONLY_JUMP = re.compile(r"(if\.then|if\.else|sw\.bb|sw\.default)\d*")  # as `return;` and `break;` do
_HOUSEKEEPING = re.compile(r"%cleanup\.dest|load [^,]*, ptr %retval\b|@llvm\.lifetime")
_DECLARING = "gpukernel.declare"


class Mark(NamedTuple):
    path: str
    line: int
    begins_step: bool = False
    """Whether lanes may have parted or joined just before it, so that it is a step even within one line."""
    begins_pass: bool = False
    """Whether a loop goes round here, so that lanes which are on its line have finished that once."""


class Local(NamedTuple):
    name: str
    type: CType
    path: str
    lines: range
    """The lines on which it is in scope."""


class Steps:
    """The marks of a module, each by the number that its instruction has."""

    def __init__(self, text: str, is_users: Callable[[str], bool]) -> None:
        """`is_users` says by its path whether a file's functions are to be marked."""
        module = reader.Module(DECLARATION.sub(_as_a_call, text))
        self.info = DebugInfo(module, text)
        self.marks: list[Mark] = []
        self.locals: list[Local] = []
        self.functions: list[str] = []
        own = [each for each in module.functions if is_users(self.info.path(each.attachment("dbg") or ""))]
        self._own_symbols = {each.symbol for each in own}
        self._module = module
        self._slices: dict[str, tuple[slice, slice]] = {}  # each function's part of `marks` and of `locals`
        for function in own:
            starts = len(self.marks), len(self.locals)
            if f"__clang_ocl_kern_imp_{function.symbol}" not in self._own_symbols:  # or else it only calls that
                self._mark(function)
            self._slices[function.symbol] = slice(starts[0], len(self.marks)), slice(starts[1], len(self.locals))
        self.text = re.sub(rf"(?m)^  call void @{_DECLARING}\(.*\n", "", str(module))

    def of_kernel(self, symbol: str) -> tuple[list[Mark], list[Local]]:
        """The marks and the variables of the functions that a kernel may run, its own first."""
        slices = [self._slices[each] for each in self._module.reached_from(symbol) if each in self._slices]
        marks = [mark for part, _ in slices for mark in self.marks[part]]
        return marks, [local for _, part in slices for local in self.locals[part]]

    def _mark(self, function: Function) -> None:
        last_lines: dict[str, int] = {}
        for location in filter(None, map(_location, function.instructions)):
            for scope in self.info.scopes(location):
                last_lines[scope] = max(last_lines.get(scope, 0), self.info.line(location))
        for block in function.blocks:
            block.instructions = list(self._marked(block, last_lines))
        entry = function.blocks[0].instructions
        start = next(index for index, each in enumerate(entry) if each.opcode != "alloca")
        entry.insert(start, _call(f"trace.enter {len(self.functions)}"))
        self.functions.append(self.info.name(function.attachment("dbg")).removeprefix("__clang_ocl_kern_imp_"))

    def _marked(self, block: BasicBlock, last_lines: dict[str, int]) -> Iterator[Instruction]:
        lines, current = self._lines(block), None
        begins_step = bool(_BEGINS_A_STEP.fullmatch(block.name))
        begins_pass = bool(_BEGINS_A_PASS.fullmatch(block.name))
        for instruction in block.instructions:
            goes_round = _goes_round(instruction) and not _BEGINS_A_PASS.fullmatch(block.name)
            if (place := lines.get(instruction)) and (place != current or goes_round):
                yield _call(f"trace.line {len(self.marks)}")
                self.marks.append(Mark(*place, begins_step or goes_round, begins_pass or goes_round))
                current, begins_step, begins_pass = place, False, False
            if instruction.opcode == "ret":
                yield _call("trace.leave 0")
            if instruction.call_to(_DECLARING):
                yield from self._declared(instruction, last_lines)
            elif not instruction.call_to("llvm.lifetime.end"):  # the back end would drop the last stores before that
                yield instruction
            if current and instruction.opcode == "call" and self._may_leave(instruction):
                yield _call(f"trace.line {len(self.marks)}")
                self.marks.append(Mark(*current))

    def _lines(self, block: BasicBlock) -> dict[Instruction, tuple[str, int]]:
        """The file and line of each instruction that is a step's. A statement of several lines counts as its first."""
        working = [each for each in block.instructions if _location(each) and self._does_work(each)]
        if not working and _MAY_ONLY_JUMP.fullmatch(block.name):
            working = [each for each in block.instructions[-1:] if _location(each)]
        lines, later = {}, None
        for instruction in reversed(working):
            location = _location(instruction)
            place = self.info.path(self.info.fields(location)["scope"]), self.info.line(location)
            if place[1]:
                lines[instruction] = min(place, later) if later and later[0] == place[0] else place
                later = None if _goes_round(instruction) else lines[instruction]
        return lines

    def _does_work(self, instruction: Instruction) -> bool:
        if instruction.opcode == "br":
            return len(instruction.targets) == 2 or _goes_round(instruction)
        if arguments := instruction.call_to(_DECLARING):
            return "arg" not in self.info.fields(f"!{arguments[1].value}")
        return instruction.opcode not in ("phi", "ret", "unreachable") and not _HOUSEKEEPING.search(instruction.text)

    def _may_leave(self, call: Instruction) -> bool:
        """Whether a call may run other lines of the user's: the callee's own, or a lambda's that a library is given."""
        return call.callee in self._own_symbols or (not call.callee and " asm " not in call.text) or "Ul" in call.callee

    def _declared(self, declaration: Instruction, last_lines: dict[str, int]) -> Iterator[Instruction]:
        address, number = declaration.arguments
        node = f"!{number.value}"
        name, type, fields = self.info.name(node), self.info.type_of(node), self.info.fields(node)
        if name and not name.startswith("__") and type.size:
            size = type.size if "arg" in fields else 0
            yield _call(f"trace.variable {len(self.locals)}, $0, {size}", f"ptr {address.value}")
            lines = range(self.info.line(node), last_lines.get(fields["scope"], 0) + 1)
            self.locals.append(Local(name, type, self.info.path(node), lines))


def _as_a_call(declaration: re.Match[str]) -> str:
    address, node, location = declaration.groups()
    return f"  call void @{_DECLARING}(ptr {address}, i32 {node[1:]}), !dbg {location}"


def _location(instruction: Instruction) -> str:
    return instruction.location.removeprefix(", !dbg ")


def _goes_round(instruction: Instruction) -> bool:
    return instruction.opcode == "br" and len(instruction.targets) == 1 and "!llvm.loop" in instruction.text


def _call(text: str, operand: str = "") -> Instruction:
    constraints = "l,~{memory}" if operand else "~{memory}"
    return Instruction(f'  call void asm sideeffect "{text};", "{constraints}"({operand})')
