"""The names, scopes and types in the debug information of a module's LLVM IR."""

import functools
import math
import os
import re
from collections.abc import Iterator

from workbench.core.signatures import CType, Field
from workbench.toolchain.ir import reader
from workbench.toolchain.ir.reader import Module

DECLARATION = re.compile(r"(?m)^ +#dbg_declare\(ptr (%.+), (!\d+), !DIExpression\(\), (!\d+)\)$")
"""A variable's address, its node and its location."""

_VOID = CType("opaque", "void")
_POINTERS = {"DW_TAG_pointer_type": "*", "DW_TAG_reference_type": "&", "DW_TAG_rvalue_reference_type": "&"}
_ENCODINGS = {"float": "float", "signed": "int", "signed_char": "int", "unsigned": "uint", "unsigned_char": "uint"}
_SMALL_FLOATS = {"__half": "float16", "__nv_bfloat16": "bfloat16", "__bf16": "bfloat16"}
_OF_IR = {"i8": "int8", "i16": "int16", "i32": "int32", "i64": "int64", "float": "float32", "double": "float64"}


class DebugInfo:
    def __init__(self, module: Module, text: str) -> None:
        self._module, self._text = module, text
        self.fields = functools.cache(self._fields)
        self.type = functools.cache(self._type)

    def _fields(self, node: str | None) -> dict[str, str]:
        """The fields of a node, such as `!7`, with the name of its kind as `kind`."""
        kind, _, rest = self._module.metadata.get(node or "", node or "").partition("(")
        pairs = (each.partition(": ") for each in reader.split(rest[:-1], ","))
        return {"kind": kind.rpartition("!")[2], **{name: value for name, _, value in pairs}}

    def name(self, node: str | None) -> str:
        return reader.unquoted(self.fields(node).get("name", ""))

    def line(self, node: str) -> int:
        return int(self.fields(node).get("line", 0))

    def path(self, scope: str) -> str:
        """The file of a scope or a variable."""
        name = self.fields(self.fields(scope).get("file")).get("filename", "")
        return os.path.normpath(os.path.join("/", reader.unquoted(name)))

    def scopes(self, node: str) -> Iterator[str]:
        """Yields the scopes around a location or a variable, up to its function."""
        while self.fields(node)["kind"] != "DISubprogram" and "scope" in self.fields(node):
            yield (node := self.fields(node)["scope"])

    def type_of(self, variable: str) -> CType:
        return self.type(self.fields(variable).get("type"))

    def parameters(self, symbol: str) -> list[tuple[int, str, CType]]:
        """The position, the name and the type of each named parameter of a function."""
        scope = next((each.attachment("dbg") for each in self._module.functions if each.symbol == symbol), None)
        nodes = (node for _, node, _ in DECLARATION.findall(self._text) if self.fields(node)["scope"] == scope)
        return [
            (int(self.fields(node)["arg"]) - 1, self.name(node), self.type_of(node))
            for node in nodes
            if "arg" in self.fields(node) and self.name(node)
        ]

    def variable_type(self, symbol: str) -> CType | None:
        """The type of a global or shared variable; None for what the compiler has made."""
        described = re.search(r"!dbg (!\d+)", self._module.variables.get(symbol, ""))
        variable = self.fields(described[1]).get("var") if described else None
        return self.type_of(variable) if variable and self.name(variable) else None

    def is_dynamic(self, symbol: str) -> bool:
        return " = external " in self._module.variables.get(symbol, "")

    def dynamic_element(self, symbol: str) -> CType:
        """The elements of an `extern __shared__` array, which no node describes: those of the first pointer to it."""
        words = reader.split(reader.split(self._module.variables.get(symbol, "none"), ",")[0], " ")
        declared = re.sub(r"\[\d+ x |\]", "", words[-1])
        given = re.search(
            rf"store ptr addrspacecast \(ptr addrspace\(3\) @{re.escape(symbol)} .*\), ptr (%\S+),", self._text
        )
        if given and declared not in ("float", "double"):
            nodes = [node for name, node, _ in DECLARATION.findall(self._text, 0, given.start()) if name == given[1]]
            if nodes and (element := self.type_of(nodes[-1]).element) and element.size:
                return element
        if scalar := _OF_IR.get(declared):
            return CType("scalar", declared, int(re.sub(r"\D", "", scalar)) // 8, scalar)
        record = declared.strip('%"').partition(".")[2]
        name = f'name: "{record}"'
        nodes = [node for node, text in self._module.metadata.items() if "DICompositeType" in text and name in text]
        return self.type(nodes[0]) if nodes else CType("scalar", "char", 1, "uint8")

    def _type(self, node: str | None, is_pointed_to: bool = False) -> CType:
        """The type that a node describes. Only one level of pointers is followed, since a type may refer to itself."""
        fields, name = self.fields(node), self.name(node)
        tag, size, base = fields.get("tag", ""), int(fields.get("size", 0)) // 8, fields.get("baseType")
        if node in (None, "null"):
            return _VOID
        if name in _SMALL_FLOATS:
            return CType("scalar", name, 2, _SMALL_FLOATS[name])
        if fields["kind"] == "DIBasicType":
            encoding = fields.get("encoding", "").removeprefix("DW_ATE_")
            scalar = "bool" if encoding == "boolean" else f"{_ENCODINGS.get(encoding, 'uint')}{8 * size}"
            return CType("scalar", name, size, scalar) if size in (1, 2, 4, 8) else CType("opaque", name, size)
        if tag in _POINTERS:
            return CType("pointer", _POINTERS[tag], 8, element=None if is_pointed_to else self.type(base, True))
        if tag == "DW_TAG_array_type":
            return self._array(self.type(base, is_pointed_to), fields)
        if tag in ("DW_TAG_structure_type", "DW_TAG_class_type", "DW_TAG_union_type"):
            members = tuple(self._members(fields, is_pointed_to))
            return CType("record" if members else "opaque", name, size, fields=members)
        if tag == "DW_TAG_enumeration_type" and not base:
            return CType("scalar", name, size, f"int{8 * size}")
        return self.type(base, is_pointed_to)  # a typedef, a qualifier or an enumeration

    def _items(self, node: str | None) -> list[str]:
        return reader.split(self._module.metadata.get(node or "", "!{}")[2:-1], ",")

    def _array(self, element: CType, fields: dict[str, str]) -> CType:
        counts = (self.fields(each).get("count", "") for each in self._items(fields.get("elements")))
        lengths = [int(count) if count.isdigit() else 0 for count in counts]
        if "DIFlagVector" in fields.get("flags", "") and element.size:  # three elements take the room of four
            lengths = [max(math.prod(lengths), int(fields.get("size", 0)) // 8 // element.size)]
        for length in reversed(lengths):
            element = CType(
                "array", f"{element.spelling}[{length}]", element.size * length, element=element, count=length
            )
        return element

    def _members(self, record: dict[str, str], is_pointed_to: bool) -> Iterator[Field]:
        """Yields a record's fields, with those of its bases and unnamed structs, and without bit fields."""
        for node in self._items(record.get("elements")):
            fields = self.fields(node)
            is_plain = not re.search("Static|BitField|Artificial", fields.get("flags", ""))
            if is_plain and fields.get("tag") in ("DW_TAG_member", "DW_TAG_inheritance"):
                offset, type = int(fields.get("offset", 0)) // 8, self.type(fields.get("baseType"), is_pointed_to)
                if not self.name(node):
                    yield from (Field(each.name, offset + each.offset, each.type) for each in type.fields)
                elif type.size:
                    yield Field(self.name(node), offset, type)


def without_variables(text: str) -> str:
    """The IR with only the lines of its debug information, which is all that the back end is to write."""
    text = re.sub(r"(?m)^ +#dbg_.*\n", "", text)
    return text.replace("emissionKind: FullDebug", "emissionKind: DebugDirectivesOnly")
