"""Reads the LLVM IR that clang prints, as far as our passes need it.

A line that it does not know is an error. A pattern that merely failed to match would drop a check without a word.
"""

import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from workbench.errors import WorkbenchError

_NAME = r'(?:[-\w.$]+|"[^"]*")'
_GLOBAL_NAME = re.compile(rf"@{_NAME}")
_LABEL = re.compile(rf"({_NAME}):(?: +;.*)?")
_INSTRUCTION = re.compile(rf"  (?:%({_NAME}) = )?(?:(?:tail|musttail|notail) )?([a-z_]+)(?:,? (.*))?", re.DOTALL)
_METADATA = re.compile(r"(!\d+) = (.*)")
_TYPE = re.compile(rf"(%{_NAME}) = type (.*)")
_TOKEN = re.compile(r'"[^"]*"|[][(){}<>, ]|[^][(){}<>, "]+')
_PLAIN_STARTS = (";", "source_filename ", "target ", "$", "declare ", "attributes ", "!", "module asm ")
_OPCODES = """
    ret br switch indirectbr callbr invoke resume unreachable landingpad fneg add fadd sub fsub mul fmul udiv sdiv fdiv
    urem srem frem shl lshr ashr and or xor extractelement insertelement shufflevector extractvalue insertvalue alloca
    load store fence cmpxchg atomicrmw getelementptr trunc zext sext fptrunc fpext fptoui fptosi uitofp sitofp ptrtoint
    ptrtoaddr inttoptr bitcast addrspacecast icmp fcmp phi select freeze call va_arg
"""
OPCODES = frozenset(_OPCODES.split())
_FLAGS = frozenset(("nsw", "nuw", "nusw", "exact", "inbounds", "volatile", "atomic"))


class UnknownIrError(WorkbenchError):
    """An error for IR that the reader does not know."""

    @classmethod
    def at(cls, line: str) -> "UnknownIrError":
        return cls(f"the workbench cannot read this line of clang's IR, which is its own fault: {line.strip()}")


def split(text: str, separator: str) -> list[str]:
    """Splits at each comma or space that is outside all brackets and quotation marks."""
    parts, depth = [""], 0
    for token in _TOKEN.findall(text):
        depth += (token in "[({<") - (token in "])}>")
        if token == separator and not depth:
            parts.append("")
        else:
            parts[-1] += token
    return [part.strip() for part in parts if part.strip()]


def unquoted(name: str) -> str:
    """A name or string as the source has it. LLVM quotes one that is not plain ASCII, and escapes its bytes."""
    escaped = name.strip('"').encode()
    raw = re.sub(rb"\\([0-9A-F]{2}|\\)", lambda m: b"\\" if m[1] == b"\\" else bytes([int(m[1], 16)]), escaped)
    return raw.decode(errors="replace")


def quoted(name: str) -> str:
    """A name as LLVM can read it, whatever its letters."""
    return '"' + "".join(chr(b) if 32 <= b < 127 and b not in b'"\\' else f"\\{b:02X}" for b in name.encode()) + '"'


@dataclass(frozen=True)
class Operand:
    """A type and a value, such as `i32` and `%x`."""

    type: str
    value: str
    attributes: tuple[str, ...] = ()
    """The words between the two."""

    @classmethod
    def of(cls, text: str) -> "Operand":
        words = split(text, " ")
        start = len(words) - 1
        if len(words) > 2 and words[-1].startswith("("):  # a constant expression, such as `addrspacecast (...)`
            start = next(i for i, word in enumerate(words) if word in OPCODES)
        return cls(words[0], " ".join(words[start:]), tuple(words[1:start]))

    @property
    def alignment(self) -> int:
        """The alignment that a pointer is declared to have."""
        return int(self.attributes[self.attributes.index("align") + 1]) if "align" in self.attributes else 1


class Instruction:
    def __init__(self, text: str) -> None:
        found = _INSTRUCTION.fullmatch(text)
        if not found or found[2] not in OPCODES:
            raise UnknownIrError.at(text)
        self.text = text
        self.result: str | None = found[1] and f"%{found[1]}"
        self.opcode: str = found[2]
        self.flags: set[str] = set()
        """The flags after the opcode, such as `nsw` and `inbounds`."""
        self._rest = found[3] or ""
        while (word := self._rest.partition(" ")[0]) in _FLAGS:
            self.flags.add(word)
            self._rest = self._rest[len(word) + 1 :]

    @property
    def name(self) -> str:
        """The name of the result, without its `%`. Clang's names say what an instruction is for."""
        return unquoted(self.result[1:]) if self.result else ""

    @cached_property
    def parts(self) -> list[str]:
        """The operands between the commas, after the opcode and its flags."""
        return split(self._rest, ",")

    def operand(self, index: int) -> Operand:
        return Operand.of(self.parts[index])

    @property
    def location(self) -> str:
        """The `, !dbg !N` that gives another instruction the same line; empty if it has none."""
        return next((f", {part}" for part in self.parts if part.startswith("!dbg ")), "")

    @cached_property
    def _call(self) -> str:
        """The `@name(arguments)` of a direct call; otherwise empty."""
        words = split(self.parts[0], " ") if self.opcode == "call" else ()
        return next((word for word in words if word.startswith("@") and word.endswith(")")), "")

    @property
    def callee(self) -> str:
        """The name of the function that it calls directly; otherwise empty."""
        name = _GLOBAL_NAME.match(self._call)
        return unquoted(name[0][1:]) if name else ""

    @property
    def arguments(self) -> list[Operand]:
        return [Operand.of(each) for each in split(_GLOBAL_NAME.sub("", self._call, 1)[1:-1], ",")]

    def call_to(self, prefix: str) -> list[Operand] | None:
        """The arguments, if this calls a function whose name starts with the prefix."""
        return self.arguments if f"@{prefix}" in self.text and self.callee.startswith(prefix) else None

    @property
    def targets(self) -> list[str]:
        """The names of the blocks that it may jump to."""
        if self.opcode not in ("br", "switch", "indirectbr", "callbr"):
            return []
        return [unquoted(name) for name in re.findall(rf"\blabel %({_NAME})", self._rest)]


@dataclass(eq=False)
class BasicBlock:
    label: str
    """The label as the IR spells it."""
    instructions: list[Instruction] = field(default_factory=list)

    @property
    def name(self) -> str:
        return unquoted(self.label)


class Function:
    """A definition. Its body is read only if a pass asks for it, since most of a module is its libraries'."""

    def __init__(self, header: str, body: list[str]) -> None:
        self.header, self._body = header, body

    @cached_property
    def blocks(self) -> list[BasicBlock]:
        blocks: list[BasicBlock] = []
        for line in _whole_statements(self._body):
            if label := _LABEL.fullmatch(line):
                blocks.append(BasicBlock(label[1]))
            elif blocks:
                blocks[-1].instructions.append(Instruction(line))
            else:
                raise UnknownIrError.at(line)
        return blocks

    @property
    def instructions(self) -> Iterator[Instruction]:
        return (instruction for block in self.blocks for instruction in block.instructions)

    @property
    def symbol(self) -> str:
        name = _GLOBAL_NAME.search(self.header)
        assert name
        return unquoted(name[0][1:])

    @property
    def by_value(self) -> set[str]:
        """The parameters that point to the function's own copy of a struct."""
        signature = next(word for word in split(self.header, " ") if word.startswith("@"))
        parameters = map(Operand.of, split(_GLOBAL_NAME.sub("", signature, 1)[1:-1], ","))
        return {each.value for each in parameters if any(word.startswith("byval") for word in each.attributes)}

    def attachment(self, kind: str) -> str | None:
        """The number, such as `!7`, of the metadata that the function has under a name such as `dbg`."""
        words = self.header.split(" ")
        return words[words.index(f"!{kind}") + 1] if f"!{kind}" in words else None

    def __str__(self) -> str:
        body = self._body
        if "blocks" in vars(self):
            body = [line for b in self.blocks for line in (f"{b.label}:", *(each.text for each in b.instructions))]
        return "\n".join([self.header, *body, "}"])


class Module:
    """A module, whose `items` are its functions and its other lines, in order. Raises UnknownIrError."""

    def __init__(self, text: str) -> None:
        self.items: list[str | Function] = []
        self.metadata: dict[str, str] = {}
        self._types: dict[str, str] = {}
        self.variables: dict[str, str] = {}
        """The line that defines each global variable, by its name."""
        lines, position = text.split("\n"), 0
        while position < len(lines):
            line = lines[position]
            if line.startswith("define "):
                end = lines.index("}", position)
                self.items.append(Function(line, lines[position + 1 : end]))
                position = end + 1
                continue
            if node := _METADATA.fullmatch(line):
                self.metadata[node[1]] = node[2]
            elif variable := _GLOBAL_NAME.match(line):
                self.variables[unquoted(variable[0][1:])] = line
            elif named := _TYPE.fullmatch(line):
                self._types[named[1]] = named[2]
            elif line and not line.startswith(_PLAIN_STARTS):
                raise UnknownIrError.at(line)
            self.items.append(line)
            position += 1

    @property
    def functions(self) -> list[Function]:
        return [item for item in self.items if isinstance(item, Function)]

    def reached_from(self, symbol: str) -> list[str]:
        """A function's symbol, and those of all that it mentions, directly or not."""
        texts: dict[str, object] = {**self.variables, **{each.symbol: each for each in self.functions}}
        reached = {symbol: None}
        for each in (pending := [symbol]):
            mentioned = {unquoted(name[1:]) for name in _GLOBAL_NAME.findall(str(texts.get(each, "")))}
            pending += sorted(mentioned - reached.keys())
            reached |= dict.fromkeys(pending)
        return list(reached)

    def file_of(self, function: Function) -> str | None:
        """The path of the file that defines a function; None if the compiler made it."""
        file = self._field(function.attachment("dbg"), "file")
        name = self._field(file, "filename")
        return name and unquoted(name)

    def shape_of(self, variable: str) -> tuple[int, ...]:
        """The dimensions of a global array; empty for anything else."""
        words = split(split(self.variables.get(variable, "none"), ",")[0], " ")
        type = next((words[i + 1] for i, word in enumerate(words) if word in ("global", "constant")), "")
        shape = []
        while length := array_length(type):
            shape.append(length)
            type = type.partition(" x ")[2]
        return tuple(shape)

    def members(self, type: str) -> Iterable[str]:
        """The types of a struct's members, or of an array's or a vector's elements; nothing for any other type."""
        type = self._types.get(type, type)
        if type.startswith(("{", "<{")):
            return split(type.strip("<>")[1:-1], ",")
        if type.startswith(("[", "<")):
            count, _, element = type[1:-1].partition(" x ")
            return itertools.repeat(element, int(count))
        return ()

    def is_packed(self, type: str) -> bool:
        """Whether a type has a struct in it whose members may be misaligned."""
        return self._types.get(type, type).startswith("<{") or any(map(self.is_packed, set(self.members(type))))

    def _field(self, node: str | None, name: str) -> str | None:
        if node is None:
            return None
        fields = split(self.metadata[node].partition("(")[2][:-1], ",")
        return next((each.partition(": ")[2] for each in fields if each.startswith(f"{name}: ")), None)

    def __str__(self) -> str:
        return "\n".join(map(str, self.items))


def array_length(type: str) -> int | None:
    """The length of an array type such as `[8 x float]`; None for any other type."""
    return int(type[1:].partition(" ")[0]) if type.startswith("[") else None


def size_of(type: str) -> str:
    """A constant expression of type `i64` for the size of a type."""
    return f"ptrtoint (ptr getelementptr ({type}, ptr null, i64 1) to i64)"


def with_globals_renamed(text: str, names: dict[str, str]) -> str:
    """Replaces the names of some global variables throughout the text of a module."""

    def renamed(found: re.Match[str]) -> str:
        name = names.get(unquoted(found[0][1:]))
        return f"@{quoted(name)}" if name else found[0]

    return _GLOBAL_NAME.sub(renamed, text) if names else text


def _whole_statements(lines: list[str]) -> list[str]:
    """Joins the lines of a `switch` and of its kin, and drops comments."""
    statements: list[str] = []
    for line in lines:
        if not line.strip() or line.lstrip().startswith((";", "#dbg_")):
            continue
        if line.startswith(("   ", "  ]")) and statements:
            statements[-1] += "\n" + line
        else:
            statements.append(line)
    return statements
