"""Builds host code for the CPU device. It needs no compiler of the system's."""

import functools
import itertools
import re
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from workbench.core.diagnostics import Diagnostic, Report
from workbench.core.unit import Unit
from workbench.devices.cpu import native
from workbench.errors import CompileError
from workbench.host import missing
from workbench.host.cudart import api, host_buffers
from workbench.system import cache, cores, processor
from workbench.toolchain import clang, dialects, headers, libcxx, messages, standard_library

HOST = Path(__file__).parent / "shim"

_RUNTIME = (
    "start",
    "channel",
    "forwarded",
    "registration",
    "structured",
    "graphs",
    "textures",
    "libraries",
    "watch",
    "buffers",
)
_SYSTEM = ("libc.so.6", "libm.so.6", "libgcc_s.so.1", "libpthread.so.0", "libdl.so.2", "librt.so.1")
_WRAPPED = ("read", "write", "pread", "pwrite", "fread", "fwrite")  # by shim/watch.cpp
_PROVIDED = re.compile(
    rf"c|m|dl|rt|pthread|stdc\+\+|gomp|cu(da|libos)\w*|nvToolsExt|({'|'.join(headers.LIBRARIES)})\w*"
)
_OF_LIBCXX = re.compile(r"std::|^operator (new|delete)|^__cxa_|^__gxx_|^__dynamic_cast|__cxxabiv1|^typeinfo for")


def build(units: Sequence[Unit], folder: Path, tell: Callable[[float], None], for_calls: bool = False) -> Path:
    """Compiles and links a program, or `for_calls` a resident. Raises CompileError.

    `tell` hears how far the C++ library has got, if it must be built.
    """
    counter = itertools.count(1)
    numbers = [None if unit.is_host_only else next(counter) for unit in units]
    with ThreadPoolExecutor(cores.available() + 1) as threads:
        runtime = threads.submit(runtime_objects, for_calls)
        objects = list(threads.map(compile, units, numbers, (folder / f"{i}.o" for i in range(len(units)))))
    wrapping = ["--wrap=main"] if for_calls else []
    return link([*objects, *wrapping, *runtime.result()], units, folder / "program", tell)


def link(inputs: Sequence[str | Path], units: Sequence[Unit], executable: Path, tell: Callable[[float], None]) -> Path:
    """Links objects, which end with `runtime_objects`, to the first unit's libraries. Raises CompileError."""
    options = units[0].options
    arguments = ["--gc-sections", "--error-limit=0", *inputs, *(f"--wrap={name}" for name in _WRAPPED)]
    arguments += ["-z", "nostart-stop-gc", *options.linker]
    for path in (*map(Path, options.library_folders), *standard_library.library_folders(), _system_folder()):
        arguments += ["-L", path, "-rpath", path.absolute()]
    arguments += [f"-l{name}" for name in options.libraries if not is_provided(name)]
    has_libstdcxx = standard_library.chosen().compiler
    tiers = len(libcxx.tiers()) if has_libstdcxx else libcxx.built_tiers()
    while True:
        try:
            if has_libstdcxx:
                library: list[str | Path] = ["--as-needed", "-lstdc++", "--no-as-needed"]
            else:
                library = ["--start-lib", *libcxx.objects(tiers, cores.available(), tell), "--end-lib"]
            link_with_c_library([*arguments, *library], executable)
            return executable
        except clang.Failed as failure:
            undefined = re.findall(r"undefined (?:hidden )?symbol: (.*)", str(failure))
            # A parameter of a type from `std` does not make a function part of the library.
            names = (name.replace("(anonymous", "").partition("(")[0] for name in undefined)
            if tiers == len(libcxx.tiers()) or not any(map(_OF_LIBCXX.search, names)):
                raise CompileError(missing.explained(str(failure), units, on_cpu=True)) from None
            tiers += 1


def is_provided(library: str) -> bool:
    """Whether a library that `-l` names is one that the workbench links by itself, or stands in for."""
    return bool(_PROVIDED.fullmatch(library))


def link_with_c_library(arguments: Sequence[str | Path], executable: Path) -> None:
    """Links objects, among them that of shim/start.cpp, with the system's C library. Raises `clang.Failed`."""
    system = [path for name in _SYSTEM if (path := _system_folder() / name).exists()]
    loader = ["--dynamic-linker", processor.CURRENT.loader, "--undefined=__dso_handle", "--eh-frame-hdr"]
    clang.link([*loader, *arguments, *system], executable)


def host_arguments(unit: Unit) -> list[str]:
    """Clang's arguments for a unit's host half. Builds the precompiled preamble if need be."""
    return clang.with_preamble(dialects.invocation(unit.runnable, "host"), _common(unit))


def _common(unit: Unit) -> list[str]:
    # OpenMP's pragmas are ignored without its library, and the loops still give the same result.
    passed = [
        word for words in unit.options.host_compiler for word in re.split(r"[,\s]+", words) if "openmp" not in word
    ]
    # A function that lacks its `return`, or a sum that overflows, is common in courses, and with gcc it mostly works.
    lenient = ["-fwrapv", "-fno-strict-return", "-fno-finite-loops"]
    return [
        "-c",
        f"-O{unit.options.optimization or 0}",
        "-fno-pic",
        "-ffunction-sections",
        "-fno-optimize-sibling-calls",  # a finding needs its caller's line
        *lenient,
        *processor.CURRENT.flags,
        *processor.CURRENT.host_flags,
        *filter(None, passed),
    ]


def compile(unit: Unit, number: int | None, output: Path, extra: Sequence[str] = ()) -> Path:
    """Compiles a source's host half, which knows its device half by `number` if it has one. Raises CompileError."""
    arguments: list[str | Path] = ["-gline-tables-only", "-gdwarf-4", *extra, "-o", output]
    arguments += ["-Rpass-analysis=stack-frame-layout", "-foptimization-record-passes=stack-frame-layout"]
    arguments.append(f"-foptimization-record-file={output.with_suffix(host_buffers.FRAME_LAYOUTS)}")
    try:
        if number is None:
            arguments += [*_common(unit), *dialects.host_only(unit)]
        else:
            stand_in = output.with_suffix(".number")
            stand_in.write_bytes(number.to_bytes(8, "little"))
            arguments += [
                *host_arguments(unit),
                *clang.naming_statics(unit),
                "-Xclang",
                "-fcuda-include-gpubinary",
                "-Xclang",
                stand_in,
            ]
        clang.run_on(unit, arguments)
    except clang.Failed as failure:
        errors: list[Diagnostic] = messages.failure(str(failure), unit, "clang")
        raise CompileError(Report.of(errors, sources=[unit.source])) from None
    return output


def runtime_objects(for_calls: bool = False) -> list[Path]:
    """The objects of the shim that a program is linked with, or `for_calls` a resident."""
    return shim(*(("functions", "resident") if for_calls else ()), *_RUNTIME)


def shim(*names: str, extra: Sequence[str] = ()) -> list[Path]:
    """The objects of some files in shim/."""
    folders = (headers.builtin(), *headers.c_library(), *headers.cuda(), native.SOURCES)
    arguments = ["-c", "-O1", "-std=c++17", *processor.TARGET, "-fno-pic", "-nostdinc", "-fno-exceptions"]
    arguments += [*headers.c_library_macros(), *(word for folder in folders for word in ("-isystem", str(folder)))]
    arguments += ["-DFORWARDED=" + " ".join(f"FORWARD({name})" for name in api.FORWARDED), *extra]
    key = cache.digest((clang.identity(), arguments, _host_sources()))

    def compiled(name: str) -> Path:
        return cache.entry(".o", (key, name), lambda path: clang.run([*arguments, HOST / f"{name}.cpp", "-o", path]))

    with ThreadPoolExecutor(cores.available()) as threads:
        return list(threads.map(compiled, names))


@functools.cache
def _host_sources() -> str:
    return cache.digest(
        sorted((path.name, path.read_bytes()) for path in (*HOST.iterdir(), native.SOURCES / "texture_object.h"))
    )


@functools.cache
def _system_folder() -> Path:
    """The folder of the C library that this process runs on."""
    return Path(re.findall(r"(/\S*)/libc[.-][^/\s]*$", Path("/proc/self/maps").read_text(), re.MULTILINE)[0])
