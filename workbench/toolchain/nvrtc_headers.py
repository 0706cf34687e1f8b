"""The headers that NVRTC gets in place of the host's C and C++ libraries, and of libraries that it cannot read."""

import functools
import re
from collections.abc import Container, Sequence
from pathlib import Path

from workbench.core.device_code import LIBRARY_PREFIX, DeviceCode
from workbench.toolchain import headers

FOLDER = headers.OURS / "nvrtc"
PRELUDE = "gpukernel_prelude.h"

# What NVIDIA's libraries include of the standard ones. The prelude has what a kernel can use of the first two.
_C_HEADERS = ("assert", "float", "limits", "math", "stddef", "stdint", "stdio", "stdlib", "string", "time")
_STREAMS = ("iosfwd", "iostream", "istream", "ostream", "sstream")
_IN_LIBCUDACXX = ("array", "complex", "functional", "iterator", "limits", "tuple", "type_traits", "utility")
_FROM_LIBSTDCXX = {"stl_function": "functional", "stl_iterator_base_types": "iterator", "std_abs": "cmath"}
# These take seconds to read, and mostly serve host code.
_ONLY_IF_USED = ("thrust", "cub")


def for_libraries() -> dict[str, str]:
    """The standard headers that a library may include, by name."""
    texts = dict.fromkeys([*_STREAMS, *(name for stem in _C_HEADERS for name in (f"{stem}.h", f"c{stem}"))], "")
    alias = "namespace std { using namespace ::cuda::std; }\n"
    return texts | {name: f"#include <cuda/std/{name}>\n{alias}" for name in _IN_LIBCUDACXX}


def wanted(code: DeviceCode, folders: Sequence[Path]) -> list[str]:
    """The headers of NVIDIA's that the user includes, and that device code may need."""
    used = {name.partition("::")[0] for name in code.library_names}
    unused = tuple(f"{library}/" for library in _ONLY_IF_USED if library not in used)
    return [name for name in code.includes if _exists(name, folders) and not name.startswith(unused)]


def parts_used(code: DeviceCode, umbrella: str, folders: Sequence[Path]) -> list[str]:
    """The headers of the same library as `umbrella` that declare what device code uses."""
    library = umbrella.partition("/")[0] + "/"
    declaring = (header for name, header in code.library_names.items() if "::" in name)
    return sorted({header for header in declaring if header.startswith(library) and _exists(header, folders)})


def for_source(code: DeviceCode, folders: Sequence[Path], unreadable: Container[str]) -> dict[str, str]:
    """The prelude, and what each of the user's `#include` lines of a library stands for, by name."""
    texts = {LIBRARY_PREFIX + name: "" for name in code.includes}
    for name in wanted(code, folders):
        parts = parts_used(code, name, folders) if name in unreadable else [name]
        texts[LIBRARY_PREFIX + name] = _including([part for part in parts if part not in unreadable])
    has_tensors = any(name.partition("::")[0] in ("at", "c10", "torch") for name in code.library_names)
    ours = ["gpukernel_nvrtc.h", *([str(headers.OURS / "cuda/gpukernel/torch/device.h")] if has_tensors else [])]
    return texts | {PRELUDE: _including(ours) + _standard_names(code, folders)}


def _standard_names(code: DeviceCode, folders: Sequence[Path]) -> str:
    """Puts libcu++'s counterpart of each name that device code uses into `std`.

    Bringing in the whole namespace would make `sqrt` ambiguous after `using namespace std`.
    """
    names = {name[5:]: header for name, header in code.library_names.items() if name.startswith("std::")}
    if "cub" in code.library_names:  # CUB 2.8 uses this without including its header
        names.setdefault("is_pointer", "type_traits")
    names = {name: header for name, header in names.items() if name not in _provided()}
    counterparts = [part for name, header in names.items() for part in _counterparts(name, header, folders)]
    declarations = "".join(f"namespace std {{ using ::cuda::std::{name}; }}\n" for name in sorted(names))
    return _including(sorted(set(counterparts))) + declarations


def _counterparts(name: str, header: str, folders: Sequence[Path]) -> list[str]:
    """The headers of libcu++ that declare a name, given the one of the host's library that does.

    libcu++ is derived from libc++: in both, `max` is in `__algorithm/max.h`, which belongs to `algorithm`.
    """
    path = Path(header)
    own = [each.parent.name for folder in folders for each in sorted(folder.glob(f"cuda/std/__*/{name}.h"))]
    public = (own[0] if own else path.parent.name).removeprefix("__")
    stem = _FROM_LIBSTDCXX.get(path.stem) or path.stem.removeprefix("stl_")
    candidates = (f"cuda/std/{each}" for each in (public, header, f"__{public}/{name}.h", stem))
    found = [candidate for candidate in candidates if _exists(candidate, folders)]
    return found[:1] or ["cuda/std/type_traits", "cuda/std/utility"]


@functools.cache
def _provided() -> set[str]:
    """The names that our own headers put into `std`."""
    text = "".join(path.read_text() for path in FOLDER.glob("*.h"))
    return {name + suffix for name in re.findall(r"GPUKERNEL_\w+\((\w+)\)", text) for suffix in ("", "f")}


def _including(names: Sequence[str]) -> str:
    return "".join(f"#include <{name}>\n" for name in names)


def _exists(name: str, folders: Sequence[Path]) -> bool:
    return any((folder / name).is_file() for folder in folders)
