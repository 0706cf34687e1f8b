"""What nvcc builds runs on the CPU device, and what it refuses is an error at its line."""

import numpy as np
import pytest

import workbench as wb
from tests.support.marks import marked
from workbench.toolchain import headers


def result_of(source, *flags, lang="cuda"):
    """What one thread of the kernel `k` leaves in a[0]."""
    a = np.zeros(4, np.int32)
    wb.build(source, lang=lang, device="cpu", flags=flags).k[1, 1](a)
    return a[0]


KERNELS = {
    "a header asks for nvcc by its macro": """
        #ifdef __NVCC__
        #define BOTH __host__ __device__
        #else
        #define BOTH
        #endif
        BOTH int twice(int x) { return 2 * x; }
        __global__ void k(int* a) { a[0] = twice(21); }""",
    "a host constant that is a scalar": "const int answer = 42;\n__global__ void k(int* a) { a[0] = answer; }",
    "constants that just fit": "__constant__ int c[16384] = {42};\n__global__ void k(int* a) { a[0] = c[a[1]]; }",
    "nvcc's version is a number in a kernel": """
        constexpr int version = 100 * __CUDACC_VER_MAJOR__ + __CUDACC_VER_MINOR__;
        __global__ void k(int* a) { a[0] = version >= 1200 ? 42 : 0; }""",
    "warpSize as a value": "__global__ void k(int* a) { const int lanes = warpSize; a[0] = lanes + 10; }",
}

ONLY_CLANG_OBJECTS = {
    "one percent sign before laneid": """__global__ void k(int* a) {
        int lane;
        asm("mov.u32 %0, %laneid;" : "=r"(lane));
        a[0] = 42 + lane;
    }""",
    "a register variable": "__global__ void k(int* a) { register int v = a[1] + 42; a[0] = v; }",
    "#pragma unroll a line early": """__global__ void k(int* a) {
        #pragma unroll
        int v = 42;
        for (int i = 0; i < 2; ++i) a[i] = v;
    }""",
    "a narrowing in braces": "__global__ void k(int* a) { int2 pair{threadIdx.x + 42, 0}; a[0] = pair.x; }",
    "a register array": "__global__ void k(int* a) { register float tile[2] = {42}; a[0] = tile[0]; }",
}

PROGRAMS = {
    "a fallback is chosen by nvcc's version": """#include <stdio.h>
        int main() {
        #if __CUDACC_VER_MAJOR__ < 12
            printf("old");
        #else
            printf("42");
        #endif
        }""",
    "std::max without its header": """#include <cuda_runtime.h>
        #include <cstdio>
        int main() { printf("%d", std::max(1, 42) + std::min(0, 1)); }""",
    "rand() is divided by RAND_MAX": """#include <stdio.h>
        #include <stdlib.h>
        int main() {
            float unit = (float)rand() / RAND_MAX;
            printf("%d", 42 + (unit > 2));
        }""",
    "main is a try block": """#include <stdio.h>
        int main() try { throw 42; } catch (int answer) { printf("%d", answer); }""",
    "a directive stands between main and its body": """#include <stdio.h>
        int main(int argc, char** argv)
        #ifdef OLD_STYLE
        throw()
        #endif
        { printf("%d", 41 + argc); }""",
}

HIP = {
    "halves before the runtime": """#include <hip/hip_fp16.h>
        #include <hip/hip_runtime.h>
        __global__ void k(int* a) { a[0] = __half2float(__hadd(__float2half(40.f), __float2half(2.f))); }""",
    "halves after the runtime": """#include <hip/hip_runtime.h>
        #include <hip/hip_fp16.h>
        __global__ void k(int* a) { a[0] = __half2float(__hadd(__float2half(40.f), __float2half(2.f))); }""",
    "bfloat16": """#include <hip/hip_runtime.h>
        #include <hip/hip_bf16.h>
        __global__ void k(int* a) { __hip_bfloat16 v = __float2bfloat16(42.f); a[0] = __bfloat162float(v); }""",
    "cooperative groups": """#include <hip/hip_runtime.h>
        #include <hip/hip_cooperative_groups.h>
        __global__ void k(int* a) { a[0] = 41 + cooperative_groups::this_thread_block().size(); }""",
    "pairs of halves with no other header": """#include <hip/hip_fp16.h>
        __global__ void k(int* a) {
            __half2 v = __hmul2(__floats2half2_rn(6.f, 1.f), __floats2half2_rn(7.f, 1.f));
            a[0] = __low2float(v);
        }""",
    "the header of 8-bit floats, unused": """#include <hip/hip_runtime.h>
        #include <hip/hip_fp8.h>
        __global__ void k(int* a) { a[0] = 42; }""",
}

REFUSED = {
    "a function declared after the template that calls it": """
        template <class T> __device__ T twice(T v) { return 2 * same(v); }  // @here
        template <class T> __device__ T same(T v) { return v; }
        __global__ void k(int* a) { a[0] = twice(21); }""",
    "a host array of constants in a kernel": """const float c[3] = {1, 2, 3};
        __global__ void k(int* a) { a[0] = c[a[1]]; }  // @here""",
    "80,000 bytes of constants": """__constant__ float c[20000];  // @here
        __global__ void k(int* a) { a[0] = c[a[1]]; }  // @here""",
    "warpSize as a length": """__global__ void k(int* a) {
        __shared__ int s[warpSize];  // @here
        s[0] = 1;
        a[0] = s[0];
    }""",
    "a shuffle without a mask": """__global__ void k(int* a) {
        a[0] = __shfl(7, 0);  // @here
    }""",
    "the host assigns to a constant": """__constant__ int scale;
        int main() { scale = 2; }  // @here""",
}


@pytest.mark.parametrize("case", KERNELS)
def test_a_kernel_that_nvcc_builds_runs_with_no_flag(case):
    assert result_of(KERNELS[case]) == 42


@pytest.mark.parametrize("case", ONLY_CLANG_OBJECTS)
def test_a_kernel_that_only_clang_objects_to_runs_with_force(case):
    assert result_of(ONLY_CLANG_OBJECTS[case], "--force") == 42


@pytest.mark.parametrize("case", PROGRAMS)
def test_a_program_that_nvcc_builds_in_silence_runs_in_silence(case):
    assert [d.message for d in wb.check(PROGRAMS[case], target="sm_75").diagnostics] == []
    run = wb.run(PROGRAMS[case], target="sm_75", device="cpu")
    assert (run.stdout, run.returncode, list(run.diagnostics)) == ("42", 0, [])


@pytest.mark.parametrize("case", HIP)
@pytest.mark.slow
def test_hips_own_headers_work(case):
    assert result_of(HIP[case], lang="hip") == 42


@pytest.mark.parametrize("case", REFUSED)
def test_what_nvcc_refuses_is_an_error_on_its_line(case):
    with pytest.raises(wb.CompileError) as caught:
        (wb.run if "int main" in REFUSED[case] else wb.build)(REFUSED[case], target="sm_75", device="cpu")
    errors = [d for d in caught.value.report.diagnostics if d.severity == "error"]
    assert {d.line for d in errors} & marked(REFUSED[case]), caught.value.report.text()


@pytest.mark.nvcc_only
@pytest.mark.parametrize("case", ["warpSize as a length", "a shuffle without a mask"])
def test_force_runs_what_only_nvcc_refuses(case):
    assert result_of(REFUSED[case], "--force") in (1, 7)


def test_a_forced_build_says_which_checks_are_lost():
    report = wb.build(ONLY_CLANG_OBJECTS["one percent sign before laneid"], device="cpu", flags=["--force"]).report
    assert "runs NVIDIA's optimised code" in report.text()
    assert "overflow" in report.text()


@pytest.mark.parametrize(("lang", "folders"), [("hip", ["hip", "hip_on_cuda"]), ("cuda", ["cuda"])])
@pytest.mark.slow
def test_every_header_that_we_ship_builds(lang, folders):
    """HIP's public headers are those that exist both for the checker and for the compiler."""
    roots = [headers.OURS / folder for folder in folders]
    public = sorted(set.intersection(*({path.relative_to(root) for path in root.rglob("*.h")} for root in roots)))
    assert len(public) > 3
    includes = "".join(f"#include <{name}>\n" for name in public)
    assert result_of(includes + "__global__ void k(int* a) { a[0] = 42; }", lang=lang) == 42


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("__global__ void k(int* a) { a[0] = a[1] \N{MINUS SIGN} 1; }", "MINUS SIGN"),
        ("void k(int* a) { a[threadIdx.x] = blockIdx.x; }", "`k` is a host function"),
    ],
)
def test_a_slip_gets_one_error_that_names_it(source, words):
    (found,) = wb.check(source, lang="cuda").diagnostics
    assert words.lower() in found.message.lower()


def test_a_define_that_the_source_replaces_is_named():
    with pytest.warns(wb.KernelWarning, match="`-DTILE=8` has no effect"):
        assert result_of("#define TILE 16\n__global__ void k(int* a) { a[0] = TILE; }", "-DTILE=8") == 16


def test_a_hip_kernel_for_64_lanes_is_marked_however_nvidias_target_was_chosen():
    source = "#include <hip/hip_runtime.h>\n__global__ void k(int* a) { a[0] = __shfl_down(a[1], 32, 64); }"
    for report in (wb.check(source, target="sm_80"), wb.build(source, device="cpu").report):
        assert {d.group for d in report.diagnostics} == {"wavefront-size"}
