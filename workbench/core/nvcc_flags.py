"""Reads a command line of nvcc's, for `gpukernel nvcc`, `%%cuda -c` and `wb.load_inline`."""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from workbench.core import options, targets
from workbench.errors import OptionError

# nvcc's long names, and the short ones by which the tables below know them.
_NAMES = """
    output-file:o compile:c device-c:dc device-link:dlink lib:lib run:run run-args:run-args x:x link:link
    shared:shared ptx:ptx cubin:cubin fatbin:fatbin preprocess:E cuda:cuda version:V help:h list-gpu-arch:arch-ls
    list-gpu-code:code-ls generate-dependencies:M generate-nonsystem-dependencies:MM dryrun:dryrun
    generate-dependencies-with-compile:MD generate-nonsystem-dependencies-with-compile:MMD dependency-output:MF
    dependency-target-name:MT generate-dependency-targets:MP include-path:I system-include:isystem define-macro:D
    undefine-macro:U library:l library-path:L generate-code:gencode gpu-code:code gpu-architecture:arch
    compiler-bindir:ccbin threads:t cudart:cudart machine:m debug:g device-debug:G profile:pg verbose:v
    generate-line-info:lineinfo disable-warnings:w Werror:Werror keep:keep keep-dir:keep-dir
    resource-usage:res-usage restrict:restrict dlink-time-opt:dlto prec-div:prec-div prec-sqrt:prec-sqrt
    diag-suppress:diag-suppress dopt:dopt nvlink-options:Xnvlink options-file:optf split-compile:split-compile
"""
_SHORT = {f"--{long}": f"-{short}" for long, short in (pair.split(":") for pair in _NAMES.split())}
MODES = ("-c", "-dc", "-dlink", "-lib", "-shared")
BUILDING_NO_PROGRAM = (
    "-ptx",
    "-cubin",
    "-fatbin",
    "-E",
    "-cuda",
    "-V",
    "-h",
    "-arch-ls",
    "-code-ls",
    "-M",
    "-MM",
    "-dryrun",
)
# These change no result of the CPU device's.
_IGNORED = {
    *("-link", "-pg", "-v", "-keep", "-restrict", "-dlto", "-MP", "-m64", "-src-in-ptx", "--source-in-ptx"),
    *("-extended-lambda", "-expt-extended-lambda", "-expt-relaxed-constexpr", "-use-local-env", "--use-local-env"),
    *(f"{dashes}{name}" for dashes in ("-", "--") for name in (
        "forward-unknown-to-host-compiler", "forward-unknown-to-host-linker", "allow-unsupported-compiler",
        "Wno-deprecated-gpu-targets", "Wreorder", "Wdefault-stream-launch", "Wext-lambda-captures-this",
        "extra-device-vectorization", "no-exceptions",
    )),
}  # fmt: skip
_IGNORED_WITH_VALUE = {
    "-code",
    "-ccbin",
    "-t",
    "-cudart",
    "-m",
    "-keep-dir",
    "-prec-div",
    "-prec-sqrt",
    "-diag-suppress",
}
_IGNORED_WITH_VALUE |= {"-Xcudafe", "-Xnvlink", "-Xfatbin", "-dopt", "-split-compile", "-Werror"}
_OWN_WITH_VALUE = {
    "-o",
    "-x",
    "-run-args",
    "-MF",
    "-MT",
    "-isystem",
    "-optf",
    "-arch",
    "-gencode",
    "-l",
    "-L",
    "-I",
    "-D",
    "-U",
}
_NVCC_WARNINGS = (
    "all-warnings",
    "cross-execution-space-call",
    "reorder",
    "default-stream-launch",
    "deprecated-declarations",
)
_LISTS = ("-l", "-L", "-I", "-isystem")
_HOST_COMPILER_FLAG = re.compile(r"-f[\w=-]+|-m(arch|tune|avx|sse|fma)[\w=.-]*|-pthread|-pedantic|-Wp,.*")


@dataclass
class Command:
    flags: list[str] = field(default_factory=list)
    """The workbench's options that mean the same."""
    files: list[str] = field(default_factory=list)
    mode: str = ""
    """One of `MODES`, or nothing for a program."""
    builds_no_program: bool = False
    settings: dict[str, str] = field(default_factory=dict)
    """The values of `-o`, `-x`, `-run`, `-run-args` and the options for dependency files, where they are given."""
    for_nvcc: list[str] = field(default_factory=list)
    """The words that NVIDIA's nvcc needs besides the files, the mode, `-o` and the target."""
    architecture: list[str] = field(default_factory=list)
    """The words that name the target."""


def in_our_words(words: Sequence[str]) -> list[str]:
    """The options that mean what nvcc's do, where the workbench chooses the files and their names."""
    command = read(words)
    if command.builds_no_program or command.mode not in ("", "-dc"):
        raise OptionError("these flags ask for something other than a program; `gpukernel nvcc` takes them")
    if command.files:
        raise OptionError(f"there is no option `{command.files[0]}`; name a library with `-l`")
    return command.flags


def read(words: Sequence[str]) -> Command:
    """Parses nvcc's arguments, among which may be our own, such as `--no-sanitize`. Raises OptionError."""
    command = Command()
    _read_words(command, words)
    return command


def _read_words(command: Command, words: Sequence[str], open_files: tuple[str, ...] = ()) -> None:
    """`open_files` are the options files that are being read, outermost first."""
    remaining = iter(words)
    for word in remaining:
        if word.startswith("-"):
            _read_option(command, word, remaining, open_files)
        else:
            command.files.append(word)


def _read_option(command: Command, word: str, remaining: Iterator[str], open_files: tuple[str, ...]) -> None:
    name, equals, value = word.partition("=")
    name, written = _SHORT.get(name, name), [word]
    if word.startswith(("-l", "-L", "-I", "-D", "-U")) and word[2:] and name not in (*_IGNORED, *MODES, "-lineinfo"):
        name, equals, value = word[:2], "=", word[2:].removeprefix("=")
    elif re.fullmatch(r"-t\d+", word):
        name, equals = "-t", "="
    is_ours = word.startswith("-Werror=") and value not in _NVCC_WARNINGS
    if not equals and (name in (*_IGNORED_WITH_VALUE, *_OWN_WITH_VALUE) or options.takes_value(name)):
        if (following := next(remaining, None)) is None:
            raise OptionError(f"`{word}` needs a value after it")
        written, value, equals = [word, following], following, "="
    if name in MODES:
        command.mode = name
        if name in ("-dc", "-dlink"):
            _apply(command, "-rdc=true")
    elif name in BUILDING_NO_PROGRAM:
        command.builds_no_program = True
    elif name in ("-o", "-x", "-run", "-run-args", "-MD", "-MMD", "-MF", "-MT"):
        command.settings[name] = value
    elif name in ("-arch", "-gencode"):
        command.architecture += written
        _choose_target(command, name, value)
    elif name == "-optf":
        _read_file(command, value, open_files)
    elif name in _IGNORED or (name in _IGNORED_WITH_VALUE and not is_ours):
        command.for_nvcc += written
    elif _HOST_COMPILER_FLAG.fullmatch(word) and name not in options.names():
        command.for_nvcc.append(f"-Xcompiler={word}")
        _apply(command, f"-Xcompiler={word}")
    elif word.startswith("-Wl,"):
        command.for_nvcc.append(f"-Xlinker={word[4:]}")
        _apply(command, f"-Xlinker={word[4:]}")
    else:
        _apply(command, *_translated(name, equals, value))
        if name in (*_LISTS, "-w", "-res-usage") or options.is_nvccs(name) or re.fullmatch(r"-O\d", name):
            command.for_nvcc += written


def _translated(name: str, equals: str, value: str) -> list[str]:
    if name in _LISTS:
        return [("-I" if name == "-isystem" else name) + item for item in value.split(",")]
    if name in ("-D", "-U"):
        return [name + value]
    return ["-Xptxas=-v"] if name == "-res-usage" else [name + equals + value]


def _apply(command: Command, *words: str) -> None:
    options.parse(words)
    command.flags += words


def _choose_target(command: Command, name: str, value: str) -> None:
    """Sets the target. Of several architectures, the last that the workbench knows counts."""
    if value in ("all", "all-major"):
        return
    try:
        _apply(command, f"{name}={value}")
    except OptionError:
        if name == "-arch":
            raise
    target = options.parse(command.flags).target
    if target and targets.named(target).vendor != "nvidia":
        raise OptionError(f"`{name}` takes an architecture of NVIDIA's, such as `sm_80`, not `{value}`")


def _read_file(command: Command, path: str, open_files: tuple[str, ...]) -> None:
    if path in open_files:
        raise OptionError(f"the options file `{path}` includes itself")
    try:
        words = shlex.split(Path(path).read_text(errors="replace"))
    except (OSError, ValueError) as error:
        raise OptionError(f"cannot read the options in `{path}`: {error}") from None
    _read_words(command, words, (*open_files, path))
