"""Checks the `%%gpukernel`, `%%cuda` and `%%writefile` cells of a saved notebook. Nothing in it is evaluated."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from workbench import api
from workbench.core import options
from workbench.core.diagnostics import Diagnostic, Report
from workbench.core.source import Source
from workbench.core.unit import Unit
from workbench.errors import OptionError
from workbench.host import foresight
from workbench.notebook import launch_line, nvcc4jupyter

_DEFAULTS = re.compile(r"""(?m)^\s*%config\s+GpuKernel\.flags\s*=\s*(["'])(.*)\1""")
_WRITEFILE = re.compile(
    r"""\s*(?:#.*\n\s*)*%%(?:writefile|file)[ \t]+(?P<append>(?:-a|--append)[ \t]+)?"""
    r"""(?P<quote>["']?)(?P<name>.+?)(?P=quote)[ \t]*\n"""
)
_KERNEL_SUFFIXES, _HOST_SUFFIXES = (".cu", ".hip", ".cl"), (".c", ".cc", ".cpp", ".cxx")


def check(path: Path, flags: Sequence[str]) -> Iterator[tuple[int, Report]]:
    """The report of each such cell, with its number among all cells, from 1. `flags` outrank a cell's own."""
    for number, source, unit in sources(path, flags):
        if isinstance(unit, Unit):
            yield number, foresight.check(unit)
        else:
            yield number, Report.of([Diagnostic("error", None, f"{source.name}: {unit}", source.name)])


def sources(path: Path, flags: Sequence[str]) -> list[tuple[int, Source, Unit | OptionError]]:
    """The number, the source and the unit of each such cell, in order. Wrong options stand in the place of a unit."""
    cells, folder, prefix = dict(_code_cells(path)), path.absolute().parent, f"{path.name}, "
    found = [*units(cells.items(), folder, flags, prefix), *_written_units(cells.items(), folder, flags, prefix)]
    return [
        (number, unit.source if isinstance(unit, Unit) else Source(f"{prefix}cell {number}", cells[number]), unit)
        for number, unit in sorted(found, key=lambda pair: pair[0])
    ]


def units(
    cells: Iterable[tuple[int, str]],
    folder: Path,
    flags: Sequence[str] = (),
    prefix: str = "",
    defaults: str = "",
    known: Mapping[str, Source] | None = None,
) -> Iterator[tuple[int, Unit | OptionError]]:
    """Yields the units of a notebook's cells.

    With a `prefix`, each source is named by its cell's number. `known` are the named cells from elsewhere.
    """
    given_folders = len(options.parse(flags).include_folders)
    includable = dict(known or {})
    for number, text in cells:
        if written := _written(text, includable):
            includable[written.name] = written
        elif configured := _DEFAULTS.search(text):
            defaults = configured[2]
        if not (magic := launch_line.MAGIC.match(text)):
            continue
        try:
            is_ours = magic.string[: magic.start(1)].endswith("%%gpukernel")
            own_words = launch_line.split(magic[1])[0] if is_ours else nvcc4jupyter.as_options(magic[1])
            chosen = options.outranked(options.parse([*launch_line.split(defaults)[0], *own_words]), flags)
            silencing = tuple(flag for flag in options.parse(own_words).warnings if flag not in flags)
        except OptionError as error:
            yield number, error
            continue
        name = f"{prefix}cell {number}" if prefix else chosen.name or "cell"
        source = Source(name, text[magic.end() :], magic[0].count("\n") + 1)
        own = len(chosen.include_folders) - given_folders
        folders = (os.path.join(folder, name) if i < own else name for i, name in enumerate(chosen.include_folders))
        unit = api.unit_of(source, replace(chosen, include_folders=tuple(folders)))
        unit = replace(unit, cell_warnings=silencing)
        others = tuple(cell for cell in includable.values() if cell.name != chosen.name)
        yield number, replace(unit, folder=str(folder), cells=others if "include" in source.text else ())
        if chosen.name:
            includable[chosen.name] = replace(source, name=chosen.name)


def _written(text: str, earlier: Mapping[str, Source]) -> Source | None:
    """The file as a `%%writefile` cell leaves it. Its lines are numbered so that those of this cell are right."""
    if not (found := _WRITEFILE.match(text)):
        return None
    name = os.path.normpath(found["name"])
    before = f"{earlier[name].text.rstrip()}\n" if found["append"] and name in earlier else ""
    return Source(name, before + text[found.end() :], found[0].count("\n") + 1 - before.count("\n"))


def _written_units(
    cells: Iterable[tuple[int, str]], folder: Path, flags: Sequence[str], prefix: str
) -> Iterator[tuple[int, Unit]]:
    """The sources of kernels that `%%writefile` cells leave. Each may include the other files, also later ones."""
    files: dict[str, Source] = {}
    versions: list[tuple[int, Source, dict[str, Source]]] = []
    for number, text in cells:
        if source := _written(text, files):
            earlier = files.get(source.name)
            if earlier and source.text.startswith(earlier.text.rstrip()):  # it was unfinished
                versions = [version for version in versions if version[1] is not earlier]
            files[source.name] = source
            versions.append((number, source, dict(files)))
    for number, source, then in versions:
        path = folder / source.name
        unit = api.unit_of(source, options.parse(flags))
        if path.suffix in _KERNEL_SUFFIXES or (path.suffix in _HOST_SUFFIXES and not unit.is_host_only):
            others = (each for each in (files | then).values() if each.name != source.name)
            beside = tuple(replace(each, name=os.path.relpath(folder / each.name, path.parent)) for each in others)
            named = replace(source, name=f"{prefix}cell {number}")
            yield number, replace(unit, source=named, folder=str(path.parent), cells=beside)


def _code_cells(path: Path) -> list[tuple[int, str]]:
    try:
        cells = enumerate(json.loads(path.read_bytes())["cells"], 1)
        return [(number, Source.of("".join(c["source"])).text) for number, c in cells if c["cell_type"] == "code"]
    except OSError as error:
        raise OptionError(f"cannot read `{path}`: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise OptionError(f"`{path}` is not a notebook, since it is not JSON: {error}") from None
    except (KeyError, TypeError):
        raise OptionError(f"`{path}` is not a notebook of format 4, with a list of cells") from None
