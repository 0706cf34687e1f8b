"""NVIDIA's libraries and the instructions behind them. None of these kernels may raise an alarm."""

import numpy as np
import pytest

AMPERE = "--target=sm_80"


def test_grid_sync_orders_the_steps_of_all_blocks(build_each_way, rng):
    module = build_each_way("""
    #include <cooperative_groups.h>
    __global__ void rotate(int* a, int* b, int steps) {
        auto grid = cooperative_groups::this_grid();
        int i = grid.thread_rank(), n = grid.size();
        for (int step = 0; step < steps; ++step) {
            b[i] = a[(i + 100) % n];
            grid.sync();
            a[i] = b[(i + 1) % n] + 1;
            grid.sync();
        }
    }
    """)
    start = rng.integers(0, 99, 20 * 64, np.int32)
    a = start.copy()
    module.rotate[20, 64](a, np.zeros_like(a), 3)
    assert (a == np.roll(start, -303) + 3).all()


def test_a_grid_that_only_numbers_its_threads_may_have_any_size(build_each_way):
    source = """
    #include <cooperative_groups.h>
    __global__ void number(int* x) { int i = cooperative_groups::this_grid().thread_rank(); x[i] = i; }
    """
    x = np.zeros(20000 * 32, np.int32)
    build_each_way(source).number[20000, 32](x)
    assert (x == np.arange(x.size)).all()


def test_cooperative_reduce_scan_and_coalesced_groups(build_each_way, rng):
    source = """
    #include <cooperative_groups.h>
    #include <cooperative_groups/reduce.h>
    #include <cooperative_groups/scan.h>
    namespace cg = cooperative_groups;
    __global__ void groups(const int* in, int* sums, int* prefixes, int* wide, int* odd) {
        __shared__ cg::block_tile_memory<128> scratch;
        auto block = cg::this_thread_block(scratch);
        int t = threadIdx.x, v = in[t];
        sums[t] = cg::reduce(cg::tiled_partition<8>(block), v, cg::plus<int>());
        prefixes[t] = cg::inclusive_scan(cg::tiled_partition<32>(block), v);
        wide[t] = cg::reduce(cg::tiled_partition<64>(block), v, cg::greater<int>());
        if (v % 2) odd[t] = cg::coalesced_threads().size();
    }
    """
    values = rng.integers(0, 99, 128, np.int32)
    sums, prefixes, wide, odd = np.zeros((4, 128), np.int32)
    build_each_way(source, AMPERE).groups[1, 128](values, sums, prefixes, wide, odd)
    assert (sums == values.reshape(-1, 8).sum(1).repeat(8)).all()
    assert (prefixes == values.reshape(-1, 32).cumsum(1).ravel()).all()
    assert (wide == values.reshape(-1, 64).max(1).repeat(64)).all()
    assert (odd == (values % 2).reshape(-1, 32).sum(1).repeat(32) * (values % 2)).all()


@pytest.mark.slow
def test_cubs_block_and_warp_algorithms(build_each_way, rng):
    source = """
    #include <cub/block/block_histogram.cuh>
    #include <cub/block/block_load.cuh>
    #include <cub/block/block_merge_sort.cuh>
    #include <cub/block/block_radix_sort.cuh>
    #include <cub/block/block_scan.cuh>
    #include <cub/block/block_store.cuh>
    #include <cub/warp/warp_reduce.cuh>
    #include <cub/warp/warp_scan.cuh>
    using Load = cub::BlockLoad<int, 128, 4, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
    using Store = cub::BlockStore<int, 128, 4, cub::BLOCK_STORE_TRANSPOSE>;
    using Scan = cub::BlockScan<int, 128>;
    using Radix = cub::BlockRadixSort<int, 128, 4>;
    using Merge = cub::BlockMergeSort<int, 128, 4>;
    using Histogram = cub::BlockHistogram<int, 128, 4, 100>;
    struct Down { __device__ bool operator()(int a, int b) const { return a > b; } };
    __global__ void all(const int* in, int n, int* scanned, int* up, int* down, int* bins, int* warps) {
        __shared__ union {
            Load::TempStorage load; Store::TempStorage store; Scan::TempStorage scan;
            Radix::TempStorage radix; Merge::TempStorage merge; Histogram::TempStorage histogram;
        } s;
        __shared__ cub::WarpReduce<int, 12>::TempStorage reduce[4];
        __shared__ cub::WarpScan<int>::TempStorage scan[4];
        int items[4], sums[4], warp = threadIdx.x / 32;
        Load(s.load).Load(in, items, n, 99);
        if (threadIdx.x % 32 < 12) {
            int total = cub::WarpReduce<int, 12>(reduce[warp]).Sum(items[0]);
            if (threadIdx.x % 32 == 0) warps[128 + warp] = total;
        }
        cub::WarpScan<int>(scan[warp]).ExclusiveSum(items[0], warps[threadIdx.x]);
        __syncthreads(); Scan(s.scan).InclusiveSum(items, sums);
        __syncthreads(); Store(s.store).Store(scanned, sums, n);
        __syncthreads(); Radix(s.radix).Sort(items);
        __syncthreads(); Store(s.store).Store(up, items, n);
        __syncthreads(); Merge(s.merge).Sort(items, Down());
        __syncthreads(); Store(s.store).Store(down, items);
        __syncthreads(); Histogram(s.histogram).Histogram(items, bins);
    }
    """
    values = rng.integers(0, 99, 500, np.int32)
    padded = np.pad(values, (0, 12), constant_values=99)
    scanned, up, down, bins, warps = (np.zeros(n, np.int32) for n in (500, 500, 512, 100, 132))
    build_each_way(source).all[1, 128](values, 500, scanned, up, down, bins, warps)
    assert (scanned == values.cumsum()).all()
    assert (up == np.sort(values)).all()
    assert (down == np.sort(padded)[::-1]).all()
    assert (bins == np.bincount(padded)).all()
    firsts = padded[::4].reshape(4, 32)
    assert (warps == [*(firsts.cumsum(1) - firsts).ravel(), *firsts[:, :12].sum(1)]).all()


@pytest.mark.parametrize(
    "element, total, dtype, m, n, k, b_layout",
    [
        ("half", "float", np.float16, 16, 16, 16, "col"),
        ("half", "half", np.float16, 32, 8, 16, "row"),
        ("signed char", "int", np.int8, 8, 32, 16, "col"),
        ("__nv_bfloat16", "float", np.float32, 16, 16, 16, "row"),
        ("wmma::precision::tf32", "float", np.float32, 16, 16, 8, "col"),
        ("double", "double", np.float64, 8, 8, 4, "row"),
    ],
)
def test_wmma(build_each_way, rng, element, total, dtype, m, n, k, b_layout):
    stored = "float" if "tf32" in element else element
    source = f"""
    #include <cuda_bf16.h>
    #include <mma.h>
    using namespace nvcuda;
    __global__ void product(const {stored}* a, const {stored}* b, {total}* c) {{
        wmma::fragment<wmma::matrix_a, {m}, {n}, {k}, {element}, wmma::row_major> left;
        wmma::fragment<wmma::matrix_b, {m}, {n}, {k}, {element}, wmma::{b_layout}_major> right;
        wmma::fragment<wmma::accumulator, {m}, {n}, {k}, {total}> sum;
        wmma::load_matrix_sync(sum, c, 32, wmma::mem_row_major);
        wmma::load_matrix_sync(left, a, 32);
        wmma::load_matrix_sync(right, b, 32);
        wmma::mma_sync(sum, left, right, sum);
        for (int i = 0; i < sum.num_elements; ++i) sum.x[i] += sum.x[i];
        wmma::store_matrix_sync(c, sum, 32, wmma::mem_row_major);
    }}
    """
    kernel = build_each_way(source, AMPERE).product
    a, b, c = rng.integers(-4, 5, (3, 32, 32))
    expected = c.copy()
    expected[:m, :n] = 2 * (c[:m, :n] + a[:m, :k] @ (b.T if b_layout == "col" else b)[:k, :n])
    a, b, c = a.astype(dtype), b.astype(dtype), c.astype(kernel.dtype("c"))
    if "bfloat" in element:
        a, b = ((each.view(np.uint32) >> 16).astype(np.uint16) for each in (a, b))
    kernel[1, 32](a, b, c)
    assert (c == expected).all()


def test_ldmatrix_and_mma_keep_each_element_where_the_manual_says(build_each_way, rng):
    source = r"""
    #include <cuda_fp16.h>
    __global__ void product(const half* a, const half* b, float* c) {
        __shared__ __align__(16) half left[16][16], right[16][8];
        int lane = threadIdx.x;
        for (int i = lane; i < 256; i += 32) left[i / 16][i % 16] = a[i];
        for (int i = lane; i < 128; i += 32) right[i / 8][i % 8] = b[i];
        __syncwarp();
        unsigned x[4], y[2];
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
            : "=r"(x[0]), "=r"(x[1]), "=r"(x[2]), "=r"(x[3])
            : "r"((unsigned)__cvta_generic_to_shared(&left[lane % 16][lane / 16 * 8])) : "memory");
        asm volatile("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%0, %1}, [%2];" : "=r"(y[0]), "=r"(y[1])
            : "r"((unsigned)__cvta_generic_to_shared(&right[lane % 16][0])) : "memory");
        float d[4] = {};
        asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
            : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
            : "r"(x[0]), "r"(x[1]), "r"(x[2]), "r"(x[3]), "r"(y[0]), "r"(y[1]));
        for (int i = 0; i < 4; ++i) c[(lane / 4 + i / 2 * 8) * 8 + lane % 4 * 2 + i % 2] = d[i];
    }
    """
    a, b = (rng.integers(-9, 9, shape).astype(np.float16) for shape in ((16, 16), (16, 8)))
    c = np.zeros((16, 8), np.float32)
    build_each_way(source, AMPERE).product[1, 32](a, b, c)
    assert (c == a.astype(int) @ b.astype(int)).all()


def test_asynchronous_copies_in_a_pipeline(build_each_way, rng):
    source = """
    #include <cuda_pipeline.h>
    #include <cooperative_groups.h>
    #include <cooperative_groups/memcpy_async.h>
    __global__ void sum(const float4* in, int tiles, float* out) {
        __shared__ float4 stage[2][64];
        int t = threadIdx.x;
        float total = 0;
        __pipeline_memcpy_async(&stage[0][t], in + t, 16, 4);
        __pipeline_commit();
        for (int i = 0; i < tiles; ++i) {
            if (i + 1 < tiles) __pipeline_memcpy_async(&stage[(i + 1) % 2][t], in + (i + 1) * 64 + t, 16, 4);
            __pipeline_commit();
            __pipeline_wait_prior(1);
            __syncthreads();
            total += stage[i % 2][63 - t].z + stage[i % 2][t].w;
            __syncthreads();
        }
        auto block = cooperative_groups::this_thread_block();
        cooperative_groups::memcpy_async(block, stage[0], in, 64 * sizeof(float4));
        cooperative_groups::wait(block);
        out[t] = total + stage[0][t ^ 33].x;
    }
    """
    values, out = rng.integers(0, 99, (5, 64, 4)).astype(np.float32), np.zeros(64, np.float32)
    build_each_way(source, AMPERE).sum[1, 64](values, 5, out)
    assert (out == values[:, ::-1, 2].sum(0) + values[0, np.arange(64) ^ 33, 0]).all()


def test_virtual_calls_function_pointers_and_lambdas(build_each_way):
    source = """
    struct Shape { __device__ virtual int area() const = 0; __device__ virtual ~Shape() {} };
    struct Square : Shape { int s; __device__ Square(int s) : s(s) {} __device__ int area() const { return s * s; } };
    struct Strip : Shape { int s; __device__ Strip(int s) : s(s) {} __device__ int area() const { return 3 * s; } };
    __device__ int twice(int x) { return 2 * x; }
    __device__ int negated(int x) { return -x; }
    __device__ int (*chosen[2])(int);
    __global__ void choose() { chosen[0] = twice, chosen[1] = negated; }
    __global__ void apply(int* out) {
        int t = threadIdx.x;
        Square square(t);
        Strip strip(t);
        Shape* shapes[] = {&square, &strip, &square};
        out[t] = [&](int i) { return chosen[t % 2](shapes[i]->area()); }(t % 3);
    }
    """
    module, out, t = build_each_way(source), np.zeros(40, np.int32), np.arange(40)
    module.choose[1, 1]()
    module.apply[1, 40](out)
    assert (out == np.where(t % 3 == 1, 3 * t, t * t) * np.where(t % 2, -1, 2)).all()
    assert module.apply[1, 40].using(budget=0.01).bench(out).samples  # other code, with the same pointers


def test_the_last_block_to_finish_sums_the_others_and_a_float_maximum_by_cas(build_each_way, rng):
    source = """
    __device__ unsigned tickets;
    __global__ void total(const float* in, volatile float* parts, float* sum, float* most) {
        __shared__ bool last;
        int* cell = (int*)most;
        for (int old = *cell, seen; seen = old, __int_as_float(old) < in[blockIdx.x * 64 + threadIdx.x];)
            if ((old = atomicCAS(cell, seen, __float_as_int(in[blockIdx.x * 64 + threadIdx.x]))) == seen) break;
        if (threadIdx.x == 0) {
            parts[blockIdx.x] = in[blockIdx.x * 64];
            __threadfence();
            last = atomicInc(&tickets, gridDim.x) == gridDim.x - 1;
        }
        __syncthreads();
        if (last && threadIdx.x < gridDim.x) atomicAdd(sum, parts[threadIdx.x]);
        if (last && threadIdx.x == 0) tickets = 0;
    }
    """
    values, (total, most) = rng.integers(0, 9999, 40 * 64).astype(np.float32), np.zeros((2, 1), np.float32)
    build_each_way(source).total[40, 64](values, np.zeros(40, np.float32), total, most)
    assert (total[0], most[0]) == (values[::64].sum(), values.max())


def test_blocks_pass_a_running_sum_on_through_libcudacxx_atomics(build_each_way):
    source = """
    #include <cuda/atomic>
    __global__ void chain(int* counter, int* flags, int* sums) {
        using Atomic = cuda::atomic_ref<int, cuda::thread_scope_device>;
        if (threadIdx.x) return;
        int turn = Atomic(*counter).fetch_add(1, cuda::memory_order_relaxed);
        while (turn && !Atomic(flags[turn - 1]).load(cuda::memory_order_acquire)) {}
        sums[turn] = turn + (turn ? sums[turn - 1] : 0);
        Atomic(flags[turn]).store(1, cuda::memory_order_release);
    }
    """
    flags, sums = np.zeros((2, 50), np.int32)
    build_each_way(source).chain[50, 32](np.zeros(1, np.int32), flags, sums)
    assert (sums == np.arange(50).cumsum()).all()
