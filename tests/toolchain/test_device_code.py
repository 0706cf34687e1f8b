"""Ordinary CUDA gets through NVRTC itself, with no help from nvcc, and means the same there."""

import re

import numpy as np
import pytest

from tests.support import routes
from tests.support.slow import slow_among
from workbench import CompileError, api, checks, frontend
from workbench.core import options
from workbench.core.device_code import DeviceCode
from workbench.toolchain import nvrtc

PLAIN = "\n__global__ void k(float* x) { x[threadIdx.x] *= 2; }\n"

KERNELS = {
    "constants": """#include <cfloat>
        #include <cinttypes>
        __global__ void k(double* x) {
            *x = FLT_MAX + DBL_EPSILON + INT_MAX + UINT32_MAX + SIZE_MAX + M_PI + INFINITY + offsetof(float2, y);
            printf("%" PRIu64, (uint64_t)*x);
        }""",
    "the runtime's and the driver's headers": """#include <cuda.h>
        #include "cuda_runtime.h"
        #include <cuda_profiler_api.h>
        #if CUDA_VERSION < 12000 || CUDART_VERSION < 12000 || !defined(__linux__)
        #error "too old"
        #endif
        __global__ void k(CUdeviceptr* x) { *x = 0; }""",
    "all of CUB": """#include <cub/cub.cuh>
        __global__ void k(float* x) {
            __shared__ cub::BlockReduce<float, 128>::TempStorage room;
            *x = cub::BlockReduce<float, 128>(room).Sum(x[threadIdx.x]);
        }""",
    "thrust::complex": """#include <thrust/complex.h>
        #include <thrust/device_vector.h>
        __global__ void k(thrust::complex<float>* z) { *z *= *z; }""",
    "a managed variable": "__device__ __managed__ int total;\n__global__ void k(int* x) { atomicAdd(&total, *x); }",
    "the standard library": """#include <algorithm>
        #include <array>
        #include <limits>
        #include <type_traits>
        template <class T> __device__ T half_of(T v) {
            if constexpr (std::is_integral_v<T>) return v >> 1; else return v / 2;
        }
        __global__ void k(float* x, std::size_t n) {
            std::array<float, 2> pair{half_of(*x), std::numeric_limits<float>::lowest()};
            *x = std::clamp(std::max(pair[0], pair[1]), 0.f, std::sqrt(*x));
        }""",
    "using namespace std": """#include <bits/stdc++.h>
        using namespace std;
        __global__ void k(float* x, int n) { *x = sqrt(*x) + max(n, 2) + abs(n) + numeric_limits<float>::max(); }""",
    "mixed types in math": "__global__ void k(float* x, int n) { *x = sqrt(n) + pow(2, n) + fmax(*x, 0.); }",
}

HOST_CODE = {
    "thrust": """#include <thrust/device_vector.h>
        using namespace thrust::placeholders;
        struct Twice { __host__ __device__ float operator()(thrust::tuple<float> v) { return thrust::get<0>(v); } };
        float first() { thrust::device_vector<float> values(4, 1.f); return values[0]; }""",
    "using": """#include <chrono>
        #include <iostream>
        using std::cout;
        using namespace std::chrono;
        namespace time_units = std::chrono;
        using Clock = steady_clock;
        typedef std::ostream Out;
        static_assert(sizeof(Out) > 1);
        const auto x = Clock::now();""",
    "classes": """#include <sys/time.h>
        #include <vector>
        struct Matrix { std::vector<float> values; int rows() const; } __attribute__((aligned(32)));
        int Matrix::rows() const { return values.size(); }
        template <> struct std::hash<Matrix> { size_t operator()(const Matrix& m) const { return m.rows(); } };
        static struct timeval started;""",
    "linkage, attributes and instantiations": """#include <string>
        extern "C" void start(const char*);
        extern "C" { int code() { return '"'; } }
        [[nodiscard]] std::string text() { return R"(" } //)"; }
        template <class T> void launch(T) {}
        template void launch<std::string>(std::string);
        #define INSTANTIATE(T) template void launch<T>(T)
        INSTANTIATE(int);
        #define BEGIN namespace inner {
        BEGIN void nothing() {
        #define DEFINED_IN_A_BODY 1
        } }
        __device__ int one = DEFINED_IN_A_BODY;""",
}


def compiled(source, major, *flags):
    unit = api.unit_of(source, options.parse(["--target", "sm_75", *flags]))
    parse, report, _ = checks.check(unit)
    assert report.ok, report.text()
    return nvrtc.compile(unit, parse.declared, frontend.device_code(unit), major)


@pytest.fixture(params=[12, 13])
def major(request):
    return request.param if nvrtc.find(request.param) else pytest.skip(f"NVRTC {request.param} is not installed")


@pytest.mark.parametrize("case", slow_among(KERNELS, "CUB|thrust"))
def test_an_ordinary_kernel_gets_through(case, major):
    assert ".entry _Z1k" in compiled(KERNELS[case], major).ptx


@pytest.mark.parametrize("case", slow_among(HOST_CODE, "thrust"))
def test_host_code_beside_a_kernel_does_not_stop_it(case, major):
    assert ".entry _Z1k" in compiled(HOST_CODE[case] + PLAIN, major).ptx


def test_the_users_headers_lose_their_host_code_too(tmp_path, major):
    (tmp_path / "inner").mkdir()
    (tmp_path / "table.inc").write_text("1, 2, 3")
    (tmp_path / "common.h").write_text("#pragma once\n#include <string>\nstd::string name;\nconst int N = 3;")
    (tmp_path / "inner/common.h").write_text('#include "../common.h" /* a comment\nthat goes on */\nconst int M = N;')
    (main := tmp_path / "main.cu").write_text("""#include "inner/common.h"
        #include "common.h"
        int on_host[] = {
            #include "table.inc"
        };
        __constant__ int table[M] = {
            #include "table.inc"
        };""")
    assert re.search(r"table\[12\] = \{1, 0, 0, 0, 2, 0, 0, 0, 3", compiled(main, major).ptx)


def test_headers_that_a_flag_includes_reach_nvrtc(tmp_path):
    (tmp_path / "size.h").write_text("#define N 21")
    (tmp_path / "twice.h").write_text("int on_host();\n__device__ int twice(int x) { return 2 * x; }")
    source = "#ifndef N\n#define N 7\n#endif\n__global__ void k(int* x) { *x = twice(N); }"
    assert ", 42;" in compiled(source, 12, f"-I{tmp_path}", "-include", "size.h", "-include", "twice.h").ptx


def test_nvrtc_finds_hipcubs_header_for_one_algorithm():
    unit = api.unit_of("", options.parse(["--lang=hip"])).runnable
    text = "#if __has_include(<hipcub/warp/warp_reduce.hpp>)\n__global__ void k() {}\n#endif"
    assert ".entry _Z1k" in nvrtc.compile(unit, [], DeviceCode({unit.path: text}), 12).ptx


def test_what_device_code_reaches_without_naming_it_is_kept():
    source = """#include <vector>
    constexpr int THREADS = 64, STEPS = 2;
    #define JOIN(a, b) a##b
    enum { FIRST = 5 };
    typedef struct __attribute__((packed)) { char a; int b; } Packed;
    struct Value {
        using Many = std::vector<Value>;
        Many many() const { return {*this}; }
        int v;
        __device__ int twice() const;
    };
    __device__ int Value::twice() const { return 2 * v; }
    __device__ Value operator+(Value a, Value b) { return {a.v + b.v}; }
    template <class T> struct Width { static constexpr int value = 1; };
    template <> struct Width<Value> { static constexpr int value = 7; };
    template <class T> __device__ int rank(T) { return 1; }
    __device__ int rank(Value) { return 2; }
    template <class T> __device__ void fill(T a, int* x) {
        x[0] = (a + a).twice(), x[1] = Width<T>::value, x[2] = rank(a);
    }
    __global__ void __launch_bounds__(THREADS) k(int* x) {
        fill(Value{3}, x);
        x[3] = sizeof(Packed), x[4] = FIRST + JOIN(ST, EPS);
    }"""
    x = np.zeros(5, np.int32)
    routes.build("nvrtc", source).k[1, 1](x)
    assert x.tolist() == [12, 7, 2, 5, 7]


@pytest.mark.parametrize(
    "declaration",
    [
        "struct Base { Base() {} int a; char b; }; struct S : Base { char c; };",
        "typedef struct { char c; int a; } __attribute__((packed)) S;",
        "struct S { char c, d, e, f; } __attribute__((aligned(4)));",
    ],
)
@pytest.mark.nvcc_only
def test_a_layout_that_nvrtc_would_change_is_refused(declaration, major):
    with pytest.raises(CompileError, match="S has another layout"):
        compiled(declaration + "__global__ void k(S* s) { s[1].c = 1; }", major)
