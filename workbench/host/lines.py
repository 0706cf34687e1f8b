"""Finds the user's line for a program's call stack."""

import bisect
import os
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from workbench.core.diagnostics import Diagnostic
from workbench.core.source import Source
from workbench.host.channel import Stack

Position = tuple[Source, int]


class LineTable:
    def __init__(self, executable: Path, sources: Mapping[str, Source]) -> None:
        self._executable = executable
        self._sources = {os.path.normpath(path): source for path, source in sources.items()}

    def placed(self, diagnostic: Diagnostic, stack: Stack) -> Diagnostic:
        """The diagnostic, moved to the innermost of the user's lines.

        A return address belongs to the instruction before it.
        """
        addresses, positions = self._table if stack else ([], [])
        indices = (bisect.bisect_left(addresses, address) - 1 for address in stack)
        for source, line in filter(None, (positions[index] for index in indices if index >= 0)):
            if line > len(texts := source.code.split("\n")):  # as after `#line`
                continue
            text = texts[line - 1].rstrip()
            start = len(text) - len(text.lstrip()) + 1
            return replace(
                diagnostic, file=source.name, line=line, column=start, end_line=line, end_column=len(text) + 1
            )
        return diagnostic

    def note(self, message: str, stack: Stack) -> tuple[Diagnostic, ...]:
        placed = self.placed(Diagnostic("note", None, message), stack)
        return (placed,) if placed.line else ()

    @cached_property
    def _table(self) -> tuple[list[int], list[Position | None]]:
        """The executable's line table, which is read only when there is something to report."""
        from elftools.elf.elffile import ELFFile

        rows: list[tuple[int, bool, Position | None]] = []
        with self._executable.open("rb") as file:
            elf: Any = ELFFile(file)
            # A kernel's stub has the kernel's line, and what is wanted is that of the launch.
            stubs = [
                range(symbol["st_value"], symbol["st_value"] + symbol["st_size"])
                for symbol in elf.get_section_by_name(".symtab").iter_symbols()
                if "__device_stub__" in symbol.name
            ]
            dwarf = elf.get_dwarf_info()
            for unit in dwarf.iter_CUs():
                program = dwarf.line_program_for_CU(unit)
                folders = [b"/", *program["include_directory"]]  # the compilers are asked for DWARF 4
                paths = [os.path.join(b"/", folders[entry.dir_index], entry.name) for entry in program["file_entry"]]
                sources = [None, *(self._sources.get(os.path.normpath(os.fsdecode(path))) for path in paths)]
                for state in filter(None, (entry.state for entry in program.get_entries())):
                    source = None if state.end_sequence or not state.line else sources[state.file]
                    if source and any(state.address in stub for stub in stubs):
                        source = None
                    rows.append((state.address, not state.end_sequence, source and (source, state.line)))
        rows.sort(key=lambda row: row[:2])
        return [row[0] for row in rows], [row[2] for row in rows]
