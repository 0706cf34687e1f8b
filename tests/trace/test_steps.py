"""Variables by thread, and the steps of a block."""

import numpy as np
import pytest

import workbench as wb
from tests.support.jupyter import Page
from tests.support.marks import line_of


def build(source, *flags):
    return wb.build(source, target="sm_80", device="cpu", flags=flags)


def by_x(values):
    return {thread[0]: seen for thread, seen in values.items()}


def test_values_are_those_after_each_pass_of_a_line_given_by_number_or_by_text():
    source = r"""
    __global__ void add_up(const int* x, int* sums, int n) {
        int first = blockIdx.x * blockDim.x + threadIdx.x;  // @first
        int sum = 0;
        for (int i = first; i < n; i += gridDim.x * blockDim.x) {
            sum += x[i];  // @here
        }
        sums[first] = sum;
    }
    """
    trace = build(source).add_up[2, 2].trace(10 * np.arange(11, dtype=np.int32), np.zeros(4, np.int32), 11)
    assert by_x(trace.values("first", line=line_of(source, "first"), block=1)) == {0: [2], 1: [3]}
    assert by_x(trace.values("i", line=line_of(source), block=1)) == {0: [2, 6, 10], 1: [3, 7]}
    assert by_x(trace.values("sum", line="sum += x[i]", block=0)) == {0: [0, 40, 120], 1: [10, 60, 150]}


def test_array_variable_or_line_that_does_not_exist_is_an_error_that_names_the_nearest():
    source = r"""
    __global__ void copy(const float* samples, float* result) {
        int position = threadIdx.x;  // @here
        result[position] = samples[position];
    }
    """
    trace = build(source).copy[1, 4].trace(np.ones(4, np.float32), np.zeros(4, np.float32))
    with pytest.raises(wb.WorkbenchError, match="result"):
        trace.writes("reslut", 0)
    with pytest.raises(wb.WorkbenchError, match="position"):
        trace.values("postion", line=line_of(source), block=0)
    with pytest.raises(wb.WorkbenchError):
        trace.values("position", line=99, block=0)


KINDS = r"""
struct Point { float x; unsigned char y[2]; };
template <class T> __device__ __forceinline__ void add(T& total, T amount) {
    T doubled = 2 * amount;
    total += doubled;
}
__global__ void kinds(Point given, int* out) {
    int sum = 0, unset;
    Point p = given;
    p.y[threadIdx.x % 2] = 200;
    for (int i = 0; i < 2; i++) add(sum, (int)threadIdx.x);
    if (threadIdx.x == 1) {
        double sum = 0.5 +
            threadIdx.x;
    }
    int k = 0;
    while (k < threadIdx.x) k++;
    out[threadIdx.x] = sum + p.y[0] + k;
}

__global__ void fold(int* x, bool waits) {
    __shared__ int part[64];
    part[threadIdx.x] = x[threadIdx.x];
    for (int step = 32; step > 0; step /= 2) {
        if (waits) __syncthreads();
        if (threadIdx.x < step) part[threadIdx.x] += part[threadIdx.x + step];
    }
    x[64 + threadIdx.x] = part[threadIdx.x];
}

__global__ void endless() {
    for (unsigned turn = 0;; turn++) {}
}
"""


@pytest.fixture(scope="module")
def module():
    return build(KINDS)


def test_structs_references_templates_and_inner_scopes_are_named_as_in_the_source(module):
    trace = module.kinds[1, 3].trace((1.5, (7, 8)), np.zeros(3, np.int32))
    assert trace.values("p", line="= 200")[1, 0, 0] == [{"x": 1.5, "y": [7, 200]}]
    assert by_x(trace.values("p.y[0]", line="= 200")) == {0: [200], 1: [7], 2: [200]}
    assert trace.values("given.x", line="int k = 0")[0, 0, 0] == [1.5]
    assert trace.values("unset", line="int k = 0")[0, 0, 0] == [None]
    assert by_x(trace.values("doubled", line="T doubled")) == {0: [0, 0], 1: [2, 2], 2: [4, 4]}
    assert trace.values("total", line="total += doubled")[2, 0, 0] == [4, 8]
    assert by_x(trace.values("sum", line="double sum")) == {1: [1.5]}
    assert by_x(trace.values("sum", line="out[threadIdx.x]")) == {0: [0], 1: [4], 2: [8]}
    assert by_x(trace.values("k", line="while (k")) == {0: [0], 1: [1, 1], 2: [1, 2, 2]}


def scenes_on(trace, text):
    scenes = trace._scenes_of(0, 0)
    return [scenes.at(n) for n, step in enumerate(scenes.timeline.steps) if text in step.source.line(step.line)]


def test_the_warps_go_through_a_reduction_together_and_shared_memory_follows(module):
    x = np.arange(128, dtype=np.int32)
    folds = [scene for scene in scenes_on(module.fold[1, 64].trace(x, True), "+= part") if scene.written]
    wanted = x[:64].copy()
    for scene, step in zip(folds, (32, 16, 8, 4, 2, 1), strict=True):
        wanted[:step] += wanted[step : 2 * step]
        assert scene.step.threads == list(range(step))
        assert (scene.shared[0].values, scene.shared[0].read) == (wanted.tolist(), set(range(2 * step)))
        assert {each.name: set(each.values.values()) for each in scene.variables}["step"] == {step}


def test_the_stepper_opens_at_the_step_of_a_race(module):
    trace = module.fold[1, 64].trace(np.arange(128, dtype=np.int32), False)
    text = Page(trace._repr_html_()).text
    assert "data race on part" in text
    assert "32 of 64 threads on line 26" in text


def test_a_block_without_end_is_stepped_as_far_as_there_is_room_and_then_refused(module):
    trace = module.endless[1, 32].trace()
    with pytest.raises(wb.TraceError, match="64 MiB"):
        trace.values("turn", line="turn++")
