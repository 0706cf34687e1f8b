"""`gpukernel nvcc`: takes nvcc's command line, and builds programs that run with or without a GPU."""

import os
import subprocess
import sys
from pathlib import Path

from workbench.cli import output
from workbench.core import nvcc_flags
from workbench.core.diagnostics import Report
from workbench.core.nvcc_flags import Command
from workbench.errors import CompileError, OptionError
from workbench.host.standalone import files
from workbench.host.standalone.building import Builder, Built
from workbench.system import cache
from workbench.toolchain import clang, headers, nvcc

_SOURCES = (".cu", ".cpp", ".cc", ".cxx", ".c", ".hip")


def main(words: list[str]) -> int:
    try:
        command = nvcc_flags.read(words)
    except OptionError:
        if not any(word in nvcc_flags.BUILDING_NO_PROGRAM for word in words):
            raise
        command = Command(builds_no_program=True)
    if command.builds_no_program or command.mode == "-shared":
        return _hand_to_nvidia(words)
    paths = [Path(name) for name in command.files]
    if missing := [path for path in paths if not path.is_file()]:
        raise OptionError(f"`{missing[0]}` is not a file")
    if not paths:
        raise OptionError("`nvcc` needs a file")
    given = Path(command.settings["-o"]) if "-o" in command.settings else None
    if given and given.exists() and any(given.samefile(path) for path in paths):
        raise OptionError(f"`-o {given}` would overwrite one of the inputs")
    try:
        return _build(command, paths, given)
    except CompileError as error:
        _say(error.report)
        return 1


def _build(command: Command, paths: list[Path], given: Path | None) -> int:
    builder = Builder(command, _say)
    sources = [path for path in paths if path.suffix in _SOURCES or ("-x" in command.settings and not _is_built(path))]
    if strangers := [path for path in paths if path not in sources and not _is_built(path)]:
        raise OptionError(f"`{strangers[0]}` is neither a source, an object nor a library; `-x cu` takes it as CUDA")
    if command.mode in ("-c", "-dc"):
        if given and len(sources) > 1:
            raise OptionError(f"`-o` names one file, and `{command.mode}` makes one for each source")
        for source in sources:
            built, target = builder.compile(source), given or Path(source.with_suffix(".o").name)
            built.contents.write(target, built.elf, is_executable=False)
            _write_dependencies(command, built, source, target)
        return 0
    inputs = [builder.compile(path) if path in sources else path for path in paths]
    if command.mode == "-lib":
        _write_library(inputs, given or Path("a.a"))
    elif command.mode == "-dlink":  # the final link does that
        files.replace_file(given or Path("a_dlink.o"), builder.empty_object())
    else:
        built, target = builder.link(inputs), given or Path("a.out")
        built.contents.write(target, built.elf, is_executable=True)
        if "-run" in command.settings:
            arguments = filter(None, command.settings.get("-run-args", "").split(","))
            return subprocess.run([target.absolute(), *arguments]).returncode
    return 0


def _is_built(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) in (b"\x7fELF", b"!<ar")


def _write_library(inputs: list[Built | Path], target: Path) -> None:
    scratch, objects = cache.Scratch(), []
    for number, each in enumerate(inputs):
        objects.append(scratch.path / f"{number}.o" if isinstance(each, Built) else each)
        if isinstance(each, Built):
            each.contents.write(objects[-1], each.elf, is_executable=False)
    clang.archive(objects, scratch.path / "library.a")
    files.replace_file(target, (scratch.path / "library.a").read_bytes())


def _write_dependencies(command: Command, built: Built, source: Path, target: Path) -> None:
    """Writes the rule of `-MD` or `-MMD`, which names the user's own headers."""
    if command.settings.keys() & {"-MD", "-MMD"}:
        included = [path for unit in built.contents.units for path in unit.included]
        names = [
            name.replace(" ", r"\ ") for name in (command.settings.get("-MT", str(target)), str(source), *included)
        ]
        rules = f"{names[0]}: {' '.join(names[1:])}\n" + "".join(f"{name}:\n" for name in names[2:])
        files.replace_file(Path(command.settings.get("-MF") or target.with_suffix(".d")), os.fsencode(rules))


def _hand_to_nvidia(words: list[str]) -> int:
    if compiler := nvcc.find():
        return subprocess.run([compiler, *words]).returncode
    if {"--version", "-V"} & set(words):
        major, minor = headers.cuda_version(headers.cuda())
        print(f"gpukernel nvcc: builds for the CPU device, with the headers of CUDA, release {major}.{minor}")
        return 0
    raise OptionError(f"these flags need NVIDIA's nvcc, which is not installed; {nvcc.install_advice(12)}")


def _say(what: str | Report) -> None:
    text = what if isinstance(what, str) else what.text(output.has_color(sys.stderr))
    if text:
        print(text, file=sys.stderr)
