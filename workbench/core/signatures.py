"""What Python must know to call a kernel or fill a variable: names, and types with their layout."""

from collections.abc import Sequence
from dataclasses import dataclass
from types import EllipsisType
from typing import Literal

NULL = ...
"""The default argument of a pointer that is null, or of an optional that is empty."""


@dataclass(frozen=True)
class CType:
    kind: Literal[
        "scalar",
        "pointer",
        "array",
        "record",
        "union",
        "opaque",
        "template",
        "local",
        "pipe",
        "void",
        "tensor",
        "sequence",
        "string",
        "optional",
        "tuple",
    ]
    """The sort of type.

    `opaque` has a layout that cannot be told, or none; `template` is a template's type parameter; `local` is OpenCL's
    pointer to local memory. Only a host function has those from `void` on.
    """
    spelling: str
    size: int = 0
    scalar: str = ""
    """A NumPy type's name, or `bfloat16`, or `char` for the type that is either `int8` or `uint8`."""
    const: bool = False
    element: "CType | None" = None
    """The type that a pointer points to, or that an array, pipe, sequence or optional holds."""
    count: int = 0
    """An array's length; a template parameter's position."""
    fields: tuple["Field", ...] = ()

    @property
    def holds_a_pointer(self) -> bool:
        return self._holds("pointer")

    @property
    def holds_a_tensor(self) -> bool:
        return self._holds("tensor")

    def _holds(self, kind: str) -> bool:
        parts = (*filter(None, [self.element]), *(field.type for field in self.fields))
        return self.kind == kind or any(part._holds(kind) for part in parts)


@dataclass(frozen=True)
class Field:
    name: str
    offset: int
    type: CType


@dataclass(frozen=True)
class Parameter:
    name: str
    """The parameter's name, which is empty if the source gives it none."""
    type: CType
    default: int | float | EllipsisType | None = None
    """Its default argument, if that is a number or `NULL`."""

    def __str__(self) -> str:
        return f"{self.type.spelling} {self.name}".strip()


@dataclass(frozen=True)
class TemplateParameter:
    name: str
    is_type: bool
    optional: bool
    """Whether it can be left out, because it has a default or is a pack."""


@dataclass(frozen=True)
class Signature:
    name: str
    """The name from file scope: `image::blur`, or `shift<short, 3>` for an instance."""
    symbol: str
    """The name as clang mangles it. It is empty for a template."""
    type: str
    """The function's type, which tells overloads apart."""
    parameters: tuple[Parameter, ...]
    template: tuple[TemplateParameter, ...] | None
    file: str
    line: int
    column: int

    def __str__(self) -> str:
        template = f"<{', '.join(p.name for p in self.template)}>" if self.template else ""
        return f"{self.name}{template}({', '.join(map(str, self.parameters))})"


@dataclass(frozen=True, kw_only=True)
class HostSignature(Signature):
    """A function at namespace scope that runs on the host. If `m.def` has named it, that name is its symbol too."""

    result: CType
    is_exported: bool
    """Whether it is meant for Python: it is `extern "C"`, works on tensors, or is given to `m.def`."""
    is_internal: bool
    why_uncallable: str = ""
    earlier_bindings: int | None = None
    """If `m.def` has named it, how many earlier calls of that gave the same name."""

    @property
    def is_bound(self) -> bool:
        return self.earlier_bindings is not None

    @property
    def is_callable(self) -> bool:
        return not (self.is_internal or self.why_uncallable)


@dataclass(frozen=True)
class Variable:
    """A `__device__`, `__constant__` or `__managed__` variable at namespace scope."""

    name: str
    symbol: str
    type: CType
    is_managed: bool = False


Declared = Sequence[Signature | Variable]
"""A unit's kernels and variables."""
