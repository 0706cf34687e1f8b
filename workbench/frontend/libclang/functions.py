"""Reads the signatures of the host functions that Python could call, and the names that `m.def` gives them."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from clang import cindex

from workbench.core.signatures import NULL, CType, Field, HostSignature, Parameter
from workbench.core.unit import INSTANCE_FUNCTION, Unit
from workbench.frontend.libclang import api, layout, syntax
from workbench.frontend.libclang.api import Cursor, Kind, TypeKind
from workbench.frontend.libclang.places import Places

_BINDER = "gpukernel_bind"  # which `PYBIND11_MODULE` defines
_CONTAINERS = {"std::vector": "sequence", "std::optional": "optional"}
_EMPTY = {"nullptr", "NULL", "0", "nullopt", "}"}
_INT64 = CType("scalar", "int64_t", 8, "int64")


class _Unbindable(Exception):
    """Python has no value for a type. The message is its spelling."""


def defined(scope: Cursor, places: Places) -> Iterator[Cursor]:
    """The functions at namespace scope that the user defines."""
    for cursor in scope.get_children():
        if cursor.kind in (Kind.NAMESPACE, Kind.LINKAGE_SPEC) and places.is_users(cursor.location):
            yield from defined(cursor, places)
        elif cursor.kind in (Kind.FUNCTION_DECL, Kind.FUNCTION_TEMPLATE) and places.is_users(cursor.location):
            is_member = cursor.semantic_parent.kind not in (Kind.TRANSLATION_UNIT, Kind.NAMESPACE, Kind.LINKAGE_SPEC)
            if cursor.is_definition() and not is_member:
                yield cursor


def signatures(
    unit: Unit, parsed: cindex.TranslationUnit, functions: list[Cursor], places: Places
) -> list[HostSignature]:
    """The signatures of the functions that run on the host or, if the unit names an instance, only of that one."""
    if unit.instance:
        found = instance_of(parsed)
        return [_signature(found, places, unit, unit.instance)] if found and _is_on_host(found) else []
    result: list[HostSignature] = []
    for cursor in functions:
        is_plain = cursor.spelling.isidentifier() and cursor.spelling != "main" and cursor.specialized_template is None
        if cursor.spelling == _BINDER:
            result += _bindings(cursor, places, unit)
        elif is_plain and not cursor.spelling.startswith("gpukernel_") and _is_on_host(cursor):
            result.append(_signature(cursor, places, unit))
    return result


def instance_of(parsed: cindex.TranslationUnit) -> Cursor | None:
    """The function that a unit's `instance` names."""
    appended = (cursor for cursor in parsed.cursor.get_children() if cursor.spelling == INSTANCE_FUNCTION)
    mentioned = (c.referenced for f in appended for c in f.walk_preorder() if c.kind == Kind.DECL_REF_EXPR)
    return next((cursor for cursor in mentioned if cursor.kind == Kind.FUNCTION_DECL), None)


def is_kernel(function: Cursor) -> bool:
    return "global" in syntax.cuda_attributes(function.get_children())


def _is_on_host(function: Cursor) -> bool:
    attributes = set(syntax.cuda_attributes(function.get_children()))
    return "global" not in attributes and ("device" not in attributes or "host" in attributes)


def _signature(function: Cursor, places: Places, unit: Unit, name: str | None = None) -> HostSignature:
    plain, type = layout.signature(function, places, name), function.type.get_canonical()
    parameters, result, why = plain.parameters, CType("void", "void"), ""
    try:
        if function.kind != Kind.FUNCTION_TEMPLATE:  # a template is judged once it has its arguments
            parameters = tuple(map(_parameter, plain.parameters, type.argument_types(), _written(function)))
    except _Unbindable as spelling:
        why = f"it has no value for a `{spelling}`"
    try:
        if function.kind != Kind.FUNCTION_TEMPLATE:
            result = _described(type.get_result(), is_result=True)
    except _Unbindable as spelling:
        why = f"it cannot take a `{spelling}` as a result"
    if result.holds_a_pointer:
        why = "it returns a pointer, and what that points to need not outlast the call; fill an array instead"
    elif type.kind == TypeKind.FUNCTIONPROTO and type.is_function_variadic():
        why = "it takes `...`"
    is_own = plain.file in (source.name for source in unit.virtual_files.values())
    has_tensors = result.holds_a_tensor or any(parameter.type.holds_a_tensor for parameter in parameters)
    return HostSignature(
        **vars(replace(plain, parameters=parameters)),
        result=result,
        is_exported=is_own and (has_tensors or (bool(plain.symbol) and not plain.symbol.startswith("_Z"))),
        is_internal=function.linkage != cindex.LinkageKind.EXTERNAL,
        why_uncallable=why,
    )


def _written(function: Cursor) -> Iterator[list[Cursor]]:
    """Each parameter as the definition and the first declaration have it. Either may hold its default."""
    return map(list, zip(function.get_arguments(), function.canonical.get_arguments(), strict=True))


def _parameter(parameter: Parameter, type: cindex.Type, written: list[Cursor]) -> Parameter:
    described = replace(_described(type, is_result=False), spelling=parameter.type.spelling)
    default: Any = parameter.default
    for cursor in written:
        words = [token.spelling for token in cursor.get_tokens()]
        if described.kind in ("pointer", "optional") and "=" in words and words[-1] in _EMPTY:
            default = NULL
        elif default is None:
            default = layout.default_of(cursor)
    return Parameter(parameter.name, described, default)


def _described(written: cindex.Type, is_result: bool) -> CType:
    type = written.get_canonical()
    if type.kind in (TypeKind.LVALUEREFERENCE, TypeKind.RVALUEREFERENCE):
        target = _described(type.get_pointee(), is_result)
        is_written = type.kind == TypeKind.LVALUEREFERENCE and not type.get_pointee().is_const_qualified()
        if is_result or not is_written or target.holds_a_tensor:
            return target
        if target.kind not in ("scalar", "record", "union"):  # what it wrote there would not come back
            raise _Unbindable(written.spelling)
        return CType("pointer", written.spelling, 8, element=target)
    if type.kind == TypeKind.VOID:
        return CType("void", "void")
    name = api.qualified_name(type.get_declaration()) if type.kind == TypeKind.RECORD else ""
    arguments = [type.get_template_argument_type(i) for i in range(max(type.get_num_template_arguments(), 0))]
    if name == "at::Tensor":
        return CType("tensor", written.spelling)
    if name == "c10::IntArrayRef":
        return CType("sequence", written.spelling, element=_INT64)
    if name == "std::basic_string" and arguments[0].get_size() == 1:
        return CType("string", written.spelling)
    if name in _CONTAINERS:
        kind: Any = _CONTAINERS[name]
        return CType(kind, written.spelling, element=_described(arguments[0], is_result))
    if name in ("std::tuple", "std::pair") and is_result:
        return CType(
            "tuple", written.spelling, fields=tuple(Field("", 0, _described(each, True)) for each in arguments)
        )
    described = layout.describe(written)
    if not _is_plain_data(type) or described.kind == "opaque":
        raise _Unbindable(written.spelling)
    return described


def _is_plain_data(type: cindex.Type) -> bool:
    """Whether a copy of its bytes is a value of the type."""
    while type.kind == TypeKind.CONSTANTARRAY:
        type = type.element_type.get_canonical()
    if type.kind != TypeKind.RECORD:
        return True
    if api.qualified_name(type.get_declaration()).startswith(("std::", "thrust::", "at::Tensor", "c10::Device")):
        return False
    written = (each for each in type.get_declaration().get_children() if each.kind == Kind.DESTRUCTOR)
    has_destructor = any(not each.is_default_method() for each in written)
    return not has_destructor and all(_is_plain_data(field.type.get_canonical()) for field in type.get_fields())


def _bindings(binder: Cursor, places: Places, unit: Unit) -> Iterator[HostSignature]:
    calls = [each for each in binder.walk_preorder() if each.kind == Kind.CALL_EXPR and each.spelling == "def"]
    earlier: Counter[str] = Counter()
    for call in sorted(calls, key=lambda call: call.extent.end.offset):  # the last of a chain is the outermost
        first, second, *details = call.get_arguments()
        name, function = _text_in(first), _function_in(second)
        if not name or function is None:
            continue
        signature = _signature(function, places, unit, name)
        parameters = list(signature.parameters)
        named = [each for each in details if each.type.spelling.endswith("arg")]
        for index, detail in enumerate(named[: len(parameters)]):
            values = (
                api.evaluate(each)
                for each in detail.walk_preorder()
                if each.type.get_canonical().kind != TypeKind.RECORD
            )
            default = next((value for value in values if value is not None), None)
            parameters[index] = Parameter(_text_in(detail), parameters[index].type, default)
        yield replace(
            signature,
            symbol=name,
            parameters=tuple(parameters),
            is_exported=True,
            is_internal=False,
            earlier_bindings=earlier[name],
        )
        earlier[name] += 1


def _text_in(expression: Cursor) -> str:
    literals = (each.spelling for each in expression.walk_preorder() if each.kind == Kind.STRING_LITERAL)
    return str(next(literals, "")[1:-1])


def _function_in(expression: Cursor) -> Cursor | None:
    for each in expression.walk_preorder():
        if each.kind == Kind.LAMBDA_EXPR:
            return next(method for method in each.type.get_methods() if method.spelling == "operator()")
        target = each.referenced if each.kind == Kind.DECL_REF_EXPR else None
        if target is not None and target.kind == Kind.FUNCTION_DECL and target.spelling != "wrap_pybind_function":
            return target
    return None
