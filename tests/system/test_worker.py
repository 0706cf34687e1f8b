import os
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from workbench.system import background
from workbench.system.worker import Died, TimedOut, Worker


def test_a_child_that_dies_or_hangs_is_replaced():
    worker = Worker("importlib:import_module", "os")
    first = worker.remote().getpid()
    with pytest.raises(Died, match="abort"):
        worker.remote().abort()
    with pytest.raises(TimedOut):
        worker.remote(deadline=0.2).system("sleep 60")
    assert worker.remote().getpid() != first
    worker.stop()


def test_a_background_child_has_the_lowest_priority_within_its_parents_session():
    worker = Worker("importlib:import_module", "os", in_background=True)
    child = worker.remote()
    assert (child.nice(0), child.getsid(0), child.getpgrp()) == (19, os.getsid(0), worker.pid)
    worker.stop()


def test_what_a_child_and_a_background_thread_log_reaches_the_user(caplog):
    worker = Worker("logging:getLogger", "workbench.child")
    with caplog.at_level("INFO", "workbench"):
        worker.remote().debug("too slight")
        worker.remote().info("%d sheep", 3)
        before = set(threading.enumerate())
        background.start(int, "no number")
        for thread in set(threading.enumerate()) - before:
            thread.join()
    worker.stop()
    assert caplog.messages == ["3 sheep", "int failed in the background"]
    assert "ValueError" in caplog.text


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def test_idle_helpers_are_small_and_end_when_their_parent_is_killed():
    script = """if True:
        import numpy as np, workbench as wb, workbench.system.worker
        wb.build("__global__ void k(int* x) { *x = 1; }", device="cpu").k[1, 1](np.zeros(1 << 26, np.int32))
        print(*filter(None, (worker.pid for worker in workbench.system.worker._workers)), flush=True)
        input()
    """
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        helpers = parent.stdout.readline().decode().split()
        pages = sum(int(Path(f"/proc/{pid}/statm").read_text().split()[1]) for pid in helpers)
        parent.kill()
    assert len(helpers) == 2
    assert pages * 4096 < 500e6
    for _ in range(600):
        if any(map(is_running, helpers)):
            time.sleep(0.05)
    assert not any(map(is_running, helpers))
