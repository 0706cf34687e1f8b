"""Reads PTX, as clang and NVRTC write it and as people write it in `asm` statements."""

import codecs
import math
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from workbench.ptx.model import (
    BITS,
    Address,
    Function,
    Instruction,
    Label,
    Location,
    Module,
    Number,
    Operand,
    PtxError,
    Reference,
    Register,
    Several,
    Symbol,
    Variable,
)

_NAME = r"[A-Za-z_$%][\w$]*"
# Clang says what an instruction was inlined into only in a comment, so that of a `.loc` is kept.
_COMMENT = re.compile(r'(^[ \t]*\.loc\b[^\n]*|"(?:\\.|[^"\\\n])*")|//[^\n]*|/\*.*?\*/', re.DOTALL | re.MULTILINE)
_STATEMENT = re.compile(
    rf"""\s*(?:
        (?P<loc>\.loc\b[^\n]*)
      | (?P<ignored>\.(?:version|target|address_size|file)\b[^\n]*|\.section\b[^{{]*\{{[^}}]*\}}|;)
      | (?P<brace>[{{}}])
      | (?P<table>{_NAME}\s*:\s*\.(?:branchtargets|calltargets|callprototype)\b[^;]*);
      | (?P<label>{_NAME})\s*:(?!:)
      | (?P<function>(?:\.\w+\s+)*?\.(?:entry|func)\b(?:[^;{{"]|"[^"]*"\s*;)*)(?=[;{{])
      | (?P<directive>\.[^;]*);
      | (?P<instruction>[^;]+);
    )""",
    re.VERBOSE,
)
_FUNCTION = re.compile(rf"\.(entry|func)\s*(?:\((.*?)\))?\s*({_NAME})\s*(?:\((.*?)\))?(.*)", re.DOTALL)
_DECLARATION = re.compile(r"((?:\s*\.attribute\(.*?\)|\s*\.align\s+\d+|\s*\.\w+)+)\s*([^=]*)(?:=(.*))?", re.DOTALL)
_INSTRUCTION = re.compile(rf"(?:@\s*(!?\s*{_NAME})\s+)?([a-z][\w.:]*)\s*(.*)", re.DOTALL)
_OPERAND = re.compile(r"(?:\{[^}]*\}|\[[^\]]*\]|\([^)]*\)|[^,])+")
_INTEGER = re.compile(r"([-+]?)\s*(0[xX][0-9a-fA-F]+|0[bB][01]+|0[0-7]*|[1-9][0-9]*)U?")
_WITH_OFFSET = re.compile(rf"({_NAME}(?:\.\w+)?)\s*(?:\+|(?=-)|$)\s*(.*)", re.DOTALL)
_INITIAL_ADDRESS = re.compile(rf"(?:(0x[0-9A-Fa-f]+)\()?(?:generic\()?({_NAME})\)?(?:\s*\+\s*(-?\d+))?\)?")
_COLORS = dict(zip("rgba", "xyzw", strict=True))
_SPACES = ("reg", "param", "local", "shared", "global", "const")


def parse(text: str) -> Module:
    files = {
        number: _unescaped(name) for number, name in re.findall(r'^\s*\.file\s+(\d+)\s+"(.*?)"', text, re.MULTILINE)
    }
    statements = _statements(_COMMENT.sub(lambda found: found[1] or " " + "\n" * found[0].count("\n"), text))
    module = Module({}, {})
    header = None
    for kind, statement, _ in statements:
        if kind == "function":
            header = statement
            declared = _function(header)
            module.functions.setdefault(declared.name, declared)
        elif statement == "{" and header:
            function = _Body(files).read(header, statements)
            module.functions[function.name] = function
        elif kind == "directive" and statement.startswith(".alias"):
            alias, _, original = statement.removeprefix(".alias").partition(",")
            if original.strip() in module.functions:
                module.functions[alias.strip()] = module.functions[original.strip()]
        elif kind == "directive":
            module.variables.update((variable.name, variable) for variable in _variables(statement))
        elif kind != "loc":
            raise PtxError(f"`{statement.strip()}` stands outside any function")
    return module


def _statements(text: str) -> Iterator[tuple[str, str, int]]:
    """Yields each statement's kind, its text and the line on which it ends."""
    position, line = 0, 1
    while found := _STATEMENT.match(text, position):
        position, kind = found.end(), found.lastgroup or ""
        line += found[0].count("\n")
        if kind != "ignored":
            yield kind, found[kind], line
    if rest := text[position:].strip():
        raise PtxError(f"cannot read `{rest.splitlines()[0]}`")


def _unescaped(name: str) -> str:
    return codecs.decode(name.encode(), "unicode_escape").encode("latin-1").decode(errors="replace")


def _function(header: str) -> Function:
    found = _FUNCTION.search(header)
    if not found:
        raise PtxError(f"cannot read `{header.strip()}`")
    kind, results, name, parameters, directives = found.groups("")
    bounds = re.search(r"\.(maxntid|reqntid)\s+(\d+(?:\s*,\s*\d+)*)", directives)
    shape = (*map(int, bounds[2].split(",")), 1, 1)[:3] if bounds else ()
    return Function(
        name=name,
        is_kernel=kind == "entry",
        parameters=_parameters(parameters),
        results=_parameters(results),
        body=None,
        registers={},
        variables={},
        jump_tables={},
        most_threads=math.prod(shape) if shape else None,
        required_block=shape if bounds and bounds[1] == "reqntid" else None,
    )


def _parameters(text: str) -> tuple[Variable, ...]:
    return tuple(variable for part in text.split(",") for variable in _variables(part))


def _split_declaration(text: str) -> tuple[list[str], list[str], str | None]:
    """The attributes without their dots, the declarators, and the initialiser."""
    found = _DECLARATION.match(text)
    if not found:
        return [], [], None
    return re.findall(r"\w+", found[1]), [name.strip() for name in found[2].split(",")], found[3]


def _variables(text: str) -> Iterator[Variable]:
    words, declarators, initialiser = _split_declaration(text)
    space = next((word for word in words if word in _SPACES), None)
    type = next((word for word in words if word in BITS), None)
    if space is None or type is None:
        return  # a pragma, or a texture
    element = max(BITS[type] // 8, 1)
    unit = element * next((int(word[1]) for word in words if word in ("v2", "v4")), 1)
    # After `.ptr`, an alignment is that of what the parameter points to.
    aligned = re.search(r"\.align\s+([1-9]\d*)", text) if "ptr" not in words else None
    initial, references = _initial_value(initialiser or "", type, element)
    for declarator in declarators:
        lengths = [int(length or 0) for length in re.findall(r"\[\s*(\d*)\s*\]", declarator)]
        size = max(unit * math.prod(lengths), len(initial))
        name, alignment = declarator.partition("[")[0].strip(), int(aligned[1]) if aligned else unit
        yield Variable(name, space, size, alignment, "extern" in words, initial, references)


def _initial_value(text: str, type: str, size: int) -> tuple[bytes, tuple[Reference, ...]]:
    data, references = bytearray(), []
    for item in filter(None, map(str.strip, re.split(r"[{},]", text))):
        value = 0
        if number := _number(item):
            value = bits_of(number, type)
        elif found := _INITIAL_ADDRESS.fullmatch(item):
            shift = max(int(found[1], 16).bit_length() - 8, 0) if found[1] else 0
            references.append(Reference(len(data), size, Symbol(found[2], int(found[3] or 0)), shift))
        else:
            raise PtxError(f"cannot read the initial value `{item}`")
        data += value.to_bytes(size, "little")
    return bytes(data), tuple(references)


def _number(text: str) -> Number | None:
    if found := _INTEGER.fullmatch(text):
        digits = found[2]
        return Number(int(found[1] + digits, 8 if digits[0] == "0" and digits.isdigit() else 0))
    if re.fullmatch(r"0[fF][0-9a-fA-F]{8}|0[dD][0-9a-fA-F]{16}", text):
        return Number(int(text[2:], 16), 4 * (len(text) - 2))
    if re.fullmatch(r"[-+]?([0-9]+\.[0-9]*|\.[0-9]+|[0-9]+(?=[eE]))([eE][-+]?[0-9]+)?", text):
        return Number(int.from_bytes(struct.pack("<d", float(text)), "little"), 64)
    return Number(32) if text == "WARP_SZ" else None


def bits_of(number: Number, type: str) -> int:
    """The bit pattern that a literal has as a value of the type."""
    bits = BITS[type]
    if type not in ("f32", "f64") or number.float_bits == bits:
        return number.value % (1 << bits)
    formats = {32: "<f", 64: "<d"}
    value: float = number.value
    if number.float_bits:
        value = struct.unpack(formats[number.float_bits], number.value.to_bytes(number.float_bits // 8, "little"))[0]
    try:
        return int.from_bytes(struct.pack(formats[bits], value), "little")
    except OverflowError:
        return int.from_bytes(struct.pack(formats[bits], math.inf if value > 0 else -math.inf), "little")


@dataclass
class _Scope:
    suffix: str
    """Makes its names unique within the function."""
    parent: "_Scope | None" = None
    registers: dict[str, str] = field(default_factory=dict)
    register_ranges: dict[str, str] = field(default_factory=dict)
    vectors: dict[str, int] = field(default_factory=dict)
    """The length of each vector register. Its elements are registers named as in `pair.x`."""
    names: set[str] = field(default_factory=set)


class _Body:
    """Reads a function's statements, and resolves their names at the end: a jump may precede its label."""

    def __init__(self, files: dict[str, str]) -> None:
        self._files = files
        self._chains: dict[Location, tuple[Location, ...]] = {}
        self._registers: dict[str, str] = {}

    def read(self, header: str, statements: Iterator[tuple[str, str, int]]) -> Function:
        scope, scopes = _Scope(""), 0
        pending: list[Label | tuple[str, _Scope, tuple[Location, ...], int]] = []
        tables: dict[str, tuple[list[str], _Scope]] = {}
        variables: dict[str, Variable] = {}
        locations: tuple[Location, ...] = ()
        for kind, text, line in statements:
            if kind == "instruction":
                pending.append((text, scope, locations, line))
            elif kind == "loc":
                locations = self._locations(text) or locations
            elif kind == "label":
                scope.names.add(text)
                pending.append(Label(text + scope.suffix))
            elif kind == "table":
                name, _, targets = text.partition(":")
                scope.names.add(name.strip())
                tables[name.strip() + scope.suffix] = re.findall(_NAME, targets)[1:], scope
            elif kind == "directive":
                variables.update((v.name, v) for v in self._declare(text, scope))
            elif text == "{":
                scopes += 1
                scope = _Scope(f"@{scopes}", scope)
            elif scope.parent:
                scope = scope.parent
            else:
                body = tuple(item if isinstance(item, Label) else self._instruction(*item) for item in pending)
                jumps = {
                    name: tuple(self._name(t, inner).name for t in targets) for name, (targets, inner) in tables.items()
                }
                return replace(
                    _function(header), body=body, registers=self._registers, variables=variables, jump_tables=jumps
                )
        raise PtxError("a function has no closing brace")

    def _declare(self, text: str, scope: _Scope) -> Iterator[Variable]:
        words, declarators, _ = _split_declaration(text)
        if "reg" not in words:
            for variable in _variables(text):
                scope.names.add(variable.name)
                yield replace(variable, name=variable.name + scope.suffix)
            return
        for declarator in declarators:
            name, is_range, _ = declarator.partition("<")
            if words[2:] and words[1] in ("v2", "v4") and not is_range:
                scope.vectors[name] = int(words[1][1])
                scope.registers |= {f"{name}.{axis}": words[2] for axis in "xyzw"[: scope.vectors[name]]}
            else:
                (scope.register_ranges if is_range else scope.registers)[name] = ".".join(words[1:])

    def _locations(self, text: str) -> tuple[Location, ...]:
        directive, _, comment = text.partition("//")
        triples = re.findall(r"(?:\.loc|inlined_at)\s+(\d+)\s+(\d+)\s+(\d+)", directive)
        chain = [Location(self._files.get(file, ""), int(line), int(column)) for file, line, column in triples]
        if len(chain) == 2:  # NVRTC names only the nearest call, whose own `.loc` came earlier
            chain[1:] = self._chains.get(chain[1], chain[1:])
        for file, line, column in re.findall(r"@\[ (.*?):(\d+)(?::(\d+))?(?= @\[| \])", comment):
            chain.append(Location(file, int(line), int(column or 0)))
        if chain:
            self._chains[chain[0]] = tuple(chain)
        return tuple(location for location in chain if location.line)

    def _instruction(self, text: str, scope: _Scope, locations: tuple[Location, ...], line: int) -> Instruction:
        found = _INSTRUCTION.fullmatch(text.strip())
        guard = self._operand(found[1], scope) if found and found[1] else None
        if not found or not isinstance(guard, Register | None):
            raise PtxError(f"cannot read `{text.strip()}`")
        return Instruction(found[2], self._operands(found[3], scope), guard, locations, line)

    def _operands(self, text: str, scope: _Scope) -> tuple[Operand, ...]:
        return tuple(self._operand(part, scope) for part in _OPERAND.findall(text) if part.strip())

    def _operand(self, text: str, scope: _Scope) -> Operand:
        text = text.strip()
        if text[:1] + text[-1:] in ("{}", "()") or (text[:1] + text[-1:] == "[]" and "," in text):
            return Several(self._operands(text[1:-1], scope))
        if text[:1] + text[-1:] == "[]":
            return Address(*self._with_offset(text[1:-1].strip(), scope))
        if text in (vectors := self._vectors(scope)):
            return Several(tuple(self._name(f"{text}.{axis}", scope) for axis in "xyzw"[: vectors[text]]))
        if "|" in text:
            return Several(tuple(self._with_offset(part.strip(), scope)[0] for part in text.split("|")))
        base, offset = self._with_offset(text.removeprefix("!").strip(), scope)
        if isinstance(base, Symbol):
            return Symbol(base.name, offset)
        if offset:
            return Symbol(text)
        return Register(base.name, negated=True) if isinstance(base, Register) and text[0] == "!" else base

    def _vectors(self, scope: _Scope) -> dict[str, int]:
        return self._vectors(scope.parent) | scope.vectors if scope.parent else scope.vectors

    def _with_offset(self, text: str, scope: _Scope) -> tuple[Register | Number | Symbol, int]:
        if not text.startswith("%") and (number := _number(text)):
            return number, 0
        found = _WITH_OFFSET.fullmatch(text)
        offset = _number(found[2]) if found and found[2] else Number(0)
        if not found or not offset:
            return Symbol(text), 0
        return self._name(found[1], scope), offset.value

    def _name(self, name: str, innermost: _Scope) -> Register | Symbol:
        scope: _Scope | None = innermost
        while scope:
            if type := scope.registers.get(name) or scope.register_ranges.get(name.rstrip("0123456789")):
                self._registers[name + scope.suffix] = type
                return Register(name + scope.suffix)
            if name in scope.names:
                return Symbol(name + scope.suffix)
            scope = scope.parent
        whole, _, part = name.partition(".")
        if part in _COLORS:
            return self._name(f"{whole}.{_COLORS[part]}", innermost)
        if part[:1] in ("b", "h") and isinstance(register := self._name(whole, innermost), Register):
            return replace(register, selector=part)
        return Symbol(name)
