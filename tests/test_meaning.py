"""What a source means comes from the compiler, never from its text; and a result is never another kernel's."""

from dataclasses import dataclass, field

import numpy as np
import pytest

import workbench as wb
from workbench.host import program
from workbench.system import cache

UNROLLED = """
#define PRAGMA(text) _Pragma(#text)
#define UNROLL(times) PRAGMA(unroll times)
#include <step.h>
__global__ void k(const float* x, float* out, int n) {
    float sum = 0;
    UNROLL(TIMES)
    for (int i = 0; i < n; ++i) sum += sinf(x[i]) * STEP * (__cplusplus / 100);
    out[threadIdx.x] = sum;
}"""


def build(source, *flags, **options):
    return wb.build(source, device="cpu", flags=flags, **options)


@pytest.fixture
def unrolled(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for step in (2, 3):
        (tmp_path / str(step)).mkdir()
        (tmp_path / str(step) / "step.h").write_text(f"#define STEP {step}\n")
    return lambda *flags, folder="2": build(UNROLLED, "-DTIMES=2", f"-I{folder}", *flags)


@pytest.mark.parametrize("flag", ["-DTIMES=16", "-O1", "--use_fast_math", "-std=c++20", "-arch=sm_80", "-I"])
def test_every_option_that_changes_the_code_changes_the_key(unrolled, flag):
    changed = unrolled(folder="3") if flag == "-I" else unrolled(flag)
    keys = [module.k[1, 1]._prepare((None, None, 0), {}).job.binary.key for module in (unrolled(), changed)]
    assert keys[0] != keys[1]


def test_a_profile_after_a_rebuild_is_of_the_new_code(unrolled):
    arguments = np.ones(64, np.float32), np.zeros(32, np.float32), 64
    kernels = (first := unrolled().k), first.rebuild(["-DTIMES=8"]), unrolled("-DTIMES=8", "-DUNUSED").k
    before, rebuilt, fresh = (kernel[1, 32].profile(*arguments).total.instructions for kernel in kernels)
    assert before != rebuilt == fresh


def test_a_key_has_the_fields_that_a_repr_leaves_out_and_refuses_what_has_none():
    @dataclass
    class Code:
        text: str = field(repr=False)

    assert cache.digest(Code("a")) != cache.digest(Code("b"))
    with pytest.raises(TypeError, match="cache key"):
        cache.digest(object())


def test_a_variable_that_a_macro_makes_managed_is_shared_with_the_host():
    source = """#include <stdio.h>
    #define UNIFIED __managed__
    UNIFIED int total;
    __global__ void add() { total += 5; }
    int main() { total = 37, add<<<1, 1>>>(), cudaDeviceSynchronize(), printf("%d", total); }"""
    assert wb.run(source, device="cpu").stdout == "42"


@pytest.mark.parametrize(
    ("text", "is_program"),
    [
        ("#if 0\nint main() { return 0; }\n#endif", False),
        ("struct S { int main() { return 0; } };", False),
        ("#define ENTRY main\nint ENTRY() { return 0; }", True),
    ],
)
def test_only_a_main_that_the_compiler_sees_makes_a_program(text, is_program):
    unit = build("__global__ void k() {}\n" + text).k[1, 1]._prepare((), {}).call.compiled.unit
    assert program.has_main(unit) == is_program


@pytest.mark.parametrize("name", ["block", "thread", "shared"])
def test_an_opencl_variable_named_like_a_cuda_term_keeps_its_name(name):
    source = f"kernel void k() {{ volatile local int {name}; {name} = get_local_id(0); }}"
    (race,) = build(source, lang="opencl").k[1, 4]().diagnostics
    assert race.message == f"`k` has a data race on `{name}`"
    assert race.label.startswith(f"work-item 1 of work-group 0 writes {name}")


@pytest.mark.nvcc_only
def test_names_need_not_be_ascii():
    source = """__device__ void put(int* to, int at) { to[at] = 1; }
    __global__ void k(int* out, int at) {
        int größen[4] = {};
        if (threadIdx.x < 16) goto été;
        put(größen, at);
    été:
        out[threadIdx.x] = größen[1];
    }"""
    launch, out = build(source).k[1, 32], np.zeros(32, np.int32)
    assert launch.profile(out, 1).total.divergent_branches == 1
    with pytest.raises(wb.KernelError, match="past the end of `größen`"):
        launch(out, 4)


def test_a_header_that_a_flag_includes_is_found_in_the_working_folder_and_read_anew(tmp_path, monkeypatch):
    build("")  # the helpers start in another folder
    monkeypatch.chdir(tmp_path)
    for value in (1, 22):
        (tmp_path / "value.h").write_text(f"const int VALUE = {value};")
        x = np.zeros(1, np.int32)
        build("__global__ void k(int* x) { *x = VALUE; }", "-include", "value.h").k[1, 1](x)
        assert x[0] == value
