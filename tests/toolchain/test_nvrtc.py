"""The compiling half of the CUDA device, which needs no GPU."""

from dataclasses import replace

import pytest

import workbench as wb
from tests.support import sources
from workbench import api, frontend, ptx
from workbench.core import options
from workbench.devices.cuda import child
from workbench.devices.cuda.nvidia import Gpu
from workbench.kernels import compiled
from workbench.toolchain import nvcc, nvrtc

T4 = Gpu(0, "T4", (7, 5), 16 << 30)


@pytest.fixture(params=[12, 13])
def compile(request):
    if not nvrtc.find(request.param):
        pytest.skip(f"NVRTC {request.param} is not installed")

    class CompilingHalf:
        is_instrumented = False

        def compile(self, unit, parse):
            gpu = replace(T4, capability=divmod(unit.target.version, 10))
            return child.CudaChild(gpu).compile(
                unit, parse, frontend.device_code(unit), request.param, compile_source.driver
            )

    def compile_source(source, *flags, instance=None):
        unit = api.unit_of(source, options.parse(["--target", "sm_75", *flags]))
        return compiled.compile(replace(unit, instance=instance), CompilingHalf())

    compile_source.driver = 0  # no nvcc suits it
    return compile_source


def test_a_cell_with_host_code_and_standard_headers_becomes_a_cubin(compile):
    result = compile(r"""
    #include <cmath>
    #include <iostream>
    #include <stdint.h>
    #include <stdio.h>
    #include <vector>
    constexpr int TILE = 8;
    __constant__ float taps[2] = {1, 2};
    static __device__ uint32_t calls;
    namespace image { __global__ void blur(float* x) { *x = std::sqrt(*x) * taps[calls++] + M_PI + INFINITY; } }
    extern "C" __global__ void plain(int64_t n) { __shared__ int s[TILE]; s[n] = 1; printf("%d", s[1]); assert(n); }
    __global__ void twin(int* x) {}
    __global__ void twin(size_t* x) {}
    std::vector<float> table(4);
    struct Host { void start() { plain<<<1, 1>>>(1); } };
    int main() { std::cout << table.size(); }
    """)
    assert result.binary.image.startswith(b"\x7fELF")
    assert [kernel.name for kernel in result.binary.entries] == ["image::blur", "plain", "twin", "twin"]
    assert len({entry.symbol for entry in result.binary.entries.values()}) == 4
    assert [entry.static_shared_bytes for entry in result.binary.entries.values()] == [0, 32, 0, 0]
    assert result.binary.state[result.binary.symbols["taps"]][0] == 8
    assert result.report.diagnostics == ()


@pytest.mark.slow
def test_nvidias_libraries_and_a_template_instance(compile):
    source = """
    #include <cooperative_groups.h>
    #include <cub/block/block_reduce.cuh>
    #include <cuda_fp16.h>
    #include <mma.h>
    template <class T, int N> __global__ void total(T* x) {
        __shared__ typename cub::BlockReduce<float, N>::TempStorage room;
        *x = cub::BlockReduce<float, N>(room).Sum((float)x[cooperative_groups::this_thread_block().thread_rank()]);
    }
    """
    binary = compile(source, instance="total<__half, 64>").binary
    (entry,) = binary.entries.values()
    assert ptx.parse(binary.ptx).functions[entry.symbol].is_kernel


def test_an_error_that_clang_missed_is_in_the_report_at_its_line(compile):
    source = (
        "int host_only() {\n    return 1;\n}\n__global__ void k(int* x) {\n    int none[0];\n    *x = sizeof none;\n}"
    )
    assert wb.check(source).ok
    with pytest.raises(wb.CompileError) as caught:
        compile(source)
    (error,) = caught.value.report.diagnostics
    assert (error.file, error.line, error.column) == ("cell", 5, 14)
    assert "NVRTC" in error.message


def test_defines_and_fast_math_reach_the_compiler(compile):
    source = "__global__ void k(float* x) { *x = WAVE(*x); }"
    assert "sin.approx" in compile(source, "-DWAVE=sinf", "--use_fast_math").binary.ptx
    assert "sin.approx" not in compile(source, "-DWAVE=sinf").binary.ptx


def test_only_the_users_variables_travel_with_a_launch(compile):
    binary = compile("""
    #include <cuda/std/utility>
    #include <cuda/std/iterator>
    __device__ int counted;
    __global__ void k(int* x) { static int own; *x = ++own + ++counted; }
    """).binary
    assert sorted(symbol[-3:] for symbol in binary.state) == ["own", "ted"]


@pytest.mark.parametrize("flag", ["-arch=sm_90a", "--target=sm_90a", "-gencode=arch=compute_90a,code=sm_90a"])
def test_an_architectures_own_instructions_need_its_suffix(compile, flag):
    assert ".target sm_90a" in compile(sources.WGMMA, flag).binary.ptx
    with pytest.raises(wb.CompileError, match="wgmma"):
        compile(sources.WGMMA, "-arch=sm_90")


@pytest.mark.nvcc_only
def test_what_only_nvcc_builds_goes_to_it_or_says_how_to_get_it(compile):
    with pytest.raises(wb.CompileError, match=r"nvcc takes more than NVRTC does.*(conda|pip) install"):
        compile(sources.ONLY_FOR_NVCC)
    if not nvcc.find():
        pytest.skip("nvcc is not installed")
    compile.driver = 13
    binary = compile(sources.ONLY_FOR_NVCC).binary
    assert (len(binary.entries), list(binary.state)) == (1, [binary.symbols["gain"]])
