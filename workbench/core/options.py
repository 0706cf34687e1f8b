"""One parser for the magic's options, `flags=` and the command line."""

import math
import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from workbench.core import gpus, targets
from workbench.core.diagnostics import SANITIZED_GROUPS
from workbench.core.text import pasted
from workbench.errors import OptionError, nearest, unknown

LANGUAGES = ("cuda", "hip", "opencl")
DEVICE_KINDS = ("cpu", "cuda", "opencl")
"""The folders in `devices/`. `auto` takes the last that offers a device."""
DEVICES = ("auto", *DEVICE_KINDS)
Tracking = Literal["off", "budget", "all"]


@dataclass(frozen=True)
class Options:
    # What the source means
    lang: str | None = None
    target: str | None = None
    gpu: str | None = None
    defines: tuple[str, ...] = ()
    undefines: tuple[str, ...] = ()
    include_folders: tuple[str, ...] = ()
    pre_includes: tuple[str, ...] = ()
    standard: str = "c++17"
    opencl_standard: str = "CL2.0"
    relocatable: bool = False
    # How it is judged
    warnings: tuple[str, ...] = ()
    poison_fp64: bool = False
    emulate_fp64: bool = False
    force: bool = False
    # How it is compiled and run
    device: str = "auto"
    optimization: str | None = None
    """The `-O` level. As in nvcc, device code is fully optimised by default, and host code not at all."""
    fast_math: bool = False
    fuses: bool = True
    """Whether a product and a sum may become one `fma`."""
    flushes: bool = False
    """Whether subnormal floats become 0."""
    line_info: bool = False
    default_stream: str = "legacy"
    ptxas: tuple[str, ...] = ()
    host_compiler: tuple[str, ...] = ()
    linker_lists: tuple[str, ...] = ()
    libraries: tuple[str, ...] = ()
    library_folders: tuple[str, ...] = ()
    needless: tuple[object, ...] = ()
    """Options of nvcc's that are always in force here, or have no meaning."""
    arguments: str = ""
    timeout: float | None = None
    tracking: Tracking = "budget"
    keep_in: str | None = None
    # What a cell does besides
    check_only: bool = False
    bench: bool = True
    profile: bool = False
    trace: bool = False
    assignments: tuple[str, ...] = ()
    stdin: str | None = None
    result: str | None = None
    name: str | None = None
    match: str | None = None

    @property
    def linker(self) -> list[str]:
        return [word for words in self.linker_lists for word in re.split(r"[,\s]+", words) if word]

    @property
    def arithmetic_flags(self) -> list[str]:
        """The flags of nvcc and NVRTC that change how floats are computed."""
        flags = {"--use_fast_math": self.fast_math, "--fmad=false": not self.fuses, "--ftz=true": self.flushes}
        return [flag for flag, is_set in flags.items() if is_set]


Reader = Callable[[str], Any]
"""Turns an option's text into its value, or raises ValueError with what was expected."""


def _one_of(what: str, *choices: str) -> Reader:
    def read(text: str) -> str:
        if text not in choices:
            raise OptionError(unknown(what, text, choices))
        return text

    return read


def _matching(pattern: str, expected: str) -> Reader:
    def read(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(expected)
        return text

    return read


def _device(text: str) -> str:
    kind, _, number = text.partition(":")
    is_numbered = kind in DEVICE_KINDS[1:] and re.fullmatch("[0-9]+", number)
    return text if is_numbered else str(_one_of("device", *DEVICES)(text))


def _architecture(text: str) -> str | None:
    return None if text == "native" else _target(re.sub(r"^compute_", "sm_", text))


def _target(text: str) -> str:
    target = targets.named(text)
    return target.name + target.features


def _gencode(text: str) -> str | None:
    return _architecture(text.removeprefix("arch=").partition(",")[0])


def _boolean(text: str) -> bool:
    return bool(_matching("true|false", "true or false")(text) == "true")


def _register_limit(text: str) -> str:
    return f"--maxrregcount={_matching('[0-9]+', 'a number of registers')(text)}"


def _seconds(text: str) -> float:
    if not re.fullmatch(r"(\d+\.?\d*|\.\d+)(e-?\d+)?", text) or not 0 < float(text) < math.inf:
        raise ValueError("a number of seconds above 0")
    return float(text)


def _words(text: str) -> str:
    try:
        shlex.split(text)
    except ValueError:
        raise ValueError("words with their quotations closed") from None
    return text


_NAME = r"[^\W\d]\w*"
_CXX = [f"{dialect}++{year}" for dialect in ("c", "gnu") for year in (11, 14, 17, 20)]


class Option(NamedTuple):
    """The one declaration of an option, from which come the parser, the magic's help and the table in docs/cells.md."""

    spellings: str
    """The option's spellings, separated by spaces. The first is the one to show."""
    field: str
    value: Reader | bool | str
    """A reader for an option that takes a value; otherwise what the option sets its field to."""
    help: str
    metavar: str = ""

    @property
    def usage(self) -> str:
        return f"{self.spellings.split()[0]} {self.metavar}".strip()


_FOLDER = _matching(r"[^\0]+", "a folder")
_GROUPS = "turn a warning group on or off, or make it an error; these, `-Wall` and `-w` work as in clang"

OPTIONS = (
    Option(
        "--lang",
        "lang",
        _one_of("language", *LANGUAGES),
        "the language, which is otherwise told from the source",
        "|".join(LANGUAGES),
    ),
    Option(
        "--target",
        "target",
        _target,
        "the GPU to check for, such as `sm_80`; the CPU device takes its limits too",
        "NAME",
    ),
    Option(
        "-arch --gpu-architecture",
        "target",
        _architecture,
        "the same, as nvcc spells it; `native` is the attached GPU",
        "NAME",
    ),
    Option("-gencode", "target", _gencode, "the same, from the `arch` part", "arch=NAME,code=NAME"),
    Option(
        "--gpu",
        "gpu",
        lambda text: gpus.named(text).name,
        "the GPU to estimate times for, such as `A100` or `RTX4090`; it sets the target too",
        "NAME",
    ),
    Option(
        "--device",
        "device",
        _device,
        "where to run; `auto` is a GPU if there is one, and `cuda:1` is the second",
        "|".join(DEVICES),
    ),
    Option(
        "-D", "defines", _matching(rf"{_NAME}(\(.*?\))?(=.*)?", "NAME or NAME=VALUE"), "define a macro", "NAME[=VALUE]"
    ),
    Option("-U", "undefines", _matching(_NAME, "a macro's name"), "undefine a macro", "NAME"),
    Option(
        "-include --pre-include", "pre_includes", _matching(r"[^\0]+", "a header"), "include a header first", "FILE"
    ),
    Option("-I", "include_folders", _FOLDER, "look for headers in a folder", "FOLDER"),
    Option(
        "-O --optimize",
        "optimization",
        _matching("[0-3]", "a level from 0 to 3"),
        "the optimisation level; by default 3 for kernels and 0 for host code",
        "LEVEL",
    ),
    Option("-std --std", "standard", _one_of("standard", *_CXX), "the C++ standard; by default `c++17`", "NAME"),
    Option(
        "-cl-std",
        "opencl_standard",
        _one_of("standard", "CL1.0", "CL1.1", "CL1.2", "CL2.0", "CL3.0"),
        "the OpenCL C standard; by default `CL2.0`",
        "NAME",
    ),
    Option(
        "--use_fast_math -use_fast_math", "fast_math", True, "use quicker and less exact math functions, as in nvcc"
    ),
    Option("-fmad --fmad", "fuses", _boolean, "let a product and a sum become one `fma`, as by default", "true|false"),
    Option("-ftz --ftz", "flushes", _boolean, "flush subnormal floats to zero", "true|false"),
    Option("-lineinfo", "line_info", True, "keep line numbers in a GPU's code, for a profiler"),
    Option(
        "-rdc --relocatable-device-code",
        "relocatable",
        _boolean,
        "let device code use other files' functions and variables, and launch kernels",
        "true|false",
    ),
    Option(
        "--default-stream -default-stream",
        "default_stream",
        _one_of("default stream", "legacy", "null", "per-thread"),
        "the stream that a program's stream 0 is, as in nvcc",
        "legacy|per-thread",
    ),
    Option("-Xptxas --ptxas-options", "ptxas", str, "pass an option to NVIDIA's assembler", "OPTION"),
    Option(
        "-maxrregcount --maxrregcount", "ptxas", _register_limit, "limit the registers of a thread on a GPU", "COUNT"
    ),
    Option(
        "-Xcompiler --compiler-options", "host_compiler", str, "pass an option to a program's host compiler", "OPTION"
    ),
    Option("-Xlinker --linker-options", "linker_lists", str, "pass an option to a program's linker", "OPTION"),
    Option(
        "-l",
        "libraries",
        _matching(r"\w[\w.+-]*", "a library's name, such as cublas"),
        "link a program with a library",
        "NAME",
    ),
    Option("-L", "library_folders", _FOLDER, "look for libraries in a folder", "FOLDER"),
    Option(
        "--extended-lambda --expt-extended-lambda --expt-relaxed-constexpr -g -G -m64",
        "needless",
        True,
        "accepted as in nvcc, and without effect; extended lambdas and relaxed `constexpr` are always on",
    ),
    Option("--args", "arguments", _words, "a program's command-line arguments", '"..."'),
    Option(
        "--stdin",
        "stdin",
        str,
        "a program's standard input, in place of the keyboard: a Python string, bytes or path",
        "EXPRESSION",
    ),
    Option("--check-only", "check_only", True, "show the report, and neither compile nor raise"),
    Option("--force", "force", True, "compile although the checker found errors"),
    Option("--poison-fp64", "poison_fp64", True, "on a target without FP64, refuse only the kernels that reach it"),
    Option("--emulate-fp64", "emulate_fp64", True, "on a target without FP64, allow it"),
    Option("--no-bench", "bench", False, "launch once, with no timing and no plot"),
    Option("--bench", "bench", True, "time the launch, which is the default; it undoes a configured `--no-bench`"),
    Option(
        "--profile",
        "profile",
        True,
        "count what each line of a launch or a program does, estimate its time, and give advice",
    ),
    Option("--trace", "trace", True, "step through a block of a launch, a call or a program, with its variables"),
    Option("--sanitize", "tracking", "all", "look for races in every block; with a GPU, run on the CPU device as well"),
    Option("--no-sanitize", "tracking", "off", "run optimised code, with bounds checks and no search for races"),
    Option("--timeout", "timeout", _seconds, "stop a launch or program that runs longer", "SECONDS"),
    Option(
        "--set",
        "assignments",
        _matching(rf"{_NAME}(::{_NAME})*=.+", "NAME=EXPRESSION"),
        "fill a `__constant__` or `__device__` variable from Python before the launch",
        "NAME=EXPRESSION",
    ),
    Option(
        "--result",
        "result",
        _matching(_NAME, "a Python name"),
        "keep `report`, `module`, `run`, `timing`, `estimate`, `profile` and `trace` as attributes of a Python name",
        "NAME",
    ),
    Option(
        "--name",
        "name",
        _matching(r"\w[\w.+-]*(/\w[\w.+-]*)*", "a file name such as helpers.cuh"),
        'let later cells `#include "FILE"` to get this one',
        "FILE",
    ),
    Option("--match", "match", str, "show what a matcher finds in the source", "EXPRESSION"),
    Option(
        "--keep",
        "keep_in",
        _FOLDER,
        "keep the LLVM IR, PTX and C++ of a build and its launches, for debugging the workbench",
        "FOLDER",
    ),
)

_BY_SPELLING = {spelling: option for option in OPTIONS for spelling in option.spellings.split()}
_SWITCHES = {name: (each.field, each.value) for name, each in _BY_SPELLING.items() if not callable(each.value)}
_VALUED = {name: (each.field, each.value) for name, each in _BY_SPELLING.items() if callable(each.value)}
_JOINED = ("-D", "-U", "-I", "-O", "-L", "-l")
_TAKE_OPTIONS = (
    "-Xptxas",
    "--ptxas-options",
    "-Xcompiler",
    "--compiler-options",
    "-Xlinker",
    "--linker-options",
    "--args",
)
_OF_NVCC = {
    "defines",
    "undefines",
    "pre_includes",
    "optimization",
    "standard",
    "fast_math",
    "fuses",
    "flushes",
    "ptxas",
}
_OF_NVCC |= {"line_info", "relocatable", "default_stream", "host_compiler", "linker_lists", "needless"}
_WARNING = re.compile(r"-w|-W[\w#+=-]+")


def names() -> list[str]:
    return [*_SWITCHES, *_VALUED]


def described() -> list[tuple[str, str]]:
    """The usage and the help of each option."""
    return [("-WGROUP, -Wno-GROUP, -Werror[=GROUP]", _GROUPS), *((each.usage, each.help) for each in OPTIONS)]


def as_markdown() -> str:
    """The table in docs/cells.md."""
    rows = ("| `{}` | {} |".format(usage.replace("|", r"\|"), help) for usage, help in described())
    return "\n".join(["| option | meaning |", "| --- | --- |", *rows]) + "\n"


def is_nvccs(name: str) -> bool:
    """Whether nvcc has an option of ours too, and needs it to build the same program."""
    return name in _BY_SPELLING and _BY_SPELLING[name].field in _OF_NVCC


def decides_only_the_run(word: str) -> bool:
    """Whether a word, with its value joined to it, says how a program is run and not what it means."""
    option = _BY_SPELLING.get(word.partition("=")[0])
    return option.field in ("tracking", "timeout", "profile") if option else bool(_WARNING.fullmatch(word))


def macro_name(define: str) -> str:
    """The name in the value of a `-D` flag, such as `N=4` or `TWICE(x)=2*x`."""
    return re.split("[=(]", define)[0]


def takes_value(word: str) -> bool:
    """Whether a word is an option that takes the next word as its value."""
    return word in _VALUED


def parse(words: Sequence[str], earlier: Options | None = None) -> Options:
    """The options that the words spell. Of two that contradict each other, the later wins."""
    if isinstance(words, str):
        raise OptionError(f"flags are a list of strings, such as {words.split() or ['-Wall']}")
    options = earlier or Options()
    remaining = map(str, words)
    for word in remaining:
        field, value = _read(word, remaining)
        current = getattr(options, field)
        if field == "defines":
            macro = macro_name(value)
            current = tuple(each for each in current if macro_name(each) != macro)
            options = replace(options, undefines=tuple(each for each in options.undefines if each != macro))
        change: dict[str, Any] = {field: (*current, value) if isinstance(current, tuple) else value}
        if word.removeprefix("-Werror=") in SANITIZED_GROUPS:  # a pass must mean that every block was looked at
            change["tracking"] = "all"
        if field == "gpu":
            change["target"] = gpus.named(value).target.name
        options = replace(options, **change)
    return options


def outranked(own: Options, flags: Sequence[str]) -> Options:
    """A cell's options, under the flags of whoever checks it. In clang `-w` and `-Wno-error=` win from any position."""
    given = parse(flags).warnings
    kept = [flag for flag in own.warnings if not (given and flag == "-w")]
    if "-Werror" in given:
        kept = [flag for flag in kept if not flag.startswith("-Wno-error")]
    return parse(flags, replace(own, warnings=tuple(kept)))


def _read(word: str, remaining: Iterator[str]) -> tuple[str, Any]:
    if word in _SWITCHES:
        return _SWITCHES[word]
    if _WARNING.fullmatch(word):
        return "warnings", word
    if word in _VALUED:
        name, text = word, next(remaining, None)
        if text is None or (text.startswith("--") and name not in _TAKE_OPTIONS):
            raise OptionError(f"`{name}` needs a value after it")
    elif word.startswith(_JOINED) and word.partition("=")[0] not in _SWITCHES:
        name, text = word[:2], word[2:]
    else:
        name, _, text = word.partition("=")
    if name in _SWITCHES:
        raise OptionError(f"`{name}` takes no value")
    if name not in _VALUED:
        if cause := pasted(name):
            raise OptionError(f"there is no option `{name}`: {cause}")
        suggestion = nearest(name, names())
        advice = f"; did you mean `{suggestion}`?" if suggestion else ""
        raise OptionError(f"there is no option `{name}`{advice}")
    field, reader = _VALUED[name]
    try:
        return field, reader(text)
    except OptionError:
        raise
    except ValueError as expected:
        raise OptionError(f"`{name}` takes {expected}, not `{text}`") from None
