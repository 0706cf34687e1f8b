"""The C and C++ libraries that host code gets: the system's, as under nvcc, or else those in our wheels."""

import functools
import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

from workbench.toolchain import headers


class StandardLibrary(NamedTuple):
    cxx_folders: tuple[Path, ...]
    c_folders: tuple[Path, ...]
    macros: tuple[str, ...]
    compiler: str | None
    """The system's `g++`. Without one the library is libc++, which libcxx.py builds."""


@functools.cache
def chosen() -> StandardLibrary:
    """The libstdc++ of the `g++` on the PATH, if there is one. Only with that do the system's C++ libraries link."""
    if compiler := shutil.which("g++"):
        log = _ask(compiler, "-xc++", "-E", "-Wp,-v", os.devnull).stderr
        folders = [Path(path).resolve() for path in re.findall(r"(?m)^ (/.*)", log)]
        cxx = tuple(folder for folder in folders if "c++" in folder.parts)
        c = tuple(folder for folder in folders if folder not in cxx and "gcc" not in folder.parts)  # clang has its own
        if any((folder / "vector").exists() for folder in cxx):
            return StandardLibrary(cxx, c, (), compiler)
    macros = ("-D_ALLOW_UNSUPPORTED_LIBCPP", *headers.c_library_macros())
    return StandardLibrary((headers.libclang() / "libcxx",), headers.c_library(), macros, None)


@functools.cache
def library_folders() -> tuple[Path, ...]:
    """The folders in which the system's compiler looks for libraries, libstdc++ among them."""
    compiler = chosen().compiler
    listed = re.findall(r"(?m)^libraries: =(.*)", _ask(compiler, "-print-search-dirs").stdout) if compiler else []
    folders = (Path(path).resolve() for line in listed for path in (*line.split(":"), "/usr/local/lib"))
    return tuple(dict.fromkeys(folder for folder in folders if folder.is_dir()))


def _ask(compiler: str, *arguments: str) -> subprocess.CompletedProcess[str]:
    english = os.environ | {"LC_ALL": "C"}  # gcc translates the headings of its answers
    return subprocess.run([compiler, *arguments], capture_output=True, text=True, errors="replace", env=english)
