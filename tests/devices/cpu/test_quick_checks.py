"""Optimised code checks whole rows and guessed allocations at once, and still finds each overrun."""

import numpy as np
import pytest

import workbench as wb
from tests.support import routes

SOURCE = """
__global__ void spaced(const int* x, int* y, int first, int n) {
    int i = threadIdx.y * blockDim.x + threadIdx.x;
    if (i < n) y[i] = x[first + i] + x[first + 3 * i] + x[first + 200 - i];
}
__global__ void before(int* x, unsigned distance) {
    if (threadIdx.x >= 1) x[threadIdx.x - distance] = 1;
}
__global__ void elsewhere(const int* x, const long* distance, int* y) {
    y[threadIdx.x] = x[*distance + threadIdx.x] + x[*distance];
}
__global__ void measure(const int* x, const int* other, long* distance) { *distance = other - x; }
__global__ void rows(const int* starts, const int* x, int* sums) {
    int sum = 0;
    for (int j = starts[threadIdx.x]; j < starts[threadIdx.x + 1]; ++j)
        sum += x[j] * x[j / 2];
    sums[threadIdx.x] = sum;
}"""


@pytest.fixture(scope="module", params=["optimized", "avx2"])
def module(request):
    return routes.build(request.param, SOURCE)


@pytest.mark.parametrize("block", [(64, 1), (16, 4), (8, 8), (4, 16)])
def test_only_active_lanes_must_be_within_bounds(module, block):
    x, y, i = np.arange(203, dtype=np.int32), np.zeros(41, np.int32), np.arange(41)
    module.spaced[1, block](x, y, 2, 41)
    assert y.tolist() == (x[2 + i] + x[2 + 3 * i] + x[202 - i]).tolist()
    for first, n in [(3, 41), (-1, 41), (2, 42)]:
        with pytest.raises(wb.KernelError, match="out-of-bounds"):
            module.spaced[1, block](x, y, first, n)


def test_an_unsigned_index_wraps_around_within_a_row(module):
    x = np.zeros(40, np.int32)
    module.before[1, 32](x, 1)
    assert x.tolist() == [1] * 31 + [0] * 9
    with pytest.raises(wb.KernelError, match=r"4,?294,?967,?295"):
        module.before[1, 32](x, 2)


def test_an_address_may_lead_from_one_array_into_another(module):
    x, other, distance = np.zeros(32, np.int32), np.arange(100, 132, dtype=np.int32), np.zeros(1, np.int64)
    module.measure[1, 1](x, other, distance)
    distance *= 2  # the third array of a launch lies twice as far from the first
    module.elsewhere[1, 32](x, distance, other)
    assert other.tolist() == list(range(200, 232))


def test_lanes_that_run_one_by_one_are_all_counted_in_a_fault(module):
    starts, x, sums = 9 * np.arange(33, dtype=np.int32), np.ones(289, np.int32), np.zeros(32, np.int32)
    module.rows[1, 32](starts, x, sums)
    assert sums.tolist() == [9] * 32
    with pytest.raises(wb.KernelError, match=r"(?s)thread 22.*10 threads") as caught:
        module.rows[1, 32](starts, x[:198], sums)
    assert caught.value.report.diagnostics[0].line == 16


@pytest.mark.parametrize("route", ["optimized", "avx2"])
def test_vector_types_are_moved_by_whole_rows_and_by_some_lanes(route):
    kernel = routes.build(
        route,
        """__global__ void turn(const float4* x, float4* y, int n) {
            int i = threadIdx.y * blockDim.x + threadIdx.x;
            if (i < n) y[i] = make_float4(x[i].w, x[i].x, x[i].y, x[i].z);
        }""",
    ).turn
    for block in (64, (16, 4)):
        x, y = np.arange(256, dtype=np.float32).reshape(64, 4), np.zeros((64, 4), np.float32)
        kernel[1, block](x, y, 50)
        assert y.tolist() == [*np.roll(x[:50], 1, axis=1).tolist(), *[[0] * 4] * 14]


def test_a_loop_of_lanes_one_by_one_takes_negative_subscripts_and_still_finds_the_start(tmp_path):
    source = """__global__ void k(const int* starts, const int* x, int middle, int* sums) {
        for (int j = starts[threadIdx.x]; j < starts[threadIdx.x + 1]; ++j) sums[threadIdx.x] += (x + middle)[j];
    }"""
    launch = routes.build("optimized", source, [f"--keep={tmp_path}"]).k[1, 32]
    starts, x, sums = 3 * np.arange(33, dtype=np.int32) - 50, np.arange(96, dtype=np.int32), np.zeros(32, np.int32)
    launch(starts, x, 50, sums)
    assert sums.tolist() == x.reshape(32, 3).sum(axis=1).tolist()
    assert list(tmp_path.glob("*.scalar.cpp"))
    with pytest.raises(wb.KernelError, match="before the start"):
        launch(starts, x, 49, sums)
