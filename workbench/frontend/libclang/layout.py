"""Reads kernel signatures and variables, with the layout of their types."""

import re
from dataclasses import replace

from clang import cindex

from workbench.core.signatures import CType, Field, Parameter, Signature, TemplateParameter, Variable
from workbench.frontend.libclang import api, syntax
from workbench.frontend.libclang.api import Cursor, Kind, TypeKind
from workbench.frontend.libclang.places import Places

_SCALARS = {
    "bool": "BOOL",
    "char": "CHAR_S",
    "uchar": "CHAR_U",  # a plain `char` on Arm
    "int8": "SCHAR",
    "uint8": "UCHAR",
    "int16": "SHORT",
    "uint16": "USHORT CHAR16",
    "int32": "INT WCHAR",
    "uint32": "UINT CHAR32",
    "int64": "LONG LONGLONG",
    "uint64": "ULONG ULONGLONG",
    "float16": "HALF FLOAT16",
    "float32": "FLOAT",
    "float64": "DOUBLE",
}
_SCALAR_OF = {TypeKind[kind].value: name for name, kinds in _SCALARS.items() for kind in kinds.split()}
_PLAIN_PACKETS = {"char": "char", "bool": "bool", "half": "float16", "float": "float32", "double": "float64"}
_PLAIN_PACKETS |= {"signed char": "int8", "short": "int16", "int": "int32", "long": "int64", "unsigned char": "uint8"}
_PLAIN_PACKETS |= {f"unsigned {name}": f"u{_PLAIN_PACKETS[name]}" for name in ("short", "int", "long")}
# Classes that wrap one number, by their qualified names.
_NUMBER_CLASSES = {
    "__half": "float16",
    "__nv_bfloat16": "bfloat16",
    "c10::Half": "float16",
    "c10::BFloat16": "bfloat16",
}
_TEMPLATE_PARAMETERS = (
    Kind.TEMPLATE_TYPE_PARAMETER,
    Kind.TEMPLATE_NON_TYPE_PARAMETER,
    Kind.TEMPLATE_TEMPLATE_PARAMETER,
)


def signature(kernel: Cursor, places: Places, name: str | None = None) -> Signature:
    children = list(kernel.get_children())
    is_template = kernel.kind == Kind.FUNCTION_TEMPLATE
    declared = [c for c in children if c.kind == Kind.PARM_DECL] if is_template else kernel.get_arguments()
    # The function's canonical type has `int a[8]` as the pointer that it is.
    passed = kernel.type.get_canonical()
    types = passed.argument_types() if passed.kind == TypeKind.FUNCTIONPROTO else ()
    pattern = kernel.specialized_template  # an instance has no default arguments until one is used
    written = children if pattern is None else pattern.get_children()
    defaults = {c.spelling: default_of(c) for c in written if c.kind == Kind.PARM_DECL}
    parameters = tuple(
        Parameter(cursor.spelling, _passed(cursor, type), defaults.get(cursor.spelling))
        for cursor, type in zip(declared, types, strict=True)
    )
    template = tuple(_template_parameter(c) for c in children if c.kind in _TEMPLATE_PARAMETERS)
    file, line, column = places.of(kernel.location)
    return Signature(
        name=name or api.qualified_name(kernel),
        symbol="" if is_template else kernel.mangled_name.removeprefix("__clang_ocl_kern_imp_"),
        type=passed.spelling,
        parameters=parameters,
        template=template if is_template else None,
        file=file.source.name if file else "",
        line=line,
        column=column,
    )


def variable(cursor: Cursor) -> Variable:
    is_managed = syntax.is_managed(cursor.get_children())
    return Variable(api.qualified_name(cursor), cursor.mangled_name, describe(cursor.type), is_managed)


def _passed(parameter: Cursor, type: cindex.Type) -> CType:
    described = describe(type, spelling=parameter.type.spelling)
    if type.kind != TypeKind.PIPE:
        return described
    # libclang does not give a pipe's packet type, except as a name that the declaration mentions.
    if named := [child.type for child in parameter.get_children() if child.kind == Kind.TYPE_REF]:
        return replace(described, kind="pipe", size=8, element=describe(named[-1]))
    word = type.spelling.partition("pipe ")[2]
    scalar = _PLAIN_PACKETS.get(word.removeprefix("const "), "")
    packet = (
        CType("scalar", word, int(re.sub(r"\D", "", scalar) or 8) // 8, scalar) if scalar else CType("opaque", word)
    )
    return replace(described, kind="pipe", size=8, element=packet)


def default_of(parameter: Cursor) -> int | float | None:
    children = list(parameter.get_children())  # the length of `int a[8]` is among them too
    has_default = children and any(token.spelling == "=" for token in parameter.get_tokens())
    return api.evaluate(children[-1]) if has_default else None


def _template_parameter(cursor: Cursor) -> TemplateParameter:
    optional = any(token.spelling in ("=", "...") for token in cursor.get_tokens())
    return TemplateParameter(cursor.spelling, cursor.kind == Kind.TEMPLATE_TYPE_PARAMETER, optional)


def describe(written: cindex.Type, enclosing: frozenset[str] = frozenset(), spelling: str = "") -> CType:
    """The layout of a type.

    `enclosing` holds the records that are being described, so that a linked list has an end.
    """
    type = written.get_canonical()
    kind, const, size = type._kind_id, type.is_const_qualified(), max(type.get_size(), 0)
    spelling = re.sub(r" ?\b(__restrict|__private)\b", "", (spelling or written.spelling).replace(" *", "*")).strip()
    space = type.spelling.rpartition("*")[2]
    const = const or bool(re.search(r"\b__constant\b", space))
    if kind == TypeKind.ENUM.value:
        kind = type.get_declaration().enum_type.get_canonical()._kind_id
    if kind in _SCALAR_OF:
        return CType("scalar", spelling, size, _SCALAR_OF[kind], const)
    if kind == TypeKind.POINTER.value:
        pointee = type.get_pointee()
        is_local = re.search(r"\b__local\b", pointee.spelling.rpartition("*")[2])
        return CType(
            "local" if is_local else "pointer", spelling, size, const=const, element=describe(pointee, enclosing)
        )
    if kind in (TypeKind.CONSTANTARRAY.value, TypeKind.EXTVECTOR.value, TypeKind.VECTOR.value):
        element = describe(type.element_type, enclosing)
        return CType("array", spelling, size, const=const, element=element, count=type.element_count)
    if position := re.fullmatch(r"(?:const |volatile )*type-parameter-0-(\d+)", type.spelling):
        return CType("template", spelling, const=const, count=int(position[1]))
    if kind == TypeKind.RECORD.value and size:
        declaration = type.get_declaration()
        if scalar := _NUMBER_CLASSES.get(api.qualified_name(declaration)):
            return CType("scalar", spelling, size, scalar, const)
        if type.spelling not in enclosing and (fields := _fields(type, enclosing | {type.spelling})) is not None:
            is_union = declaration.kind == Kind.UNION_DECL
            return CType("union" if is_union else "record", spelling, size, const=const, fields=tuple(fields))
    return CType("opaque", spelling, size, const=const)


def _fields(record: cindex.Type, enclosing: frozenset[str]) -> list[Field] | None:
    """A record's fields, with those of bases and anonymous structs; None if a bit field or a vtable is among them."""
    if any(method.is_virtual_method() for method in record.get_methods()):
        return None
    declaration = record.get_declaration()
    members = [("", base.get_base_offsetof(declaration), base) for base in record.get_bases()]
    members += [(field.spelling, field.get_field_offsetof(), field) for field in record.get_fields()]
    fields = []
    for name, bits, cursor in members:
        if bits < 0 or cursor.is_bitfield():
            return None
        type = describe(cursor.type, enclosing)
        if name.isidentifier():
            fields.append(Field(name, bits // 8, type))
        elif type.kind == "opaque":
            return None
        else:
            fields += [Field(inner.name, bits // 8 + inner.offset, inner.type) for inner in type.fields]
    return fields
