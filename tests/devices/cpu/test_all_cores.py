"""The sanitizer on several cores gives the results and findings of one."""

import numpy as np
import pytest

import workbench as wb
from workbench import api
from workbench.core import options
from workbench.devices.cpu import budget
from workbench.devices.cpu.device import CpuDevice
from workbench.kernels import compiled

BLOCKS, THREADS = 2048, 64
SOURCE = """
__global__ void k(int* x, const int* input, int mistake, int at) {
    __shared__ int tile[64];
    int t = threadIdx.x, i = blockIdx.x * 64 + t, late = blockIdx.x == at;
    tile[t] = x[i] += input[i];
    if (!(mistake == 1 && late)) __syncthreads();
    x[i] += tile[63 - t];
    if (mistake == 2 && late && t == 0) x[64 * 700] = 5;
    if (mistake == 3 && late && t == 0) x[i] += x[64 * 1500 + 1];
    if (mistake == 4 && late) x[i] += 2147483647;
    if (mistake == 5 && late) x[-1] = 0;
    if (mistake == 6 && late) ((char*)x)[4 * i] += 1;
    if (mistake == 7 && late) ((int*)input)[i] = 1;
    if (mistake == 8 && t == 0) x[64 * gridDim.x] = 7;
    if (mistake == 9 && late && t == 0) ((char*)x)[4 * 64 * 700 + 3] = 1;
}"""
GROUPS = [[], ["data-race"], ["data-race"], ["data-race"], ["integer-overflow"], ["out-of-bounds"], [], [], []]
GROUPS.append(["data-race"])


@pytest.fixture(scope="module")
def kernels():
    unit = api.unit_of(SOURCE, options.parse(["--device=cpu"]))
    return [wb.Module(compiled.compile(unit, CpuDevice(core_count=count))).k for count in (1, 4)]


def outcome(kernel, mistake, at, blocks=BLOCKS):
    x = np.arange(blocks * THREADS + 1, dtype=np.int32)
    try:
        run = kernel[blocks, THREADS](x, np.ones_like(x), mistake, at)
    except wb.KernelError as error:
        return [each.group for each in error.report.diagnostics], error.report.text(), None, x.tobytes()
    return [each.group for each in run.diagnostics], run.report.text(), run.tracked_blocks, x.tobytes()


@pytest.mark.filterwarnings("ignore::workbench.KernelWarning")
@pytest.mark.parametrize("at", [0, 1000, BLOCKS - 1])
@pytest.mark.parametrize("mistake", range(len(GROUPS)))
def test_one_blocks_mistake_is_found_wherever_it_is_and_no_write_happens_twice(kernels, mistake, at):
    alone = outcome(kernels[0], mistake, at)
    assert sorted(set(alone[0])) == GROUPS[mistake]
    assert all(outcome(kernels[1], mistake, at) == alone for _ in range(4))


@pytest.mark.filterwarnings("ignore::workbench.KernelWarning")
@pytest.mark.parametrize("mistake", [0, 4])
def test_the_same_blocks_are_tracked_when_the_budget_does_not_cover_all(kernels, mistake, monkeypatch):
    monkeypatch.setattr(budget, "WORK_BUDGET", 400_000)
    alone = outcome(kernels[0], mistake, 2 * BLOCKS - 1, 2 * BLOCKS)
    assert (alone[0], 0 < alone[2] < BLOCKS) == (GROUPS[mistake], True)
    assert outcome(kernels[1], mistake, 2 * BLOCKS - 1, 2 * BLOCKS) == alone


def test_memory_that_an_undone_run_wrote_is_unwritten_again():
    source = """
    __global__ void k(int* x, int* y) {
        int i = blockIdx.x * 64 + threadIdx.x;
        if (blockIdx.x == 3000) y[threadIdx.x] = x[i] * 2;
        x[i] = 1;
    }
    int main() { int *x, *y; cudaMalloc(&x, 1 << 20), cudaMalloc(&y, 256); k<<<4096, 64>>>(x, y); }"""
    with pytest.warns(wb.KernelWarning):
        (finding,) = wb.run(source, device="cpu").diagnostics
    assert (finding.group, finding.line) == ("uninitialized-read", 4)


def test_tickets_from_an_atomic_follow_the_order_of_the_blocks():
    source = "__global__ void k(int* next, int* x) { if (!threadIdx.x) x[blockIdx.x] = atomicAdd(next, 1); }"
    x = np.zeros(20_000, np.int32)
    wb.build(source, device="cpu").k[len(x), 32](np.zeros(1, np.int32), x)
    assert x.tolist() == list(range(len(x)))
