"""The magics of nvcc4jupyter, so that a notebook written for it needs only another `%load_ext` line."""

import argparse
import shlex
import shutil
from collections.abc import Callable
from dataclasses import replace
from typing import NoReturn

from IPython.core.interactiveshell import InteractiveShell

from workbench.core import nvcc_flags, options
from workbench.core.source import Source
from workbench.errors import LaunchError, OptionError, unknown
from workbench.notebook import hosts

_SHARED = "shared"  # the group whose files every program gets
_REPEATS = 7


class _Parser(argparse.ArgumentParser):
    def __init__(self, *required: str, runs: bool = False) -> None:
        super().__init__(add_help=False)
        for name in required:
            self.add_argument(f"-{name[0]}", f"--{name}", required=True)
        if runs:
            self.add_argument("-t", "--timeit", action="store_true")
            self.add_argument("-p", "--profile", action="store_true")
            self.add_argument("-l", "--profiler", choices=("ncu", "nsys"), default="ncu")
            self.add_argument("-a", "--profiler-args", default="")
            self.add_argument("-c", "--compiler-args", default="")

    def read(self, line: str) -> argparse.Namespace:
        try:
            words = shlex.split(line)
        except ValueError:
            raise OptionError(f"a quotation is not closed in `{line}`") from None
        joined: list[str] = []
        for word in words:  # a value may look like an option, as "-O3" does
            if joined and joined[-1] in ("-a", "--profiler-args", "-c", "--compiler-args"):
                word = f"{joined.pop()}={word}"
            joined.append(word)
        return self.parse_args(joined)

    def error(self, message: str) -> NoReturn:
        raise OptionError(message)


def as_options(line: str) -> list[str]:
    """Our options for the line of any of these cell magics, with which to check its cell."""
    parser = _Parser(runs=True)
    parser.add_argument("-n", "--name")
    parser.add_argument("-g", "--group")
    chosen = parser.read(line)
    return [*nvcc_flags.in_our_words(chosen.compiler_args.split()), *([f"--name={chosen.name}"] if chosen.name else [])]


class Aliases:
    def __init__(self, body: Callable[[str], tuple[str, int]], defaults: Callable[[], list[str]]) -> None:
        """Makes the magics.

        `body` gives a cell's text and first line as the editor has them, and `defaults` the configured options.
        """
        self._body, self._defaults = body, defaults
        self._groups: dict[str, dict[str, Source]] = {}

    def register(self, shell: InteractiveShell) -> None:
        """Registers each magic, unless its name is taken, as by nvcc4jupyter itself."""
        magics = [("cuda", "cell", self.cuda), ("cu", "cell", self.cuda), ("cuda_group_save", "cell", self.save)]
        magics += [("cuda_group_run", "line", self.run), ("cuda_group_delete", "line", self.delete)]  # type: ignore[list-item]
        for name, kind, function in magics:
            taken = shell.find_magic(name, kind)
            if taken is None or isinstance(getattr(taken, "__self__", None), Aliases):
                shell.register_magic_function(function, kind, name)

    def cuda(self, line: str, cell: str) -> None:
        """Build and run the program in the cell. Takes --timeit, --profile and --compiler-args "..."."""
        with hosts.without_traceback():
            self._run([self._source("cell", cell)], _Parser(runs=True).read(line))

    def save(self, line: str, cell: str) -> None:
        """Keep the cell as the file --name of the group --group. The group "shared" is part of every program."""
        with hosts.without_traceback():
            chosen = _Parser("name", "group").read(line)
            if not chosen.name.endswith((".cu", ".h", ".cuh")):
                raise OptionError(f"a file's name ends in `.cu`, `.cuh` or `.h`, unlike `{chosen.name}`")
            name = options.parse([f"--name={chosen.name}"]).name or ""
            self._groups.setdefault(chosen.group, {})[name] = self._source(name, cell)

    def run(self, line: str) -> None:
        """Build and run the files of the group --group. Takes the options of %%cuda too."""
        with hosts.without_traceback():
            chosen = _Parser("group", runs=True).read(line)
            if chosen.group not in self._groups:
                raise OptionError(unknown("group", chosen.group, self._groups))
            self._run(list(self._groups[chosen.group].values()), chosen)

    def delete(self, line: str) -> None:
        """Forget the files of the group --group."""
        with hosts.without_traceback():
            self._groups.pop(_Parser("group").read(line).group, None)

    def _source(self, name: str, cell: str) -> Source:
        text, first_line = self._body(cell)
        return Source.of(text, name, first_line)

    def _run(self, own: list[Source], chosen: argparse.Namespace) -> None:
        from workbench import api, devices
        from workbench.measure.timing import Timing
        from workbench.notebook.cell import Cell, Notebook

        files = list((self._groups.get(_SHARED, {}) | {source.name: source for source in own}).values())
        settings = options.parse([*self._defaults(), *(["--no-sanitize"] if chosen.timeit else [])])
        settings = options.parse(nvcc_flags.in_our_words(chosen.compiler_args.split()), settings)
        if chosen.profile and not devices.select(settings.device).is_gpu:
            print(f"`{chosen.profiler}` needs a GPU, so the launches are counted on the CPU device.")
            settings = replace(settings, profile=True)
        units = [
            replace(unit, cells=(*unit.cells, *(file for file in files if file.name != unit.source.name)))
            for unit in api.units_of(files, settings)
        ]
        cell = Cell(Notebook({}), None, units[0], None)
        with cell.reporting():
            program = cell.build(units)
            if chosen.timeit:
                runs = [cell.run_quietly(program) for _ in range(_REPEATS + 1)][1:]
                print(Timing("main", runs[0].device, "", tuple(run.seconds for run in runs)).summary)
            else:
                cell.run_and_serve(program, _profiler(chosen) if chosen.profile and not settings.profile else ())


def _profiler(chosen: argparse.Namespace) -> list[str]:
    """The command of the profiler to run the program under."""
    from workbench.toolchain import headers

    folders = ":".join(str(root / "bin") for root in headers.toolkits())
    if not (path := shutil.which(chosen.profiler) or shutil.which(chosen.profiler, path=folders)):
        raise LaunchError(f"the profiler `{chosen.profiler}` is not installed")
    return [path, *chosen.profiler_args.split()]
