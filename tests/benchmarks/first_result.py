"""How long a newcomer waits: from Python's start to a first result, with a cold cache and with a prepared one.

python -m tests.benchmarks.first_result
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

KERNEL = "__global__ void k() {}\n"
C_PROGRAM = KERNEL + "int main() { k<<<1, 1>>>(); }"
CXX_PROGRAM = "#include <iostream>\n" + KERNEL + 'int main() { k<<<1, 1>>>(); std::cout << ""; }'
STEPS = {
    "a kernel": (f"wb.build({KERNEL!r}, device='cpu').k[1, 1]()", C_PROGRAM),
    "a C program": (f"wb.run({C_PROGRAM!r}, device='cpu')", C_PROGRAM),
    "a C++ program": (f"wb.run({CXX_PROGRAM!r}, device='cpu')", CXX_PROGRAM),
}


def seconds(command, folder):
    start = time.perf_counter()
    subprocess.run(command, env=os.environ | {"XDG_CACHE_HOME": folder}, check=True)
    return time.perf_counter() - start


if __name__ == "__main__":
    for name, (step, source) in STEPS.items():
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "p.cu").write_text(source)
            nvcc = min(seconds(["nvcc", f"{folder}/p.cu", "-o", f"{folder}/p"], folder) for _ in range(2))
            cold, prepared = (seconds([sys.executable, "-c", f"import workbench as wb; {step}"], folder) for _ in "12")
            print(f"{name}: {cold:.1f} s cold, {cold / nvcc:.1f} times an nvcc build; {prepared:.1f} s prepared")
