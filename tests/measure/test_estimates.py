"""Estimates of a GPU's time. Each bound follows from a GPU's published peaks, or from a published measurement."""

import functools

import numpy as np
import pytest

import workbench as wb
from tests.support.profiles import TILED_PRODUCT, build, estimate, profile, slowdown
from workbench.measure.sequences import SummedProfile

f32, i32 = np.float32, np.int32

SAXPY = """__global__ void k(int n, float a, const float* x, float* y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += a * x[i];
}"""


@functools.cache
def saxpy(n):
    return profile(SAXPY, n // 256, 256, n, 2.0, *np.zeros((2, n), f32))


@pytest.mark.parametrize("gpu, bandwidth", [("T4", 320e9), ("A100", 1555e9), ("V100", 900e9), ("RTX 3090", 936e9)])
def test_a_large_saxpy_runs_near_the_memorys_bandwidth(gpu, bandwidth):
    n = 1 << 25
    guess = estimate(saxpy(n), gpu)
    assert guess.bound == "memory"
    assert 0.85 <= guess.seconds / (12 * n / bandwidth) <= 1.5


def test_time_grows_with_size():
    tiny, small, large = (saxpy(1 << bits) for bits in (10, 23, 25))
    assert slowdown(small, tiny, "T4") > 10
    assert 3 <= slowdown(large, small, "T4") <= 5


CHAINS = """__global__ void k(REAL* x, REAL a, REAL b, int rounds) {
    REAL v[8], sum = 0;
    for (int j = 0; j < 8; ++j) v[j] = threadIdx.x + j;
    for (int round = 0; round < rounds; ++round) {
        #pragma unroll
        for (int j = 0; j < 128; ++j) v[j % 8] = v[j % 8] * a + b;
    }
    for (int j = 0; j < 8; ++j) sum += v[j];
    x[blockIdx.x * blockDim.x + threadIdx.x] = sum;
}"""
CHAIN_FLOPS = 8192 * 256 * 32 * 128 * 2


@functools.cache
def chains(real):
    x = np.zeros(8192 * 256, {"float": f32, "double": np.float64}[real])
    return profile(CHAINS, 8192, 256, x, 0.5, 1.0, 32, flags=[f"-DREAL={real}"], blocks=4)


@pytest.mark.parametrize("gpu, peak", [("A100", 19.5e12), ("RTX 4090", 82.6e12), ("RTX 2080 Ti", 13.4e12)])
def test_a_loop_of_fused_multiply_adds_runs_near_the_peak(gpu, peak):
    guess = estimate(chains("float"), gpu)
    assert guess.bound in ("arithmetic", "instructions")
    assert 0.75 <= guess.seconds / (CHAIN_FLOPS / peak) <= 1.7


def test_doubles_are_far_slower_on_an_rtx_card_than_on_an_a100():
    """The peaks are 1.3 and 9.7 TFLOP/s."""
    rtx, a100 = (estimate(chains("double"), gpu) for gpu in ("RTX 4090", "A100"))
    assert rtx.bound == "arithmetic"
    assert 4 <= rtx.seconds / a100.seconds <= 12


def test_an_empty_kernel_takes_the_time_of_a_launch_on_every_gpu():
    counts = profile("__global__ void k() {}", 1, 32)
    for gpu in "T4", "L4", "A100", "H100", "RTX 4090", "V100", "RTX 2080 Ti", "RTX 3090", "A4000", "A6000", "H100 PCIe":
        guess = estimate(counts, gpu)
        assert (guess.bound, 1e-6 <= guess.seconds <= 10e-6) == ("launch", True), gpu


def test_one_thread_that_does_all_the_work_is_over_a_hundred_times_slower():
    source = """__global__ void k(int n, float a, const float* x, float* y) {
        if (blockIdx.x + threadIdx.x == 0)
            for (int i = 0; i < n; ++i) y[i] += a * x[i];
    }"""
    n = 1 << 18
    alone = profile(source, n // 256, 256, n, 2.0, *np.zeros((2, n), f32), blocks=1024)
    assert wb.compare(alone=alone, together=saxpy(n)).winner == "together"
    assert slowdown(alone, saxpy(n), "A100") > 100
    assert estimate(alone, "A100").bound == "latency"


def test_constant_memory_read_at_32_addresses_is_slower_than_at_one():
    source = """__constant__ float table[256];
    __global__ void k(float* y, int step) {
        float sum = 0;
        for (int j = 0; j < 256; ++j) sum += table[(j + step * threadIdx.x) & 255];
        y[blockIdx.x * 256 + threadIdx.x] = sum;
    }"""
    uniform, scattered = (profile(source, 4096, 256, np.zeros(1 << 20, f32), step, blocks=4) for step in (0, 8))
    assert wb.compare(scattered=scattered, uniform=uniform).winner == "uniform"
    assert slowdown(scattered, uniform, "A100") > 4
    assert estimate(scattered, "A100").bound == "L1"


def test_bank_conflicts_are_bound_by_l1_and_a_sweep_prefers_the_padding():
    source = """__global__ void k(float* y, int pitch) {
        __shared__ float rows[32 * 33];
        for (int i = threadIdx.x; i < 32 * 33; i += blockDim.x) rows[i] = i;
        __syncthreads();
        float sum = 0;
        for (int j = 0; j < 256; ++j) sum = sum * 0.5f + rows[threadIdx.x % 32 * pitch + (j * pitch / 8) % 32];
        y[blockIdx.x * blockDim.x + threadIdx.x] = sum;
    }"""
    counts = {pitch: profile(source, 4096, 256, np.zeros(1 << 20, f32), pitch, blocks=4) for pitch in (32, 33)}
    assert wb.sweep(lambda pitch: counts[pitch], pitch=[32, 33]).best().result is counts[33]
    assert estimate(counts[32], "A100").bound == "L1"
    assert slowdown(counts[32], counts[33], "A100") > 3


def test_a_histogram_with_one_bin_is_bound_by_atomics():
    source = """__global__ void k(const int* keys, int* bins) {
        atomicAdd(&bins[keys[blockIdx.x * blockDim.x + threadIdx.x]], 1);
    }"""
    n = 1 << 22
    keys = np.arange(n, dtype=i32)
    one, many = (profile(source, n // 256, 256, keys % bins, np.zeros(bins, i32)) for bins in (1, 65536))
    assert estimate(one, "A100").bound == "atomics"
    assert slowdown(one, many, "A100") > 3


def test_the_gpu_option_chooses_the_target_and_the_default_estimate():
    source = "__global__ void k(int* out) {\n#ifdef __CUDA_ARCH__\n*out = __CUDA_ARCH__;\n#endif\n}"
    launch, out = build(source, "--gpu", "RTX 3090").k[1, 1], np.zeros(1, i32)
    launch(out)
    assert out[0] == 860
    counts = launch.profile(out)
    assert counts.estimate().seconds == estimate(counts, "RTX 3090").seconds
    assert "RTX 3090" in str(counts.estimate().gpu)


def test_a_gpu_that_is_not_known_is_named():
    with pytest.raises(wb.WorkbenchError, match="Z9000"):
        saxpy(1024).estimate("Z9000")


PRODUCTS = {
    "by columns": """__global__ void k(int n, const float* a, const float* b, float* c) {
        int row = blockIdx.x * 32 + threadIdx.x, column = blockIdx.y * 32 + threadIdx.y;
        float sum = 0;
        for (int j = 0; j < n; ++j) sum += a[row * n + j] * b[j * n + column];
        c[row * n + column] = sum;
    }""",
    "by rows": """__global__ void k(int n, const float* a, const float* b, float* c) {
        int row = blockIdx.y * 32 + threadIdx.y, column = blockIdx.x * 32 + threadIdx.x;
        float sum = 0;
        for (int j = 0; j < n; ++j) sum += a[row * n + j] * b[j * n + column];
        c[row * n + column] = sum;
    }""",
    "tiled": TILED_PRODUCT,
}


@functools.cache
def product(kind):
    arrays = np.zeros((3, 4096 * 4096), f32)
    return profile(PRODUCTS[kind], (128, 128), (32, 32), 4096, *arrays, flags=["--gpu", "A6000"], blocks=2)


@pytest.mark.parametrize(
    ("kind", "measured", "topic"),
    [("by columns", 0.44479, "coalescing"), ("by rows", 0.069186, "reuse"), ("tiled", 0.046116, "register reuse")],
)
def test_three_products_take_what_their_like_took_on_an_a6000(kind, measured, topic):
    """The times are Simon Boehm's, of the first three kernels in github.com/siboehm/SGEMM_CUDA (MIT)."""
    low, high = estimate(product(kind), "A6000").interval
    assert low < measured < high
    assert product(kind).advice[0].topic == topic


def test_the_gain_that_advice_expects_is_that_of_following_it():
    advice = product("by columns").advice[0]
    assert advice.gain == pytest.approx(slowdown(product("by columns"), product("by rows"), "A6000"), rel=0.2)
    assert "times as fast on the A6000" in advice.expectation


def test_a_float4_copy_does_not_lose_to_a_scalar_one():
    source = "__global__ void k(const T* x, T* y) { int i = blockIdx.x * 256 + threadIdx.x; y[i] = x[i]; }"
    arrays = np.zeros((2, 1 << 22), f32)
    scalar, wide = (profile(source, (1 << 14) // n, 256, *arrays, flags=[f"-DT=float{n}"]) for n in (1, 4))
    assert wb.compare(scalar=scalar, wide=wide).winner != "scalar"
    assert wide.advice == []


def test_a_table_that_overflows_l2_costs_more_to_gather_from():
    source = """__global__ void k(const int* places, const float* table, float* y) {
        int i = blockIdx.x * 256 + threadIdx.x;
        y[i] = table[places[i]];
    }"""
    n, random = 1 << 23, np.random.default_rng(0)
    small, large = (
        profile(source, n // 256, 256, random.integers(0, size, n, i32), np.zeros(size, f32), np.zeros(n, f32))
        for size in (1 << 18, 1 << 23)
    )
    assert slowdown(large, small, "T4") > 2
    assert slowdown(large, small, "H100") < 1.3  # its L2 holds either


STRIDING = """__global__ void k(int n, float* x) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) x[i] *= 2;
}"""


@pytest.mark.parametrize(
    ("grid", "block", "topics"), [(2, 256, ["small grid"]), (1 << 20, 1, ["idle threads"]), (4096, 256, [])]
)
def test_advice_on_a_launchs_shape(grid, block, topics):
    assert [each.topic for each in profile(STRIDING, grid, block, 1 << 20, np.zeros(1 << 20, f32)).advice] == topics


@pytest.mark.parametrize(
    ("flag", "words"), [("--gpu=L4", "on the L4 is 64"), ("--gpu=V100", ""), ("--target=gfx942", "")]
)
def test_advice_on_doubles_is_true_of_the_chosen_gpu(flag, words):
    counts = profile(CHAINS, 1024, 256, np.zeros(1 << 18), 0.5, 1.0, 8, flags=["-DREAL=double", flag], blocks=2)
    assert [words in each.message for each in counts.advice] == [True] * bool(words)
    assert ("says little of the MI300" in repr(counts)) == ("gfx" in flag)


def test_work_that_nothing_has_checked_gets_a_wider_range_and_says_so():
    source = "__global__ void k(const int* keys, int* bins) { atomicAdd(&bins[keys[threadIdx.x]], 1); }"
    unchecked, usual = profile(source, 4096, 256, *np.zeros((2, 256), i32)).estimate(), saxpy(1 << 23).estimate()
    assert unchecked.interval[1] / unchecked.seconds > usual.interval[1] / usual.seconds
    assert "atomics" in unchecked.remarks[0]


def test_a_gpu_without_room_for_a_block_is_refused():
    source = "__global__ void k(float* y) { extern __shared__ float s[]; s[threadIdx.x] = 1; *y = s[0]; }"
    counts = build(source, "--gpu", "A100").k[1, 1, 100_000].profile(np.zeros(1, f32))
    with pytest.raises(wb.LaunchError, match="cannot run on the T4: a block needs more shared memory"):
        counts.estimate("T4")
    assert "T4" not in [each.gpu for each in counts.estimate().on_each_gpu()]


def test_the_roofline_of_several_launches_has_the_sum_of_their_estimates():
    thrice = SummedProfile.of("solve", [saxpy(1024)] * 3, leaves_out_libraries=False)
    assert wb.roofline(thrice, gpu="A100").estimate.seconds == pytest.approx(3 * saxpy(1024).estimate("A100").seconds)


def test_every_table_and_plot_names_its_gpu():
    comparison = wb.compare(small=saxpy(1024), large=saxpy(1 << 23))
    sweep = wb.sweep(lambda n: saxpy(n), n=[1024, 1 << 23])
    for result in (comparison, sweep, saxpy(1024).estimate(), wb.roofline(saxpy(1024))):
        figure = result.plot()
        titles = [*(text.get_text() for text in figure.texts), *(axes.get_title("left") for axes in figure.axes)]
        assert "T4" in repr(result)
        assert "T4" in " ".join(titles)
