import os

import pytest

import workbench as wb
from workbench import frontend


def places(source, **named):
    return [(d.severity, d.line, d.column) for d in wb.check(source, **named).diagnostics]


def test_host_and_device_passes_are_merged_with_each_finding_once():
    source = "#ifdef __CUDA_ARCH__\nint a = on_device;\n#else\nint a = on_host;\n#endif\nint b = on_both;"
    assert [line for _, line, _ in places(source)] == [2, 4, 6]


def test_columns_count_characters():
    source = "__global__ void area(float* r) { /* größe ≈ πr², 面积 */ r[0] *= radius; }"
    assert places(source) == [("error", 1, source.index("radius") + 1)]


@pytest.mark.parametrize(
    "source",
    [
        "#include <hip/hip_runtime.h>\n__global__ void k(int* x) { *x = hipThreadIdx_x; }",
        "kernel void k(global int* x) { x[get_global_id(0)] = 1; }",
        "// not a __kernel, nor hipMalloc\n__global__ void k() { auto t = threadIdx; assert(t.x < 9); }",
        pytest.param(
            "#include <cub/cub.cuh>\n#include <cuda_bf16.h>\n#include <mma.h>\n#include <iostream>\n__managed__ int x;",
            marks=pytest.mark.slow,
        ),
    ],
)
def test_the_language_is_told_from_the_source_and_real_headers_parse(source):
    assert places(source) == []


@pytest.mark.parametrize(
    "flags, severities",
    [
        ([], []),
        (["-Wall"], ["warning"]),
        (["-Wunused"], ["warning"]),
        (["-Wall", "-Wno-unused-variable"], []),
        (["-Wall", "-w"], []),
        (["-Wall", "-Werror"], ["error"]),
        (["-Wall", "-Werror", "-Wno-error=unused-variable"], ["warning"]),
    ],
)
def test_warning_flags_work_as_in_clang(flags, severities):
    assert [severity for severity, _, _ in places("__global__ void k() { int idle; }", flags=flags)] == severities


def test_a_changed_header_is_read_again(tmp_path):
    header, flags = tmp_path / "size.h", [f"-I{tmp_path}"]
    for size, errors in ((1, 0), (2, 1)):
        header.write_text(f"constexpr int size = {size};")
        assert len(places('#include "size.h"\nstatic_assert(size == 1);', flags=flags)) == errors


RUNAWAYS = {
    "else-if": "__global__ void k(int* x) { " + "if (*x) ++*x; else " * 30_000 + "; }",
    "brackets": "int x = " + "(" * 5000 + "1" + ")" * 5000 + ";",
    "macro": "#define A0 1\n" + "".join(f"#define A{i + 1} A{i}, A{i}\n" for i in range(40)) + "int x[] = {A40};",
    "template": "template <class T> struct S : S<S<T>> {};\nS<int> s;",
    "length": "//" + "x" * frontend.SOURCE_LIMIT,
}


@pytest.mark.parametrize("name", RUNAWAYS)
def test_a_runaway_source_is_an_error_and_the_next_check_works(name, monkeypatch):
    monkeypatch.setattr(frontend, "DEADLINE", 2.0)
    assert not wb.check(RUNAWAYS[name]).ok
    assert places(f"__global__ void after() {{}} // {name}") == []


def test_an_include_that_never_ends_is_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr(frontend, "DEADLINE_WITH_HEADERS", 1.0)
    os.mkfifo(tmp_path / "pipe.h")
    assert "was stopped" in wb.check(f'#include "{tmp_path}/pipe.h"').diagnostics[0].message
