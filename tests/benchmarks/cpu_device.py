"""The CPU device beside PoCL and Oclgrind, which run the same kernels as OpenCL. Needs PyOpenCL.

    python -m tests.benchmarks.cpu_device --pocl LIBRARY --oclgrind LIBRARY [KERNEL...]

Each library is an OpenCL driver, such as `libpocl.so` or `liboclgrind-rt-icd.so`. Times are of the kernel alone.
Oclgrind gets 1/64 of the work, and is compared with our sanitizer on the same.
"""

import argparse
import functools
import multiprocessing
import os
import re
import statistics
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np

import workbench as wb
from tests.benchmarks._cases import SOURCE, cases
from workbench import api
from workbench.core import options
from workbench.devices.cpu.device import CpuDevice
from workbench.kernels import compiled

ROUNDS = 3
TO_OPENCL = {
    r"__global__": "kernel",
    r"__shared__": "local",
    r"__syncthreads\(\)": "barrier(CLK_LOCAL_MEM_FENCE)",
    r"((?:const )?(?:unsigned )?\w+\*) ": r"global \1 ",
    r"\b(exp|sin|log|r?sqrt)f\b": r"\1",
    r"atomicAdd": "atomic_add",
    r"blockIdx\.(.) \* blockDim\.\1 \+ threadIdx\.\1": r"get_global_id(AXIS_\1)",
    r"threadIdx\.(.)": r"(int)get_local_id(AXIS_\1)",
    r"blockIdx\.(.)": r"(int)get_group_id(AXIS_\1)",
    r"blockDim\.(.)": r"(int)get_local_size(AXIS_\1)",
    r"gridDim\.(.)": r"(int)get_num_groups(AXIS_\1)",
}


def as_opencl(source):
    text = functools.reduce(lambda text, rule: re.sub(*rule, text), TO_OPENCL.items(), source)
    return f"#define AXIS_x 0\n#define AXIS_y 1\n{text}"


@functools.cache
def opencl_program():
    import pyopencl as cl

    context = cl.Context(cl.get_platforms()[0].get_devices())
    queue = cl.CommandQueue(context, properties=cl.command_queue_properties.PROFILING_ENABLE)
    return cl, queue, cl.Program(context, as_opencl(SOURCE)).build()


def opencl_run(name, case, repeats):
    """The median seconds, and the result. As in `bench`, each run starts from the same values."""
    cl, queue, program = opencl_program()
    grid, block, *values = case
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
    scalars = {int: np.int32, float: np.float32}
    arguments = [
        scalars[type(v)](v) if type(v) in scalars else cl.Buffer(queue.context, flags, hostbuf=v) for v in values
    ]
    kernel, samples = cl.Kernel(program, name), []
    for _ in range(repeats):
        cl.enqueue_copy(queue, arguments[-1], values[-1])
        event = kernel(queue, tuple(np.multiply(grid, block)), block, *arguments)
        event.wait()
        samples.append((event.profile.end - event.profile.start) * 1e-9)
    cl.enqueue_copy(queue, values[-1], arguments[-1])
    return statistics.median(samples), values[-1]


def driver(library, **environment):
    """A process of its own, since each driver brings its own LLVM."""
    environment |= {"OCL_ICD_VENDORS": library, "PYOPENCL_NO_CACHE": "1"}
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), set_environment, (environment,))


def set_environment(environment):
    os.environ.update(environment)


def measure(name, case, tiny, modules, pocl, oclgrind):
    launch, single = (module[name][case[:2]] for module in modules)
    rounds = []
    for _ in range(ROUNDS):
        theirs, result = pocl.submit(opencl_run, name, case, 7).result()
        ours, alone = launch.bench(*case[2:]).median, single.bench(*case[2:]).median
        rounds.append((theirs, ours, alone, launch.sanitize(*case[2:]).seconds))
    if name != "mandelbrot":  # whose steps depend on which operations a compiler fuses
        wb.verify(
            launch,
            *case[2:],
            expected={list(launch._prepare(case[2:], {}).call.bound.bindings)[-1]: result},
            atol=0.05,
            rtol=1e-3,
        )
    theirs, ours, alone, checked = map(min, zip(*rounds, strict=True))
    simulated = oclgrind.submit(opencl_run, name, tiny, 1).result()[0] if oclgrind else np.nan
    small = min(modules[0][name][tiny[:2]].sanitize(*tiny[2:]).seconds for _ in range(ROUNDS))
    return ours * 1e3, theirs / ours, alone / ours, checked / ours, simulated / small


def one_warp(module):
    launch, x, y = module.saxpy[1, 32], np.ones(32, np.float32), np.ones(32, np.float32)
    samples = []
    for _ in range(500):
        start = time.perf_counter()
        launch(32, 2.0, x, y)
        samples.append(time.perf_counter() - start)
    return statistics.median(samples)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--pocl", required=True)
    parser.add_argument("--oclgrind")
    parser.add_argument("--processor", default="native", help="as -march takes it, such as x86-64-v3 for AVX2")
    parser.add_argument("kernels", nargs="*")
    chosen = parser.parse_args()
    unit = api.unit_of(SOURCE, options.parse(["--device=cpu"]))
    modules = [wb.Module(compiled.compile(unit, CpuDevice(chosen.processor, count))) for count in (None, 1)]
    pocl, oclgrind = driver(chosen.pocl), chosen.oclgrind and driver(chosen.oclgrind, OCLGRIND_DATA_RACES="1")
    full, tiny, rows = cases(1), cases(64), []
    print("| kernel | ms | times PoCL's speed | all cores against one | cost of all checks | times Oclgrind's speed |")
    print("| --- | --- | --- | --- | --- | --- |")
    row = "| {} | {:.2f} | {:.2f} | {:.2f} | {:.1f} | {:.0f} |".format
    for name in chosen.kernels or full:
        rows.append(measure(name, full[name], tiny[name], modules, pocl, oclgrind))
        print(row(name, *rows[-1]), flush=True)
    print(row("geometric mean", *np.exp(np.log(rows).mean(axis=0))))
    print(f"\nA launch of one warp, from Python: {one_warp(modules[0]) * 1e3:.2f} ms")


if __name__ == "__main__":
    main()
