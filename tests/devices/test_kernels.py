"""Correct kernels give NumPy's answer on every device, and raise no false alarm."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal


def assert_clean(run):
    assert list(run.diagnostics) == []


def test_a_two_dimensional_grid_covers_a_ragged_matrix(build_each_way, rng):
    source = r"""
    __global__ void transpose(const int* in, int* out, int rows, int cols) {
        int col = blockIdx.x * blockDim.x + threadIdx.x;
        int row = blockIdx.y * blockDim.y + threadIdx.y;
        if (row < rows && col < cols) out[col * rows + row] = in[row * cols + col];
    }
    """
    matrix, out = rng.integers(0, 999, (10, 21), np.int32), np.zeros((21, 10), np.int32)
    assert_clean(build_each_way(source).transpose[(3, 3), (8, 4)](matrix, out, 10, 21))
    assert_array_equal(out, matrix.T)


def test_a_three_dimensional_grid_gives_each_thread_its_own_coordinates(build_each_way):
    source = r"""
    __global__ void label(int* out) {
        int x = blockIdx.x * blockDim.x + threadIdx.x, width = gridDim.x * blockDim.x;
        int y = blockIdx.y * blockDim.y + threadIdx.y, height = gridDim.y * blockDim.y;
        int z = blockIdx.z * blockDim.z + threadIdx.z;
        out[(z * height + y) * width + x] = 1000000 * gridDim.z + 10000 * z + 100 * y + x;
    }
    """
    out = np.zeros((6, 3, 8), np.int32)
    assert_clean(build_each_way(source).label[(2, 1, 3), (4, 3, 2)](out))
    z, y, x = np.indices(out.shape)
    assert_array_equal(out, 3000000 + 10000 * z + 100 * y + x)


def test_tiled_matrix_product(build_each_way, rng):
    source = r"""
    constexpr int TILE = 8;
    __global__ void matmul(const float* a, const float* b, float* c, int m, int k, int n) {
        __shared__ float left[TILE][TILE];
        __shared__ float right[TILE][TILE];
        int tx = threadIdx.x, ty = threadIdx.y;
        int row = blockIdx.y * TILE + ty, col = blockIdx.x * TILE + tx;
        float sum = 0.f;
        for (int base = 0; base < k; base += TILE) {
            left[ty][tx] = row < m && base + tx < k ? a[row * k + base + tx] : 0.f;
            right[ty][tx] = col < n && base + ty < k ? b[(base + ty) * n + col] : 0.f;
            __syncthreads();
            for (int i = 0; i < TILE; ++i) sum += left[ty][i] * right[i][tx];
            __syncthreads();
        }
        if (row < m && col < n) c[row * n + col] = sum;
    }
    """
    a, b = rng.random((13, 19), np.float32), rng.random((19, 11), np.float32)
    c = np.zeros((13, 11), np.float32)
    assert_clean(build_each_way(source).matmul[(2, 2), (8, 8)](a, b, c, 13, 19, 11))
    assert_allclose(c, a.astype(np.float64) @ b, rtol=1e-5, atol=0)


def test_double_buffered_scan(build_each_way, rng):
    source = r"""
    __global__ void scan(int* values) {
        __shared__ int buffer[2][128];
        int t = threadIdx.x, from = 0;
        buffer[0][t] = values[t];
        __syncthreads();
        for (int gap = 1; gap < 128; gap *= 2, from ^= 1) {
            buffer[from ^ 1][t] = buffer[from][t] + (t >= gap ? buffer[from][t - gap] : 0);
            __syncthreads();
        }
        values[t] = buffer[from][t];
    }
    """
    values = rng.integers(-50, 50, 128, np.int32)
    expected = np.cumsum(values)
    assert_clean(build_each_way(source).scan[1, 128](values))
    assert_array_equal(values, expected)


def test_histogram_with_shared_and_global_atomics(build_each_way, rng):
    source = r"""
    __global__ void histogram(const unsigned char* data, int n, unsigned* bins) {
        __shared__ unsigned mine[16];
        if (threadIdx.x < 16) mine[threadIdx.x] = 0;
        __syncthreads();
        for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
            atomicAdd(&mine[data[i] / 16], 1u);
        __syncthreads();
        if (threadIdx.x < 16) atomicAdd(&bins[threadIdx.x], mine[threadIdx.x]);
    }
    """
    data, bins = rng.integers(0, 256, 1000, np.uint8), np.zeros(16, np.uint32)
    assert_clean(build_each_way(source).histogram[3, 64](data, 1000, bins))
    assert_array_equal(bins, np.bincount(data // 16, minlength=16))


def test_shuffles_move_values_within_each_warp(build_each_way, rng):
    source = r"""
    __global__ void shuffle(const int* in, int* out) {
        int t = threadIdx.x, v = in[t];
        out[t] = __shfl_sync(0xffffffff, v, 5);
        out[64 + t] = __shfl_up_sync(0xffffffff, v, 3);
        out[128 + t] = __shfl_down_sync(0xffffffff, v, 3);
        out[192 + t] = __shfl_xor_sync(0xffffffff, v, 9);
    }
    """
    values, out = rng.integers(0, 9999, (2, 32), np.int32), np.zeros((4, 2, 32), np.int32)
    assert_clean(build_each_way(source).shuffle[1, 64](values, out))
    lane = np.arange(32)
    up, down = np.where(lane >= 3, lane - 3, lane), np.where(lane < 29, lane + 3, lane)
    assert_array_equal(out, [values[:, origin] for origin in (np.full(32, 5), up, down, lane ^ 9)])


def test_ballot_and_votes_see_each_lane_of_their_warp(build_each_way, rng):
    source = r"""
    __global__ void vote(const int* flags, unsigned* out) {
        int flag = flags[threadIdx.x];
        unsigned ballot = __ballot_sync(0xffffffff, flag);
        bool any = __any_sync(0xffffffff, flag), all = __all_sync(0xffffffff, flag);
        if (threadIdx.x % warpSize == 0) {
            unsigned* row = out + 3 * (threadIdx.x / warpSize);
            row[0] = ballot; row[1] = any; row[2] = all;
        }
    }
    """
    flags = np.array([np.zeros(32), np.ones(32), rng.integers(0, 2, 32)], np.int32)
    out = np.zeros((3, 3), np.uint32)
    assert_clean(build_each_way(source).vote[1, 96](flags, out))
    mixed = sum(int(flag) << lane for lane, flag in enumerate(flags[2]))
    assert out.tolist() == [[0, 0, 0], [0xFFFFFFFF, 1, 1], [mixed, 1, 0]]


def test_the_last_warp_of_a_block_may_be_partial(build_each_way):
    source = r"""
    __global__ void warp_sums(int* out) {
        int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
        int lanes = min(32, (int)blockDim.x - 32 * warp);
        unsigned mask = lanes == 32 ? 0xffffffffu : (1u << lanes) - 1;
        int sum = 0;
        for (int other = 0; other < lanes; ++other) sum += __shfl_sync(mask, (int)threadIdx.x, other);
        if (lane == 0) out[warp] = sum;
    }
    """
    out = np.zeros(2, np.int32)
    assert_clean(build_each_way(source).warp_sums[1, 43](out))
    assert out.tolist() == [sum(range(32)), sum(range(32, 43))]


def test_dynamic_shared_memory_is_private_to_each_block(build_each_way, rng):
    source = r"""
    __global__ void reverse(float* values) {
        extern __shared__ float stage[];
        float* mine = values + blockIdx.x * blockDim.x;
        stage[threadIdx.x] = mine[threadIdx.x];
        __syncthreads();
        mine[threadIdx.x] = stage[blockDim.x - 1 - threadIdx.x];
    }
    """
    values = rng.random((3, 50), np.float32)
    expected = values[:, ::-1].copy()
    assert_clean(build_each_way(source).reverse[3, 50, 50 * 4](values))
    assert_array_equal(values, expected)


def test_constant_and_device_variables_start_with_their_initialisers(build_each_way):
    source = r"""
    __constant__ int coefficients[4] = {2, -3, 0, 7};
    __device__ int offsets[3] = {100, 200, 300};
    __device__ int starts_at_zero;
    __global__ void polynomial(int* out) {
        int x = threadIdx.x, y = 0;
        for (int i = 0; i < 4; ++i) y = y * x + coefficients[i];
        out[x] = y + offsets[x % 3] + starts_at_zero;
    }
    """
    out, x = np.zeros(10, np.int32), np.arange(10)
    assert_clean(build_each_way(source).polynomial[1, 10](out))
    assert_array_equal(out, np.polyval([2, -3, 0, 7], x) + 100 * (x % 3 + 1))


def test_doubles_and_64_bit_integers_keep_all_their_bits(build_each_way):
    source = r"""
    __global__ void wide(double* real, double tiny, long long* whole, long long big) {
        real[threadIdx.x] += tiny;
        whole[threadIdx.x] = whole[threadIdx.x] * big + (big >> 33);
    }
    """
    real, whole, big = np.array([1.0, 2.0]), np.array([3, -5], np.int64), 2**55 + 1
    assert_clean(build_each_way(source).wide[1, 2](real, 2.0**-50, whole, big))
    assert real.tolist() == [1 + 2.0**-50, 2 + 2.0**-50]
    assert whole.tolist() == [3 * big + 2**22, -5 * big + 2**22]


def test_integer_division_rounds_towards_zero(build_each_way):
    source = r"""
    __global__ void divide(const int* a, const int* b, int* quotient, int* rest, int* quarter) {
        int t = threadIdx.x;
        quotient[t] = a[t] / b[t];
        rest[t] = a[t] % b[t];
        quarter[t] = a[t] / 4;
    }
    """
    a, b = np.array([7, -7, 7, -7, -1], np.int32), np.array([2, 2, -2, -2, 5], np.int32)
    quotient, rest, quarter = (np.zeros(5, np.int32) for _ in range(3))
    assert_clean(build_each_way(source).divide[1, 5](a, b, quotient, rest, quarter))
    assert quotient.tolist() == [3, -3, -3, 3, 0]
    assert rest.tolist() == [1, -1, 1, -1, -1]
    assert quarter.tolist() == [1, -1, 1, -1, 0]


def test_math_functions(build_each_way, rng):
    source = r"""
    __global__ void functions(const float* in, float* out) {
        float x = in[threadIdx.x];
        float* row = out + 8 * threadIdx.x;
        row[0] = sqrtf(x); row[1] = rsqrtf(x); row[2] = expf(x); row[3] = logf(x);
        row[4] = sinf(x); row[5] = tanhf(x); row[6] = powf(x, 1.7f); row[7] = atan2f(x, -2.f);
    }
    """
    values, out = rng.uniform(0.1, 9, 32).astype(np.float32), np.zeros((32, 8), np.float32)
    assert_clean(build_each_way(source).functions[1, 32](values, out))
    x = values.astype(np.float64)
    expected = [x**0.5, x**-0.5, np.exp(x), np.log(x), np.sin(x), np.tanh(x), x**1.7, np.arctan2(x, -2)]
    assert_allclose(out.T, expected, rtol=1e-5, atol=1e-6)


def test_a_float4_pointer_takes_a_float32_array(build_each_way, rng):
    source = r"""
    __global__ void rotate(float4* vectors) {
        float4 v = vectors[threadIdx.x];
        vectors[threadIdx.x] = make_float4(v.y, v.z, v.w, v.x);
    }
    """
    vectors = rng.random((20, 4), np.float32)
    expected = np.roll(vectors, -1, axis=1)
    assert_clean(build_each_way(source).rotate[1, 20](vectors))
    assert_array_equal(vectors, expected)


def test_half_precision_arithmetic_rounds_to_half(build_each_way, rng):
    source = r"""
    #include <cuda_fp16.h>
    __global__ void add(const __half* a, const float* b, __half* out) {
        out[threadIdx.x] = __hadd(a[threadIdx.x], __float2half(b[threadIdx.x]));
    }
    """
    a, b = rng.uniform(-8, 8, 64).astype(np.float16), rng.uniform(-8, 8, 64).astype(np.float32)
    out = np.zeros(64, np.float16)
    assert_clean(build_each_way(source).add[1, 64](a, b, out))
    assert_array_equal(out, a + b.astype(np.float16))


def test_an_array_of_padded_structs_is_updated_in_place(build_each_way):
    source = r"""
    struct Particle { unsigned char alive; double position; float speed; };
    __global__ void advance(Particle* particles, float dt) {
        Particle& p = particles[threadIdx.x];
        if (p.alive) p.position += p.speed * dt;
    }
    """
    advance = build_each_way(source).advance
    particles = np.array([(1, 10, 2), (0, 20, 4), (1, 30, -6)], advance.dtype("particles"))
    assert_clean(advance[1, 3](particles, 0.5))
    assert particles.tolist() == [(1, 11, 2), (0, 20, 4), (1, 27, -6)]


def test_recursion_to_a_different_depth_in_each_thread(build_each_way):
    source = r"""
    __device__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
    __global__ void table(int* out) { out[threadIdx.x] = fibonacci(threadIdx.x); }
    """
    out = np.zeros(11, np.int32)
    assert_clean(build_each_way(source).table[1, 11](out))
    assert out.tolist() == [0, 1, 1, 2, 3, 5, 8, 13, 21, 34, 55]


def test_switch_with_fall_through_and_default(build_each_way):
    source = r"""
    __global__ void choose(int* values) {
        int v = values[threadIdx.x];
        switch (threadIdx.x % 6) {
            case 0: v += 1; break;
            case 1: v *= 2;  // falls through
            case 2: v -= 3; break;
            case 4: return;
            default: v = -v;
        }
        values[threadIdx.x] = v;
    }
    """
    values = np.full(48, 10, np.int32)
    assert_clean(build_each_way(source).choose[1, 48](values))
    assert values.tolist() == [11, 17, 7, -10, 10, -10] * 8


def test_threads_that_returned_early_do_not_hold_up_a_barrier(build_each_way):
    source = r"""
    __global__ void rotate(int* values, int n) {
        __shared__ int stage[96];
        int t = threadIdx.x;
        if (t >= n) return;
        stage[t] = values[t];
        __syncthreads();
        values[t] = stage[(t + 1) % n];
    }
    """
    values = np.arange(45, dtype=np.int32)
    assert_clean(build_each_way(source).rotate[1, 96](values, 45))
    assert_array_equal(values, np.roll(np.arange(45), -1))


def test_printf_reaches_the_output_of_the_run(build_each_way):
    source = r"""
    #include <cstdio>
    __global__ void speak(float x) {
        printf("%s %d: %5.2f %lld %x%%\n", "lane", (int)threadIdx.x, x * threadIdx.x, 1LL << 40, 255);
    }
    """
    run = build_each_way(source).speak[1, 3](1.25)
    assert_clean(run)
    assert sorted(run.stdout.splitlines()) == [f"lane {t}: {1.25 * t:5.2f} {2**40} ff%" for t in range(3)]


def test_a_fenced_spin_lock_protects_a_plain_update(build_each_way):
    source = r"""
    __global__ void count(int* lock, int* total) {
        while (atomicCAS(lock, 0, 1) != 0) {}
        __threadfence();
        *total += 1 + threadIdx.x;
        __threadfence();
        atomicExch(lock, 0);
    }
    """
    lock, total = np.zeros(1, np.int32), np.zeros(1, np.int32)
    # Lanes of one warp compete for the lock, which needs the thread scheduling of sm_70 and later.
    module = build_each_way(source, "--timeout", "20")
    assert_clean(module["count"][3, 8](lock, total))
    assert (lock[0], total[0]) == (0, 3 * 36)


def test_cooperative_groups_tiles_and_block_sync(build_each_way, rng):
    source = r"""
    #include <cooperative_groups.h>
    namespace cg = cooperative_groups;
    __global__ void tile_sums(const int* in, int* out) {
        __shared__ int sums[4];
        cg::thread_block block = cg::this_thread_block();
        auto tile = cg::tiled_partition<16>(block);
        int v = in[block.thread_rank()];
        for (int gap = 8; gap > 0; gap /= 2) v += tile.shfl_down(v, gap);
        if (tile.thread_rank() == 0) sums[block.thread_rank() / 16] = v;
        block.sync();
        if (block.thread_rank() < 4) out[block.thread_rank()] = sums[block.thread_rank()];
    }
    """
    values, out = rng.integers(0, 100, (4, 16), np.int32), np.zeros(4, np.int32)
    assert_clean(build_each_way(source).tile_sums[1, 64](values, out))
    assert_array_equal(out, values.sum(axis=1))


@pytest.mark.slow
def test_cub_block_reduce(build_each_way, rng):
    source = r"""
    #include <cub/block/block_reduce.cuh>
    __global__ void block_sums(const int* in, int* out) {
        using Reduce = cub::BlockReduce<int, 128>;
        __shared__ Reduce::TempStorage storage;
        int sum = Reduce(storage).Sum(in[blockIdx.x * 128 + threadIdx.x]);
        if (threadIdx.x == 0) out[blockIdx.x] = sum;
    }
    """
    values, out = rng.integers(-99, 99, (2, 128), np.int32), np.zeros(2, np.int32)
    assert_clean(build_each_way(source).block_sums[2, 128](values, out))
    assert_array_equal(out, values.sum(axis=1))
