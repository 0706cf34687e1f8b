import os
import shutil
import subprocess
import sys
import time
from types import SimpleNamespace

import pytest

import workbench as wb
from workbench.system import cache

LAUNCH = """
import numpy as np, workbench as wb
x = np.zeros(1, np.int32)
wb.build("__global__ void k(int* x) { *x = 7; }", device="cpu").k[1, 1](x)
print(x[0])"""


@pytest.fixture
def own(tmp_path, monkeypatch):
    """A cold cache, in a home folder with a space and an accent."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "Zoé Dupré"))
    monkeypatch.setattr(cache, "_TEMPORARY", str(tmp_path))
    monkeypatch.setattr(cache, "shared", lambda: tmp_path / "shared")
    return tmp_path / "Zoé Dupré/gpukernel"


def entry(key, text="whole"):
    return cache.entry(".txt", key, lambda path: path.write_text(text))


def launches(count):
    started = [subprocess.Popen([sys.executable, "-c", LAUNCH], stdout=subprocess.PIPE) for _ in range(count)]
    return [process.communicate()[0] for process in started]


@pytest.mark.slow
def test_ten_processes_share_a_cold_cache_and_one_mends_it_when_all_is_cut_short(own):
    assert launches(10) == [b"7\n"] * 10
    for path in filter(os.path.isfile, own.glob("[!.]*")):
        os.truncate(path, path.stat().st_size // 2)
    assert launches(1) == [b"7\n"]


def test_it_is_private(own):
    own.mkdir(parents=True, mode=0o777)
    assert entry(1).parent.stat().st_mode & 0o777 == 0o700


def test_another_users_folder_is_not_read(own, monkeypatch):
    entry(1)
    monkeypatch.setattr(os, "geteuid", lambda: own.stat().st_uid + 1)
    assert cache.find(".txt", 1) is None


@pytest.mark.parametrize("trouble", ["full", "read-only"])
def test_a_folder_that_takes_no_more_is_still_read(own, monkeypatch, trouble):
    entry(1)
    if trouble == "full":
        monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=(path != own) << 40))
    else:
        monkeypatch.setattr(os, "access", lambda path, mode: path != own)
    assert (entry(1).parent, entry(2).parent.parent) == (own, own.parents[1])


def test_with_no_room_anywhere_the_error_says_so(own, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=0))
    with pytest.raises(wb.WorkbenchError, match="have room; XDG_CACHE_HOME"):
        entry(1)


def test_the_entries_used_longest_ago_give_way(own, monkeypatch):
    monkeypatch.setattr(cache, "SIZE_LIMIT", 5 << 20)
    for key in range(2):
        os.utime(entry(key, "x" * (2 << 20)), (key, key))
    entry(0), entry(2, "x" * (2 << 20))
    assert [bool(cache.find(".txt", key)) for key in range(3)] == [True, False, True]


def test_entries_of_the_last_minutes_give_way_too_and_a_folder_counts_with_its_files(own, monkeypatch):
    monkeypatch.setattr(cache, "SIZE_LIMIT", 5 << 20)
    os.utime(entry(0, "x" * (2 << 20)), (time.time() - 60,) * 2)
    (own / "folder").mkdir()
    (own / "folder/file").write_text("x" * (2 << 20))
    entry(1, "x" * (2 << 20))
    assert not cache.find(".txt", 0)


def test_what_an_administrator_prepared_serves_everyone(own, monkeypatch):
    with monkeypatch.context() as administrator:
        administrator.setenv(cache.FILL_SHARED, "1")
        prepared = entry(1)
    assert entry(1, "built again") == prepared
    assert (prepared.parent, prepared.parent.stat().st_mode & 0o777, own.exists()) == (cache.shared(), 0o755, False)


def test_the_folder_of_a_killed_process_is_removed_and_that_of_a_live_one_stays(own):
    script = "import os; from workbench.system import cache; kept = cache.Scratch(); os.kill(os.getpid(), 9)"
    live = cache.Scratch()
    subprocess.run([sys.executable, "-c", script])
    assert len(list(own.glob(".scratch-*"))) == 2
    assert sorted([(newest := cache.Scratch()).path, live.path]) == sorted(own.glob(".scratch-*")) != [newest.path]


def test_a_fork_that_ends_leaves_its_parents_folder(own):
    script = """import os, sys; from workbench.system import cache; kept = cache.Scratch()
os.fork() or sys.exit(); os.wait(); assert kept.path.exists()"""
    subprocess.run([sys.executable, "-c", script], check=True)
    assert list(own.glob(".scratch-*")) == []


def test_an_edited_header_changes_the_result(tmp_path):
    (tmp_path / "main.cu").write_text(
        '#include "code.h"\n__global__ void k() { printf(TEXT); } int main() { k<<<1, 1>>>(); }'
    )
    for text in ("one", "two"):
        (tmp_path / "code.h").write_text(f'#define TEXT "{text}"')
        assert wb.run(tmp_path / "main.cu", device="cpu").stdout == text
