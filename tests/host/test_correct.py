"""Each program in correct/ says in its first line what it prints."""

import shutil
import subprocess
from pathlib import Path

import pytest

import workbench as wb
from tests.support.slow import slow_among
from workbench import api
from workbench.core import options
from workbench.host import executable, gpu_executable
from workbench.toolchain import headers, nvcc

PROGRAMS = sorted((Path(__file__).parent / "correct").iterdir())


def require_headers(path):
    if path.stem == "curand" and not any((folder / "curand_kernel.h").exists() for folder in headers.libraries()):
        pytest.skip("cuRAND's headers are not installed")


@pytest.mark.parametrize("path", slow_among(PROGRAMS, r"thrust_and_cub\.cu$"), ids=lambda path: path.name)
@pytest.mark.hardware
def test_output(path, device):
    require_headers(path)
    run = wb.run(path, device=device)
    assert (run.returncode, run.stdout) == (0, path.read_text().partition("\n")[0].removeprefix("// OUTPUT: ") + "\n")


@pytest.fixture
def build_for_gpu(tmp_path):
    if not nvcc.find():
        pytest.skip("nvcc is not installed")
    return lambda source, *flags: gpu_executable.build(
        api.units_of(source, options.parse(flags)), tmp_path, nvcc.find(), "sm_80"
    )


@pytest.mark.parametrize("name", ["streams.cu", "standard_library.cu", "launches.hip"])
def test_nvcc_builds_it_with_its_launches_timed(name, build_for_gpu):
    program = build_for_gpu(PROGRAMS[0].with_name(name))
    code = subprocess.run(["objdump", "-d", program], capture_output=True, text=True, check=True).stdout
    calls = [line for line in code.splitlines() if "call" in line or "jmp" in line]
    assert any(line.endswith("cudaLaunchKernel>") and "__wrap_" in line for line in calls)


def test_what_nvcc_refuses_has_its_line(build_for_gpu):
    with pytest.raises(wb.CompileError) as raised:
        build_for_gpu("int main() {\n    return missing;\n}")
    assert [(d.line, "missing" in d.message) for d in raised.value.report.diagnostics] == [(2, True)]


def test_a_library_that_is_not_linked_is_named(build_for_gpu):
    with pytest.raises(wb.CompileError, match=r"part of cuFFT(.|\n)*-lcufft"):
        build_for_gpu('extern "C" int cufftCreate(int*);\nint main() { cufftCreate(0); }')


LAZY_RUNTIME = r"""
#include "timed_launches.cpp"
#include <stdio.h>
// A runtime whose clock advances by 1 for each launch, and by 100 when it loads the kernel.
static float now, times[8];
static long events;
static bool is_loaded;
static cudaError_t load() { return now += 100 * !is_loaded, is_loaded = true, cudaSuccess; }
extern "C" {
cudaError_t __real_cudaLaunchKernel(const void*, dim3, dim3, void**, size_t, cudaStream_t) { return ++now, load(); }
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes*, const void*) { return load(); }
cudaError_t cudaEventCreate(cudaEvent_t* event) { return *event = (cudaEvent_t)events++, cudaSuccess; }
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t) { return times[(long)event] = now, cudaSuccess; }
cudaError_t cudaStreamIsCapturing(cudaStream_t, cudaStreamCaptureStatus*) { return cudaSuccess; }
cudaError_t cudaPeekAtLastError() { return cudaSuccess; }
}
int main() {
    __wrap_cudaLaunchKernel(nullptr, 1, 1, nullptr, 0, nullptr);
    printf("%g %g", times[1] - times[0], now), fflush(stdout), _Exit(0);
}
"""


def test_the_time_of_a_programs_first_launch_leaves_out_the_loading(tmp_path):
    if not shutil.which("g++"):
        pytest.skip("g++ is not installed")
    folders = [f"-I{folder}" for folder in (executable.HOST, *headers.cuda())]
    linker = ["-no-pie", "-static", "-Wl,--unresolved-symbols=ignore-all"]  # the calls that it does not make
    command = ["g++", "-x", "c++", "-", *folders, *linker, "-o", tmp_path / "timed"]
    subprocess.run(command, input=LAZY_RUNTIME, text=True, check=True)
    assert subprocess.run([tmp_path / "timed"], capture_output=True, text=True).stdout == "1 101"
