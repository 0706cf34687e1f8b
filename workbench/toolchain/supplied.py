"""Headers that only need to exist, or that stand for one of ours under a name that sources include."""

import functools
from collections.abc import Mapping
from pathlib import Path

from workbench.system import cache
from workbench.toolchain import headers

TORCH = "torch/extension.h"
TORCH_HEADERS = (
    *(f"torch/{name}.h" for name in ("extension", "types", "torch", "all", "library", "script", "python", "cuda")),
    *(
        f"ATen/{name}.h"
        for name in ("ATen", "Tensor", "Functions", "Operators", "Dispatch", "OpMathType", "core/Tensor")
    ),
    *(f"ATen/cuda/{name}.h" for name in ("CUDAContext", "CUDAContextLight", "Exceptions")),
    *(f"c10/cuda/{name}.h" for name in ("CUDAException", "CUDAStream", "CUDAGuard", "CUDAFunctions")),
    *(f"c10/{name}.h" for name in ("util/Exception", "util/Half", "util/BFloat16", "core/ScalarType", "macros/Macros")),
    *("pybind11/pybind11.h", "pybind11/stl.h"),
)
_EMPTY = (
    *("cublas.h", "curand_kernel.h", "cufft.h", "cufftXt.h", "cusparse.h", "cusparse_v2.h", "cusolverDn.h"),
    *("cusolverSp.h", "cudnn.h", "nccl.h"),
)
_HIPCUB = (
    *(f"block/block_{name}" for name in ("discontinuity", "exchange", "histogram", "load", "radix_sort", "reduce")),
    *("block/block_scan", "block/block_store", "warp/warp_reduce", "warp/warp_scan"),
    *(f"device/device_{name}" for name in ("histogram", "radix_sort", "reduce", "scan", "select")),
)
_NVTX = ("nvToolsExt.h", "nvToolsExtCuda.h", "nvToolsExtCudaRt.h")

_digest = functools.cache(cache.digest)  # each pass over a source asks for these folders


def folder() -> Path:
    """The folder of PyTorch's headers, each of which is ours."""
    return _folder(dict.fromkeys(TORCH_HEADERS, "gpukernel/torch/all.h"))


def nvtx_folder() -> Path:
    """The folder of NVTX's headers under their old and new names. It is searched after NVIDIA's."""
    names = (*_NVTX, *(f"nvtx3/{name}" for name in _NVTX))
    return _folder({**dict.fromkeys(names, "gpukernel/nvtx.h"), "nvtx3/nvtx3.hpp": "gpukernel/nvtx_ranges.h"})


def hipcub_folder() -> Path:
    """The folder of hipCUB's headers for single algorithms, each of which includes the whole."""
    return _folder({f"hipcub/{name}.hpp": "../hip_on_cuda/hipcub/hipcub.hpp" for name in _HIPCUB})


def placeholders() -> Path:
    """The folder of empty headers for NVIDIA's other libraries, so that including one without using it is harmless."""
    return _folder(dict.fromkeys(_EMPTY, ""))


def _folder(targets: Mapping[str, str]) -> Path:
    def fill(path: Path) -> None:
        for name, target in targets.items():
            (path / name).parent.mkdir(parents=True, exist_ok=True)
            (path / name).write_text(f'#include "{headers.OURS / "cuda" / target}"\n' if target else "")

    return cache.entry(".include", (_digest(tuple(targets.items())), headers.OURS), fill)
