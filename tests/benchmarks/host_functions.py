"""What a host function costs: an edit against nvcc and against PyTorch's headers, and a call beyond its kernels.

python -m tests.benchmarks.host_functions
"""

import statistics
import subprocess
import sysconfig
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from torch.utils import cpp_extension

import workbench as wb
from workbench.toolchain import nvcc

KERNEL = """
__global__ void add(const float* x, float* y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = x[i] + EDIT;
}
"""
SOLVE = 'extern "C" void solve(const float* x, float* y, int n) { add<<<(n + 255) / 256, 256>>>(x, y, n); }'
DECLARATION = "torch::Tensor added(torch::Tensor x)"
WRAPPER = """ {
    auto y = torch::empty_like(x);
    add<<<(x.numel() + 255) / 256, 256>>>(x.data_ptr<float>(), y.data_ptr<float>(), x.numel());
    return y;
}"""


def edited():
    return KERNEL.replace("EDIT", str(time.time_ns() % 10**7))


def median(work, times):
    """The first time is left out, since it may fill the cache."""
    seconds = []
    for _ in range(times + 1):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds[1:])


def main(folder):
    x, y, tensor = np.ones(1024, np.float32), np.zeros(1024, np.float32), torch.ones(1024)

    def with_nvcc():
        (folder / "solve.cu").write_text(edited() + SOLVE)
        subprocess.run([nvcc.find(), "-shared", "-Xcompiler=-fPIC", "solve.cu"], cwd=folder, check=True)

    def with_torchs_headers():
        (folder / "main.cpp").write_text(f"#include <torch/extension.h>\n{DECLARATION} {{ return x; }}")
        folders = [*cpp_extension.include_paths(), sysconfig.get_path("include")]
        subprocess.run(
            ["g++", "-std=c++20", "-c", *(f"-I{each}" for each in folders), "main.cpp"], cwd=folder, check=True
        )

    def extension():
        return wb.load_inline("edit", f"{DECLARATION};", edited() + DECLARATION + WRAPPER, functions="added")

    ours = median(lambda: wb.build(edited() + SOLVE, device="cpu").solve(x, y, x.size), 7)
    print(f"edit to result: {ours:.2f} s, 1/{median(with_nvcc, 3) / ours:.1f} of an nvcc build")
    ours = median(lambda: extension().added(tensor), 5)
    print(f"edit of an extension: {ours:.2f} s, 1/{median(with_torchs_headers, 1) / ours:.0f} of PyTorch's headers")
    solve, added = wb.build(edited() + SOLVE, device="cpu").solve, extension().added
    for name, call in {"solve": lambda: solve.run(x, y, x.size), "an extension": lambda: added.run(tensor)}.items():
        kernels = [sum(launch.seconds for launch in call().launches) for _ in range(50)]
        print(f"a call of {name}: {1e3 * (median(call, 200) - statistics.median(kernels)):.1f} ms beyond its kernels")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
