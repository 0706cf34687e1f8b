"""The clang and the linker inside the `ziglang` wheel: kernels to PTX, and C++ to a shared library."""

import functools
import itertools
import logging
import os
import re
import shlex
import subprocess
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path

from workbench.core.unit import Unit
from workbench.errors import WorkbenchError
from workbench.system import cache, exits, memory_files
from workbench.toolchain import dialects, headers, shared_objects
from workbench.toolchain.ir import branches, debug_info, demands, instrument, opencl, reader, undefined
from workbench.toolchain.ir.steps import Steps

COMPILE_DEADLINE = 600.0

# What merges, moves or drops accesses and barriers, or only costs time. Inlining and SROA remain.
_HIDING_PASSES = (
    *("simplifycfg", "early-cse", "instcombine", "globalopt", "ipsccp", "reassociate", "licm", "loop-rotate"),
    *("simple-loop-unswitch", "loop-idiom", "indvars", "loop-deletion", "loop-unroll-full", "loop-unroll"),
    *("memcpyopt", "loop-load-elim", "loop-sink", "tailcallelim", "loop-simplifycfg", "loop-vectorize"),
    *("vector-combine", "deadargelim"),
)
_HIDING_IN_THE_BACK_END = (
    *("-enable-tail-merge=0", "-disable-lsr", "-disable-machine-sink"),
    "-disable-nvptx-load-store-vectorizer",
)
_DESCRIBING_VARIABLES = ("-gline-directives-only", "-Xclang", "-debug-info-kind=standalone")

_log = logging.getLogger(__name__)


class Failed(Exception):
    """A tool refused its input. The message is what it printed."""


@functools.cache
def zig() -> Path:
    if path := headers.installed("ziglang/zig"):
        return path
    raise WorkbenchError("the CPU device needs the `ziglang` package, which is not installed")


def identity() -> tuple[str, int, int]:
    """Differs between two builds of the compiler; for cache keys."""
    status = zig().stat()
    return str(zig()), status.st_size, status.st_mtime_ns


def run(arguments: Sequence[str | Path], text: str = "", folder: str | None = None, files: Sequence[int] = ()) -> str:
    """Runs clang with `text` as its standard input, and returns its standard output."""
    return _tool(["clang", "-w", "-fno-crash-diagnostics", "-fno-temp-file", *arguments], text, folder, files)


def link(arguments: Sequence[str | Path], output: Path) -> None:
    _tool(["ld.lld", "-z", "now", "--threads=1", *arguments, "-o", output])


def archive(objects: Sequence[Path], output: Path) -> None:
    _tool(["ar", "qcs", output, *objects])


def _tool(arguments: Sequence[str | Path], text: str = "", folder: str | None = None, files: Sequence[int] = ()) -> str:
    command = [zig(), *arguments]
    _log.debug("running %s", shlex.join(map(str, command)))
    try:
        done = subprocess.run(
            command, input=text.encode(), capture_output=True, cwd=folder, pass_fds=files, timeout=COMPILE_DEADLINE
        )
    except subprocess.TimeoutExpired:
        raise Failed(f"error: the compiler was stopped after {COMPILE_DEADLINE:g} seconds") from None
    exits.raise_if_killed(f"`{arguments[0]}`", done.returncode)
    if done.returncode:
        raise Failed(done.stderr.decode(errors="replace"))
    return done.stdout.decode(errors="replace")


@dataclass(frozen=True)
class Intermediate:
    """A unit's device code as LLVM IR that no pass has touched. Each kind of PTX is made from it."""

    text: str = field(repr=False)
    architecture: str
    optimization: str
    library_folders: tuple[str, ...]
    support: Path | None = None
    """The C source of functions that it lacks."""
    fuses: bool = True

    @property
    def libraries(self) -> list[Path]:
        if not self.support:
            return []
        arguments = [*dialects.for_ptx(self.architecture), "-c", "-emit-llvm", "-O2", "-nostdinc", str(self.support)]
        key = identity(), arguments, self.support.read_bytes()
        return [cache.entry(".bc", key, lambda path: run([*arguments, "-o", path]))]

    def optimized_ptx(self, keeps_loops: bool = False) -> str:
        """If it `keeps_loops`, one whose count is unknown is not unrolled, and its subscripts stay subscripts."""
        switches = ["-opt-disable=globalopt"]  # it would split or fold variables, which must be the same in all kinds
        switches += ["-unroll-runtime=false", "-disable-lsr"] if keeps_loops else []
        return self._ptx(self.text, [f"-O{self.optimization}", *_for_llvm(switches)])

    def literal_ptx(self) -> str:
        """PTX with every access and barrier where the source has it, and with the sanitizer's `check` instructions."""
        return self._literally(_mark_checks)

    def stepping_ptx(self) -> str:
        """The literal PTX with the `trace` instructions of `steps`."""
        return replace(self, text=self.steps().text)._literally(_mark_checks)

    def steps(self) -> Steps:
        """The lines, variables and types of the user's functions, if the unit has debug information."""
        return _steps(self)

    def branch_counting_ptx(self) -> str:
        """PTX with every branch where the source has it, and with the profile's `count` instructions."""
        numbers = itertools.count()
        return self._literally(lambda function, module: branches.mark(function, numbers))

    def _literally(self, mark: Callable[[reader.Function, reader.Module], None]) -> str:
        module = reader.Module(self.text)
        for function in module.functions:
            if self._is_users(module.file_of(function)):
                mark(function, module)
        switches = [f"-opt-disable={','.join(_HIDING_PASSES)}", *_HIDING_IN_THE_BACK_END]
        return self._ptx(str(module), ["-O1", *_for_llvm(switches)])

    def _is_users(self, file: str | None) -> bool:
        return file not in (None, "", "/") and not os.path.join("/", file or "").startswith(self.library_folders)

    def shape_of(self, symbol: str) -> tuple[int, ...]:
        """The dimensions of a variable, which PTX has flattened."""
        return _read(self.text).shape_of(symbol)

    def _ptx(self, text: str, options: list[str]) -> str:
        arguments = ["-x", "ir", *dialects.for_ptx(self.architecture), "-S"]
        arguments.append(f"-ffp-contract={'fast' if self.fuses else 'off'}")
        needs_libdevice = self.support or "@__nv_" in text
        for library in [*self.libraries, headers.libdevice()] if needs_libdevice else []:
            arguments += ["-Xclang", "-mlink-builtin-bitcode", "-Xclang", str(library)]
        return run([*arguments, *options, "-", "-o", "-"], debug_info.without_variables(text))


_read = functools.lru_cache(maxsize=1)(reader.Module)


@functools.lru_cache(maxsize=4)
def _steps(intermediate: Intermediate) -> Steps:
    return Steps(intermediate.text, intermediate._is_users)


def _for_llvm(switches: Sequence[str]) -> list[str]:
    return [word for switch in switches for word in ("-mllvm", switch)]


def _mark_checks(function: reader.Function, module: reader.Module) -> None:
    demands.mark(function)
    instrument.mark(function)
    undefined.mark(function, module)


def front_arguments(unit: Unit, has_textures: bool = False) -> list[str]:
    """Clang's arguments for `intermediate`. Builds the precompiled preamble if need be."""
    # A loop without side effects must stay, and be seen to hang, where C++ would let it vanish.
    # A function that lacks its `return` must return, as it does under nvcc.
    common = [
        "-S",
        "-O3",
        "-fno-finite-loops",
        "-fno-strict-return",
        *(["-DGPUKERNEL_TEXTURES"] if has_textures else []),
    ]
    return with_preamble(dialects.invocation(unit, "device"), common)


def with_preamble(invocation: dialects.Invocation, common: list[str]) -> list[str]:
    """All arguments for a source. `common` are those that its precompiled preamble must share."""
    common = [*common, "-cuid=gpukernel"]  # so that host and device give a static variable the same name
    common.append("-DGPUKERNEL_COMPILES")

    def precompile(pch: Path) -> None:
        try:
            run([*invocation.shared, *common, "-Xclang", "-emit-pch", "-", "-o", pch], invocation.preamble)
        except Failed as failure:
            raise dialects.BrokenPreamble from failure

    return [*invocation.precompiled((identity(), common), precompile), *common]


def run_on(unit: Unit, arguments: Sequence[str | Path]) -> str:
    """Runs clang on a unit, whose cells it sees as files."""
    try:
        return _run_on_texts(unit, unit.texts, arguments)
    except Failed as failure:
        if not (changed := shared_objects.rewritten(str(failure), unit.texts)):
            raise
    return _run_on_texts(unit, {**unit.texts, **changed}, [*arguments, shared_objects.MACRO])


def _run_on_texts(unit: Unit, texts: Mapping[str, str], arguments: Sequence[str | Path]) -> str:
    words = [*arguments, "-fno-caret-diagnostics", "-fdebug-compilation-dir=/", "-Wno-c++11-narrowing", "-Wno-register"]
    with ExitStack() as stack:
        descriptors = []
        for path, text in texts.items():
            file = stack.enter_context(open(memory_files.create("cell"), "wb", buffering=0))
            file.write(text.encode())
            descriptors.append(file.fileno())
            words += ["-Xclang", "-remap-file", "-Xclang", f"{path};/proc/self/fd/{file.fileno()}"]
        return run([*words, "-iquote", unit.folder, "-include", unit.path, "-"], files=descriptors)


def intermediate(unit: Unit) -> Intermediate:
    arguments = ["-emit-llvm", "-Xclang", "-disable-llvm-passes", "-fno-discard-value-names"]
    arguments += [*naming_statics(unit), *([] if unit.options.fuses else ["-ffp-contract=off"])]
    arguments += _DESCRIBING_VARIABLES if unit.has_debug_info else ["-gline-directives-only"]
    text = run_on(unit, [*front_arguments(unit), *arguments, "-o", "-"])
    if "@__gpukernel_texture_access" in text:
        text = run_on(unit, [*front_arguments(unit, has_textures=True), *arguments, "-o", "-"])
    folders = tuple(f"{folder}/" for folder in dialects.invocation(unit, "device").library_folders)
    text, support = opencl.normalized(text) if unit.lang == "opencl" else (text, None)
    text = _with_statics_joined(text) if unit.options.relocatable else text
    return Intermediate(
        text, unit.target.cuda_arch, unit.options.optimization or "3", folders, support, unit.options.fuses
    )


def naming_statics(unit: Unit) -> list[str]:
    """The arguments that keep the static kernels and variables of relocatable sources apart."""
    return [f"-cuid={cache.digest((unit.path, unit.options.defines))}"] if unit.options.relocatable else []


def _with_statics_joined(text: str) -> str:
    """Clang adds a suffix to a static variable once the host uses it, but not in the device code before that use."""
    for name, suffix in re.findall(r"(?m)^@(\w+?)(__static__\w+) = ", text):
        text = re.sub(rf"@{name}\b", f"@{name}{suffix}", re.sub(rf"(?m)^@{name} = external .*\n", "", text))
    return text


def linked(parts: Sequence[Intermediate]) -> Intermediate:
    """Relocatable device code as one module. Raises Failed if two define the same symbol."""
    first, scratch = parts[0], cache.Scratch()
    reading = ["-x", "ir", *dialects.for_ptx(first.architecture), "-emit-llvm", "-Xclang", "-disable-llvm-passes"]
    reading.append("-fno-discard-value-names")
    others: list[str | Path] = []
    for number, part in enumerate(parts[1:]):
        run([*reading, "-c", "-", "-o", scratch.path / f"{number}.bc"], part.text)
        others += ["-Xclang", "-mlink-bitcode-file", "-Xclang", scratch.path / f"{number}.bc"]
    return replace(first, text=run([*reading, *others, "-O1", "-S", "-", "-o", "-"], first.text)) if others else first
