"""NVIDIA's run-time compiler. It needs no GPU."""

import ctypes
import functools
import weakref
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from workbench.core.device_code import DeviceCode
from workbench.core.diagnostics import Diagnostic, Report
from workbench.core.signatures import Declared, Signature, Variable
from workbench.core.unit import Unit
from workbench.errors import CompileError, WorkbenchError
from workbench.toolchain import headers, messages, nvrtc_headers, supplied

Names = Mapping[Signature | Variable, str]

_unreadable: dict[tuple[int, tuple[str, ...]], set[str]] = {}
"""The library headers that NVRTC has refused by themselves, by its version and options."""


@dataclass(frozen=True)
class Cubin:
    """The output of NVIDIA's compiler for one unit."""

    compiler: str
    ptx: str
    cubin: bytes
    """The machine code. PTX would be finished by the driver, which fails if it is older than the compiler."""
    symbols: Names
    warnings: tuple[Diagnostic, ...]
    log: str


def find(major: int) -> Path | None:
    name = f"libnvrtc.so.{major}"
    wheels = (headers.installed(f"nvidia/{package}/lib/{name}") for package in ("cuda_nvrtc", f"cu{major}"))
    toolkits = (root / folder / name for root in headers.toolkits() for folder in ("lib64", "lib"))
    return next((path for path in (*wheels, *toolkits) if path and path.exists()), None)


def compile(unit: Unit, declared: Declared, code: DeviceCode, major: int) -> Cubin:
    """Compiles device code for the unit's target. Raises CompileError."""
    folders = [*headers.cuda(major), *headers.libraries()]
    if unit.is_ported:
        folders += [headers.OURS / "hip_on_cuda", supplied.hipcub_folder()]
    options = _options(unit, major, folders)
    unreadable = _unreadable.setdefault((major, tuple(options)), set())
    pre_includes = [f"--pre-include={path}" for path in code.pre_includes]
    names, typed_names = name_expressions(declared, typed=False), name_expressions(declared, typed=True)
    has_probed = False
    while True:
        files = {cell.name: cell.text for cell in unit.cells} | nvrtc_headers.for_source(code, folders, unreadable)
        program = _Compilation(major, unit.path, files | dict(code.texts), [*options, *pre_includes], names.values())
        if program.is_compiled:
            symbols = {each: program.lowered(expression) for each, expression in names.items()}
            warnings = tuple(messages.read(program.log, unit, "NVRTC"))
            ptx = program.fetch("PTX").rstrip(b"\0").decode()
            return Cubin("NVRTC", ptx, program.fetch("CUBIN"), symbols, warnings, program.log)
        diagnostics = messages.failure(program.log, unit, "NVRTC")
        places = [diagnostic.file for diagnostic in diagnostics if diagnostic.severity == "error"]
        if places[0].startswith(tuple(map(str, folders))) and not has_probed:
            unreadable |= _refused_headers(code, major, folders, options)
            has_probed = True
        elif all(place.endswith("__nv_name_map") for place in places) and names != typed_names:
            names = typed_names  # a kernel may share its name with CUDA's `norm` or the like
        else:
            left_out = [name for name in code.includes if name in unreadable]
            notes = tuple(Diagnostic("note", None, f"NVRTC cannot read <{name}>") for name in left_out)
            raise CompileError(Report.of([replace(diagnostics[0], notes=notes), *diagnostics[1:]]))


def name_expressions(declared: Declared, typed: bool) -> Names:
    """The C++ expression that names each kernel and variable. If `typed`, every kernel's has its parameters."""
    kernels = [each for each in declared if isinstance(each, Signature)]
    expressions: dict[Signature | Variable, str] = {v: f"&{v.name}" for v in declared if isinstance(v, Variable)}
    for kernel in kernels:
        if kernel.template is not None:
            continue
        expressions[kernel] = kernel.name
        if typed or sum(other.name == kernel.name for other in kernels) > 1:
            # Typedefs are kept where they are in scope, since NVRTC's int64_t is another type than the host's.
            written = f"({', '.join(parameter.type.spelling for parameter in kernel.parameters)})"
            parameters = kernel.type.removeprefix("void ") if "::" in kernel.name else written
            expressions[kernel] = f"static_cast<void (*){parameters}>({kernel.name})"
    return expressions


def _refused_headers(code: DeviceCode, major: int, folders: Sequence[Path], options: Sequence[str]) -> set[str]:
    """The library headers that NVRTC cannot read even by themselves, such as `cub/cub.cuh`."""
    prelude = nvrtc_headers.for_source(DeviceCode({}), folders, ())

    def is_refused(name: str) -> bool:
        return not _Compilation(major, "probe", prelude | {"probe": f"#include <{name}>\n"}, options, ()).is_compiled

    refused = set(filter(is_refused, nvrtc_headers.wanted(code, folders)))
    parts = {part for umbrella in refused for part in nvrtc_headers.parts_used(code, umbrella, folders)}
    return refused | set(filter(is_refused, parts - refused))


class _Compilation:
    """One run of NVRTC on files in memory."""

    def __init__(
        self, major: int, main: str, files: Mapping[str, str], options: Sequence[str], expressions: Iterable[str]
    ) -> None:
        self._handle = ctypes.c_void_p()
        self._library = library = _library(major)
        included = nvrtc_headers.for_libraries() | {name: text for name, text in files.items() if name != main}
        texts, names = _strings(included.values()), _strings(included)
        library.nvrtcCreateProgram(
            ctypes.byref(self._handle), files[main].encode(), main.encode(), len(included), texts, names
        )
        weakref.finalize(self, library.nvrtcDestroyProgram, ctypes.byref(self._handle))
        for expression in expressions:
            library.nvrtcAddNameExpression(self._handle, expression.encode())
        self.is_compiled = not library.nvrtcCompileProgram(self._handle, len(options), _strings(options))
        self.log = self.fetch("ProgramLog").rstrip(b"\0").decode(errors="replace")

    def fetch(self, what: str) -> bytes:
        size = ctypes.c_size_t()
        getattr(self._library, f"nvrtcGet{what}Size")(self._handle, ctypes.byref(size))
        result = ctypes.create_string_buffer(size.value)
        getattr(self._library, f"nvrtcGet{what}")(self._handle, result)
        return result.raw

    def lowered(self, expression: str) -> str:
        """The symbol of what an expression names. NVRTC does not mangle as clang does where linkage is internal."""
        name = ctypes.c_char_p()
        self._library.nvrtcGetLoweredName(self._handle, expression.encode(), ctypes.byref(name))
        return (name.value or b"").decode()


@functools.cache
def _library(major: int) -> ctypes.CDLL:
    path = find(major)
    if path is None:
        raise WorkbenchError(f"NVRTC {major} is not installed; {headers.install_command(major)} adds it")
    for builtins in path.parent.glob(f"libnvrtc-builtins.so.{major}*"):  # it opens them by bare name
        ctypes.CDLL(str(builtins))
    return ctypes.CDLL(str(path))


def _version(major: int) -> tuple[int, int]:
    first, second = ctypes.c_int(), ctypes.c_int()
    _library(major).nvrtcVersion(ctypes.byref(first), ctypes.byref(second))
    return first.value, second.value


def _options(unit: Unit, major: int, folders: Sequence[Path]) -> list[str]:
    options, minor = unit.options, _version(major)[1]
    words = [f"--gpu-architecture={unit.target.cuda_arch}", f"--std={options.standard.replace('gnu', 'c')}"]
    # Unmarked functions that remain are constexpr ones. Unused variables are the checker's to mention.
    words += ["--device-as-default-execution-space", "--diag-suppress=177,550"]
    words.append(f"--pre-include={nvrtc_headers.PRELUDE}")
    if unit.is_ported:
        words.append("--pre-include=hip/hip_runtime.h")
    as_in_nvcc = (f"CUDART_VERSION={1000 * major + 10 * minor}", "__linux__=1", "__unix__=1")
    words.append("-Dregister=")  # nvcc ignores it, and NVRTC refuses it from C++17
    words += [f"-D{define}" for define in (*as_in_nvcc, *options.defines)]
    words += [f"-I{folder}" for folder in (unit.folder, *options.include_folders, *folders, nvrtc_headers.FOLDER)]
    words += [*(f"-U{name}" for name in options.undefines), *options.arithmetic_flags]
    words += ["--generate-line-info"] if options.line_info else []
    if "-v" in options.ptxas and (major, minor) >= (12, 9):
        words.append("--no-cache")  # if the driver's cache answers, the assembler prints nothing
    return words + [f"--ptxas-options={option}" for option in (f"-O{options.optimization or 3}", *options.ptxas)]


def _strings(texts: Iterable[str]) -> Any:
    encoded = [text.encode() for text in texts]
    return (ctypes.c_char_p * len(encoded))(*encoded)
