"""The C++ library for programs, built from the sources in the `ziglang` wheel: only as much as a program needs.

Each object file is an entry of the cache, so a build that is interrupted loses one file, and two share their work.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from workbench.system import cache, processor
from workbench.toolchain import clang, headers

_EXCEPTIONS = (
    "abort_message cxa_aux_runtime cxa_default_handlers cxa_demangle cxa_exception cxa_exception_storage cxa_guard "
    "cxa_handlers cxa_personality cxa_thread_atexit cxa_virtual fallback_malloc private_typeinfo stdlib_exception "
    "stdlib_stdexcept stdlib_typeinfo"
)
_CONTAINERS = "exception new new_handler new_helpers stdexcept typeinfo verbose_abort"
_STREAMS = (
    "locale ios.instantiations iostream ios string algorithm fstream call_once chrono condition_variable "
    "condition_variable_destructor error_category functional future hash memory mutex mutex_destructor random "
    "system_error thread"
)
_UNWANTED = ("tzdb", "time_zone", "chrono_exception", "int128_builtins", "libdispatch", "log_hardening_failure")
EVERYDAY = 2
"""The number of tiers that `<iostream>`, `<vector>` and their like need."""


def _root() -> Path:
    return clang.zig().parent / "lib"


def tiers() -> list[list[Path]]:
    """The library's sources in tiers, each of which needs only those before it."""
    library, abi = _root() / "libcxx/src", _root() / "libcxxabi/src"
    first = [abi / f"{name}.cpp" for name in _EXCEPTIONS.split()]
    first += [library / f"{name}.cpp" for name in _CONTAINERS.split()]
    second = [library / f"{name}.cpp" for name in _STREAMS.split()]
    rest = sorted(path for pattern in ("*.cpp", "filesystem/*.cpp", "ryu/*.cpp") for path in library.glob(pattern))
    return [first, second, [path for path in rest if path not in first + second and path.stem not in _UNWANTED]]


def _arguments(source: Path) -> list[str]:
    folders = [headers.libclang() / "libcxx", headers.builtin(), *headers.c_library()]
    own = [_root() / part for part in ("libcxxabi/include", "libcxx/src", "libcxx/libc")]
    role = "_LIBCXXABI_BUILDING_LIBRARY" if "libcxxabi" in source.parts else "LIBCXX_BUILDING_LIBCXXABI"
    return [
        *("-c", "-std=c++23", *processor.TARGET, "-nostdinc", "-ffunction-sections", "-fdata-sections"),
        # Optimising would treble the wait. These are the two that a program may spend its time in.
        "-O1" if source.stem in ("string", "algorithm") else "-O0",
        *("-DNDEBUG", "-D_LIBCPP_BUILDING_LIBRARY", f"-D{role}", "-DLIBC_NAMESPACE=__llvm_libc"),
        *("-DHAVE___CXA_THREAD_ATEXIT_IMPL", *headers.c_library_macros()),
        *(f"-I{folder}" for folder in own),
        *(word for folder in folders for word in ("-isystem", str(folder))),
        str(source),
    ]


def _key(source: Path) -> object:
    return clang.identity(), _arguments(source)


def built_tiers() -> int:
    is_built = [all(cache.find(".o", _key(source)) for source in tier) for tier in tiers()]
    return [*is_built, False].index(False)


def objects(count: int, cores: int, tell: Callable[[float], None] = lambda share: None) -> list[Path]:
    """The object files of the first `count` tiers. `tell` is called with the share of the missing ones built."""
    sources = [source for tier in tiers()[:count] for source in tier]
    missing = [source for source in sources if not cache.find(".o", _key(source))]

    def compiled(source: Path) -> Path:
        return cache.entry(".o", _key(source), lambda path: clang.run([*_arguments(source), "-o", path]))

    with ThreadPoolExecutor(cores) as threads:
        for done, _ in enumerate(threads.map(compiled, missing), 1):
            tell(done / len(missing))
    return list(map(compiled, sources))
