"""A new clang may store its lists otherwise. That would cost only time, so nothing else would notice."""

import re
import subprocess

from workbench import api
from workbench.core.options import Options
from workbench.toolchain import clang


def test_an_empty_source_loads_little_of_its_precompiled_header():
    arguments = [*clang.front_arguments(api.unit_of("", Options())), "-emit-llvm", "-ftime-trace-granularity=0"]
    command = [clang.zig(), "clang", "-w", *arguments, "-Xclang", "-ftime-trace=/dev/stderr", "-o", "/dev/null", "-"]
    trace = subprocess.run(command, input="", capture_output=True, text=True, check=True).stderr
    assert '"ReadAST"' in trace
    assert len(re.findall("Load External Specializations", trace)) < 100
