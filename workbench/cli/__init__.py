"""The `gpukernel` command."""

import argparse
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from workbench.cli import output
from workbench.core import options
from workbench.core.diagnostics import Report
from workbench.errors import OptionError, WorkbenchError

_HERE = Path(__file__).parents[1]


def main(arguments: Sequence[str] | None = None) -> int:
    """Returns the exit code: 0 if all is well, 1 if a source has errors, 2 if the call is wrong."""
    parser, words = _parser(), list(sys.argv[1:] if arguments is None else arguments)
    end = words.index("--") if "--" in words and words[0] == "run" else len(words)
    if words[:1] == ["nvcc"]:  # all that follows is nvcc's, `--help` too
        chosen, rest = parser.parse_args(words[:1]), words[1:]
    else:
        chosen, rest = parser.parse_known_args(words[:end])
    chosen.program_arguments = words[end + 1 :]
    if rest and chosen.command not in (_check, _run, _lab, _nvcc):
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    try:
        code: int = chosen.command(chosen, rest)
    except WorkbenchError as error:
        print(f"gpukernel: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return code


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="gpukernel", description="Check, run and time GPU kernels.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, function: object, summary: str, **details: Any) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False, **details)
        added.set_defaults(command=function)
        return added

    lab = command("lab", _lab, "open JupyterLab on a copy of the notebooks", epilog="Other options go to JupyterLab.")
    lab.add_argument("--folder", type=Path, default=Path("gpukernel-notebooks"), help="default: %(default)s")
    check = command(
        "check",
        _check,
        "show the diagnostics of .cu, .hip, .cl and .ipynb files; nothing in them is run",
        usage="%(prog)s [--format text|json] [options of %%%%gpukernel] FILE...",
    )
    check.add_argument("--format", choices=("text", "json"), default="text")
    run = command(
        "run",
        _run,
        "run a program with a main(), from its sources or as `nvcc` built it; its output and exit code pass through",
        usage="%(prog)s [--format text|json] [options of %%%%gpukernel] FILE... [-- ARGUMENT...]",
    )
    run.add_argument("--format", choices=("text", "json"), default="text")
    command("nvcc", _nvcc, "build as nvcc does; the program runs on a GPU if it finds one, and else on the CPU device")
    prepare = command("prepare", _prepare, "do now the one-time work that a first cell would wait for")
    prepare.add_argument("--all-users", action="store_true", help="keep it in this installation, for all its users")
    command("info", _info, "list the devices and tools")
    command("selftest", _selftest, "run the main paths on each device, and print a table for a bug report")
    explain = command("explain", _explain, "show the page of a warning group, or list the groups")
    explain.add_argument("group", nargs="?", default="")
    explain.add_argument("--all", action="store_true", help="show every page")
    return parser


def _info(chosen: argparse.Namespace, rest: list[str]) -> int:
    from workbench.devices import info

    print(info.describe())
    return 0


def _selftest(chosen: argparse.Namespace, rest: list[str]) -> int:
    from workbench.cli import selftest

    return 0 if selftest.run() else 1


def _prepare(chosen: argparse.Namespace, rest: list[str]) -> int:
    from workbench.cli import preparation

    preparation.prepare(chosen.all_users)
    return 0


def _explain(chosen: argparse.Namespace, rest: list[str]) -> int:
    from workbench.checks import explain

    print(explain.manual() if chosen.all else explain.page(chosen.group), end="")
    return 0


def _lab(chosen: argparse.Namespace, rest: list[str]) -> int:
    shipped = next(folder for folder in (_HERE / "notebooks", _HERE.parent / "notebooks") if folder.is_dir())
    first = min(shipped.glob("*.ipynb")).name
    try:
        for path in (path for pattern in ("*.ipynb", "*/*.svg", "*/*.md") for path in shipped.glob(pattern)):
            if not os.path.lexists(copy := chosen.folder / path.relative_to(shipped)):  # it may hold a learner's work
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, copy)
    except OSError as error:
        raise OptionError(f"cannot copy the notebooks to `{chosen.folder}`: {error.strerror}; see --folder") from None
    settings = [f"--ServerApp.root_dir={chosen.folder.absolute()}", f"--LabApp.default_url=/lab/tree/{first}"]
    if os.geteuid() == 0:
        settings.append("--allow-root")  # as one is in most containers
    startup = str(_HERE / "notebook/startup.py")
    if os.environ.get("PYTHONSTARTUP", startup) != startup:
        os.environ["GPUKERNEL_OWN_STARTUP"] = os.environ["PYTHONSTARTUP"]
    os.environ["PYTHONSTARTUP"] = startup
    warming_up = [sys.executable, "-P", "-c", "from workbench import api; api.prepare()"]
    subprocess.Popen(warming_up, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL)  # a cell meets any failure again
    os.execv(sys.executable, [sys.executable, "-m", "jupyterlab", *settings, *rest])


def _check(chosen: argparse.Namespace, rest: list[str]) -> int:
    flags, paths = _flags_and_paths(rest)
    results = [result for path in paths for result in _reports(path, flags)]
    for path in (path for path in paths if all(path != checked for checked, _, _ in results)):
        kinds = "`%%gpukernel`, `%%cuda` or `%%writefile` with a kernel's source"
        print(f"gpukernel: no cell of `{path}` was checked, since none is {kinds}", file=sys.stderr)
    if chosen.format == "json":
        records = [
            output.record(diagnostic, report) | ({} if cell is None else {"file": str(path), "cell": cell})
            for path, cell, report in results
            for diagnostic in report.diagnostics
        ]
        print(json.dumps(records, indent=2))
    else:
        color = output.has_color(sys.stdout)
        for _, _, report in results:
            print(report.text(color) + "\n\n" if report.diagnostics else "", end="")
        whole = Report(tuple(d for _, _, report in results for d in report.diagnostics))
        print(whole.summary if results else "no cell was checked")
    return int(not all(report.ok for _, _, report in results))


def _run(chosen: argparse.Namespace, rest: list[str]) -> int:
    from workbench.cli import running

    flags, paths = _flags_and_paths(rest)
    return running.run(paths, flags, chosen.program_arguments, as_json=chosen.format == "json")


def _nvcc(chosen: argparse.Namespace, rest: list[str]) -> int:
    from workbench.cli import nvcc

    return nvcc.main(rest)


def _flags_and_paths(words: list[str]) -> tuple[list[str], list[Path]]:
    flags: list[str] = []
    paths: list[Path] = []
    wants_value = False
    for word in words:
        if wants_value or word.startswith("-"):
            flags.append(word)
            wants_value = not wants_value and options.takes_value(word)
        else:
            paths.append(Path(word))
    options.parse(flags)
    if missing := [path for path in paths if not path.is_file()]:
        raise OptionError(f"`{missing[0]}` is not a file")
    if not paths:
        raise OptionError("the command needs a file")
    return flags, paths


def _reports(path: Path, flags: list[str]) -> Iterator[tuple[Path, int | None, Report]]:
    from workbench import api
    from workbench.notebook import saved

    if path.suffix.lower() == ".ipynb":
        yield from ((path, number, report) for number, report in saved.check(path, flags))
    else:
        yield path, None, api.check(path, flags=flags)
