"""What the GPU refuses, and what is left after a fault."""

import os
import subprocess
import sys
import textwrap

import numpy as np
import pytest

import workbench as wb
from tests.support.stand_in import control
from workbench.devices.cuda import nvidia

pytestmark = pytest.mark.gpu

POKE = "__global__ void poke(int* x, long long at) { x[at] = 1; }"
WHOLE_GRID = """
#include <cooperative_groups.h>
__global__ void mark(int* x) { cooperative_groups::this_grid().sync(); x[blockIdx.x] = 1; }
"""


def python(script, **environment):
    """Runs a script in a process of its own, and returns what it printed."""
    start = f"import os, numpy as np, workbench as wb\nPOKE = {POKE!r}\n"
    command = [sys.executable, "-c", start + textwrap.dedent(script)]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("grid", [65536, (256, 256)])
def test_a_cooperative_grid_that_is_too_large_is_refused_with_its_limit(build, grid):
    mark, x = build(WHOLE_GRID).mark, np.zeros(65536, np.int32)
    gpu = nvidia.survey().gpus[0]
    most = gpu.multiprocessors * gpu.target.multiprocessor.warps // 32
    with pytest.raises(wb.LaunchError, match=f"65,536 blocks running at once, and this GPU holds {most:,} "):
        mark[grid, 1024](x)
    assert not x.any()
    mark[most, 1024](x)
    assert x.sum() == most


def test_a_block_with_too_many_registers_is_refused_with_its_limit(build):
    source = """__global__ void k(float* x, int steps) {
        float a[120];
        _Pragma("unroll") for (int i = 0; i < 120; ++i) a[i] = x[i];
        while (steps--) _Pragma("unroll") for (int i = 0; i < 120; ++i) a[i] *= a[(i + 7) % 120];
        _Pragma("unroll") for (int i = 0; i < 120; ++i) x[i] = a[i];
    }"""
    with pytest.raises(wb.LaunchError, match=r"1,024 threads, and with 1\d\d registers each this GPU holds \d\d\d;"):
        build(source).k[1, 1024](np.zeros(120, np.float32), 1)


@pytest.mark.stand_in
def test_an_unknown_sticky_error_is_a_fault_and_the_next_launch_works(build):
    poke, x = build(POKE).poke[1, 1], np.zeros(2, np.int32)
    control.fail("cuLaunchKernel", 226, sticky=True)
    with pytest.raises(wb.KernelError, match="failed with error 226") as caught:
        poke(x, 0)
    assert "refused" not in str(caught.value)
    poke(x, 1)
    assert x.tolist() == [0, 1]


@pytest.mark.stand_in
@pytest.mark.parametrize("call, sticky", [("cuLaunchKernel", False), ("cuModuleLoadData", True)])
def test_the_launch_after_a_refusal_works(build, child, call, sticky):
    poke, x = build(POKE).poke[1, 1], np.zeros(1, np.int32)
    child.stop()
    control.fail(call, 226, sticky)
    with pytest.raises(wb.LaunchError, match="cannot load" if sticky else "refused"):
        poke(x, 0)
    poke(x, 0)
    assert x[0] == 1


@pytest.mark.stand_in
def test_the_child_holds_no_memory_after_a_launch_a_timing_or_running_out(build, child):
    launch = build("__global__ void k(signed char* a, signed char* b) { *a = *b; }").k[1, 1].using(budget=0.05)
    a, b = np.zeros((2, 1 << 20), np.int8)
    for step in (launch, launch.bench):
        step(a, b)
        assert control.contexts()[child.pid] == 0
    before = sum(control.contexts().values())
    with control.setting(memory=before + (3 << 19)), pytest.raises(wb.LaunchError, match="run out of memory"):
        launch(a, b)
    assert sum(control.contexts().values()) == before
    launch(a, b)


@pytest.mark.stand_in
def test_a_timing_needs_room_for_only_one_copy(build):
    source = "__global__ void k(int* x) { assert(++*x == 1); }"  # every sample must start from the same values
    launch, x = build(source).k[1, 1].using(budget=0.3), np.zeros(8 << 20, np.int32)
    with control.setting(memory=sum(control.contexts().values()) + (40 << 20)):
        assert len(launch.bench(x).samples) > 1
        with pytest.raises(wb.LaunchError, match=r"67,108,864 bytes, .* GPU's memory .*41,943,040"):
            launch(np.zeros(16 << 20, np.int32))


def test_a_timeout_counts_neither_a_new_child_nor_its_import_of_cupy(build, child):
    poke, x = build(POKE, "--timeout", "0.25").poke[1, 1], np.zeros(1, np.int32)
    build(POKE).poke[1, 1](x, 0)  # the stand-in translates a kernel at its first launch
    child.stop()
    poke(x, 0)
    child.stop()
    build(POKE + "// compiled, and so started, but not yet launched", "--timeout", "0.25").poke[1, 1](x, 0)
    assert x[0] == 1


def test_a_fault_on_the_users_own_arrays_says_to_restart_and_copies_still_run():
    printed = python("""
        import cupy
        poke, x = wb.build(POKE, device="cuda").poke[1, 1], cupy.asarray(np.zeros(1, np.int32))
        for step in (poke, poke, poke.enqueue):
            try:
                step(x, 1 << 42)
            except wb.WorkbenchError as error:
                print(type(error).__name__, "restart Python" in str(error), "earlier work" in str(error))
        print(poke(np.zeros(1, np.int32), 0).device)
    """)
    assert printed.splitlines() == ["KernelError True False", *["LaunchError True True"] * 2, "cuda:0"]


def test_visible_devices_may_change_after_the_first_launch():
    printed = python("""
        from workbench import devices
        def device():
            return wb.build(POKE).poke[1, 1](np.zeros(1, np.int32), 0).device
        before, early = os.environ.get("CUDA_VISIBLE_DEVICES", "0"), wb.build(POKE).poke[1, 1]
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
        print(devices.select("auto").name)
        early._kernel.module._compiled.device._stage.worker.stop()
        print(early(np.zeros(1, np.int32), 0).device)
        os.environ["CUDA_VISIBLE_DEVICES"] = before
        print(device())
    """)
    assert printed.split() == ["cpu", "cuda:0", "cuda:0"]


@pytest.mark.stand_in
def test_an_exclusive_gpu_is_shared_between_the_child_and_the_users_cupy(tmp_path, monkeypatch):
    monkeypatch.setenv(control.FOLDER, str(tmp_path))  # a GPU on which this process has no context
    with control.setting(exclusive=True):
        printed = python("""
            poke, x = wb.build(POKE).poke[1, 1], np.zeros(3, np.int32)
            poke(x, 0)
            import cupy
            y = cupy.asarray(x)
            poke(y, 1), poke(x, 2)
            print(x, y.get(), poke.using(budget=0.05).bench(y, 2).is_gpu_time, y.get())
        """)
    assert printed == "[1 0 1] [1 1 0] True [1 1 0]\n"


@pytest.mark.stand_in
def test_an_exclusive_gpu_that_another_process_holds_is_named(cupy):
    cupy.cuda.Device().synchronize()
    with control.setting(exclusive=True):
        printed = python("""
            try:
                wb.build(POKE).poke[1, 1](np.zeros(1, np.int32), 0)
            except wb.LaunchError as error:
                print(error)
        """)
    assert "one process at a time, and another has it" in printed


def test_blocking_launches_do_not_spoil_a_timing():
    script = """
        timing = wb.build(POKE).poke[1, 1].bench(np.zeros(1, np.int32), 0)
        print(len(timing.samples) > 1, timing.includes_queueing)
    """
    assert python(script, CUDA_LAUNCH_BLOCKING="1") == "True False\n"


@pytest.mark.stand_in
def test_a_gate_that_times_out_is_mentioned(build):
    with control.setting(blocking=True):
        timing = build(POKE).poke[1, 1].bench(np.zeros(1, np.int32), 0)
    assert "including the time to queue them" in timing.summary


@pytest.mark.stand_in
def test_steady_throttling_is_mentioned_and_widens_the_verdict(build):
    poke, x = build(POKE).poke[1, 1], np.zeros(1, np.int32)
    assert "throttled to" not in poke.bench(x, 0).summary
    with control.setting(clock_share=0.4):
        timing = poke.bench(x, 0)
    assert "throttled to 40% of its clock rate" in timing.summary
    assert timing.span[0] < 0.41 * timing.median
