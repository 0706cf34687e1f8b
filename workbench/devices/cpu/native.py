"""Builds the runtime and translated kernels into shared libraries, and loads them."""

import ctypes
import functools
import os
import weakref
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from workbench.devices.cpu import abi
from workbench.system import cache, processor
from workbench.toolchain import clang, headers

SOURCES = Path(__file__).parent / "runtime"

_FLAGS = [
    *("-std=c++20", *processor.TARGET, "-fsigned-char", "-fPIC", "-nostdinc", "-fno-exceptions", "-fno-rtti"),
    *("-fno-threadsafe-statics", "-fno-asynchronous-unwind-tables", "-fno-stack-protector"),
    # PTX's rules: integers wrap, any type may alias, loops may be endless, and only `fma` fuses.
    *("-fwrapv", "-fno-strict-aliasing", "-fno-finite-loops", "-ffp-contract=off", "-fno-math-errno"),
    # Idle lanes hold rubbish, which must not make a call undefined.
    *("-Xclang", "-no-enable-noundef-analysis"),
    # The code is vectors already, and unrolled where the CUDA compiler saw fit.
    *("-O2", "-fno-vectorize", "-fno-slp-vectorize"),
    # The processor reorders instructions by itself.
    *("-mllvm", "-post-RA-scheduler=0"),
]

# The runtime is two libraries, so that a first kernel waits only for what most kernels need. The parts of each are
# compiled side by side, and the files of a part inline into each other.
_CORE = (
    "memory observed words print sanitizer/checks",
    "block grid findings sanitizer/footprints sanitizer/meetings sanitizer/speculation",
    "sanitizer/order sanitizer/postponed sanitizer/races sanitizer/values",
)
_EXTRAS = ("other_types", "async counters heap matrices mbarrier textures tracer")

_libc = ctypes.CDLL(None)
_libc.dlopen.restype = ctypes.c_void_p


class Toolchain:
    def __init__(self, model: str) -> None:
        """Makes a compiler for a `model` of processor, which is named as `-march` takes it."""
        self._flags = [*_FLAGS, *processor.flags_for(model)]
        sources = sorted((path.name, path.read_bytes()) for path in SOURCES.rglob("*.*"))
        self._key = cache.digest((clang.identity(), self._flags, processor.facts(), SOURCES, sources))

    @functools.cached_property
    def runtime(self) -> ctypes.CDLL:
        """The runtime's core. It calls the extras only for a kernel that was loaded with them."""
        path = self._library(_CORE, abi.assertions())
        ctypes.CDLL("libm.so.6", ctypes.RTLD_GLOBAL)
        # ctypes would bind all symbols at once. If this fails it opens the file itself, and raises the reason.
        return ctypes.CDLL(path, handle=_libc.dlopen(os.fsencode(path), os.RTLD_LAZY | os.RTLD_GLOBAL))

    @functools.cached_property
    def extras(self) -> ctypes.CDLL:
        """The rest of the runtime: counters, traces, the heap, and the rarer types and instructions."""
        _ = self.runtime
        return ctypes.CDLL(self._library(_EXTRAS), ctypes.RTLD_GLOBAL)

    def _library(self, parts: Sequence[str], assertions: str = "") -> str:
        includes = [word for folder in (headers.builtin(), *headers.c_library()) for word in ("-isystem", folder)]
        arguments = [*includes, *headers.c_library_macros(), f"-I{SOURCES}", "-x", "c++", "-"]
        texts = ["".join(f'#include "{name}.cpp"\n' for name in part.split()) for part in parts]
        texts[0] += assertions
        return str(cache.entry(".so", (self._key, texts), lambda path: self._build(arguments, texts, path)))

    def header(self) -> Path:
        def precompile(path: Path) -> None:
            clang.run(
                [*self._flags, "-x", "c++-header", "-fpch-instantiate-templates", SOURCES / "kernel.h", "-o", path]
            )

        return cache.entry(".pch", (self._key, "header"), precompile)

    def load(self, text: str) -> ctypes.CDLL:
        """The library is unloaded when the result is dropped."""
        _ = self.runtime
        arguments: list[str | Path] = ["-include-pch", self.header(), "-Xclang", "-fno-validate-pch"]
        arguments += ["-fno-plt", "-x", "c++", "-"]
        path = cache.entry(".so", (self._key, text), lambda path: self._build(arguments, [text], path))
        try:
            library = ctypes.CDLL(str(path))
        except OSError:  # it calls something that the core lacks
            _ = self.extras
            library = ctypes.CDLL(str(path))
        weakref.finalize(library, _libc.dlclose, ctypes.c_void_p(library._handle))
        return library

    def _build(self, arguments: list[str | Path], texts: list[str], library: Path) -> None:
        objects = [library.with_suffix(f".{number}.o") for number in range(len(texts))]
        try:
            with ThreadPoolExecutor(len(texts)) as threads:
                commands = ([*self._flags, "-c", *arguments, "-o", each] for each in objects)
                list(threads.map(clang.run, commands, texts))
            # The loader finds what is undefined, so no C library is needed.
            clang.link(["-shared", "-Bsymbolic-functions", "-z", "lazy", *objects], library)
        finally:
            for each in objects:
                each.unlink(missing_ok=True)
