"""Builds the runtime and translated kernels into shared libraries, and loads them."""

import ctypes
import functools
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from workbench.devices.cpu import abi
from workbench.system import cache, processor
from workbench.toolchain import clang, headers

SOURCES = Path(__file__).parent / "runtime"

_FLAGS = [
    *("-std=c++20", *processor.TARGET, "-fsigned-char", "-fPIC", "-nostdinc", "-fno-exceptions", "-fno-rtti"),
    *("-fno-threadsafe-statics", "-fno-asynchronous-unwind-tables", "-fno-stack-protector", "-fno-plt"),
    # PTX's rules: integers wrap, any type may alias, loops may be endless, and only `fma` fuses.
    *("-fwrapv", "-fno-strict-aliasing", "-fno-finite-loops", "-ffp-contract=off", "-fno-math-errno"),
    # Idle lanes hold rubbish, which must not make a call undefined.
    *("-Xclang", "-no-enable-noundef-analysis"),
    # The code is vectors already, and unrolled where the CUDA compiler saw fit.
    *("-O2", "-fno-vectorize", "-fno-slp-vectorize"),
]

# The runtime's parts are compiled side by side. The files of one inline into each other.
_PARTS = (
    "memory observed",
    "block grid findings sanitizer/*",
    "async counters heap matrices mbarrier print textures tracer",
)


class Toolchain:
    def __init__(self, model: str) -> None:
        """Makes a compiler for a `model` of processor, which is named as `-march` takes it."""
        self._flags = [*_FLAGS, *processor.flags_for(model)]
        sources = sorted((path.name, path.read_bytes()) for path in SOURCES.rglob("*.*"))
        self._key = cache.digest((clang.identity(), self._flags, processor.facts(), SOURCES, sources))

    @functools.cached_property
    def runtime(self) -> ctypes.CDLL:
        includes = [word for folder in (headers.builtin(), *headers.c_library()) for word in ("-isystem", folder)]
        arguments = [*includes, *headers.c_library_macros(), f"-I{SOURCES}", "-x", "c++", "-"]
        files = [[path for name in part.split() for path in sorted(SOURCES.glob(f"{name}.cpp"))] for part in _PARTS]
        texts = ["".join(f'#include "{path}"\n' for path in part) for part in files]
        texts[-1] += abi.assertions()
        library = cache.entry(".so", (self._key, texts), lambda path: self._build(arguments, texts, path))
        ctypes.CDLL("libm.so.6", ctypes.RTLD_GLOBAL)
        return ctypes.CDLL(str(library), ctypes.RTLD_GLOBAL)

    def header(self) -> Path:
        def precompile(path: Path) -> None:
            clang.run(
                [*self._flags, "-x", "c++-header", "-fpch-instantiate-templates", SOURCES / "kernel.h", "-o", path]
            )

        return cache.entry(".pch", (self._key, "header"), precompile)

    def load(self, text: str) -> ctypes.CDLL:
        """The library is unloaded when the result is dropped."""
        _ = self.runtime
        arguments: list[str | Path] = ["-include-pch", self.header(), "-Xclang", "-fno-validate-pch", "-x", "c++", "-"]
        path = cache.entry(".so", (self._key, text), lambda path: self._build(arguments, [text], path))
        library = ctypes.CDLL(str(path))
        weakref.finalize(library, ctypes.CDLL(None).dlclose, ctypes.c_void_p(library._handle))
        return library

    def _build(self, arguments: list[str | Path], texts: list[str], library: Path) -> None:
        objects = [library.with_suffix(f".{number}.o") for number in range(len(texts))]
        try:
            with ThreadPoolExecutor(len(texts)) as threads:
                commands = ([*self._flags, "-c", *arguments, "-o", each] for each in objects)
                list(threads.map(clang.run, commands, texts))
            # The loader finds what is undefined, so no C library is needed.
            clang.link(["-shared", "-Bsymbolic-functions", *objects], library)
        finally:
            for each in objects:
                each.unlink(missing_ok=True)
