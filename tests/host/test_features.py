"""Separate compilation, the heap, child launches, textures, graphs, barriers and libraries, on the CPU device."""

import numpy as np
import pytest

import workbench as wb
from tests.support import marks
from tests.support.marks import line_of, lines_involved
from tests.support.slow import slow_among


def output_of(source, **options):
    """The output of a correct program, which must also end well and draw no diagnostic."""
    run = wb.run(source, target=None if "lang" in options else "sm_80", device="cpu", **options)
    assert (run.diagnostics, run.returncode) == ((), 0)
    return run.stdout


def build(source, *flags):
    return wb.build(source, target="sm_80", device="cpu", flags=flags)


def test_device_function_and_constant_memory_of_another_file_are_linked():
    main = r"""
    #include <cstdio>

    extern __constant__ int weights[2];
    __device__ int weigh(int a, int b);

    __global__ void apply(int* y) { y[threadIdx.x] = weigh(threadIdx.x, 1); }

    int main() {
        int chosen[2] = {10, 3}, *y;
        cudaMallocManaged(&y, 3 * sizeof(int));
        cudaMemcpyToSymbol(weights, chosen, sizeof chosen);
        apply<<<1, 3>>>(y);
        cudaDeviceSynchronize();
        printf("%d %d %d\n", y[0], y[1], y[2]);
    }
    """
    other = r"""
    __constant__ int weights[2];
    __device__ int weigh(int a, int b) { return weights[0] * a + weights[1] * b; }
    """
    assert output_of([main, other], flags=["-rdc=true"]) == "3 13 23\n"


def test_memory_from_malloc_in_one_kernel_is_read_and_freed_by_the_next():
    source = r"""
    #include <cstdio>
    #include <cstdlib>

    __global__ void make(int** rows) {
        int n = threadIdx.x + 1, *row = (int*)malloc(n * sizeof(int));
        for (int i = 0; i < n; i++) row[i] = n;
        rows[threadIdx.x] = row;
    }

    __global__ void use(int** rows, int* total) {
        for (int i = 0; i <= threadIdx.x; i++) atomicAdd(total, rows[threadIdx.x][i]);
        free(rows[threadIdx.x]);
    }

    int main() {
        int **rows, *total;
        cudaMalloc(&rows, 200 * sizeof(int*));
        cudaMallocManaged(&total, sizeof(int));
        *total = 0;
        make<<<1, 200>>>(rows);
        use<<<1, 200>>>(rows, total);
        cudaDeviceSynchronize();
        printf("%d\n", *total);
    }
    """
    assert output_of(source) == f"{sum(n * n for n in range(1, 201))}\n"


def test_child_grids_see_what_their_parent_wrote_and_are_done_when_it_is():
    source = r"""
    #include <cstdio>

    __global__ void child(const int* seed, int* row) { row[threadIdx.x] = *seed + threadIdx.x; }

    __global__ void parent(int* seeds, int* table) {
        int i = threadIdx.x;
        seeds[i] = 10 * (i + 1);
        child<<<1, i + 1>>>(seeds + i, table + 3 * i);
    }

    int main() {
        int host[9], *seeds, *table;
        cudaMalloc(&seeds, 3 * sizeof(int));
        cudaMalloc(&table, sizeof host);
        cudaMemset(table, 0, sizeof host);
        parent<<<1, 3>>>(seeds, table);
        cudaMemcpy(host, table, sizeof host, cudaMemcpyDeviceToHost);
        for (int value : host) printf("%d ", value);
    }
    """
    assert output_of(source, flags=["-rdc=true"]) == "10 0 0 20 21 0 30 31 32 "


def test_texture_of_a_2d_array_clamps_and_interpolates_between_texel_centres():
    source = r"""
    #include <cstdio>

    __global__ void sample(cudaTextureObject_t image, float* out) {
        out[0] = tex2D<float>(image, 1.5f, 0.5f);    // the centre of a texel
        out[1] = tex2D<float>(image, 0.75f, 0.5f);   // a quarter of the way to the next
        out[2] = tex2D<float>(image, 2.0f, 1.0f);    // between four
        out[3] = tex2D<float>(image, -4.0f, 9.0f);   // beyond a corner
        out[4] = tex2D<float>(image, 7.0f, 1.0f);    // beyond an edge, between two rows
    }

    int main() {
        float texels[2][3] = {{0, 8, 16}, {32, 64, 128}}, *out;
        cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
        cudaArray_t array;
        cudaMallocArray(&array, &format, 3, 2);
        cudaMemcpy2DToArray(array, 0, 0, texels, sizeof texels[0], sizeof texels[0], 2, cudaMemcpyHostToDevice);

        cudaResourceDesc resource = {};
        resource.resType = cudaResourceTypeArray;
        resource.res.array.array = array;
        cudaTextureDesc how = {};
        how.addressMode[0] = how.addressMode[1] = cudaAddressModeClamp;
        how.filterMode = cudaFilterModeLinear;
        how.readMode = cudaReadModeElementType;
        cudaTextureObject_t image;
        cudaCreateTextureObject(&image, &resource, &how, nullptr);

        cudaMallocManaged(&out, 5 * sizeof(float));
        sample<<<1, 1>>>(image, out);
        cudaDeviceSynchronize();
        for (int i = 0; i < 5; i++) printf("%g ", out[i]);
        cudaDestroyTextureObject(image);
        cudaFreeArray(array);
    }
    """
    assert output_of(source) == "8 2 54 32 72 "


def test_captured_work_runs_at_each_graph_launch_with_the_arguments_of_the_capture():
    source = r"""
    #include <cstdio>

    __global__ void add(int* x, int amount) { *x += amount; }
    __global__ void twice(int* x) { *x *= 2; }

    int main() {
        int amount = 3, *x;
        cudaMallocManaged(&x, sizeof(int));
        *x = 1;
        cudaStream_t stream;
        cudaStreamCreate(&stream);

        cudaGraph_t graph;
        cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
        add<<<1, 1, 0, stream>>>(x, amount);
        twice<<<1, 1, 0, stream>>>(x);
        cudaStreamEndCapture(stream, &graph);
        amount = 1000;
        cudaGraphExec_t ready;
        cudaGraphInstantiate(&ready, graph, nullptr, nullptr, 0);
        cudaDeviceSynchronize();
        printf("%d ", *x);

        for (int i = 0; i < 3; i++) cudaGraphLaunch(ready, stream);
        cudaStreamSynchronize(stream);
        printf("%d\n", *x);
        cudaGraphExecDestroy(ready);
        cudaGraphDestroy(graph);
    }
    """
    assert output_of(source) == "1 50\n"


def test_barrier_object_in_shared_memory_orders_the_warps_of_a_block():
    module = build(r"""
    #include <cuda/barrier>

    __global__ void reverse(int* x) {
        __shared__ cuda::barrier<cuda::thread_scope_block> gate;
        __shared__ int tile[96];
        if (threadIdx.x == 0) init(&gate, blockDim.x);
        __syncthreads();
        int* mine = x + 96 * blockIdx.x;
        tile[threadIdx.x] = mine[threadIdx.x];
        gate.arrive_and_wait();
        mine[threadIdx.x] = tile[95 - threadIdx.x];
    }
    """)
    x = np.arange(192, dtype=np.int32).reshape(2, 96)
    assert list(module.reverse[2, 96](x).diagnostics) == []
    np.testing.assert_array_equal(x, np.arange(192).reshape(2, 96)[:, ::-1])


@pytest.mark.filterwarnings("ignore::workbench.KernelWarning")
def test_named_barrier_orders_the_two_warps_that_meet_there_and_no_others():
    source = r"""
    __global__ void hand_over(int* out, int readers) {
        __shared__ int box[32];
        int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
        if (warp == 1) {
            box[lane] = 5 * lane;  // @write
            asm volatile("bar.arrive 1, 64;" ::: "memory");
            return;
        }
        if (warp == 0) asm volatile("bar.sync 1, 64;" ::: "memory");
        if (warp / 2 < readers) out[warp / 2 * 32 + lane] = box[31 - lane];  // @read
    }
    """
    launch, out = build(source).hand_over[1, 96], np.zeros(64, np.int32)
    assert list(launch(out, 1).diagnostics) == []
    assert out.tolist() == [*range(155, -5, -5), *[0] * 32]
    races = [d for d in launch.sanitize(out, 2).diagnostics if d.group == "data-race"]
    assert any({line_of(source, "write"), line_of(source, "read")} <= lines_involved(race) for race in races)


def test_cublas_sgemm_is_column_major_and_follows_a_transpose_and_leading_dimensions():
    source = r"""
    #include <cstdio>
    #include <cublas_v2.h>

    float* counting(int n) {
        float* x;
        cudaMallocManaged(&x, n * sizeof(float));
        for (int i = 0; i < n; i++) x[i] = i;
        return x;
    }

    int main() {
        float *a = counting(5 * 2), *b = counting(6 * 3), *c = counting(3 * 3), alpha = 2, beta = -1;
        cublasHandle_t handle;
        if (cublasCreate(&handle) != CUBLAS_STATUS_SUCCESS) return 1;
        if (cublasSgemm(handle, CUBLAS_OP_T, CUBLAS_OP_N, 2, 3, 4, &alpha, a, 5, b, 6, &beta, c, 3)) return 2;
        cudaDeviceSynchronize();
        for (int i = 0; i < 9; i++) printf("%g ", c[i]);
        return cublasDestroy(handle);
    }
    """
    a, b, c = (np.arange(rows * columns).reshape(columns, rows).T for rows, columns in [(5, 2), (6, 3), (3, 3)])
    c[:2] = 2 * a[:4].T @ b[:4] - c[:2]
    assert output_of(source, flags=["-lcublas"]).split() == [str(value) for value in c.flatten("F")]


def test_an_allocation_that_fails_takes_no_memory_and_cublas_copies_an_empty_vector():
    source = """
    #include <cassert>
    #include <cublas_v2.h>

    int main() {
        void *small, *large;
        size_t before, after, total;
        for (int i = 0; i < 100; i++) cudaMallocManaged(&small, 1);  // the last ones share a pool
        cudaMemGetInfo(&before, &total);
        cudaMallocManaged(&large, total / 3 * 2);
        cudaFree(large);
        assert(cudaMallocManaged(&large, total / 3 * 2) == cudaErrorMemoryAllocation);
        cudaMemGetInfo(&after, &total);
        assert(after == before && cudaMallocManaged(&small, 1) == cudaSuccess);
        return cublasSetVector(0, 1, &total, 1, small, 1);
    }
    """
    assert wb.run(source, device="cpu").returncode == 0


def test_set_up_code_with_nvtx_ranges_and_a_cublas_handle_that_nothing_uses_runs():
    source = r"""
    #include <cstdio>
    #include <cublas_v2.h>
    #include <nvtx3/nvToolsExt.h>

    __global__ void greet() { printf("ran\n"); }

    int main() {
        nvtxRangePushA("set up");
        cublasHandle_t handle;
        cublasStatus_t status = cublasCreate(&handle);
        nvtxRangePop();
        nvtxMarkA("ready");
        greet<<<1, 1>>>();
        cudaDeviceSynchronize();
        return status != CUBLAS_STATUS_SUCCESS;
    }
    """
    assert output_of(source) == "ran\n"


@pytest.mark.filterwarnings("ignore:cuRAND")
def test_curand_fills_device_memory_with_uniform_numbers_that_its_seed_decides():
    source = r"""
    #include <cstdio>
    #include <vector>
    #include <curand.h>

    int main() {
        const int n = 4096;
        std::vector<float> host(n);
        float* numbers;
        cudaMalloc(&numbers, n * sizeof(float));
        for (int seed : {5, 5, 6}) {
            curandGenerator_t generator;
            curandCreateGenerator(&generator, CURAND_RNG_PSEUDO_DEFAULT);
            curandSetPseudoRandomGeneratorSeed(generator, seed);
            if (curandGenerateUniform(generator, numbers, n) != CURAND_STATUS_SUCCESS) return 1;
            cudaMemcpy(host.data(), numbers, n * sizeof(float), cudaMemcpyDeviceToHost);
            for (float number : host) printf("%.9g ", number);
            curandDestroyGenerator(generator);
        }
    }
    """
    first, again, other = np.array(output_of(source, flags=["-lcurand"]).split(), float).reshape(3, 4096)
    np.testing.assert_array_equal(first, again)
    assert 0 < first.min() <= first.max() <= 1
    assert np.abs(np.sort(first) - np.linspace(0, 1, 4096)).max() < 0.05
    assert abs(np.corrcoef(first, other)[0, 1]) < 0.1


@pytest.mark.slow
def test_hipcub_sums_within_a_block():
    source = r"""
    #include <hip/hip_runtime.h>
    #include <hipcub/hipcub.hpp>
    #include <cstdio>

    __global__ void add_up(int* sums) {
        using Reduce = hipcub::BlockReduce<int, 128>;
        __shared__ typename Reduce::TempStorage room;
        int mine = blockIdx.x * 128 + threadIdx.x;
        int sum = Reduce(room).Sum(mine);
        if (threadIdx.x == 0) sums[blockIdx.x] = sum;
    }

    int main() {
        int host[2], *sums;
        if (hipMalloc(&sums, sizeof host) != hipSuccess) return 1;
        add_up<<<2, 128>>>(sums);
        if (hipMemcpy(host, sums, sizeof host, hipMemcpyDeviceToHost) != hipSuccess) return 2;
        printf("%d %d\n", host[0], host[1]);
    }
    """
    assert output_of(source, lang="hip") == "8128 24512\n"


PIPELINE = r"""
#include <cooperative_groups.h>
#include <cuda/barrier>
#include <cuda/pipeline>

__global__ void with_barrier(const int* x, int* y, bool waits) {
    __shared__ cuda::barrier<cuda::thread_scope_block> gate;
    __shared__ alignas(16) int tile[64];
    auto block = cooperative_groups::this_thread_block();
    if (block.thread_rank() == 0) init(&gate, block.size());
    block.sync();
    cuda::memcpy_async(block, tile, x, cuda::aligned_size_t<16>(sizeof tile), gate);
    if (waits) gate.arrive_and_wait();
    y[threadIdx.x] = tile[63 - threadIdx.x];
}

__global__ void with_pipeline(const int* x, int* y, bool waits) {
    __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 1> state;
    __shared__ int tile[64];
    auto block = cooperative_groups::this_thread_block();
    auto pipeline = cuda::make_pipeline(block, &state);
    pipeline.producer_acquire();
    cuda::memcpy_async(block, tile, x, sizeof tile, pipeline);
    pipeline.producer_commit();
    if (waits) pipeline.consumer_wait();
    y[threadIdx.x] = tile[63 - threadIdx.x];
    if (!waits) pipeline.consumer_wait();
    pipeline.consumer_release();
}
"""


@pytest.mark.filterwarnings("ignore::workbench.KernelWarning")
@pytest.mark.parametrize("target", slow_among(["sm_75", "sm_80", "sm_90"], "75|90"))
def test_an_asynchronous_copy_is_read_only_after_its_wait(target):
    module, x = wb.build(PIPELINE, target=target, device="cpu"), np.arange(64, dtype=np.int32)
    for kernel in (module.with_barrier, module.with_pipeline):
        wb.verify(kernel[1, 64], x, np.zeros_like(x), True, expected={"y": x[::-1]})
        assert kernel[1, 64].sanitize(x, np.zeros_like(x), False).diagnostics


def test_shared_objects_with_constructors_run_and_keep_their_names_and_lines():
    source = """
    struct Sum { int total; __device__ Sum() : total(7) {} };
    __global__ void k(int* x) {
        static __shared__ Sum first,
            rest[2];
        first.total = 1;
        rest[x[0]].total = 2;  // @here
        x[1] = first.total + rest[0].total;
    }"""
    x = np.zeros(2, np.int32)
    assert (marks.of_launch(source, (1, 1), x).diagnostics, x[1]) == ((), 3)
    report = marks.of_launch(source, (1, 1), np.int32([2, 0]))
    marks.assert_found(report, source, "out-of-bounds")
    assert "`rest`" in report.text()


@pytest.mark.parametrize("mistake", ["p[4] = 1; free(p);", "free(p); p[0] = 1;", "free(p); free(p);"])
def test_a_block_of_the_heap_has_its_bounds_and_its_life_checked(mistake):
    source = (
        f"__global__ void k() {{\n    volatile int* v; int* p = (int*)malloc(16); v = p;\n    {mistake}  // @here\n}}"
    )
    marks.assert_found(marks.of_launch(source, (1, 1)), source, "out-of-bounds")


def test_what_stays_refused_is_named_by_the_checker_and_at_its_line():
    source = """__global__ void k(cudaTextureObject_t image, float* x) {
        *x = tex2DLod<float>(image, 0.5f, 0.5f, 1.0f);  // @here
    }"""
    (warning,) = wb.check(source, flags=["--device=cpu"]).diagnostics
    with pytest.raises(wb.CompileError) as raised:
        build(source)
    for found in (warning, *raised.value.report.diagnostics):
        assert (found.line, "mipmaps" in found.message) == (line_of(source), True)
