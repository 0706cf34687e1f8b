"""The plain syntax tree that rules and matchers see. It holds nothing of libclang's."""

import functools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from workbench.core.source import Source, Span

NOWHERE = Span(0, 0, 0, 0)

_QUALIFIER = re.compile(r"\b(?:const|volatile|(?:__)?restrict(?:__)?|__(?:private|global|local|constant|generic))\b")
_DOUBLE = re.compile(r"(?:long )?double(?: __attribute__\(\(ext_vector_type\(\d+\)\)\))?")


@dataclass(eq=False, repr=False, slots=True)
class Node:
    """A declaration, statement or expression."""

    kind: str
    """The sort of node, such as `function`, `call`, `kernel_call` or `if`. docs/matchers.md lists them all."""
    name: str
    """The name that it declares, refers to or calls, or an operator's symbol."""
    qualified_name: str
    """A declaration's name with its namespaces and classes."""
    type: str
    """The canonical type of an expression or variable, or the one that a function returns."""
    attributes: frozenset[str]
    source: Source | None
    """The source that holds it, or None for a library's declaration, which is present only as a `target`."""
    line: int
    column: int
    span: Span
    value: int | float | None = None
    """The value of a literal, or of a condition or an expression in `double` that is a compile-time constant."""
    size: int | None = None
    """The size of a variable or parameter, in bytes."""
    alignment: int | None = None
    symbol: str = ""
    """The mangled name of a kernel that is no template."""
    parent: "Node | None" = None
    children: list["Node"] = field(default_factory=list)
    target: "Node | None" = None
    """The declaration that a reference or call means; for an object, its destructor."""
    overriders: list["Node"] = field(default_factory=list)
    """The methods that directly override this one."""

    @property
    def file(self) -> str:
        return self.source.name if self.source else ""

    @property
    def text(self) -> str:
        return self.source.excerpt(self.span) if self.source else ""

    @property
    def plain_type(self) -> str:
        return self.plain(self.type)

    @staticmethod
    @functools.lru_cache(maxsize=4096)
    def plain(type: str) -> str:
        """A type without qualifiers and address spaces, and with no space that is not between two words."""
        return re.sub(r"\s+(?!\w)|(?<!\w)\s+", "", _QUALIFIER.sub(" ", type))

    @property
    def is_double(self) -> bool:
        """Whether its type is `double`, or one of OpenCL's vectors of it."""
        return "double" in self.type and bool(_DOUBLE.fullmatch(self.plain_type))

    @property
    def unconverted(self) -> "Node":
        """The expression as it is written, without the implicit conversions around it."""
        node = self
        while node.kind == "conversion" and node.children:
            node = node.children[0]
        return node

    @property
    def parameters(self) -> list["Node"]:
        return [child for child in self.children if child.kind == "parameter"]

    @property
    def arguments(self) -> list["Node"]:
        """The arguments of a call or launch. The object that a method is called on is not among them."""
        if self.kind not in ("call", "kernel_call"):
            return []
        if self.kind == "kernel_call":
            return self.children[2:]
        if self.target and self.target.kind != "function":  # through a pointer
            return self.children[1:]
        callee = (c for c in self.children[:2] if c.unconverted.name == self.name and c.kind != "call")
        named = next(callee, None)
        rest = [child for child in self.children if child is not named]
        is_method = self.target is not None and "method" in self.target.attributes
        return rest[1:] if is_method and named and named.kind != "member" else rest

    def walk(self) -> Iterator["Node"]:
        """The node and all below it, in source order."""
        stack = [self]
        while stack:
            node = stack.pop()
            yield node
            stack.extend(reversed(node.children))

    def ancestors(self) -> Iterator["Node"]:
        """Yields the enclosing nodes, from the parent outwards."""
        node = self.parent
        while node:
            yield node
            node = node.parent

    def __repr__(self) -> str:
        name = f" `{self.name}`" if self.name else ""
        return f"<{self.kind}{name}" + (f" at {self.file}:{self.line}:{self.column}>" if self.source else ">")


class PackedNode(NamedTuple):
    """A node on its way between processes. Links are indices, since pickle recurses on deep trees."""

    values: tuple[Any, ...]
    """The values of `Node`'s fields, up to `symbol`."""
    parent: int | None
    target: int | None
    overrides: tuple[int, ...]


@dataclass(frozen=True)
class Tree:
    written: tuple[Node, ...] = ()
    """The top-level declarations in the user's files."""
    generated: tuple[Node, ...] = ()
    """Functions that the compiler made from those: template instantiations and lambdas' call operators."""

    @classmethod
    def from_rows(cls, rows: Sequence[PackedNode]) -> "Tree":
        nodes = [Node(*row.values) for row in rows]
        for node, (_, parent, target, overrides) in zip(nodes, rows, strict=True):
            if parent is not None:
                node.parent = nodes[parent]
                node.parent.children.append(node)
            if target is not None:
                node.target = nodes[target]
            for overridden in overrides:
                nodes[overridden].overriders.append(node)
        roots = [node for node in nodes if node.source and not node.parent]
        return cls(
            tuple(root for root in roots if "generated" not in root.attributes),
            tuple(root for root in roots if "generated" in root.attributes),
        )

    @cached_property
    def nodes(self) -> list[Node]:
        """The nodes that the user wrote, in source order."""
        return [node for root in self.written for node in root.walk()]

    @cached_property
    def all_nodes(self) -> list[Node]:
        return self.nodes + [node for root in self.generated for node in root.walk()]
