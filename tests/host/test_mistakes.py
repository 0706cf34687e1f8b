"""What a real runtime lets pass, or reports without a line."""

import pytest

import workbench as wb

START = """#include <cassert>
#include <cstdio>
#include <vector>
__global__ void touch(int* x) { x[threadIdx.x] += 1; }
int deeper(int n) { volatile char frame[999] = {}; return deeper(n + 1) + frame[n % 9]; }
int main() {
    int host[32] = {}, *device;
    cudaMalloc(&device, sizeof host), cudaMemset(device, 0, sizeof host);
"""
IN_THE_KERNEL, IN_THE_BODY = 4, 9


def run(body, *flags):
    try:
        return wb.run(f"{START}{body}\n}}", device="cpu", flags=flags)
    except wb.KernelError as error:
        return error.run


@pytest.mark.parametrize(
    ("body", "group", "line", "words"),
    [
        ("touch<<<1, 2048>>>(device);", "api-error", IN_THE_BODY, "allows 1,024"),
        ("touch<<<10 / 32, 32>>>(device);", "api-error", IN_THE_BODY, "grid is 0"),
        ("touch<<<1, 32, 60000>>>(device);", "api-error", IN_THE_BODY, "dynamic shared memory"),
        ("cudaMemcpy(device, host, 129, cudaMemcpyHostToDevice);", "api-error", IN_THE_BODY, "has only 128"),
        ("cudaMemcpy(host, device, 128, cudaMemcpyHostToDevice);", "api-error", IN_THE_BODY, "from device to host"),
        ("cudaFree(device);\ncudaFree(device);", "api-error", IN_THE_BODY + 1, "freed already"),
        ("cudaFree(host);", "api-error", IN_THE_BODY, "not from `cudaMalloc`"),
        ("cudaMalloc(&device, -1);", "api-error", IN_THE_BODY, "are free"),
        ("cudaSetDevice(1);", "api-error", IN_THE_BODY, "no device 1"),
        ("cudaMalloc(&device, 128); touch<<<1, 32>>>(device);", "uninitialized-read", IN_THE_KERNEL, "`x"),
        ("touch<<<2, 32>>>(device);", "data-race", IN_THE_KERNEL, "`x"),
        ("touch<<<1, 33>>>(device);", "out-of-bounds", IN_THE_KERNEL, "past the end of `x`"),
        ("touch<<<1, 32>>>(host);", "out-of-bounds", IN_THE_KERNEL, "host pointer"),
        ("cudaFree(device); touch<<<1, 32>>>(device);", "out-of-bounds", IN_THE_KERNEL, "freed"),
        ('printf("%d", device[3]);', "crash", IN_THE_BODY, "host code uses a device pointer"),
        ("*(int* volatile)nullptr = 1;", "crash", IN_THE_BODY, "null pointer"),
        ("std::vector<int>(3).at(3);", "crash", IN_THE_BODY, "std::out_of_range"),
        ("assert(host[0] == 1);", "crash", IN_THE_BODY, "`host[0] == 1`"),
        ("return 7 / host[0];", "crash", IN_THE_BODY, "by zero"),
        ("deeper(0);", "crash", 5, "out of stack"),
    ],
)
def test_it_is_reported_at_its_line(body, group, line, words):
    (found,) = run(body).diagnostics
    assert (found.group, found.line) == (group, line)
    assert words in found.message


def test_a_refused_launch_is_forgotten_once_read_and_a_fault_sticks():
    result = run(r"""
        auto tell = [] { printf("%s ", cudaGetErrorName(cudaGetLastError())); };
        touch<<<1, 2048>>>(device), tell(), tell();
        touch<<<1, 33>>>(device), tell();
        puts(cudaGetErrorString(cudaDeviceSynchronize())), tell(), tell();
    """)
    assert result.stdout == (
        "cudaErrorInvalidConfiguration cudaSuccess cudaSuccess an illegal memory access was encountered\n"
        "cudaErrorIllegalAddress cudaErrorIllegalAddress "
    )


def test_a_warning_can_be_made_an_error():
    assert run("touch<<<2, 32>>>(device);").report.ok
    assert not run("touch<<<2, 32>>>(device);", "-Werror=data-race").report.ok


@pytest.mark.parametrize(
    ("source", "flags", "message"),
    [
        ("int main() { cudaDeviceEnablePeerAccess(1, 0); }", [], "lacks `cudaDeviceEnablePeerAccess`"),
        ('extern "C" int cufftCreate(int*); int main() { cufftCreate(0); }', ["-lcufft"], "part of cuFFT"),
        ("void later(int); int main() { later(1); }", [], "`later(int)` is declared, but no file defines it"),
        ("int main() {}", ["-lnonesuch"], "the library `nonesuch` is not installed"),
        ("__global__ void alone() {}", [], "no `main()`"),
    ],
)
def test_what_is_missing_is_one_sentence(source, flags, message):
    with pytest.raises(wb.CompileError) as raised:
        wb.run(source, device="cpu", flags=flags)
    (error,) = raised.value.report.diagnostics
    assert message in error.message


def test_an_optimised_program_still_has_the_line_of_a_launch_and_nvccs_host_math():
    source = """template <int N> __global__ void k(int* x) { x[N] = 1; }
    void start(int* x) { k<4><<<1, 1>>>(x); }
    int main(int n, char**) { int* x; cudaMalloc(&x, 16); if (isfinite(1.f * n) && abs(-0.5 * n) > 0) start(x); }"""
    with pytest.raises(wb.KernelError) as raised:
        wb.run(source, device="cpu", flags=["-O2"])
    assert [note.line for note in raised.value.report.diagnostics[0].notes if "launched" in note.message] == [2]
