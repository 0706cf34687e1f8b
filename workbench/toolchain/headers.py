"""Where headers and tools are: in installed wheels, or failing that in the system and a CUDA toolkit."""

import functools
import os
import re
import shlex
import shutil
import sys
from pathlib import Path

from workbench.errors import WorkbenchError
from workbench.system import processor

OURS = Path(__file__).parent / "include"
LIBRARIES = {
    "cublas": "cuBLAS",
    "curand": "cuRAND",
    "cufft": "cuFFT",
    "cusparse": "cuSPARSE",
    "cusolver": "cuSOLVER",
    "cudnn": "cuDNN",
    "nccl": "NCCL",
}
"""The names of NVIDIA's libraries, by the prefix of their functions."""


def installed(relative: str) -> Path | None:
    """A file or folder of an installed wheel, found without importing it."""
    paths = (Path(root, relative) for root in sys.path if root)
    return next((path.absolute() for path in paths if path.exists()), None)


IMPOSTOR_MARK = ".gpukernel-nvcc"
"""The name of a file in the folder in which `nvcc` means `gpukernel nvcc`."""


def nvcc_on_path() -> str | None:
    folders = (folder for folder in os.get_exec_path() if not os.path.exists(os.path.join(folder, IMPOSTOR_MARK)))
    return shutil.which("nvcc", path=os.pathsep.join(folders))


def toolkits() -> list[Path]:
    """The folders in which a CUDA toolkit may be."""
    nvcc = nvcc_on_path()
    roots = [os.environ.get("CUDA_HOME"), os.environ.get("CUDA_PATH")]
    roots += [nvcc and str(Path(nvcc).resolve().parents[1]), "/usr/local/cuda", os.environ.get("CONDA_PREFIX")]
    return [Path(root) for root in roots if root]


@functools.cache
def libclang() -> Path:
    """The folder of libclang-ng's library and headers."""
    resources = installed("clang/native/resource")
    if resources is None:
        raise WorkbenchError(f"libclang-ng is not installed; {MEND_LIBCLANG}")
    return resources.parent


MEND_LIBCLANG = "run `pip uninstall -y libclang && pip install --force-reinstall 'libclang-ng>=22.1,<23'`"


def builtin() -> Path:
    """The folder of clang's own headers."""
    return libclang() / "resource/include"


@functools.cache
def c_library() -> tuple[Path, ...]:
    if root := installed("ziglang/lib/libc/include"):
        own = f"{processor.CURRENT.zig_name}-linux"
        return tuple(root / name for name in (f"{own}-gnu", "generic-glibc", f"{own}-any", "any-linux-any"))
    return Path("/usr/include", processor.CURRENT.triple), Path("/usr/include")


def c_library_macros() -> list[str]:
    """The macros that the C library's headers need.

    Zig's headers serve every version of glibc, and must be told which.
    """
    return ["-D__GLIBC_MINOR__=31"] if installed("ziglang") else []


@functools.cache
def cuda(major: int | None = None) -> tuple[Path, ...]:
    """The folders of NVIDIA's headers: of one major version, or by default of the first that is found."""
    wheels = [installed(f"nvidia/cuda_{part}/include") for part in ("runtime", "cccl", "nvcc")]
    roots = [installed("nvidia/cu13/include")]
    parts = ("include", *(f"targets/{name}/include" for name in processor.CURRENT.cuda_targets))
    roots += [root / part for root in toolkits() for part in parts]
    candidates = [wheels]
    candidates += [[root, root / "cccl"] for root in roots if root]
    for candidate in candidates:
        folders = tuple(folder for folder in candidate if folder and folder.is_dir())
        complete = all(any((f / name).exists() for f in folders) for name in ("cuda.h", "crt/host_config.h"))
        if complete and major in (None, cuda_version(folders)[0]):
            return folders
    raise WorkbenchError(
        f"the headers of CUDA {major or 12} are not installed; {install_command(major or 12)} adds them"
    )


@functools.cache
def cuda_version(folders: tuple[Path, ...]) -> tuple[int, int]:
    text = next(f / "cuda.h" for f in folders if (f / "cuda.h").exists()).read_text(errors="replace")
    version = int(re.findall(r"#define CUDA_VERSION (\d+)", text)[0])
    return version // 1000, version % 1000 // 10


@functools.cache
def libraries() -> tuple[Path, ...]:
    """The folders of NVIDIA's libraries beside CUDA itself, such as cuRAND and cuBLAS."""
    wheels = [installed(f"nvidia/{name}/include") for name in LIBRARIES]
    others = [installed("nvidia/cu13/include"), *(root / "include" for root in toolkits())]
    others = [root for root in others if root and any((root / f"{name}.h").exists() for name in LIBRARIES)]
    return tuple(dict.fromkeys(filter(None, (*wheels, *others))))


@functools.cache
def newer_library_types() -> list[str]:
    """Arguments that let a newer CUDA's libraries be read over our headers, which lack some types that they use."""
    roots = (root for root in libraries() if (root / "library_types.h").exists() and (root / "cuda.h").exists())
    newer = [root for root in roots if cuda_version((root,)) > cuda_version(cuda())]
    macros = [f"-D__NV_SILENCE_DEPRECATION_{end}=" for end in ("BEGIN", "END")]
    return [word for root in newer[:1] for word in ("-include", str(root / "library_types.h"), *macros)]


def libdevice() -> Path:
    """NVIDIA's math library, as LLVM bitcode."""
    relative = "nvvm/libdevice/libdevice.10.bc"
    candidates = [installed(f"nvidia/cuda_nvcc/{relative}"), *(root / relative for root in toolkits())]
    if path := next((path for path in candidates if path and path.exists()), None):
        return path
    raise WorkbenchError("NVIDIA's libdevice is not installed; `pip install nvidia-cuda-nvcc-cu12` adds it")


def install_command(major: int) -> str:
    """The command that adds what the extra `cuda12` or `cuda13` holds, to the Python that is running."""
    packages = {
        12: ("cupy-cuda12x>=14", "nvidia-cuda-nvrtc-cu12>=12.8,<13"),
        13: ("cupy-cuda13x>=14", "cuda-toolkit[cudart,crt,cccl,nvrtc]>=13,<14"),
    }
    return pip_command(*packages[major])


def pip_command(*requirements: str) -> str:
    """The command that installs into the Python that is running, in backticks."""
    return f"`{shlex.join([sys.executable, '-m', 'pip', 'install', *requirements])}`"
