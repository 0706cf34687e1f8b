"""In the helper: builds host code for an NVIDIA GPU, with nvcc."""

from collections.abc import Sequence
from pathlib import Path

from workbench.core.diagnostics import Report
from workbench.core.unit import Unit
from workbench.errors import CompileError
from workbench.host import executable, missing
from workbench.toolchain import headers, messages, nvcc

_WRAPPED = (
    *("__cudaRegisterFunction", "__cudaGetKernel", "__cudaLaunchKernel"),
    *("cudaLaunchKernel", "cudaLaunchCooperativeKernel", "cudaDeviceReset"),
)
_ENDING = ("exit", "abort", "__assert_fail")  # which shim/library.cpp keeps from ending Python
_NEEDING_NO_FLAG = {b"cublasCreate": "cublas", b"cublasLtCreate": "cublasLt", b"curandCreateGenerator": "curand"}


def build(units: Sequence[Unit], folder: Path, compiler: Path, architecture: str, for_calls: bool = False) -> Path:
    """Builds a program, or `for_calls` a shared library, and returns its path. Raises CompileError."""
    options, output = units[0].options, folder / "program"
    common = [*(["-rdc=true"] if options.relocatable else []), *(["-Xcompiler=-fPIC"] if for_calls else [])]
    offering = ["-include", str(headers.OURS / "cuda/gpukernel/functions.h")] if for_calls else []
    objects = []
    for number, unit in enumerate(units):
        objects.append(folder / f"{number}.o")
        words: list[str | Path] = [
            *nvcc.arguments(unit, folder / str(number), unit.epilogue),
            *common,
            *offering,
            "-c",
            "-o",
            objects[-1],
        ]
        done = nvcc.run(compiler, architecture, words, folder)
        if done.returncode:
            errors = [d for d in messages.failure(done.stdout, unit, "nvcc") if d.severity == "error"]
            raise CompileError(Report.of(errors, sources=[unit.source]))
    folders = [*map(Path, options.library_folders), *nvcc.library_folders(compiler)]
    linker = [f"--wrap={name}" for name in (*_WRAPPED, *(_ENDING if for_calls else ()))]
    linker += [*(f"-rpath={path.absolute()}" for path in folders), *options.linker]
    # Two libraries in one process must each use their own kernels, and one that lacks a symbol must not be built.
    linker += ["-Bsymbolic", "--no-undefined"] if for_calls else []
    shim = ("timed_launches", "functions", "library") if for_calls else ("timed_launches", "channel")
    arguments: list[str | Path] = [*objects, *(executable.HOST / f"{name}.cpp" for name in shim), *common, "-o", output]
    arguments += ["-shared" if for_calls else "-Xcompiler=-no-pie", f"-Xlinker={','.join(linker)}"]
    used = [name for sign, name in _NEEDING_NO_FLAG.items() if any(sign in each.read_bytes() for each in objects)]
    arguments += [*(f"-L{path}" for path in folders), *(f"-l{name}" for name in (*options.libraries, *used))]
    arguments += (f"-Xcompiler={words}" for words in options.host_compiler)
    done = nvcc.run(compiler, architecture, arguments, folder)
    if done.returncode:
        raise CompileError(missing.explained(done.stdout, units, on_cpu=False))
    return output
