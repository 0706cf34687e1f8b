"""HIP's runtime API is CUDA's under other names, so NVIDIA's headers can declare it, with no ROCm installed."""

import functools
import re
from pathlib import Path

from workbench.system import cache
from workbench.toolchain import headers

_DECLARING = (
    *("cuda_runtime.h", "cuda_runtime_api.h", "driver_types.h", "driver_functions.h", "device_types.h"),
    *("channel_descriptor.h", "texture_types.h", "surface_types.h"),
)

# The start of a name after `cuda`, and after `hip`, where the two differ.
_RENAMED = {
    "DevAttrMultiProcessorCount": "DeviceAttributeMultiprocessorCount",
    "DevAttr": "DeviceAttribute",
    "DeviceAttr": "DeviceAttribute_t",
    "DeviceProp": "DeviceProp_t",
    "FuncCache ": "FuncCache_t ",
    "Limit ": "Limit_t ",
    "PointerAttributes": "PointerAttribute_t",
}


def header() -> Path:
    """A header for checking HIP: `cuda_runtime.h` with each `cudaName` spelt `hipName`, and CUDA's names undeclared."""
    return cache.entry(".h", _text(), lambda path: path.write_text(_text()))


def as_cuda() -> Path:
    """A header for running HIP, which makes each `hipName` mean `cudaName`."""
    _, macros, names = _declared()
    pairs = [(name, name) for name in macros] + [(_in_hip(name), name) for name in names]
    text = "".join(f"#define hip{hip} cuda{cuda}\n" for hip, cuda in dict(pairs).items())
    return cache.entry(".h", text, lambda path: path.write_text(text))


@functools.cache
def _declared() -> tuple[str, list[str], list[str]]:
    """The code of NVIDIA's headers, and what follows `cuda` in its macros and in its other names."""
    paths = (folder / name for folder in headers.cuda() for name in _DECLARING)
    code = re.sub(r"(?s)/\*.*?\*/", "", "".join(path.read_text("latin-1") for path in paths if path.exists()))
    macros = sorted(set(re.findall(r"#\s*define\s+cuda([A-Z]\w+)", code)))
    return code, macros, sorted(set(re.findall(r"\bcuda([A-Z]\w+)", code)) - set(macros))


@functools.cache
def _text() -> str:
    code, macros, names = _declared()
    lines = [f"#define cuda{name} hip{_in_hip(name)}" for name in names]
    in_macros = set(re.findall(r"\bcuda([A-Z]\w+)", " ".join(re.findall(r"#\s*define\s+cuda\w+(.*)", code))))
    lines += ["#include <cuda_runtime.h>", *(f"#undef cuda{name}" for name in names if name not in in_macros)]
    lines += [f"#define hip{name} cuda{name}" for name in macros]
    return "\n".join(lines) + "\n"


def _in_hip(name: str) -> str:
    start = next((start for start in _RENAMED if f"{name} ".startswith(start)), "")
    return f"{name} ".replace(start, _RENAMED.get(start, ""), 1).strip()
