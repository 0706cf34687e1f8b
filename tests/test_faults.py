"""Interrupts, kills, and callers other than one notebook's main thread."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

import workbench as wb
from tests.support.jupyter import kernel_in
from workbench.devices.arrays import Buffer
from workbench.notebook import estimating, hosts, stepper, toggles
from workbench.system import worker

ADD = "__global__ void add(int* x, int* y) { x[threadIdx.x] += AMOUNT, y[threadIdx.x] += AMOUNT; }"
FORKS = "#include <signal.h>\n#include <unistd.h>\nint main() { if (fork()) kill(%d, 9); for (;;) {} }"
STAGES = ("parse", "compile", "launch", "time")


def added(amount, source=ADD):
    x, y = np.zeros((2, 4), np.int32)
    wb.build(source, device="cpu", flags=[f"-DAMOUNT={amount}"]).add[1, 4](x, y)
    return int(x[3])


def strike(monkeypatch, stage, blow):
    """Interrupts or kills the next call of a child's method. The list that it returns then has that child."""
    exchange, struck = worker._Child.exchange, []

    def striking(child, request, *rest):
        if request.method == stage and not struck:
            struck.append(child.process)
            if blow == "interrupt":
                child._connection.send(request)
                raise KeyboardInterrupt
            child.process.kill()
        return exchange(child, request, *rest)

    monkeypatch.setattr(worker._Child, "exchange", striking)
    return struck


@pytest.mark.parametrize("blow", ["interrupt", "kill"])
@pytest.mark.parametrize("stage", STAGES)
def test_a_blow_at_any_stage_changes_nothing_and_the_next_launch_works(stage, blow, monkeypatch):
    struck = strike(monkeypatch, stage, blow)
    source, (x, y) = f"{ADD} // {uuid.uuid4()}", np.zeros((2, 4), np.int32)
    with pytest.raises(KeyboardInterrupt if blow == "interrupt" else wb.WorkbenchError):
        launch = wb.build(source, device="cpu", flags=["-DAMOUNT=1"]).add[1, 4]
        (launch.bench if stage == "time" else launch)(x, y)
    assert not (x.any() or y.any())
    assert struck[0].poll() is not None
    assert added(1, source) == 1


def racing():
    return wb.build(ADD, device="cpu", flags=["-DAMOUNT=1"]).add[2, 4]._prepare(tuple(np.zeros((2, 4), np.int32)), {})


def test_a_trace_whose_sanitizer_was_killed_finds_the_race_the_next_time(monkeypatch):
    trace = racing().trace()
    controls = toggles.Controls(wb.Report(), hosts.Output(), lambda: None, None, has_magic=False)
    controls.offer_steps(lambda: trace)
    strike(monkeypatch, "launch", "kill")
    controls.widget.children[-1].click()
    again, failure = controls.widget.children[-2:]
    assert "no answer" in failure.value
    assert (again.description, again.disabled) == ("step to it", False)
    again.click()
    assert "data race" in controls.widget.children[-1].children[-1].value


def test_the_stepper_stays_in_its_block_if_the_way_to_another_is_interrupted(monkeypatch):
    shown = stepper.Stepper(racing().trace().at(block=0))
    strike(monkeypatch, "watch", "interrupt")
    shown._axes[0].value = 1
    assert "stopped" in shown.view.value
    shown._go(lambda: shown._by(0))
    assert "block 0, step 1" in shown.view.value


def test_a_cell_says_why_its_estimate_is_missing(monkeypatch, capsys):
    monkeypatch.setattr(estimating.assembled.foreground, "machine_code", lambda source: None)  # which saves time
    strike(monkeypatch, "count_traffic", "kill")
    assert estimating.Output([]).fill_now(racing()) is None
    assert "There is no estimate: `add` ended the process that ran it (killed)" in capsys.readouterr().out


def test_an_interrupt_during_the_write_back_waits_for_the_last_array(monkeypatch):
    write, calls = Buffer.write_from, []

    def interrupted(buffer, *arguments):
        calls.append(buffer)
        if len(calls) == 2:
            signal.raise_signal(signal.SIGINT)
        write(buffer, *arguments)

    monkeypatch.setattr(Buffer, "write_from", interrupted)
    x, y = np.zeros(4, np.int32), np.zeros(4, np.int32)
    with pytest.raises(KeyboardInterrupt):
        wb.build(ADD, device="cpu", flags=["-DAMOUNT=1"]).add[1, 4](x, y)
    assert x.all() and y.all()


def marked_processes(mark):
    found = []
    for path in Path("/proc").glob("[0-9]*/environ"):
        with suppress(OSError):
            found += [path.parent.name] * (mark.encode() in path.read_bytes())
    return found


@pytest.mark.parametrize(
    "work",
    [
        "k = wb.build('__global__ void k(int n) { while (n) {} }', device='cpu').k[1, 1]; k(0); SOON; k(1)",
        f"wb.run({FORKS!r} % os.getpid())",
        "wb.check(''); SOON; wb.build('#include <cub/cub.cuh>', device='cpu', flags=[f'-D_UNSEEN={os.getpid()}'])",
    ],
    ids=["launch", "program", "parse"],
)
def test_a_killed_python_leaves_no_process_and_no_file(work, tmp_path):
    mark, work = uuid.uuid4().hex, work.replace("SOON", "threading.Timer(0.5, os.kill, [os.getpid(), 9]).start()")
    script = f"import os, threading, workbench as wb; {work}"
    environment = os.environ | {"TMPDIR": str(tmp_path), "MARK": mark}
    assert (
        subprocess.run([sys.executable, "-c", script + "; threading.Event().wait()"], env=environment).returncode == -9
    )
    deadline = time.monotonic() + 10
    while marked_processes(mark) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert (marked_processes(mark), list(tmp_path.iterdir())) == ([], [])


def test_launches_from_several_threads():
    with ThreadPoolExecutor(6) as threads:
        assert list(threads.map(added, [1, 2, 3] * 8)) == [1, 2, 3] * 8


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_launch_in_a_multiprocessing_worker(method):
    assert added(1) == 1
    with multiprocessing.get_context(method).Pool(2) as pool:
        assert pool.map(added, [1, 2]) == [1, 2]
    assert added(2) == 2


def test_a_fork_while_another_thread_is_compiling():
    busy = threading.Thread(target=added, args=(1, f"{ADD} // {uuid.uuid4()}"))
    busy.start()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(added, [3]).get(timeout=120) == 3
    busy.join()


def test_a_script_needs_no_main_guard(tmp_path):
    (tmp_path / "script.py").write_text(
        "import workbench as wb\nprint('start')\nprint(wb.run('int main() { return 7; }', device='cpu').returncode)"
    )
    assert subprocess.check_output([sys.executable, "script.py"], cwd=tmp_path, text=True) == "start\n7\n"


@pytest.mark.slow
def test_edits_of_one_cell_do_not_pile_up(tmp_path):
    """tests/benchmarks/edits.py makes a thousand."""
    edit = """
        from workbench.notebook.cell import Cell
        import gc, os, ipywidgets, matplotlib.figure
        magics = get_ipython().magics_manager.registry["GpuKernel"]
        def resources_after(edits):
            for i in edits:
                magics._running.id = "the same cell"
                magics.gpukernel("k<<<1, 1>>>(np.zeros(1, np.int32))", f"__global__ void k(int* x) {{ *x = {i}; }}")
            gc.collect()
            kinds = ipywidgets.Widget, matplotlib.figure.Figure, Cell
            types = list(map(type, gc.get_objects()))
            files = [os.path.realpath(f"/proc/self/fd/{number}") for number in os.listdir("/proc/self/fd")]
            own = sum("anon_inode" not in name for name in files)  # the others are ZeroMQ's
            return own, [sum(issubclass(each, kind) for each in types) for kind in kinds]
        early, late = resources_after(range(3)), resources_after(range(3, 12))
    """
    without_warm_up = (
        "from workbench.notebook import magic; magic._warm_up = int\n%load_ext workbench\nimport numpy as np"
    )
    with kernel_in(tmp_path, without_warm_up) as execute:
        execute(edit)
        assert int(execute("print(late[0] - early[0])").text) <= 4  # other threads have files open at times
        assert execute("print(late[1] == early[1])").text == "True\n"
