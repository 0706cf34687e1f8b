"""`wb.load`: the kernels and host functions of a saved notebook, for a grader. None of its Python runs."""

import functools
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from workbench import api, checks
from workbench.core import options
from workbench.core.diagnostics import Diagnostic, Report
from workbench.core.source import Source
from workbench.core.unit import Unit
from workbench.errors import CompileError, UnknownNameError, unknown
from workbench.host.functions.module import HostModule
from workbench.notebook import definitions, saved


def load(path: str | os.PathLike[str], flags: Sequence[str] = (), device: str = "auto") -> "Answers":
    """The last definition of each name in a notebook. `flags` and `device` outrank the options of its cells.

    Raises a WorkbenchError if the file is no notebook.
    """
    options.parse([f"--device={device}"], options.parse(flags))  # a grader's own mistake is no student's
    found = saved.sources(Path(path), [*flags, f"--device={device}"])
    return Answers(Path(path).name, [_Cell(source, unit) for _, source, unit in found])


class _Cell:
    def __init__(self, source: Source, unit: Unit | Exception) -> None:
        self._source, self._unit = source, unit

    @functools.cached_property
    def names(self) -> list[str]:
        if isinstance(self._unit, Unit):
            return definitions.names(self._source, checks.parse(self._unit))
        return definitions.names(self._source, None)

    @functools.cached_property
    def module(self) -> HostModule:
        """The cell's module, built for grading. Raises CompileError."""
        if not isinstance(self._unit, Unit):
            name = self._source.name
            raise CompileError(Report.of([Diagnostic("error", None, f"{name}: {self._unit}", name)]))
        return api.build_unit(replace(self._unit, is_graded=True, options=replace(self._unit.options, keep_in=None)))


class Answers(Mapping[str, Any]):
    """A notebook's kernels and host functions, by name. A cell is built when one of its names is first asked for."""

    def __init__(self, name: str, cells: Sequence[_Cell]) -> None:
        self._name, self._cells = name, cells

    def __getitem__(self, name: str) -> Any:
        """Raises CompileError if the cell that last defines the name has errors, and a KeyError if none does."""
        wanted = str(name).partition("<")[0].strip()
        if cell := next((each for each in reversed(self._cells) if wanted in each.names), None):
            return cell.module[name]
        raise UnknownNameError(f"in `{self._name}`, {unknown('kernel or function', wanted, self)}")

    def __contains__(self, name: object) -> bool:
        return any(name in cell.names for cell in self._cells)

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys(name for cell in self._cells for name in cell.names))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __repr__(self) -> str:
        return f"<answers of {self._name}: {', '.join(self) or 'none'}>"
