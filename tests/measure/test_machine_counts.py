"""Counts that follow NVIDIA's compiler and assembler."""

import numpy as np
import pytest

from tests.support.profiles import TILED_PRODUCT, build, profile
from workbench.kernels.assembled import Assembler
from workbench.toolchain import headers

f32, i32 = np.float32, np.int32


@pytest.mark.parametrize("change", ["", "four.x *= 2;"], ids=["copied", "one member changed"])
def test_a_float4_moves_in_one_coalesced_request(change):
    """nvcc gives `ld.global.v4` and `st.global.v4` for both."""
    source = f"""__global__ void k(const float4* x, float4* y) {{
        float4 four = x[threadIdx.x];
        {change}
        y[threadIdx.x] = four;
    }}"""
    counts = profile(source, 1, 32, *np.ones((2, 128), f32))
    assert (counts.total.global_requests, counts.total.global_sectors) == (2, 32)


def test_four_floats_of_unknown_alignment_are_four_requests():
    source = """__global__ void k(const float* x, float* y) {
        const float* four = x + 4 * threadIdx.x;
        y[threadIdx.x] = four[0] + four[1] + four[2] + four[3];
    }"""
    assert profile(source, 1, 32, *np.ones((2, 128), f32)).total.global_requests == 4 + 1


def test_a_dense_float4_access_to_shared_memory_takes_four_wavefronts():
    source = """__global__ void k(float4* x) {
        __shared__ float4 staged[128];
        staged[threadIdx.x] = x[threadIdx.x];
        __syncthreads();
        x[threadIdx.x] = staged[127 - threadIdx.x];
    }"""
    assert profile(source, 1, 128, np.zeros(512, f32)).total.shared_wavefronts == 16 + 16


def test_a_tiled_product_has_the_wavefronts_that_an_a100_reports():
    """48 for the loads of a warp and tile (3,221,765,107 at n = 4096), since a row is read four floats at a time."""
    counts = profile(TILED_PRODUCT, (2, 2), (32, 32), 64, *np.ones((3, 64 * 64), f32), flags=["--target", "sm_80"])
    assert counts.total.shared_wavefronts / (4 * 32 * 2) == pytest.approx(48 + 2, rel=0.05)


def test_a_tile_that_nvidias_compiler_keeps_in_registers_has_no_local_requests():
    source = """__global__ void k(const float* u, const float* v, float* out, int steps) {
        float acc[128] = {0}, a[8], b[16];
        for (int s = 0; s < steps; ++s) {
            for (int i = 0; i < 8; ++i) a[i] = u[s * 8 + i];
            for (int j = 0; j < 16; ++j) b[j] = v[(s * 16 + j) * 32 + threadIdx.x];
            for (int q = 0; q < 4; ++q)
                for (int i = 0; i < 8; ++i)
                    for (int j = 0; j < 4; ++j) acc[i * 16 + q * 4 + j] += a[i] * b[q * 4 + j];
        }
        for (int q = 0; q < 4; ++q)
            for (int i = 0; i < 8; ++i)
                for (int j = 0; j < 4; ++j) {
                    int e = i * 16 + q * 4 + j;
                    float* o = out + (blockIdx.x * 128 + e) * 32 + threadIdx.x;
                    *o = 2 * acc[e] + 3 * *o;
                }
    }"""
    kernel = build(source).k
    assert kernel.resources.local_bytes == 0
    assert kernel[1, 32].profile(*np.ones((3, 128 * 32), f32), 4).total.local_requests == 0


def test_an_array_indexed_by_data_stays_in_local_memory():
    source = """__global__ void k(const int* keys, int* out, int n) {
        int bins[64] = {};
        for (int i = 0; i < n; ++i) bins[keys[i] & 63]++;
        out[threadIdx.x] = bins[threadIdx.x];
    }"""
    assert profile(source, 1, 32, np.arange(100, dtype=i32), np.zeros(32, i32), 100).total.local_requests >= 200


@pytest.mark.parametrize("alignment, requests", [(16, 2), (4, 8)])
def test_a_struct_of_four_ints_is_copied_in_one_piece_only_if_it_is_aligned(alignment, requests):
    source = f"""struct __align__({alignment}) Four {{ int a, b, c, d; }};
    __global__ void k(const int* x, int* y) {{ ((Four*)y)[threadIdx.x] = ((const Four*)x)[threadIdx.x]; }}"""
    assert profile(source, 1, 32, *np.ones((2, 128), i32)).total.global_requests == requests


def test_spills_are_counted_and_named():
    source = """__global__ void k(const float* in, float* out, int rounds) {
        float v[64];
        for (int j = 0; j < 64; ++j) v[j] = in[32 * j + threadIdx.x];
        for (int round = 0; round < rounds; ++round)
            for (int j = 0; j < 64; ++j) v[j] = v[j] * v[(j + 7) % 64] + 1;
        for (int j = 0; j < 64; ++j) out[32 * j + threadIdx.x] = v[j];
    }"""
    roomy = profile(source, 1, 32, *np.ones((2, 2048), f32), 100)
    bounded = source.replace("void k", "void __launch_bounds__(1024, 2) k")
    tight = profile(bounded, 216, 1024, *np.ones((2, 32768), f32), 100, flags=["--gpu", "A100"], blocks=2)
    assert roomy.total.local_requests == 0
    assert tight.total.local_requests > 100 * 16 * tight.warps
    assert "spills registers" in tight.advice[0].message
    assert tight.advice[0].gain > 2 > max((other.gain for other in tight.advice[1:]), default=1)


def test_a_loop_that_the_assembler_unrolls_is_not_counted_for_each_of_its_copies():
    source = """__global__ void k(const float* x, float* y, int n) {
        float sum = 0;
        for (int j = 0; j < n; ++j) sum += x[32 * j + threadIdx.x];
        y[threadIdx.x] = sum;
    }"""
    total = profile(source, 1, 32, np.ones(32 * 4096, f32), np.zeros(32, f32), 4096).total
    assert (total.global_requests, total.flops) == (4097, 32 * 4096)
    assert 2 * 4096 < total.instructions < 7 * 4096


@pytest.mark.parametrize(("index", "turns"), [("0", 1), ("keys[threadIdx.x]", 32), ("threadIdx.x", 4)])
def test_atomics_take_turns_unless_the_assembler_combines_them(index, turns):
    source = f"__global__ void k(const int* keys, int* bins) {{ atomicAdd(&bins[{index}], 1); }}"
    assert profile(source, 1, 32, *np.zeros((2, 32), i32)).total.atomic_turns == turns


@pytest.mark.parametrize(("step", "wavefronts"), [(0, 1), (1, 32)])
def test_constant_memory_serves_one_address_at_a_time(step, wavefronts):
    source = """__constant__ float table[32];
    __global__ void k(float* y, int step) { y[threadIdx.x] = table[step * threadIdx.x] + table[3]; }"""
    total = profile(source, 1, 32, np.zeros(32, f32), step).total
    assert (total.constant_requests, total.constant_wavefronts) == (1, wavefronts)


def test_values_that_decide_addresses_are_computed_though_others_are_skipped():
    source = """static __device__ int stride;
    __global__ void k(const float* x, float* y) {
        __shared__ int places[32];
        places[31 - threadIdx.x] = threadIdx.x * stride;
        __syncthreads();
        y[threadIdx.x] = x[places[threadIdx.x]];
    }"""
    module = build(source)
    module.variables["stride"] = 8
    assert module.k[1, 32].profile(*np.ones((2, 256), f32)).lines[6].global_sectors == 32 + 4


def test_the_first_block_of_a_sample_stands_only_for_itself():
    source = """__global__ void k(float* x) {
        for (int i = 0; i < (blockIdx.x ? 1 : 1000); ++i) x[(blockIdx.x + i) * 32 + threadIdx.x] = 1;
    }"""
    assert profile(source, 1000, 32, np.zeros(32000, f32), blocks=8).total.global_requests == 999 + 1000


@pytest.mark.parametrize("flags", [["--target=sm_61"], ["--gpu=V100"], ["--gpu=H100"], ["--target=gfx942"]])
def test_every_target_has_machine_code(flags):
    counts = profile("__global__ void k(float* x) { x[threadIdx.x] *= 2; }", 1, 32, np.ones(32, f32), flags=flags)
    assert (counts.counts.compiler, counts.total.global_requests) == ("NVRTC", 2)


def test_opencl_is_counted_from_clangs_code_and_says_so():
    counts = profile("kernel void k(global float4* x) { x[get_global_id(0)] *= 2; }", 1, 32, np.ones(128, f32))
    assert (counts.total.global_requests, counts.total.flops) == (2, 128)
    assert "clang's code" in repr(counts.estimate())


def test_a_killed_tool_is_tried_again(tmp_path, monkeypatch):
    (killed := tmp_path / "nvdisasm").write_text("#!/bin/sh\nkill -9 $$")
    killed.chmod(0o755)
    assembler, source, installed = Assembler(), build("__global__ void k() {}")._compiled, headers.installed
    with monkeypatch.context() as patch:
        patch.setattr(headers, "installed", lambda path: killed if path.endswith("nvdisasm") else installed(path))
        assert assembler.machine_code(source) is None
    assert assembler.machine_code(source).kernels
