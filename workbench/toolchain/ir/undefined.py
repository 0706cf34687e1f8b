"""Marks in LLVM IR where undefined values begin and where they are only copied, so that the sanitizer can follow them.

The optimiser replaces a variable that has no value by any that suits it. Each is therefore given the result of a
`check.unset` instruction, which is 0 with a taint.
"""

import itertools
from collections.abc import Iterator

from workbench.toolchain.ir import reader
from workbench.toolchain.ir.instrument import label_for
from workbench.toolchain.ir.reader import Function, Instruction, Module

_MOST_IN_REGISTERS = 16  # scalars; a larger variable is marked in memory, at one stroke
_BITS = {"i8": 8, "i16": 16, "i32": 32, "i64": 64, "half": 16, "bfloat": 16, "float": 32, "double": 64, "ptr": 64}
_TEMPORARIES = ("ref.tmp", "agg.tmp", "tmp.", "cleanup.", ".", "__")
_PURE = "nounwind willreturn memory(none)"  # so that it goes if the variable gets a value in time
RESULT = "retval"
"""Clang's name for the variable that holds a function's result."""


def mark(function: Function, module: Module) -> None:
    variables = {each.result: each for each in function.blocks[0].instructions if each.opcode == "alloca"}
    names = (f"%unset.{number}" for number in itertools.count())
    for block in function.blocks:
        marked: list[Instruction] = []
        for position, instruction in enumerate(block.instructions):
            marked += _with_defined_bit_field(instruction, names)
            if _is_copy(instruction):
                marked.append(Instruction(f'  call void asm sideeffect "check.copy;", ""(){instruction.location}'))
            arguments = instruction.call_to("llvm.lifetime.start")
            variable = variables.get(arguments[-1].value) if arguments else None
            following = block.instructions[position + 1 : position + 2]
            if variable and not variable.name.startswith(_TEMPORARIES) and not _is_filled(variable, following):
                marked += map(Instruction, _unset(variable, module, instruction.location, names))
        block.instructions = marked
    if (result := variables.get(f"%{RESULT}")) and result.parts[0] in _BITS:
        end = next((each.location for each in function.instructions if each.opcode == "ret"), "")
        entry = function.blocks[0].instructions
        after = entry.index([*variables.values()][-1]) + 1
        entry[after:after] = map(Instruction, _unset(result, module, end, names))


def _is_copy(instruction: Instruction) -> bool:
    if instruction.opcode == "store":
        return instruction.parts[0].startswith(("<", "{", "[", "%"))
    return bool(instruction.call_to("llvm.memcpy") or instruction.call_to("llvm.memmove"))


def _is_filled(variable: Instruction, following: list[Instruction]) -> bool:
    arguments = following[0].call_to("llvm.mem") if following else None
    return bool(arguments and arguments[0].value == variable.result)


def _unset(variable: Instruction, module: Module, location: str, names: Iterator[str]) -> Iterator[str]:
    type, label = variable.parts[0], label_for(variable.name)
    scalars = list(itertools.islice(_scalars(type, module), _MOST_IN_REGISTERS + 1))
    if len(scalars) > _MOST_IN_REGISTERS:
        operands = f'"l,l"(ptr {variable.result}, i64 {reader.size_of(type)})'
        yield f'  call void asm sideeffect "check.unset.array $0, $1, {label};", {operands}{location}'
        return
    word = next(names)
    yield f'  {word} = call i64 asm "check.unset.b64 $0, {label};", "=l"() {_PURE}{location}'
    for indices, scalar in scalars:
        value, place = word, next(names)
        if _BITS[scalar] < 64:
            yield f"  {(value := next(names))} = trunc i64 {word} to i{_BITS[scalar]}"
        if not scalar.startswith("i"):
            bits, value = value, next(names)
            yield f"  {value} = {'inttoptr' if scalar == 'ptr' else 'bitcast'} i{_BITS[scalar]} {bits} to {scalar}"
        yield f"  {place} = getelementptr {type}, ptr {variable.result}, i32 0{indices}"
        yield f"  store {scalar} {value}, ptr {place}{', align 1' if module.is_packed(type) else ''}{location}"


def _scalars(type: str, module: Module) -> Iterator[tuple[str, str]]:
    """Yields the indices that lead to each scalar in a type, and its own type."""
    if type in _BITS:
        yield "", type
    for index, member in enumerate(module.members(type)):
        for indices, scalar in _scalars(member, module):
            yield f", i32 {index}{indices}", scalar


def _with_defined_bit_field(instruction: Instruction, names: Iterator[str]) -> list[Instruction]:
    """Makes setting one bit field count as setting those beside it, since taints are kept for bytes and not bits."""
    if instruction.opcode != "and" or not instruction.name.startswith("bf.clear"):
        return [instruction]
    type, value = instruction.operand(0).type, instruction.operand(0).value
    if type not in _BITS:
        return [instruction]
    wide, defined, narrow = itertools.islice(names, 3)
    widen, shorten = ("bitcast", "bitcast") if type == "i64" else ("zext", "trunc")
    lines = (
        f"  {wide} = {widen} {type} {value} to i64",
        f'  {defined} = call i64 asm "check.set.b64 $0, $1;", "=l,l"(i64 {wide}) {_PURE}',
        f"  {narrow} = {shorten} i64 {defined} to {type}",
        f"  {instruction.result} = and {type} {narrow}, {', '.join(instruction.parts[1:])}",
    )
    return list(map(Instruction, lines))
