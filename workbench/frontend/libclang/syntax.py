"""Copies the user's part of a translation unit into the rows of a plain tree."""

import operator
from collections.abc import Iterable
from dataclasses import dataclass, fields

from clang import cindex

from workbench.core.source import Source, Span
from workbench.frontend.libclang import api
from workbench.frontend.libclang.api import Cursor, Kind, TypeKind
from workbench.frontend.libclang.places import Places
from workbench.frontend.tree import NOWHERE, Node, PackedNode

_KINDS = {
    "function": "FUNCTION_DECL FUNCTION_TEMPLATE CXX_METHOD CONSTRUCTOR DESTRUCTOR CONVERSION_FUNCTION",
    "variable": "VAR_DECL",
    "parameter": "PARM_DECL",
    "field": "FIELD_DECL",
    "record": "STRUCT_DECL CLASS_DECL UNION_DECL CLASS_TEMPLATE CLASS_TEMPLATE_PARTIAL_SPECIALIZATION",
    "namespace": "NAMESPACE LINKAGE_SPEC",
    "block": "COMPOUND_STMT",
    "declaration": "DECL_STMT",
    "if": "IF_STMT",
    "switch": "SWITCH_STMT",
    "case": "CASE_STMT DEFAULT_STMT",
    "for": "FOR_STMT CXX_FOR_RANGE_STMT",
    "while": "WHILE_STMT",
    "do": "DO_STMT",
    "return": "RETURN_STMT",
    "break": "BREAK_STMT",
    "continue": "CONTINUE_STMT",
    "goto": "GOTO_STMT",
    "asm": "ASM_STMT",
    "call": "CALL_EXPR",
    "reference": "DECL_REF_EXPR",
    "member": "MEMBER_REF_EXPR",
    "subscript": "ARRAY_SUBSCRIPT_EXPR",
    "unary": "UNARY_OPERATOR",
    "binary": "BINARY_OPERATOR COMPOUND_ASSIGNMENT_OPERATOR",
    "conditional": "CONDITIONAL_OPERATOR",
    "cast": "CSTYLE_CAST_EXPR CXX_STATIC_CAST_EXPR CXX_REINTERPRET_CAST_EXPR CXX_CONST_CAST_EXPR "
    "CXX_DYNAMIC_CAST_EXPR CXX_FUNCTIONAL_CAST_EXPR",
    "conversion": "UNEXPOSED_EXPR PAREN_EXPR",
    "literal": "INTEGER_LITERAL FLOATING_LITERAL CHARACTER_LITERAL STRING_LITERAL CXX_BOOL_LITERAL_EXPR "
    "CXX_NULL_PTR_LITERAL_EXPR",
    "list": "INIT_LIST_EXPR",
    "lambda": "LAMBDA_EXPR",
    "sizeof": "CXX_UNARY_EXPR",
    "new": "CXX_NEW_EXPR",
    "delete": "CXX_DELETE_EXPR",
    "this": "CXX_THIS_EXPR",
}
_KIND_OF = {Kind[name].value: kind for kind, names in _KINDS.items() for name in names.split()}
_ATTRIBUTES = {
    Kind[f"CUDA{name.upper()}_ATTR"].value: name for name in ("global", "device", "host", "shared", "constant")
}
_SKIPPED = {kind.value for kind in Kind if kind.name.endswith(("_ATTR", "_REF"))}
_EXPRESSIONS = range(Kind.UNEXPOSED_EXPR.value, Kind.UNEXPOSED_STMT.value)
_DECLARATIONS = {"function", "variable", "parameter", "field", "record", "namespace"}
_TEMPLATES = (Kind.FUNCTION_TEMPLATE, Kind.CLASS_TEMPLATE, Kind.CLASS_TEMPLATE_PARTIAL_SPECIALIZATION)
_DECAYING = (TypeKind.CONSTANTARRAY, TypeKind.INCOMPLETEARRAY, TypeKind.FUNCTIONPROTO)
_READ = frozenset({"read"})
_LAUNCH_CONFIGURATION = {"__cudaPushCallConfiguration", "__hipPushCallConfiguration"}
# OpenCL's address spaces, as libclang spells them, and the CUDA attributes that mean the same.
_ADDRESS_SPACES = {"__local": "shared", "__constant": "constant", "__global": "device"}


@dataclass(slots=True)
class _Draft:
    """A node whose links are still cursors."""

    kind: str
    name: str = ""
    qualified_name: str = ""
    type: str = ""
    attributes: frozenset[str] = frozenset()
    source: Source | None = None
    line: int = 0
    column: int = 0
    span: Span = NOWHERE
    value: int | float | None = None
    size: int | None = None
    alignment: int | None = None
    symbol: str = ""
    parent: int | None = None
    target: Cursor | None = None
    overrides: tuple[Cursor, ...] = ()


_values = operator.attrgetter(*(field.name for field in fields(_Draft)[:-3]))


class Copier:
    def __init__(self, places: Places, opencl: bool) -> None:
        self._places = places
        self._opencl = opencl
        self._drafts: list[_Draft] = []
        self._declared: dict[int, int] = {}  # by the address of clang's declaration
        self._types: dict[int, str] = {}
        self.written: list[tuple[Cursor, str, frozenset[str]]] = []
        """The functions and variables that the user wrote, with their kinds and attributes."""

    def copy(self, unit: cindex.TranslationUnit) -> tuple[PackedNode, ...]:
        for cursor in unit.cursor.get_children():
            if self._places.is_users(cursor.location) and cursor.data[0] not in self._declared:
                self._copy(cursor, generated=is_instantiation(cursor))
        rows = []
        for draft in self._drafts:  # resolving a link may append further drafts
            target = self._index_of(draft.target) if draft.target is not None else None
            rows.append(PackedNode(_values(draft), draft.parent, target, tuple(map(self._index_of, draft.overrides))))
        return tuple(rows)

    def _index_of(self, declaration: Cursor) -> int:
        """The index of a declaration's definition, which is added if need be."""
        if (index := self._declared.get(declaration.data[0])) is not None:
            return index
        definition = declaration.get_definition()
        best = declaration if definition is None else definition
        if best.data[0] not in self._declared:
            self._declared[best.data[0]] = len(self._drafts)
            kind = kind_of(best)
            if kind in ("function", "variable") and definition is not None and self._places.is_users(best.location):
                self._copy(best, generated=True)
            else:
                self._drafts.append(self._declaration(best, kind, list(best.get_children())))
        return self._declared.setdefault(declaration.data[0], self._declared[best.data[0]])

    def _copy(self, root: Cursor, generated: bool) -> None:
        stack: list[tuple[Cursor, int | None, bool, bool]] = [(root, None, False, False)]
        while stack:
            cursor, parent, is_condition, is_read = stack.pop()
            kind = kind_of(cursor)
            everything = list(cursor.get_children())
            children = [child for child in everything if child._kind_id not in _SKIPPED]
            if kind == "conversion" and len(children) == 1 and self._changes_nothing(cursor, children[0]):
                stack.append((children[0], parent, is_condition, is_read or self._loads(cursor, children[0])))
                continue
            place = self._places.of(cursor.location)
            if place.file is None or not place.file.is_users:
                continue  # a default argument that a library wrote
            if cursor._kind_id in _EXPRESSIONS:
                draft = self._expression(cursor, kind, children, is_condition)
                if is_read and kind in ("reference", "subscript", "member"):
                    draft.attributes = _READ
            elif kind in _DECLARATIONS:
                draft = self._declaration(cursor, kind, everything)
                if kind != "function" or "definition" in draft.attributes:
                    self._declared[cursor.data[0]] = len(self._drafts)
                if kind in ("function", "variable") and not generated:
                    self.written.append((cursor, kind, draft.attributes))
            else:
                draft = _Draft(kind)
            if generated and parent is None:
                draft.attributes |= {"generated"}
            draft.parent, draft.source, draft.line, draft.column = parent, place.file.source, *place[1:]
            draft.span = self._places.span(cursor.extent, place)
            if draft.type == "<pseudo-object type>":  # to clang, the `x` of `threadIdx.x` is a property
                draft.name, draft.type = draft.source.excerpt(draft.span).rpartition(".")[2], "unsigned int"
            first = children[0] if kind in ("if", "conditional") and children else None
            stack.extend((child, len(self._drafts), child is first, False) for child in reversed(children))
            self._drafts.append(draft)

    def _changes_nothing(self, wrapper: Cursor, inner: Cursor) -> bool:
        """Whether a node is only parentheses, a read, or the decay of a function or array."""
        outer_type, inner_type = self._spelling(wrapper.type), self._spelling(inner.type)
        if outer_type == inner_type or (inner_type, outer_type) == ("<pseudo-object type>", "unsigned int"):
            return True
        decays = "*" in outer_type and inner.type.get_canonical().kind in _DECAYING
        return decays or Node.plain(outer_type) == Node.plain(inner_type)

    def _loads(self, wrapper: Cursor, inner: Cursor) -> bool:
        """Whether a node that changes nothing takes a value from memory. One that binds a reference adds `const`."""
        is_implicit = wrapper._kind_id == Kind.UNEXPOSED_EXPR.value
        return is_implicit and not wrapper.type.is_const_qualified() and not self._spelling(inner.type).endswith("]")

    def _expression(self, cursor: Cursor, kind: str, children: list[Cursor], is_condition: bool) -> _Draft:
        draft = _Draft(kind, type=self._spelling(cursor.type))
        if kind == "literal" or is_condition or "double" in draft.type:
            draft.value = api.evaluate(cursor)
        if kind == "binary":
            draft.name = cursor.spelling
        elif kind == "unary":
            draft.name = api.unary_operator(cursor)
        elif kind == "conversion" and len(children) != 1:
            draft.kind = "other"
        elif kind == "delete" and children:
            draft.target = _destructor(children[0].type.get_canonical().get_pointee())
        elif kind == "lambda":
            operators = (m for m in cursor.type.get_methods() if m.spelling == "operator()")
            draft.attributes = frozenset(cuda_attributes(c for m in operators for c in m.get_children()))
        elif kind in ("call", "reference", "member"):
            if kind == "call" and len(children) > 1 and children[1].spelling in _LAUNCH_CONFIGURATION:
                draft.kind = "kernel_call"
            target = cursor.referenced
            if target is not None and target.kind.is_declaration():
                draft.target = target
            # Inside a template a call is not resolved yet, but its callee has a name.
            draft.name = cursor.spelling or _unresolved_name(cursor)
        return draft

    def _declaration(self, cursor: Cursor, kind: str, children: list[Cursor]) -> _Draft:
        type = self._spelling(cursor.result_type if kind == "function" else cursor.type)
        attributes = self._attributes(cursor, kind, type, children)
        draft = _Draft(kind, cursor.spelling, api.qualified_name(cursor), type, attributes)
        if kind in ("variable", "parameter"):
            draft.size, draft.alignment = _layout(cursor.type.get_canonical(), kind)
        if kind == "variable":
            draft.target = _destructor(cursor.type.get_canonical())
        if kind == "function" and "global" in attributes and "template" not in attributes:
            draft.symbol = cursor.mangled_name
        if "virtual" in attributes:
            draft.overrides = tuple(api.overridden(cursor))
        return draft

    def _attributes(self, cursor: Cursor, kind: str, type: str, children: list[Cursor]) -> frozenset[str]:
        found = cuda_attributes(children)
        if cursor.kind in _TEMPLATES:
            found.add("template")
        if kind == "function":
            if cursor.is_definition():
                found.add("definition")
            elif self._places.is_users(cursor.location):
                found.add("declared")
            if cursor.kind == Kind.CXX_METHOD and not cursor.is_static_method():
                found.add("method")
            if cursor.is_virtual_method():
                found.add("virtual")
            if self._opencl:
                found.add("global" if "device_kernel" in cursor.type.spelling else "device")
        if kind == "variable":
            if cursor.storage_class == cindex.StorageClass.EXTERN:
                found.add("extern")
            if api.has_global_storage(cursor) == 1:
                found.add("static")
            if cursor.linkage == cindex.LinkageKind.INTERNAL:
                found.add("internal")
            if is_managed(children):
                found.add("managed")
            if self._opencl:  # what qualifies the variable itself stands after the last `*`
                own = type.rpartition("*")[2]
                found.update(name for space, name in _ADDRESS_SPACES.items() if space in own)
        return frozenset(found)

    def _spelling(self, type: cindex.Type) -> str:
        key = type.data[0]
        if key not in self._types:
            self._types[key] = type.get_canonical().spelling
        return self._types[key]


def kind_of(cursor: Cursor) -> str:
    """The `kind` of the cursor's node in the plain tree."""
    return _KIND_OF.get(cursor._kind_id, "other")


def cuda_attributes(children: Iterable[Cursor]) -> set[str]:
    return {_ATTRIBUTES[child._kind_id] for child in children if child._kind_id in _ATTRIBUTES}


def is_managed(children: Iterable[Cursor]) -> bool:
    return any(child._kind_id == Kind.ANNOTATE_ATTR.value and child.spelling == "managed" for child in children)


def is_instantiation(cursor: Cursor) -> bool:
    """Whether the compiler made a function or variable from a template.

    An explicit specialisation has a template too, but does not share its location.
    """
    if kind_of(cursor) not in ("function", "variable"):
        return False
    pattern = cursor.specialized_template
    if pattern is None:
        return bool(cursor.lexical_parent.kind != Kind.TRANSLATION_UNIT)
    definition = pattern.get_definition()
    return bool(cursor.location == (pattern if definition is None else definition).location)


def _layout(type: cindex.Type, kind: str) -> tuple[int | None, int | None]:
    if kind == "parameter" and type.kind in (*_DECAYING, TypeKind.LVALUEREFERENCE, TypeKind.RVALUEREFERENCE):
        return 8, 8
    size = type.get_size()
    if size < 0 and type.kind == TypeKind.CONSTANTARRAY and "[0]" in type.spelling:
        return 0, 1  # whatever the template's element turns out to be
    return (None, None) if size < 0 or type.kind == TypeKind.INCOMPLETEARRAY else (size, type.get_align())


def _unresolved_name(cursor: Cursor | None) -> str:
    while cursor is not None and cursor.kind in (Kind.CALL_EXPR, Kind.DECL_REF_EXPR, Kind.MEMBER_REF_EXPR):
        children = list(cursor.get_children())
        names = (child.spelling for child in children if child.kind == Kind.OVERLOADED_DECL_REF)
        if name := cursor.spelling or next(names, ""):
            return str(name)
        cursor = children[0] if children and cursor.kind == Kind.CALL_EXPR else None
    return ""


def _destructor(type: cindex.Type) -> Cursor | None:
    """A type's destructor. No call to a destructor appears in libclang's tree."""
    if type.kind != TypeKind.RECORD:
        return None
    destructors = (method for method in type.get_methods() if method.kind == Kind.DESTRUCTOR)
    return next((method for method in destructors if not method.is_default_method()), None)
