"""The flags, headers and libraries of host code."""

import pytest

from workbench import OptionError, api
from workbench.core import nvcc_flags
from workbench.core.options import Options
from workbench.core.source import Source
from workbench.toolchain import clang, dialects, standard_library


def test_an_options_file_may_name_another_but_not_itself(tmp_path):
    outer, inner = tmp_path / "outer.txt", tmp_path / "inner.txt"
    outer.write_text(f"-DN=1 -optf {inner} -optf {inner}")
    inner.write_text("main.cu")
    command = nvcc_flags.read(["--options-file", str(outer)])
    assert (command.flags, command.files) == (["-DN=1"], ["main.cu", "main.cu"])
    inner.write_text(f"-optf {outer}")
    with pytest.raises(OptionError, match=r"outer\.txt` includes itself"):
        nvcc_flags.read(["--options-file", str(outer)])


def test_the_library_folders_are_found_in_any_locale(tmp_path, monkeypatch):
    compiler = tmp_path / "g++"
    compiler.write_text(f'#!/bin/sh\n[ "$LC_ALL" = C ] && word=libraries\necho "${{word:-Bibliotheken}}: ={tmp_path}"')
    compiler.chmod(0o755)
    monkeypatch.setenv("LC_ALL", "de_DE.UTF-8")
    monkeypatch.setattr(standard_library, "chosen", lambda: standard_library.StandardLibrary((), (), (), str(compiler)))
    assert tmp_path.resolve() in standard_library.library_folders.__wrapped__()


@pytest.mark.parametrize("name", ["main.c", "main.cpp"])
def test_the_profilers_header_needs_no_other_before_it(name):
    text = "#include <cuda_profiler_api.h>\nint main(void) { return cudaProfilerStart(); }"
    arguments = dialects.host_only(api.unit_of(Source(name, text), Options()))
    assert "@cudaProfilerStart()" in clang.run([*arguments, "-S", "-emit-llvm", "-", "-o", "-"], text)
