"""How long a cell takes, as a fraction of what nvcc takes in the same run.

python -m tests.benchmarks.turnaround
"""

import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from tests.benchmarks.cpu_device import as_opencl
from tests.support.jupyter import kernel_in

ROUNDS = 7
KERNEL = """
enum { TILE = 16 };

__global__ void matmul(const float* a, const float* b, float* c, int n) {
    __shared__ float left[TILE][TILE];
    __shared__ float right[TILE][TILE];
    int tx = threadIdx.x, ty = threadIdx.y;
    int row = blockIdx.y * TILE + ty;
    int column = blockIdx.x * TILE + tx;
    float sum = EDIT;
    for (int start = 0; start < n; start += TILE) {
        left[ty][tx] = row < n && start + tx < n ? a[row * n + start + tx] : 0.f;
        right[ty][tx] = column < n && start + ty < n ? b[(start + ty) * n + column] : 0.f;
        __syncthreads();
        for (int k = 0; k < TILE; ++k) {
            sum += left[ty][k] * right[k][tx];
        }
        __syncthreads();
    }
    if (row < n && column < n) {
        c[row * n + column] = sum;
    }
}
"""
MAIN = "int main() { matmul<<<1, 1>>>(0, 0, 0, 0); }"
LAUNCH = "%%gpukernel --device cpu --no-bench matmul<<<(2, 2), (16, 16)>>>(a, a, c, 32)"
RUN = "%%gpukernel --device cpu --no-bench"
PROGRAM = """
int main() {
    std::vector<float> values(32 * 32, 1.f);
    float *a, *c;
    cudaMalloc(&a, 4096), cudaMalloc(&c, 4096);
    cudaMemcpy(a, values.data(), 4096, cudaMemcpyHostToDevice);
    matmul<<<dim3(2, 2), dim3(TILE, TILE)>>>(a, a, c, 32);
    cudaMemcpy(values.data(), c, 4096, cudaMemcpyDeviceToHost);
    std::cout << values[0] << std::endl;
}
"""
INCLUDES = "\n#include <iostream>\n#include <vector>"
LOAD = "import time; start = time.perf_counter()\n%load_ext workbench\nprint(time.perf_counter() - start)"


def edited():
    """A source that no cache has seen."""
    return KERNEL.replace("EDIT", f"{time.time_ns() % 10**7}.f")


def seconds(step):
    def once():
        start = time.perf_counter()
        step()
        return time.perf_counter() - start

    return statistics.median(once() for _ in range(ROUNDS))


def main(folder):
    (folder / "k.cu").write_text(edited() + MAIN)
    compiling = seconds(lambda: subprocess.run(["nvcc", "-c", "k.cu"], cwd=folder, check=True))
    building = seconds(lambda: subprocess.run(["nvcc", "k.cu"], cwd=folder, check=True))
    (folder / "p.cu").write_text(INCLUDES + edited() + PROGRAM)
    program = seconds(lambda: subprocess.run(["nvcc", "p.cu"], cwd=folder, check=True))
    with kernel_in(folder, first_cell="") as execute:
        loading = float(execute(LOAD).text)
        execute("import numpy as np; a, c = np.ones((2, 32, 32), np.float32)")
        unchanged = LAUNCH + edited()
        for cell in (unchanged, f"{LAUNCH}\n{as_opencl(edited())}", RUN + INCLUDES + edited() + PROGRAM):
            execute(cell)
        rows = [
            ("check", seconds(lambda: execute("%%gpukernel --check-only" + edited())), compiling, 8),
            ("edit to result", seconds(lambda: execute(LAUNCH + edited())), building, 5),
            ("the same, OpenCL", seconds(lambda: execute(f"{LAUNCH}\n{as_opencl(edited())}")), building, 3),
            ("a whole program", seconds(lambda: execute(RUN + INCLUDES + edited() + PROGRAM)), program, 2),
            ("unchanged cell", seconds(lambda: execute(unchanged)), building, 30),
            ("%load_ext", loading, building, 4),
        ]
    print(f"nvcc -c {compiling:.2f} s, nvcc build {building:.2f} s")
    for name, ours, theirs, goal in rows:
        print(f"{name:<16}{ours * 1000:6.0f} ms   1/{theirs / ours:<5.1f} (goal 1/{goal})")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
