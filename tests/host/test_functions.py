"""Host functions that Python calls."""

import numpy as np
import pytest

import workbench as wb
from tests.support.marks import line_of, lines_involved


def build(source, *flags):
    return wb.build(source, target="sm_80", device="cpu", flags=flags)


def test_solve_with_two_launches_and_scratch_memory_changes_its_array_and_lists_its_launches():
    module = build(r"""
    #include <cstdio>
    #include <cuda_runtime.h>

    __global__ void block_sums(const float* x, float* partial, int n) {
        __shared__ float sums[64];
        int i = blockIdx.x * 64 + threadIdx.x;
        sums[threadIdx.x] = i < n ? x[i] * x[i] : 0.0f;
        for (int step = 32; step > 0; step /= 2) {
            __syncthreads();
            if (threadIdx.x < step) sums[threadIdx.x] += sums[threadIdx.x + step];
        }
        if (threadIdx.x == 0) partial[blockIdx.x] = sums[0];
    }

    __global__ void finish(const float* partial, float* total, int count) {
        for (int i = 0; i < count; i++) *total += partial[i];
    }

    extern "C" void solve(const float* x, float* total, int n) {
        int blocks = (n + 63) / 64;
        float* partial;
        cudaMalloc(&partial, blocks * sizeof(float));
        block_sums<<<blocks, 64>>>(x, partial, n);
        finish<<<1, 1>>>(partial, total, blocks);
        cudaFree(partial);
        printf("%d blocks\n", blocks);
    }
    """)
    x, total = np.arange(200, dtype=np.float32), np.zeros(1, np.float32)
    assert module.solve(x, total, 200) is None
    assert total[0] == 2646700
    run = module.solve.run(x, total, 10)
    assert total[0] == 2646700 + 285
    assert (run.value, run.stdout, list(run.diagnostics)) == (None, "1 blocks\n", [])
    assert [launch.kernel for launch in run.launches] == ["block_sums", "finish"]
    assert sorted(module) == ["block_sums", "finish"]


def test_textbook_launcher_copies_from_and_to_its_arguments_as_host_memory():
    module = build(r"""
    __global__ void subtract(const float* a, const float* b, float* c, int n) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) c[i] = a[i] - b[i];
    }

    void difference(float* a_h, float* b_h, float* c_h, int n) {
        size_t bytes = n * sizeof(float);
        float *a_d, *b_d, *c_d;
        cudaMalloc((void**)&a_d, bytes);
        cudaMalloc((void**)&b_d, bytes);
        cudaMalloc((void**)&c_d, bytes);
        cudaMemcpy(a_d, a_h, bytes, cudaMemcpyHostToDevice);
        cudaMemcpy(b_d, b_h, bytes, cudaMemcpyHostToDevice);
        subtract<<<(n + 255) / 256, 256>>>(a_d, b_d, c_d, n);
        cudaMemcpy(c_h, c_d, bytes, cudaMemcpyDeviceToHost);
        cudaFree(a_d);
        cudaFree(b_d);
        cudaFree(c_d);
    }
    """)
    a, b, c = np.arange(300, dtype=np.float32), np.full(300, 0.5, np.float32), np.zeros(300, np.float32)
    assert list(module.difference.run(a, b, c, 300).diagnostics) == []
    np.testing.assert_array_equal(c, np.arange(300) - 0.5)


def test_function_returns_its_value_and_takes_its_parameters_as_keywords():
    module = build(r"""
    __global__ void tally(const int* x, int limit, int* count) {
        if (x[threadIdx.x] > limit) atomicAdd(count, 1);
    }

    int count_above(const int* x, int n, int limit) {
        int count, *counter;
        cudaMalloc(&counter, sizeof(int));
        cudaMemset(counter, 0, sizeof(int));
        tally<<<1, n>>>(x, limit, counter);
        cudaMemcpy(&count, counter, sizeof(int), cudaMemcpyDeviceToHost);
        cudaFree(counter);
        return count;
    }

    extern "C" float share_above(const int* x, int n, int limit) { return count_above(x, n, limit) / (float)n; }
    """)
    x = np.arange(16, dtype=np.int32)
    assert module.count_above(x, 16, 9) == 6
    assert module.count_above(limit=-1, n=16, x=x) == 16
    assert module.share_above.run(x, 16, limit=9).value == 0.375


def test_arguments_that_do_not_fit_are_refused_and_a_static_function_is_not_offered():
    module = build(r"""
    __global__ void fill(float* y) { y[threadIdx.x] = 1.0f; }
    static void start(float* y, int n) { fill<<<1, n>>>(y); }
    extern "C" void solve(float* target, int n) { start(target, n); }
    """)
    y = np.zeros(4, np.float32)
    with pytest.raises(wb.ArgumentError, match="target"):
        module.solve(np.zeros(4, np.float64), 4)
    for arguments in [(y, 2.5), (y, 2**31), (y,), (y, 4, 4)]:
        with pytest.raises(wb.ArgumentError):
            module.solve(*arguments)
    with pytest.raises((AttributeError, wb.WorkbenchError), match="start"):
        module.start(y, 4)
    module.solve(y, 3.0)
    assert y.tolist() == [1, 1, 1, 0]


def test_fault_in_the_second_launch_undoes_the_first_and_the_next_call_works():
    source = r"""
    __global__ void clear(int* y) { y[threadIdx.x] = 0; }

    __global__ void shift(const int* x, int* y, int by) {
        y[threadIdx.x] += x[threadIdx.x + by];  // @here
    }

    extern "C" void solve(const int* x, int* y, int n, int by) {
        clear<<<1, n>>>(y);
        shift<<<1, n>>>(x, y, by);
    }
    """
    module = build(source)
    x, y = np.arange(5, dtype=np.int32), np.full(4, 9, np.int32)
    with pytest.raises(wb.KernelError) as raised:
        module.solve(x, y, 4, 2)
    (diagnostic,) = [d for d in raised.value.report.diagnostics if d.severity == "error"]
    assert diagnostic.group == "out-of-bounds"
    assert line_of(source) in lines_involved(diagnostic)
    assert y.tolist() == [9, 9, 9, 9]
    module.solve(x, y, 4, 1)
    assert y.tolist() == [1, 2, 3, 4]


def test_sanitize_bench_and_profile_work_on_copies_and_a_profile_sums_the_launches():
    source = r"""
    __global__ void bump(float* x) {
        x[blockIdx.x * blockDim.x + threadIdx.x] += 1.0f;  // @here
    }

    extern "C" void solve(float* x, int n, int rounds) {
        for (int round = 0; round < rounds; round++) bump<<<n / 64, 64>>>(x);
    }
    """
    module, x = build(source), np.zeros(128, np.float32)
    assert list(module.solve.sanitize(x, 128, 3).diagnostics) == []
    assert module.solve.bench(x, 128, 3).median > 0
    profile = module.solve.profile(x, 128, 3)
    assert profile.total.flops == 3 * 128
    assert profile.lines[line_of(source)].global_requests == 3 * 4 * 2  # launches, warps, a load and a store
    assert not x.any()


def test_verify_accepts_a_right_host_function_and_rejects_a_grid_that_is_rounded_down():
    module = build(r"""
    __global__ void negate(const float* x, float* y, int n) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) y[i] = -x[i];
    }

    extern "C" void right(const float* x, float* y, int n) { negate<<<(n + 31) / 32, 32>>>(x, y, n); }
    extern "C" void rounded_down(const float* x, float* y, int n) { negate<<<n / 32, 32>>>(x, y, n); }
    """)
    x, y = np.arange(1, 71, dtype=np.float32), np.zeros(70, np.float32)
    wb.verify(module.right, x, y, 70, expected={"y": -x})
    with pytest.raises(wb.VerificationError, match=r"\b64\b"):
        wb.verify(module.rounded_down, x, y, 70, expected={"y": -x})
    assert not y.any()


SEVERAL = r"""
#include <cstdlib>
#include <stdexcept>
__constant__ int gain = 2;
__device__ int calls;
struct Range { int first, last; };
template <class T> __global__ void scale(T* x) { x[threadIdx.x] *= gain; if (!threadIdx.x) calls++; }
template <class T> void scaled(T* x, int n) { scale<<<1, n>>>(x); }
namespace ranges { extern "C" Range around(int middle, int reach = 1) { return {middle - reach, middle + reach}; } }
extern "C" void give_up(int* x, int how) {
    x[0] = 1;
    if (how == 0) exit(3);
    if (how == 1) throw std::runtime_error("no room");
    *(volatile int*)nullptr = 1;
}
extern "C" float* leak() { return nullptr; }
"""


@pytest.fixture(scope="module")
def several():
    return build(SEVERAL)


def test_a_template_is_deduced_and_the_modules_variables_go_in_and_come_back(several):
    x = np.ones(3, np.int16)
    several.variables["gain"] = 5
    several.scaled(x, 3)
    several["scaled<short>"](x, 2)
    assert (x.tolist(), several.variables["calls"]) == ([25, 25, 5], 2)


def test_a_struct_is_returned_and_a_pointer_is_not(several):
    assert tuple(several["ranges::around"](5)) == (4, 6)
    with pytest.raises(wb.ArgumentError, match="pointer"):
        several.leak()


@pytest.mark.parametrize(
    ("how", "error", "words"), [(0, wb.ExitError, r"exit\(3\)"), (1, RuntimeError, "no room"), (2, wb.KernelError, "")]
)
def test_a_call_that_ends_badly_changes_nothing(several, how, error, words):
    x = np.zeros(1, np.int32)
    with pytest.raises(error, match=words or None):
        several.give_up(x, how)
    assert x[0] == 0


@pytest.mark.gpu
@pytest.mark.hardware
def test_on_a_gpu_its_arrays_are_used_where_they_are():
    import cupy

    source = """
    __global__ void note(unsigned long long* x) { x[0] = (unsigned long long)x; }
    extern "C" void solve(unsigned long long* x) { note<<<1, 1>>>(x); }
    """
    module, on_gpu, on_host = wb.build(source, device="cuda"), cupy.zeros(1, np.uint64), np.zeros(1, np.uint64)
    module.solve(on_gpu)
    module.solve(on_host)
    assert int(on_gpu[0]) == on_gpu.data.ptr
    assert on_host[0]
