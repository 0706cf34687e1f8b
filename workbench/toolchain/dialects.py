"""How clang is told to read each language. One list of arguments serves libclang and the clang binary."""

import functools
import itertools
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from workbench.core.unit import Unit
from workbench.system import cache, processor
from workbench.toolchain import headers, hip_names, pch, standard_library, supplied

Side = Literal["host", "device"]

_LIBRARY_MACRO = re.compile(r"_|NDEBUG\b|(?:CUDA|CUB|THRUST|CCCL|LIBCUDACXX|HIP)_")
_LEADING = re.compile(r"\s+|//[^\n]*|/\*.*?\*/|#\s*pragma\s+once|#\s*include\s*<([\w./+-]+)>", re.DOTALL)
# The preludes include these, so they need no preamble of their own.
_ALWAYS_INCLUDED = {
    *("cuda.h", "cuda_runtime.h", "cuda_runtime_api.h", "device_launch_parameters.h", "hip/hip_runtime.h"),
    *itertools.chain.from_iterable(
        (f"c{name}", f"{name}.h")
        for name in ("assert", "float", "limits", "math", "stddef", "stdint", "stdio", "stdlib", "string", "time")
    ),
}


@dataclass(frozen=True)
class Invocation:
    """One pass of clang over a unit, split into what can be precompiled and what cannot."""

    shared: tuple[str, ...]
    """Arguments for the preamble and the source alike."""
    prelude: str
    """The header that every source of the language starts with."""
    includes: tuple[str, ...]
    """The library headers that this source starts with. Their guards make including them again free."""
    own: tuple[str, ...]
    """Arguments for the source alone, so that changing one needs no new preamble."""

    @property
    def preamble(self) -> str:
        return "".join(f"#include <{name}>\n" for name in (self.prelude, *self.includes))

    @property
    def library_folders(self) -> list[str]:
        return [folder for flag, folder in itertools.pairwise(self.shared) if flag == "-isystem"]

    def precompiled(self, compiler: object, build: Callable[[Path], None]) -> list[str]:
        """All arguments for the source. `build` writes the preamble's PCH, if the cache lacks it."""
        cached = tuple(map(str, cache.folders()))
        stamps = [os.stat(folder).st_mtime_ns for folder in self.library_folders if not folder.startswith(cached)]
        key = cache.digest((compiler, self.shared, self.preamble, _our_headers(), stamps))

        def build_lean(path: Path) -> None:
            build(path)
            pch.drop_lists(path)

        try:
            if key in _broken:
                raise BrokenPreamble
            path = cache.entry(".pch", (key, "without lists"), build_lean)
        except BrokenPreamble:  # let the source meet the error itself, at the line that includes the header
            _broken.add(key)
            return [*self.shared, *self.own, "-include", self.prelude]
        # The key has done the validating; clang's own would refuse a PCH whose main file was never on disk.
        return [*self.shared, *self.own, "-include-pch", str(path), "-Xclang", "-fno-validate-pch"]


class BrokenPreamble(Exception):
    """A header at the top of the source has errors, such as one that needs a newer architecture."""


_broken: set[str] = set()


@functools.cache
def _our_headers() -> str:
    return cache.digest(sorted((path.name, path.read_bytes()) for path in headers.OURS.rglob("*.h*")))


def ptx_version(architecture: str) -> str:
    return "--cuda-feature=+ptx90" if architecture.startswith("sm_110") else "--cuda-feature=+ptx88"


def for_ptx(architecture: str) -> list[str]:
    """The arguments with which clang makes PTX from any language but CUDA."""
    target = ["-target", "nvptx64-nvidia-cuda", f"-march={architecture}"]
    return [*target, ptx_version(architecture), "--cuda-path=/nonexistent"]


def sides(unit: Unit) -> tuple[Side, ...]:
    return ("device",) if unit.lang == "opencl" else ("device", "host")


def invocation(unit: Unit, side: Side) -> Invocation:
    processor.require_support()
    options = unit.options
    arguments, prelude, folders = _DIALECTS[unit.lang](unit, side)
    arguments += ["-nostdinc", "-fpch-instantiate-templates", "-Xclang", "-disable-pragma-debug-crash"]
    arguments.append("-Qunused-arguments")  # they are ours, and no user can mend them
    arguments += [word for folder in folders if folder.is_dir() for word in ("-isystem", str(folder))]
    own = [f"-I{folder}" for folder in options.include_folders]
    for define in options.defines:
        (arguments if _LIBRARY_MACRO.match(define) else own).append(f"-D{define}")
    own += [*(f"-U{name}" for name in options.undefines), *_pre_including(unit)]
    return Invocation(tuple(arguments), prelude, tuple(_leading_includes(unit, folders)), tuple(own))


def host_only(unit: Unit) -> list[str]:
    """Arguments for a program's file of plain C or C++, which may still call the runtime."""
    is_c, options, library = unit.source.name.endswith(".c"), unit.options, standard_library.chosen()
    folders = [*(() if is_c else library.cxx_folders), headers.builtin(), *_cuda_folders(), *library.c_folders]
    arguments = ["-x", "c"] if is_c else ["-x", "c++", f"-std={options.standard}"]
    arguments += [*processor.TARGET, "-nostdinc", *library.macros, *headers.newer_library_types()]
    arguments += [*(f"-I{folder}" for folder in options.include_folders), *(f"-D{name}" for name in options.defines)]
    arguments += [*(f"-U{name}" for name in options.undefines), *_pre_including(unit)]
    return arguments + [word for folder in folders for word in ("-isystem", str(folder))]


def _pre_including(unit: Unit) -> list[str]:
    return [word for name in unit.options.pre_includes for word in ("-include", name)]


def _leading_includes(unit: Unit, folders: list[Path]) -> list[str]:
    """The library headers that are included before anything that could change their meaning."""
    names, written, position = [], list(unit.options.pre_includes), 0
    while found := _LEADING.match(unit.source.text, position):
        position = found.end()
        written += filter(None, found.groups())
    for name in written:
        if name in _ALWAYS_INCLUDED:
            continue
        users_own = os.path.isabs(name) or any(Path(folder, name).exists() for folder in unit.options.include_folders)
        if users_own or not any((folder / name).is_file() for folder in folders):
            break
        names.append(supplied.TORCH if name in supplied.TORCH_HEADERS else name)  # they are all one header
    return list(dict.fromkeys(names))


Dialect = tuple[list[str], str, list[Path]]
"""A language's arguments, the name of its prelude, and the folders of its library headers."""


def _cxx(unit: Unit, side: Side) -> list[str]:
    arguments = [f"--offload-{side}-only", "-target", processor.CURRENT.triple, f"-std={unit.options.standard}"]
    arguments += ["-nogpuinc", "-nogpulib", *standard_library.chosen().macros]
    if unit.options.relocatable:
        arguments.append("-fgpu-rdc")
    if unit.options.fast_math:
        arguments += ["-fgpu-approx-transcendentals", "-fgpu-flush-denormals-to-zero"]
    elif unit.options.flushes:
        arguments.append("-fgpu-flush-denormals-to-zero")
    return arguments


def _among_standard_folders(*folders: Path) -> list[Path]:
    """The C library comes last, since a system may keep a CUDA toolkit's headers beside it."""
    builtin, library = headers.builtin(), standard_library.chosen()
    return [builtin / "cuda_wrappers", *library.cxx_folders, builtin, *folders, *library.c_folders]


def _cuda_folders() -> list[Path]:
    """NVIDIA's headers, and then ours for what is not installed."""
    ours = [headers.OURS / "cuda", supplied.folder(), supplied.nvtx_folder(), supplied.placeholders()]
    return [*headers.cuda(), *headers.libraries(), *ours]


def _cuda(unit: Unit, side: Side) -> Dialect:
    arguments = _cxx(unit, side)
    major, minor = headers.cuda_version(headers.cuda())
    arguments += ["-x", "cuda", f"--cuda-gpu-arch={unit.target.cuda_arch}", "--cuda-path=/nonexistent"]
    arguments += ["-Xclang", f"-target-sdk-version={major}.{minor}"]
    arguments += [f"-DGPUKERNEL_CUDA_MAJOR={major}", f"-DGPUKERNEL_CUDA_MINOR={minor}"]
    arguments += ([ptx_version(unit.target.cuda_arch)] if side == "device" else []) + headers.newer_library_types()
    if not unit.is_ported:
        return arguments, "gpukernel_cuda.h", _among_standard_folders(*_cuda_folders())
    arguments.append(f'-DGPUKERNEL_HIP_NAMES="{hip_names.as_cuda()}"')
    ours = headers.OURS / "hip_on_cuda", supplied.hipcub_folder()
    return arguments, "hip/hip_runtime.h", _among_standard_folders(*_cuda_folders(), *ours)


def _hip(unit: Unit, side: Side) -> Dialect:
    arguments = _cxx(unit, side)
    arguments += ["-x", "hip", f"--offload-arch={unit.target.amd_arch}", "--rocm-path=/nonexistent"]
    arguments.append(f'-DGPUKERNEL_HIP_NAMES="{hip_names.header()}"')
    return arguments, "hip/hip_runtime.h", _among_standard_folders(headers.OURS / "hip", *headers.cuda())


def _opencl(unit: Unit, side: Side) -> Dialect:
    # Every feature is on, whatever the target: the checks say what it lacks, and only where that is reached.
    arguments, standard = ["-x", "cl", "-Xclang", "-cl-ext=+all"], unit.options.opencl_standard
    folders = [headers.builtin(), headers.OURS / "opencl"]
    if not unit.is_ported:
        return [*arguments, f"-cl-std={standard}", "-target", "spir64"], "gpukernel_opencl.h", folders
    arguments += [f"-cl-std={max(standard, 'CL1.2')}", "-cl-fp32-correctly-rounded-divide-sqrt"]
    return [*arguments, *for_ptx(unit.target.cuda_arch)], "builtins/all.h", folders


_DIALECTS: dict[str, Callable[[Unit, Side], Dialect]] = {"cuda": _cuda, "hip": _hip, "opencl": _opencl}
