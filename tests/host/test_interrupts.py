"""Host code that is interrupted or killed while it is built, or while it runs."""

import multiprocessing
import os
import signal
import threading

import numpy as np
import pytest

import workbench as wb
from workbench.core.diagnostics import Report
from workbench.host import helper, missing

SOURCE = r"""
#include <signal.h>
#include <unistd.h>

// Sends a signal, and never returns; nor does the process that it forks.
extern "C" void strike(int* x, int pid, int signal) {
    x[0] = 1;
    if (fork()) kill(pid ?: getpid(), signal);
    for (;;) pause();
}
extern "C" int resident() { return getppid(); }
"""


@pytest.fixture(scope="module")
def module():
    return wb.build(SOURCE, device="cpu")


@pytest.mark.parametrize("victim", ["the call", "the resident", "the helper"])
def test_a_kill_during_a_call_changes_nothing_and_the_next_call_works(module, victim):
    x, resident = np.zeros(1, np.int32), module.resident()
    pid = {"the call": 0, "the resident": resident, "the helper": helper.shared.worker.pid}[victim]
    with pytest.raises(wb.KernelError, match=r"SIGKILL|killed"):
        module.strike(x, pid, signal.SIGKILL)
    assert x[0] == 0
    assert module.resident() != resident


class Attempts:
    """Stands for a build whose first attempt does something else than to succeed."""

    def __init__(self, first):
        self.first, self.has_begun = first, threading.Event()

    def __call__(self, child, folder):
        if not self.has_begun.is_set():
            self.has_begun.set()
            self.first()
        return folder


def test_a_build_that_was_killed_starts_again():
    def die():
        raise helper.Died("killed")

    build = helper.Build(Attempts(die))
    with pytest.raises(wb.CompileError, match="crashed"):
        build.result(Report())
    assert build.result(Report()) == build.result(Report())


def test_an_interrupt_stops_a_build_and_the_next_wait_starts_it_again(monkeypatch):
    is_stopped = threading.Event()

    def interrupt(*_):
        raise KeyboardInterrupt

    def compile_until_stopped():
        is_stopped.wait(60)
        raise helper.Died("killed")

    build = helper.Build(attempts := Attempts(compile_until_stopped))
    attempts.has_begun.wait()
    monkeypatch.setattr(helper.shared.worker, "interrupt", is_stopped.set)
    monkeypatch.setattr(helper.Progress, "show", interrupt)
    with pytest.raises(KeyboardInterrupt):
        build.result(Report())
    assert is_stopped.is_set()
    monkeypatch.undo()
    assert build.result(Report()).is_dir()


def test_a_process_that_is_forked_during_a_build_makes_its_own():
    may_end = threading.Event()
    build = helper.Build(attempts := Attempts(may_end.wait))
    attempts.has_begun.wait()
    child = multiprocessing.get_context("fork").Process(target=build.result, args=[Report()], daemon=True)
    child.start()
    may_end.set()
    child.join(60)
    assert child.exitcode == 0
    assert len(os.listdir(build.result(Report()).parent)) == 3  # a folder for each process, and the lock


def test_a_linker_that_was_killed_is_an_error():
    assert "could not be linked" in missing.explained("", [], on_cpu=True).text()
