"""Finds and runs nvcc. It builds programs for a GPU, and the kernels that NVRTC refuses."""

import functools
import os
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path

from workbench import ptx
from workbench.core.diagnostics import Report
from workbench.core.signatures import Declared
from workbench.core.unit import Unit
from workbench.errors import CompileError
from workbench.system import cache
from workbench.toolchain import headers, hip_names, messages, nvrtc, supplied

_ADDRESS = "__gpukernel_address_"


def find(newest: int | None = None) -> Path | None:
    """The first nvcc that is not newer than CUDA `newest`. An older driver could not run what it builds."""
    candidates = [headers.nvcc_on_path(), *(root / "bin/nvcc" for root in headers.toolkits())]
    candidates.append(headers.installed("nvidia/cu13/bin/nvcc"))
    present = (Path(path) for path in candidates if path and Path(path).exists())
    return next((path for path in present if newest is None or 0 < _major(path) <= newest), None)


def library_folders(nvcc: Path) -> list[Path]:
    """The folder in which NVIDIA's wheels keep their libraries, and nvcc does not look."""
    return [folder] if ((folder := nvcc.parents[1] / "lib") / "libcudart_static.a").exists() else []


def install_advice(major: int) -> str:
    """A sentence on how to get the nvcc of one version of CUDA."""
    if major >= 13:
        return f"{headers.pip_command(f'cuda-toolkit[nvcc,cudart,crt,cccl]=={major}.*')} adds it"
    # The wheel `nvidia-cuda-nvcc-cu12` holds only the assembler, and CUDA 13's wheels break CuPy for CUDA 12.
    return f"NVIDIA's CUDA Toolkit {major} has it, and so has `conda install -c conda-forge 'cuda-nvcc={major}.*'`"


def compile(nvcc: Path, unit: Unit, declared: Declared) -> nvrtc.Cubin:
    """Compiles a unit's device code for its target. Raises CompileError."""
    names = nvrtc.name_expressions(declared, typed=True)
    addresses = (f"__device__ void* {_ADDRESS}{number} = (void*){name};" for number, name in enumerate(names.values()))
    scratch = cache.Scratch()
    (managed := scratch.path / "managed.h").write_text("#undef __managed__\n#define __managed__ __device__\n")
    words = [*arguments(unit, scratch.path, appended="\n".join(addresses)), "-include", managed]
    cubin = scratch.path / "source.cubin"
    done = run(
        nvcc, unit.target.cuda_arch, [*words, "-cubin", "--keep", "--keep-dir", scratch.path, "-o", cubin], scratch.path
    )
    if done.returncode:
        raise CompileError(Report.of(messages.failure(done.stdout, unit, "nvcc")))
    text = (scratch.path / "source.ptx").read_text(errors="replace")
    variables = ptx.parse(text).variables
    symbols = {each: variables[f"{_ADDRESS}{number}"].references[0].symbol.name for number, each in enumerate(names)}
    warnings = tuple(messages.read(done.stdout, unit, "nvcc"))
    return nvrtc.Cubin("nvcc", text, cubin.read_bytes(), symbols, warnings, done.stdout)


def run(nvcc: Path, architecture: str, words: Sequence[str | Path], folder: Path) -> subprocess.CompletedProcess[str]:
    """Runs nvcc with its temporary files in `folder`, so that one which is killed leaves nothing elsewhere."""
    # `-arch=sm_90a` would also build PTX for plain sm_90, which has no `wgmma`.
    exact = f"-gencode=arch={architecture.replace('sm', 'compute')},code={architecture}"
    target = f"-arch={architecture}" if architecture[-1].isdigit() else exact
    return subprocess.run(
        [nvcc, target, "-Wno-deprecated-gpu-targets", *words],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        env=os.environ | {"TMPDIR": str(folder)},
    )


def arguments(unit: Unit, folder: Path, appended: str = "") -> list[str | Path]:
    """Writes the unit's cells into the folder, and returns the arguments that compile them."""
    options, suffix = unit.options, Path(unit.source.name).suffix if unit.is_host_only else ".cu"
    main = folder / f"source{suffix}"
    for path, source in unit.virtual_files.items():
        file = main if source is unit.source else folder / source.name
        file.parent.mkdir(parents=True, exist_ok=True)
        quoted = path.replace("\\", "\\\\").replace('"', '\\"')  # messages then name the path that the checker knows
        file.write_text(f'#line 1 "{quoted}"\n{source.text}\n\n{appended if file == main else ""}\n', encoding="utf-8")
    words = ["--extended-lambda", "--expt-relaxed-constexpr", f"-std={options.standard.replace('gnu', 'c')}"]
    words += ["-Xcompiler=-gdwarf-4,-g1", *(f"-Xcompiler={option}" for option in options.host_compiler)]
    if options.optimization:
        words.append(f"-O{options.optimization}")
    if options.default_stream == "per-thread":
        words.append("--default-stream=per-thread")
    if options.line_info:
        words.append("-lineinfo")
    words += [*(f"-Xptxas={option}" for option in options.ptxas), *(f"-D{define}" for define in options.defines)]
    words += [f"-I{path}" for path in (folder, unit.folder, *options.include_folders, supplied.folder())]
    words += [*(f"-U{name}" for name in options.undefines), *options.arithmetic_flags]
    words.append(f"-Xcompiler=-idirafter,{supplied.nvtx_folder()}")
    if unit.lang == "hip" or unit.is_ported:
        (folder / "hip_names.h").write_text(hip_names.as_cuda().read_text())
        (folder / "hip_prelude.h").write_text(
            "#define GPUKERNEL_HIP_NAMES <hip_names.h>\n#include <hip/hip_runtime.h>\n"
        )
        words += [f"-I{headers.OURS / 'hip_on_cuda'}", f"-I{supplied.hipcub_folder()}", "-include", "hip_prelude.h"]
    words += [word for name in options.pre_includes for word in ("-include", name)]
    return [*words, main]


@functools.cache
def _major(nvcc: Path) -> int:
    """The version of CUDA that an nvcc belongs to, or 0 if it does not say."""
    text = subprocess.run([nvcc, "--version"], capture_output=True, text=True, errors="replace").stdout
    found = re.search(r"release (\d+)", text)
    return int(found[1]) if found else 0
