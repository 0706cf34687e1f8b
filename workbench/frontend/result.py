"""What one parse yields."""

from dataclasses import dataclass, field, replace
from functools import cached_property

from workbench.core.diagnostics import Diagnostic
from workbench.core.signatures import HostSignature, Signature, Variable
from workbench.core.source import Source
from workbench.core.unit import Unit
from workbench.frontend.tree import PackedNode, Tree


@dataclass(frozen=True, eq=False)
class Parse:
    diagnostics: tuple[Diagnostic, ...]
    """The diagnostics that clang gives under the user's flags."""
    silenced: tuple[Diagnostic, ...] = ()
    """The further diagnostics that clang would give with more groups on."""
    sources: tuple[Source, ...] = ()
    """The source, and the user's own headers that it includes."""
    kernels: tuple[Signature, ...] = ()
    """The kernels of the source or, if the unit names an instance, only that one."""
    variables: tuple[Variable, ...] = ()
    functions: tuple[HostSignature, ...] = ()
    """The host functions of the source or, if the unit names an instance, only that one."""
    has_main: bool = False
    """Whether the source itself defines `main`, as the host's side reads it."""
    rows: tuple[PackedNode, ...] = field(default=(), repr=False)

    @cached_property
    def tree(self) -> Tree:
        return Tree.from_rows(self.rows)

    @property
    def declared(self) -> list[Signature | Variable]:
        return [*self.kernels, *self.variables]

    def without_tree(self) -> "Parse":
        """This parse for a child process that needs no tree, which would only cost time on the way."""
        return replace(self, rows=())

    def files(self, unit: Unit) -> dict[str, Source]:
        """The user's sources, by the paths that compilers know them by."""
        virtual = {source: path for path, source in unit.virtual_files.items()}
        return {virtual.get(source, source.name): source for source in self.sources}
