"""How long a newcomer waits: from Python's start to a first result, with a cold cache and with a prepared one.

    python -m tests.benchmarks.first_result [--without-bytecode]

Each figure is the median of some rounds, in each of which nvcc builds the same source.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROUNDS = 3
KERNEL = """__global__ void saxpy(int n, float a, const float* x, float* y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += a * x[i];
}
"""
LAUNCH = ".saxpy[16, 256](4096, 2.0, *np.ones((2, 4096), 'f'))"
MAIN = "int main() { float* x; cudaMalloc(&x, 4); cudaMemset(x, 0, 4); saxpy<<<1, 1>>>(1, 2, x, x); END }"
C_PROGRAM = KERNEL + MAIN.replace("END", "")
CXX_PROGRAM = "#include <iostream>\n" + KERNEL + MAIN.replace("END", 'std::cout << "";')
STEPS = {
    "a kernel": (f"import numpy as np; wb.build({KERNEL!r}, device='cpu'){LAUNCH}", C_PROGRAM),
    "a C program": (f"wb.run({C_PROGRAM!r}, device='cpu')", C_PROGRAM),
    "a C++ program": (f"wb.run({CXX_PROGRAM!r}, device='cpu')", CXX_PROGRAM),
}


def seconds(command, folder):
    start = time.perf_counter()
    subprocess.run(command, env=os.environ | {"XDG_CACHE_HOME": folder}, check=True)
    return time.perf_counter() - start


def one_round(step, source):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "p.cu").write_text(source)
        nvcc = seconds(["nvcc", f"{folder}/p.cu", "-o", f"{folder}/p"], folder)
        cold, prepared = (seconds([sys.executable, "-c", f"import workbench as wb; {step}"], folder) for _ in "12")
    return cold, cold / nvcc, prepared


def main(bytecode_folder):
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--without-bytecode", action="store_true", help="have Python compile our modules every time")
    if parser.parse_args().without_bytecode:
        os.environ["PYTHONDONTWRITEBYTECODE"] = "1"
    else:  # pip compiles what it installs
        os.environ.update(PYTHONDONTWRITEBYTECODE="", PYTHONPYCACHEPREFIX=bytecode_folder)
        one_round(*STEPS["a C program"])
    for name, (step, source) in STEPS.items():
        cold, ratio, prepared = map(
            statistics.median, zip(*(one_round(step, source) for _ in range(ROUNDS)), strict=True)
        )
        print(f"{name}: {cold:.1f} s cold, {ratio:.1f} times an nvcc build; {prepared:.1f} s prepared", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(name)
