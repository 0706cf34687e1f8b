"""Which thread read or wrote an element, and from what."""

import numpy as np
import pytest

import workbench as wb
from tests.support.marks import line_of


def build(source, *flags):
    return wb.build(source, target="sm_80", device="cpu", flags=flags)


def elements(accesses):
    return [(access.array, access.index) for access in accesses]


def names(accesses):
    return [access.element for access in accesses]


def test_write_names_its_thread_line_value_and_source_and_the_arrays_are_unchanged():
    source = r"""
    __global__ void flip(const float* a, float* b, int rows, int columns) {
        int row = blockIdx.y * blockDim.y + threadIdx.y, column = blockIdx.x * blockDim.x + threadIdx.x;
        b[column * rows + row] = 2 * a[row * columns + column];  // @here
    }
    """
    a, b = np.arange(24, dtype=np.float32).reshape(4, 6), np.zeros((6, 4), np.float32)
    trace = build(source).flip[(2, 2), (3, 2)].trace(a, b, 4, 6)
    (write,) = trace.writes("b", (5, 1))
    assert (write.array, write.index, write.value, write.line) == ("b", (5, 1), 22, line_of(source))
    assert (write.block, write.thread) == ((1, 0, 0), (2, 1, 0))
    (read,) = write.sources
    assert (read.array, read.index, read.value, read.thread) == ("a", (1, 5), 11, (2, 1, 0))
    assert elements(trace.reads("a", (1, 5))) == [("a", (1, 5))]
    assert list(trace.reads("b", (5, 1))) == []
    assert not b.any()


def test_counts_have_the_arrays_shape_and_show_what_was_missed_or_done_twice():
    module = build(r"""
    __global__ void pair_up(const int* x, int* y) {
        int i = blockIdx.x * 3 + threadIdx.x;
        y[i] = x[i] + x[i + 1];
    }
    """)
    trace = module.pair_up[2, 4].trace(np.ones(9, np.int32), np.zeros((2, 4), np.int32))
    assert np.issubdtype(trace.write_counts("y").dtype, np.integer)
    assert trace.write_counts("y").tolist() == [[1, 1, 1, 2], [1, 1, 1, 0]]
    assert trace.read_counts("x").tolist() == [1, 2, 2, 3, 3, 2, 2, 1, 0]
    assert trace.write_counts("x").tolist() == [0] * 9
    writers = {(write.block, write.thread) for write in trace.writes("y", (0, 3))}
    assert writers == {((0, 0, 0), (3, 0, 0)), ((1, 0, 0), (0, 0, 0))}


def test_shared_memory_is_each_blocks_own_and_has_the_shape_of_its_declaration():
    source = r"""
    __global__ void flip_tiles(int* x) {
        __shared__ int tile[4][5];
        int at = 16 * blockIdx.x + 4 * threadIdx.y + threadIdx.x;
        tile[threadIdx.y][threadIdx.x] = x[at];  // @here
        __syncthreads();
        x[at] = tile[threadIdx.x][threadIdx.y];
    }
    """
    trace = build(source).flip_tiles[2, (4, 4)].trace(np.arange(32, dtype=np.int32))
    for block, value in [((0, 0, 0), 13), ((1, 0, 0), 29), (1, 29), ((1,), 29)]:
        (write,) = trace.writes("tile", (3, 1), block=block)
        assert (write.value, write.thread, write.line) == (value, (1, 3, 0), line_of(source))
    assert [read.thread for read in trace.reads("tile", (3, 1), block=1)] == [(3, 1, 0)]
    assert list(trace.writes("tile", (3, 4), block=1)) == []
    assert elements(trace.writes("x", 23)[0].sources) == [("tile", (3, 1))]


def test_sources_of_a_sum_are_in_order_and_leave_out_addresses_and_conditions():
    module = build(r"""
    __global__ void gather(const float* x, const int* places, const int* wanted, float* y) {
        float sum = 0;
        for (int k = 0; k < 4; k++)
            if (wanted[k]) sum += x[places[k]];
        y[0] = sum;
        y[1] = 7;
    }
    """)
    x, places, wanted = np.arange(8, dtype=np.float32), np.int32([6, 0, 2, 5]), np.int32([1, 0, 1, 1])
    trace = module.gather[1, 1].trace(x, places, wanted, np.zeros(2, np.float32))
    (write,) = trace.writes("y", 0)
    assert write.value == 13
    assert elements(write.sources) == [("x", (6,)), ("x", (2,)), ("x", (5,))]
    assert list(trace.writes("y", 1)[0].sources) == []


def test_atomic_is_a_read_of_the_old_value_and_a_write_of_the_new():
    module = build("__global__ void count(int* total) { atomicAdd(total, 5); }")
    trace = module.count[2, 3].trace(np.int32([100]))
    reads, writes = trace.reads("total", 0), trace.writes("total", 0)
    assert [read.value for read in reads] == [100, 105, 110, 115, 120, 125]
    assert [write.value for write in writes] == [105, 110, 115, 120, 125, 130]
    assert [(read.block, read.thread) for read in reads] == [(write.block, write.thread) for write in writes]
    assert len({(write.block, write.thread) for write in writes}) == 6


def test_trace_of_a_host_function_has_the_writes_of_its_launches_in_order():
    source = r"""
    __global__ void load(const int* x, int* y) {
        y[threadIdx.x] = x[threadIdx.x];  // @load
    }

    __global__ void triple(int* y) {
        y[3 - threadIdx.x] *= 3;  // @triple
    }

    extern "C" void solve(const int* x, int* y) {
        load<<<1, 4>>>(x, y);
        triple<<<1, 2>>>(y);
    }
    """
    y = np.zeros((2, 2), np.int32)
    trace = build(source).solve.trace(np.int32([1, 2, 3, 4]), y)
    assert [(write.line, write.thread, write.value) for write in trace.writes("y", (1, 1))] == [
        (line_of(source, "load"), (3, 0, 0), 4),
        (line_of(source, "triple"), (0, 0, 0), 12),
    ]
    assert trace.write_counts("y").tolist() == [[1, 1], [2, 2]]
    assert not y.any()


ROUTES = r"""
struct Pair { float a, b; };
__constant__ float weights[2] = {3, 4};
__device__ __noinline__ float second(Pair p) { const float* members = &p.a; return members[blockDim.x]; }
__device__ __noinline__ float total(const float* x, int n) { return n ? x[n - 1] + total(x, n - 1) : 0; }

__global__ void routes(const float* x, float* y) {
    float own[4];
    for (int i = 0; i < 4; i++) own[i] = x[i];
    y[0] = own[(int)x[7] % 4];
    y[1] = second({x[0], x[1]});
    y[2] = total(x + 4, 2) * weights[1];
    y[3] = x[2] > 100 ? x[3] : x[4];
    ((float4*)y)[1] = ((const float4*)x)[0];
}

__global__ void across(const float* x, float* y) {
    extern __shared__ char bytes[];
    float* sums = (float*)bytes;
    float value = x[threadIdx.x];
    for (int step = 16; step; step /= 2) value += __shfl_down_sync(~0u, value, step);
    if (threadIdx.x % 32 == 0) sums[threadIdx.x / 32] = value;
    __syncthreads();
    if (threadIdx.x == 0) y[0] = sums[0] + sums[1];
}

__global__ void members(Pair* p) {
    p[threadIdx.x].a = 1;
    if (threadIdx.x) p[threadIdx.x].b = p[threadIdx.x].a;
}

__global__ void overrun(int* x, int row, int column) { x[blockIdx.x * row + threadIdx.x * column] = 1; }
"""


@pytest.fixture(scope="module")
def module():
    return build(ROUTES)


def test_sources_pass_through_own_arrays_calls_choices_and_vectors(module):
    trace = module.routes[1, 1].trace(np.arange(8, dtype=np.float32), np.zeros(8, np.float32))
    found = [names(trace.writes("y", index)[0].sources) for index in (0, 1, 2, 3, 6)]
    assert found == [["x[3]"], ["x[1]"], ["x[5]", "x[4]", "weights[1]"], ["x[4]"], ["x[2]"]]
    assert trace.write_counts("y").tolist() == [1] * 8


def test_inputs_lead_on_through_shared_memory_and_shuffles(module):
    trace = module.across[1, 64, 8].trace(np.ones(64, np.float32), np.zeros(1, np.float32))
    (write,), (partial,) = trace.writes("y", 0), trace.writes("bytes", 1)
    assert (partial.value, names(partial.sources), len(partial.from_other_lanes)) == (32, ["x[32]"], 31)
    assert sorted(each.index[0] for each in write.inputs) == list(range(64))
    assert str(write).endswith("from `bytes[0]` and `bytes[1]`, and so from `x[0:64]`.")


def test_a_struct_whose_members_are_each_written_is_written_once(module):
    trace = module.members[1, 2].trace(np.zeros(3, module.members.dtype("p")))
    assert trace.write_counts("p").tolist() == [1, 1, 0]
    assert [(each.element, each.value) for each in trace.writes("p", 1)] == [("p[1].a", 1), ("p[1].b", 1)]


def test_a_launch_is_traced_up_to_its_fault_in_the_shape_of_a_strided_array(module):
    x = np.zeros((4, 2), np.int32).T
    trace = module.overrun[3, 4].trace(wb.Strided(x), 1, 2)
    assert trace.fault.group == "out-of-bounds"
    assert [(each.block[0], each.thread[0]) for each in trace.writes("x", (1, 3))] == [(1, 3)]
    assert trace.write_counts("x", block=1).tolist() == [[0] * 4, [1] * 4]


def test_the_arguments_are_those_of_the_moment_and_questions_that_miss_are_named(module):
    x = np.arange(8, dtype=np.float32)
    trace = module.routes[1, 1].trace(x, np.zeros(8, np.float32))
    x[:] = 0
    assert trace.reads("x", -1)[0].value == 7
    for question, words in [
        (("wieghts", 0), "weights"),
        (("y", 8), "shape"),
        (("y", 1.5), "integer"),
        (("y", 0, 1), "no block"),
    ]:
        with pytest.raises(wb.TraceError, match=words):
            trace.writes(*question)


def test_opencl_has_its_own_words_and_its_local_arguments():
    source = """kernel void k(global int* x, local int* tile) {
        int i = get_local_id(0);
        tile[i] = x[i];
        barrier(CLK_LOCAL_MEM_FENCE);
        x[i] = tile[3 - i];
    }"""
    trace = wb.build(source, device="cpu").k[1, 4].trace(np.arange(4, dtype=np.int32), wb.Local(16))
    wanted = "`x[1]` was written by work-item 1 of work-group 0 on line 5, from `tile[2]`, and so from `x[2]`."
    assert str(trace.writes("x", 1)) == wanted
    assert trace.values("i", line="tile[3 - i]")[2, 0, 0] == [2]


def test_each_launch_of_a_hip_program_has_a_trace_on_the_memory_of_its_moment():
    source = """#include <hip/hip_runtime.h>
    __device__ int step = 5;
    __global__ void add(int* x) { x[threadIdx.x] += step; }
    int main() {
        int* x;
        if (hipMalloc(&x, 16) || hipMemset(x, 0, 16)) return 1;
        add<<<1, 4>>>(x);
        add<<<1, 2>>>(x + 2);
    }"""
    first, second = (launch.trace for launch in wb.run(source, device="cpu", flags=["--trace"]).launches)
    assert (first.writes("x", 3)[0].value, second.writes("x", 1)[0].value) == (5, 10)
    assert names(second.writes("x", 1)[0].sources) == ["step", "x[1]"]


def test_an_argument_that_a_launcher_copies_stands_for_its_copy():
    module = build("""
    __global__ void twice(const int* from, int* to) { to[threadIdx.x] = 2 * from[threadIdx.x]; }
    extern "C" void solve(const int* x, int* y) {
        int *from, *to;
        cudaMalloc(&from, 16), cudaMalloc(&to, 16);
        cudaMemcpy(from, x, 16, cudaMemcpyHostToDevice);
        twice<<<1, 4>>>(from, to);
        cudaMemcpy(y, to, 16, cudaMemcpyDeviceToHost);
    }""")
    trace = module.solve.trace(np.int32([[1, 2], [3, 4]]), np.zeros((2, 2), np.int32))
    assert names(trace.writes("y", (1, 0))[0].sources) == ["x[1, 0]"]
    assert trace.writes("to", 3)[0].value == 8


def test_a_late_block_is_traced_on_what_the_earlier_ones_have_left():
    source = """__global__ void chain(int* x) {
        __shared__ int last;
        if (threadIdx.x == 0) last = x[blockIdx.x];
        __syncthreads();
        if (threadIdx.x == 1) x[blockIdx.x + 1] = last + 1;
    }"""
    trace = wb.build(source, device="cpu").chain[100, 2].trace(np.zeros(101, np.int32))
    (write,) = trace.writes("x", 100)
    assert [(each.element, each.value) for each in (write, *write.sources, *write.inputs)] == [
        ("x[100]", 100),
        ("last", 99),
        ("x[99]", 99),
    ]
    assert trace.writes("last", block=99)[0].sources[0].element == "x[99]"
