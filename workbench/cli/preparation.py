"""`gpukernel prepare`: does now what a first cell of each kind would wait for."""

import os

from workbench import api
from workbench.system import cache

_KERNEL = '__global__ void k() { printf("%d", 1); }\n'
_MAIN = "int main() { k<<<1, 1>>>(); cudaDeviceSynchronize(); }"
_SOURCES = {
    "CUDA": _KERNEL + _MAIN,
    "the rarer types and instructions": "__device__ char flags[1];\n__global__ void k() { flags[threadIdx.x] = 1; }",
    "C++ programs": f"#include <iostream>\n{_KERNEL}int main() {{ std::cout << 1; }}",
    "C++ programs with vectors": f"#include <iostream>\n#include <vector>\n{_KERNEL}{_MAIN}",
    "HIP": f"#include <hip/hip_runtime.h>\n{_KERNEL}{_MAIN.replace('cuda', 'hip')}",
    "OpenCL": "kernel void k() {}",
}


def prepare(for_all_users: bool) -> None:
    if for_all_users:
        os.environ[cache.FILL_SHARED] = "1"
        os.umask(0o022)
    print(f"Preparing in {cache.folder()}")
    for name, source in _SOURCES.items():
        print(f"  {name}", flush=True)
        api.build(source, device="cpu")["k"][1, 1]()
        if "main" in source:
            api.run(source, device="cpu")
