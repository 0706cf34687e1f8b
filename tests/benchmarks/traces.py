"""What a question about one element of a 1024 by 1024 matrix product costs, and a step of its stepper.

python -m tests.benchmarks.traces
"""

import os
import time
from pathlib import Path

import numpy as np

import workbench as wb
from tests.benchmarks.edits import family
from workbench.display import steps

SIZE = 1024
SOURCE = """
__global__ void naive(const float* a, const float* b, float* c, int n) {
    int row = blockIdx.y * 16 + threadIdx.y, column = blockIdx.x * 16 + threadIdx.x;
    float sum = 0;
    for (int k = 0; k < n; k++) sum += a[row * n + k] * b[k * n + column];
    c[row * n + column] = sum;
}

__global__ void tiled(const float* a, const float* b, float* c, int n) {
    __shared__ float left[16][16], right[16][16];
    int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * 16 + y, column = blockIdx.x * 16 + x;
    float sum = 0;
    for (int start = 0; start < n; start += 16) {
        left[y][x] = a[row * n + start + x];
        right[y][x] = b[(start + y) * n + column];
        __syncthreads();
        for (int k = 0; k < 16; k++) sum += left[y][k] * right[k][x];
        __syncthreads();
    }
    c[row * n + column] = sum;
}
"""


def timed(work):
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def memory(field, reset=False):
    """Bytes of this process and its helpers. A reset lowers each one's peak to what it has now."""
    total = 0
    for pid in family(os.getpid()):
        if reset:
            Path(f"/proc/{pid}/clear_refs").write_text("5")
        total += 1024 * int(Path(f"/proc/{pid}/status").read_text().partition(f"{field}:")[2].split()[0])
    return total


def measure(kernel):
    a, b, c = np.random.default_rng(0).random((3, SIZE, SIZE), np.float32)
    small = kernel[1, (16, 16)].trace(a, b, c, 16)  # so that compiling is no part of what follows
    _ = str(small.writes("c", 0)), small.reads("a", 0), small._repr_html_()
    launch = kernel[(SIZE // 16, SIZE // 16), (16, 16)]
    before = memory("VmRSS", reset=True)
    trace, start = launch.trace(a, b, c, SIZE), time.perf_counter()
    (write,), found = timed(lambda: trace.writes("c", (-1, -1)))
    sentence, asked = str(write), time.perf_counter() - start
    grown = (memory("VmHWM") - before) / (3 * a.nbytes)
    _, read = timed(lambda: trace.reads("a", (-1, -1)))
    _, sanitized = timed(lambda: launch.sanitize(a, b, c, SIZE))
    scenes = trace._scenes_of(0, 0)
    places = np.random.default_rng(0).integers(len(scenes), size=50).tolist()
    redraws = [timed(lambda place=place: steps.as_html(scenes, place))[1] for place in [len(scenes) - 1, *places]][1:]
    print(f"{kernel.name}: {sentence}")
    print(f"  the writer: {found / sanitized:.2f} of a sanitized launch; with its sources: {asked / sanitized:.2f}")
    print(f"  the readers of an element: {read / sanitized:.2f}")
    print(f"  memory: {grown:.1f} times the arrays")
    print(f"  a step of {len(scenes):,}: median {1e3 * np.median(redraws):.0f} ms, at most {1e3 * max(redraws):.0f} ms")


if __name__ == "__main__":
    module = wb.build(SOURCE, device="cpu")
    for name in module:
        measure(module[name])
