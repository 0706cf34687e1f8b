"""Finds the declarations that device code reaches, starting from the kernels and the device variables.

It goes by names, and so keeps every overload and specialisation: inside a template, the parse cannot tell which
will be chosen. Keeping too much can only make a compiler refuse, while keeping too little could change a result.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from clang import cindex

from workbench.core.source import Source, Span
from workbench.frontend.libclang import api
from workbench.frontend.libclang.api import Cursor, Kind
from workbench.frontend.libclang.places import Places
from workbench.frontend.libclang.syntax import cuda_attributes, is_instantiation, kind_of

_NAME = re.compile(r"(?<![\w.])(?<!->)[^\W\d]\w*")
_STANDARD_NAME = re.compile(r"(?<![\w:])(?:::)?std::\w+")
_REFERENCES = {Kind.DECL_REF_EXPR, Kind.TYPE_REF, Kind.TEMPLATE_REF, Kind.NAMESPACE_REF, Kind.OVERLOADED_DECL_REF}
_ALIASES = {Kind.TYPEDEF_DECL, Kind.TYPE_ALIAS_DECL, Kind.TYPE_ALIAS_TEMPLATE_DECL}
_HOST_LIBRARIES = ("std::", "thrust::", "at::Tensor", "c10::ScalarType", "c10::TensorOptions")


@dataclass
class Mentions:
    """The declarations that one declaration needs."""

    names: set[str] = field(default_factory=set)
    library_names: dict[str, str] = field(default_factory=dict)
    variable_names: set[str] = field(default_factory=set)


class Declaration:
    """A declaration of the user's, at namespace scope or in a class."""

    def __init__(self, cursor: Cursor, places: Places) -> None:
        place = places.of(cursor.location)
        assert place.file
        self._places = places
        self.source: Source = place.file.source
        self.span: Span = places.span(cursor.extent, place)
        befriended = cursor.get_children() if cursor.kind == Kind.FRIEND_DECL else ()
        self.cursor = next((child for child in befriended if kind_of(child) == "function"), cursor)
        self.kind = kind_of(self.cursor)
        self.attributes = cuda_attributes(self.cursor.get_children())
        self.is_kept = False

    @cached_property
    def members(self) -> list["Declaration"]:
        children = self.cursor.get_children() if self.kind == "record" else ()
        declared = (child for child in children if child.kind.is_declaration() or child.kind == Kind.FRIEND_DECL)
        return [Declaration(child, self._places) for child in declared if self._places.is_users(child.location)]

    @cached_property
    def names(self) -> set[str]:
        """The names by which other code can mean it. A member that is defined outside its class goes by the class's."""
        owner = self.cursor.semantic_parent
        if owner is not None and kind_of(owner) == "record":
            return {api.qualified_name(owner).rpartition("::")[2]}
        constants = self.cursor.get_children() if self.cursor.kind == Kind.ENUM_DECL else ()
        return {self.cursor.spelling, *(constant.spelling for constant in constants)}

    @cached_property
    def head(self) -> str:
        """The declaration without its body, and with its macros expanded."""
        return api.printed(self.cursor, terse=True)

    @property
    def has_body(self) -> bool:
        """Whether it is a function that ends in a brace, and so needs no semicolon."""
        return self.kind == "function" and bool(self.cursor.is_definition()) and not self.cursor.is_deleted_method()

    @cached_property
    def can_be_on_device(self) -> bool:
        if self.attributes - {"host"}:
            return True
        if self.kind == "function":
            is_trivial = self.cursor.is_default_method() or self.cursor.is_deleted_method()
            return is_trivial or bool({"constexpr", "consteval"} & set(_NAME.findall(self.head)))
        if self.kind == "variable":
            return bool(self.cursor.type.get_canonical().is_const_qualified() or "constexpr" in self.head.split())
        return bool(self.cursor.kind != Kind.STATIC_ASSERT)

    @cached_property
    def mentions(self) -> Mentions:
        """The declarations that this one needs, without those that only a class's members mention."""
        found, declared = Mentions(), set()
        # libclang's tree leaves out the arguments of attributes, and its printer leaves out what `#if` skips.
        texts = [self.head] if self.members else [api.printed(self.cursor), self.source.excerpt(self.span)]
        code = Source("", "\n".join(texts)).code
        inner = {member.cursor.hash for member in self.members}
        stack = [self.cursor]
        while stack:
            cursor = stack.pop()
            stack += (child for child in cursor.get_children() if child.hash not in inner)
            if cursor.kind in _REFERENCES:
                self._note_reference(cursor, found)
            elif cursor.kind.is_declaration():
                declared.add(cursor.spelling)
                if api.has_global_storage(cursor) == 1:
                    found.variable_names.add(cursor.spelling)
        found.names |= set(_NAME.findall(code)) - declared
        for name in _STANDARD_NAME.findall(code):
            found.library_names.setdefault(name.removeprefix("::"), "")
        return found

    def _note_reference(self, reference: Cursor, found: Mentions) -> None:
        for target in api.referenced(reference):
            if self._places.is_users(target.location):
                if kind_of(target) != "parameter" and api.has_global_storage(target) != 0:
                    found.names.add(target.spelling)
                continue
            found.names.add(target.spelling)
            definition = target.get_definition()
            header = self._places.library_header(target if definition is None else definition)
            found.library_names["::".join(api.qualified_name(target).split("::")[:2])] = header

    def overlaps(self, other: "Declaration") -> bool:
        """Whether both share text, as in `int a, b;`, `typedef struct {...} T;` or one use of a macro."""
        return self.source is other.source and self.span[:2] < other.span[2:] and other.span[:2] < self.span[2:]


class Reach:
    """Marks the declarations of a translation unit that device code needs."""

    def __init__(self, parsed: cindex.TranslationUnit, places: Places, instance: str) -> None:
        """Follows device code from the kernels. `instance` names kernel templates with their arguments, or is empty."""
        self._places = places
        self.namespaces: list[Declaration] = []
        self.declarations = list(self._flattened(parsed.cursor))
        self.needed = Mentions(set(_NAME.findall(instance)), dict.fromkeys(_STANDARD_NAME.findall(instance), ""))
        types = (d for d in self.declarations if d.kind == "record" or d.cursor.kind in (Kind.ENUM_DECL, *_ALIASES))
        self._types = {name for declaration in types for name in declaration.names}
        self._undecided = list(self.declarations)
        while newly := [declaration for declaration in self._undecided if self._is_needed(declaration)]:
            for declaration in newly:
                self._keep(declaration)
            self._undecided = [declaration for declaration in self._undecided if not declaration.is_kept]

    def _flattened(self, scope: Cursor) -> Iterator[Declaration]:
        for cursor in scope.get_children():
            if not cursor.kind.is_declaration() and cursor.kind not in (Kind.STATIC_ASSERT, Kind.CONCEPT_DECL):
                continue
            if not self._places.is_users(cursor.location):
                continue
            if kind_of(cursor) == "namespace":
                self.namespaces.append(Declaration(cursor, self._places))
                yield from self._flattened(cursor)
            elif scope.kind != Kind.TRANSLATION_UNIT or not is_instantiation(cursor):
                yield Declaration(cursor, self._places)

    def _is_needed(self, declaration: Declaration) -> bool:
        cursor, names = declaration.cursor, self.needed.names
        if not declaration.can_be_on_device:
            return False
        if cursor.kind == Kind.USING_DIRECTIVE:
            return self._names_a_needed_namespace(declaration)
        if declaration.kind == "record" and cursor.specialized_template is not None:
            # A library may use a specialisation of its own template without the user's naming it.
            is_librarys = not self._places.is_users(cursor.specialized_template.location)
            if is_librarys and not api.qualified_name(cursor).startswith("std::"):
                return self._types & declaration.mentions.names <= names | declaration.names
        if declaration.names & names or "global" in declaration.attributes:
            return True
        if declaration.kind == "variable":
            return bool(declaration.attributes)
        if declaration.kind == "function" and kind_of(cursor.semantic_parent) != "record":
            # Operators and argument-dependent lookup call a function that the user's code need not name.
            types = self._types & set(_NAME.findall(declaration.head))
            return types <= names and (bool(types) or cursor.spelling.startswith("operator"))
        return False

    def _names_a_needed_namespace(self, directive: Declaration) -> bool:
        namespace = [child.referenced for child in directive.cursor.get_children()][-1]
        if namespace.kind == Kind.NAMESPACE_ALIAS:
            return True
        name = api.qualified_name(namespace)
        root = name.partition("::")[0]
        if root == "std":
            return name == "std"
        used = {used.partition("::")[0] for used in self.needed.library_names}
        return self._places.is_users(namespace.location) or root in used

    def _keep(self, declaration: Declaration) -> None:
        if declaration.is_kept:
            return
        declaration.is_kept = True
        mentions = declaration.mentions
        self.needed.names |= mentions.names
        self.needed.variable_names |= mentions.variable_names
        for name, header in mentions.library_names.items():
            self.needed.library_names[name] = self.needed.library_names.get(name) or header
        if declaration.kind == "record":
            self.needed.names.add(declaration.cursor.spelling)
        for other in self._undecided:
            if other.overlaps(declaration):
                self._keep(other)
        for member in declaration.members:
            if _belongs_to_its_class(member):
                self._keep(member)
            else:
                self._undecided.append(member)
                member.names = {member.cursor.spelling}


def _belongs_to_its_class(member: Declaration) -> bool:
    """Whether a member stays whenever its class does. A library may use it, or the layout may depend on it."""
    if member.cursor.kind in _ALIASES or (member.kind == "variable" and member.can_be_on_device):
        return not any(name.startswith(_HOST_LIBRARIES) for name in member.mentions.library_names)
    return member.can_be_on_device or member.cursor.is_virtual_method()
