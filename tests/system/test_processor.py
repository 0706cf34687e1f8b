"""What differs between processors. CI runs this on Arm too, under qemu."""

import platform
import re

import numpy as np
import pytest

import workbench as wb
from workbench.devices.cpu import native
from workbench.system import processor
from workbench.toolchain import clang

SOURCE = """
__global__ void reverse(const int* x, int* y, bool waits) {
    __shared__ int tile[64];
    tile[threadIdx.x] = x[threadIdx.x ^ 1];
    if (waits) __syncthreads();
    y[threadIdx.x] = tile[63 - threadIdx.x];
}
__global__ void fold(float* x, char* sign) {
    float sum = x[threadIdx.x];
    for (int step = 16; step; step /= 2) sum += __shfl_xor_sync(~0u, sum, step);
    x[threadIdx.x] = threadIdx.x ? __fadd_ru(sum, 1e-10f) : __fadd_rd(sum, -1e-10f);
    if (!threadIdx.x) *sign = *sign < 0;
}
__global__ void count(int* lock, int* total) {
    while (atomicCAS(lock, 0, 1)) {}
    __threadfence();
    *total += 1;
    __threadfence();
    atomicExch(lock, 0);
}
__global__ void relay(int* flag, int* x) {
    int seen;
    asm volatile("ld.acquire.gpu.b32 %0, [%1];" : "=r"(seen) : "l"(flag) : "memory");
    *x += seen;
    asm volatile("st.release.gpu.b32 [%0], 1;" : : "l"(flag) : "memory");
}"""
PROGRAM = r"""
__global__ void mark(int* x) { x[0] = 7; }
int main(int count, char** words) {
    int *x, *device, local[4];
    cudaMallocManaged(&x, 8), cudaMalloc(&device, 64), cudaMemset(device, 0, 64);
    mark<<<1, 1>>>(x);
    x[1] = 5;
    if (*words[1] == 'e') x[1] += x[0] - 7;
    cudaDeviceSynchronize();
    if (*words[1] == 'z') x[0] /= count - 2;
    if (*words[1] == 'd') x[0] = *device;
    if (*words[1] == 'c') cudaMemcpy(local, device, 20, cudaMemcpyDeviceToHost);
    printf("%d %d", x[0], x[1]);
}"""


@pytest.fixture(scope="module")
def kept(tmp_path_factory):
    return tmp_path_factory.mktemp("kept")


@pytest.fixture(scope="module", params=[[], ["--no-sanitize"]], ids=["sanitized", "optimized"])
def module(request, kept):
    built = wb.build(SOURCE, device="cpu", flags=[*request.param, f"--keep={kept}"])
    assert [each.message for each in built.report.diagnostics if not each.line] == []
    return built


def test_a_barrier_a_shuffle_and_rounding(module, no_alarms):
    x, y = np.arange(64, dtype=np.int32), np.zeros(64, np.int32)
    module.reverse[1, 64](x, y, True)
    assert y.tolist() == (x ^ 1)[::-1].tolist()
    ones, sign = np.ones(32, np.float32), np.array([200], np.uint8)
    module.fold[1, 32](ones, sign)
    assert ones[:2].tolist() == np.nextafter(np.float32(32), np.float32([0, 64])).tolist()
    assert sign[0] == (platform.machine() == "x86_64")  # as under nvcc, `char` is unsigned on Arm


def test_a_race_is_found(module):
    run = module.reverse[1, 64].sanitize(*np.zeros((2, 64), np.int32), False)
    assert "data-race" in {each.group for each in run.diagnostics}


def test_a_spin_lock_holds_across_cores(module, no_alarms):
    lock, total = np.zeros((2, 1), np.int32)
    module.count[40, 33](lock, total)
    assert total[0] == 40 * 33


def test_acquire_and_release_are_fences_in_arms_code(module, kept):
    module.relay[1, 1](*np.zeros((2, 1), np.int32))
    flags = ["-std=c++20", "-O2", "-nostdinc", "-target", "aarch64-linux-gnu", "-include", native.SOURCES / "kernel.h"]
    code = clang.run(
        [*flags, "-S", "-x", "c++", max(kept.glob("*relay*.cpp"), key=lambda p: p.stat().st_mtime), "-o", "-"]
    )
    assert re.findall(r"dmb\s+(\w+)", code)[:2] == ["ishld", "ish"]


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        ("-", None),
        ("early", "missing-synchronization"),
        ("zero", "divided an integer by zero"),
        ("device", "host code"),
        ("copy", "a local variable"),
    ],
)
def test_a_program_runs_and_its_hosts_mistakes_are_found(mistake, words):
    try:
        run = wb.run(PROGRAM, device="cpu", args=[mistake])
    except wb.KernelError as error:
        run = error.run
    if words:
        assert words in run.report.text()
        assert run.diagnostics[0].line
    else:
        assert (run.stdout, run.diagnostics) == ("7 5", ())


def test_another_architecture_gets_one_sentence(monkeypatch):
    monkeypatch.setattr(platform, "machine", lambda: "riscv64")
    with pytest.raises(wb.WorkbenchError, match=r"x86-64 or 64-bit Arm.*riscv64"):
        processor.require_support()
