"""`gpukernel nvcc`: takes nvcc's command line, and builds programs that run with or without a GPU."""

import os
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from workbench.cli import output
from workbench.core import nvcc_flags
from workbench.core.diagnostics import Report
from workbench.core.nvcc_flags import Command
from workbench.errors import CompileError, OptionError
from workbench.host.standalone.files import OutputFile
from workbench.system import cache
from workbench.system.worker import Died, Worker

if TYPE_CHECKING:
    from workbench.host.standalone.driver import Driver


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
        program = _build(command, paths, given)
    except CompileError as error:
        _say(error.report)
        return 1
    except Died as cause:
        _say(f"gpukernel nvcc: the compiler crashed ({cause})")
        return 1
    if program and "-run" in command.settings:
        _exec(program.absolute(), *filter(None, command.settings.get("-run-args", "").split(",")))
    return 0


def _build(command: Command, paths: list[Path], given: Path | None) -> Path | None:
    """Builds in a child process, and writes what that sends. Returns the program's path, if there is one."""

    def listen(event: OutputFile | str | Report) -> None:
        if isinstance(event, OutputFile):
            event.write()
        else:
            _say(event)

    scratch = cache.Scratch()
    worker: Worker[Driver] = Worker("workbench.host.standalone.driver:Driver")
    try:
        return worker.remote(listen=listen).build(command, paths, given, scratch.path)
    finally:
        worker.stop()


def _exec(program: Path, *arguments: str) -> NoReturn:
    """Replaces this process with a program, which then gets the signals that are meant for the command."""
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        os.execv(program, [str(program), *arguments])
    except OSError as error:
        raise OptionError(f"cannot run `{program}`: {error.strerror}") from None


def _hand_to_nvidia(words: list[str]) -> int:
    from workbench.toolchain import headers, nvcc

    if compiler := nvcc.find():
        _exec(compiler, *words)
    if {"--version", "-V"} & set(words):
        major, minor = headers.cuda_version(headers.cuda())
        print(f"gpukernel nvcc: builds for the CPU device, with the headers of CUDA, release {major}.{minor}")
        return 0
    raise OptionError(f"these flags need NVIDIA's nvcc, which is not installed; {nvcc.install_advice(12)}")


def _say(what: str | Report) -> None:
    text = what if isinstance(what, str) else what.text(output.has_color(sys.stderr))
    if text:
        print(text, file=sys.stderr)
