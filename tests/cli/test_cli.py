import json
import os
import re
import subprocess

import pytest

from workbench import cli
from workbench.cli import selftest

BROKEN = "// größe\n__global__ void fill(int* x) {\n    x[0] = missing;\n}\n"


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *words: (cli.main(words), *capsys.readouterr())


def save_notebook(path, *cells):
    records = [{"cell_type": "code", "source": cell.splitlines(keepends=True)} for cell in cells]
    path.write_text(json.dumps({"cells": [{"cell_type": "markdown", "source": "%%gpukernel\nprose"}, *records]}))


def test_exit_codes(run, tmp_path):
    (tmp_path / "good.cl").write_text("kernel void idle() {}")
    (tmp_path / "bad.cu").write_text(BROKEN)
    assert run("check", "good.cl") == (0, "no problems found\n", "")
    code, output, _ = run("check", "good.cl", "bad.cu")
    assert code == 1
    assert "bad.cu:3:12" in output
    assert run("check", "-D", "missing=1", "bad.cu")[0] == 0
    assert run("check", "absent.cu") == (2, "", "gpukernel: `absent.cu` is not a file\n")
    assert run("check", "--target", "sm_57", "good.cl")[0] == 2


@pytest.mark.parametrize("encoding, newline", [("utf-8-sig", "\r\n"), ("latin-1", "\n"), ("utf-8", "\r")])
def test_a_file_as_other_editors_save_it_gives_the_same_result(run, tmp_path, encoding, newline):
    (tmp_path / "bad.cu").write_text(BROKEN)
    clean = run("check", "--format", "json", "bad.cu")
    (tmp_path / "bad.cu").write_text(BROKEN, encoding, newline=newline)
    assert run("check", "--format", "json", "bad.cu") == clean
    assert [(d["severity"], d["line"], d["column"]) for d in json.loads(clean[1])] == [("error", 3, 12)]


def test_utf_16_is_named_as_the_cause(run, tmp_path):
    (tmp_path / "wide.cu").write_text(BROKEN, "utf-16")
    assert "save it as UTF-8" in run("check", "wide.cu")[1]


def test_a_notebook_is_checked_cell_by_cell_and_nothing_in_it_is_evaluated(run, tmp_path):
    save_notebook(
        tmp_path / "work.ipynb",
        "%config GpuKernel.flags = '-DSCALE=2'\nopen('ran', 'w')",
        "%%gpukernel --name twice.cuh\n__device__ int twice(int x) { return SCALE * x; }",
        "\n%%gpukernel k<<<open('ran', 'w'), 1>>>()\n#include \"twice.cuh\"\n__global__ void k() { twice(absent); }",
        "%%gpukernel --no-bnch\n",
    )
    code, output, _ = run("check", "--format=json", "work.ipynb")
    assert code == 1
    assert [(d["file"], d["cell"], d["line"]) for d in json.loads(output)] == [
        ("work.ipynb", 4, 4),
        ("work.ipynb", 5, 0),
    ]
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("text", ["", '{"cells": [', "[1]", '{"cells": [{"cell_type": "code"}]}'])
def test_a_damaged_notebook_is_a_wrong_call(run, tmp_path, text):
    (tmp_path / "work.ipynb").write_text(text)
    code, _, error = run("check", "work.ipynb")
    assert code == 2
    assert "is not a notebook" in error


def test_info_and_explain(run):
    assert "libclang 22" in run("info")[1]
    assert "`shared-memory-size`" in run("explain")[1]
    assert run("explain", "no-such-group")[0] == 2


def test_lab_never_overwrites_a_learners_edits(run, tmp_path, monkeypatch):
    commands = []
    monkeypatch.setattr(os, "execv", lambda program, words: commands.append(words))
    monkeypatch.setattr(subprocess, "Popen", lambda *_, **__: None)
    run("lab", "--port=9")
    assert "--port=9" in commands[0]
    first = min((tmp_path / "gpukernel-notebooks").glob("*.ipynb"))
    assert "saxpy" in first.read_text()
    first.write_text("mine")
    run("lab")
    assert first.read_text() == "mine"


def test_selftest_passes_on_the_cpu_device_and_shows_a_failure(capsys, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert cli.main(["selftest"]) == 0
    assert "10 ok, 0 failed, 0 skipped" in capsys.readouterr().out
    monkeypatch.setattr(selftest, "_KERNELS", selftest._KERNELS.replace("+= a * x[i]", "-= a * x[i]"))
    assert cli.main(["selftest"]) == 1
    assert re.search(r"launch on NumPy arrays +\| FAILED \(note 1\)", capsys.readouterr().out)


DIVERGENT = "__global__ void k() { if (threadIdx.x < 32) __syncthreads(); }\n"


def test_a_graders_flags_outrank_a_cells(run, tmp_path):
    save_notebook(tmp_path / "a.ipynb", "%%gpukernel -w\n" + DIVERGENT)
    assert run("check", "a.ipynb")[0] == 0
    assert run("check", "-Werror=divergent-barrier", "a.ipynb")[0] == 1
    assert "did you mean" in run("check", "-Werror=divergent-barier", "a.ipynb")[1]


@pytest.mark.parametrize(
    ("cells", "place"),
    [
        (["# a comment\n\n%%gpukernel\n" + BROKEN], (2, 6)),
        (["%%writefile k.cu\n" + BROKEN], (2, 4)),
        (["%%writefile k.cu\n__global__ void k(int* x) {\n", "%%writefile -a k.cu\n*x = missing; }"], (3, 2)),
        (['%%writefile src/k.cu\n#include "../n.h"\nint a = n, b = missing;', "%%writefile n.h\nint n;"], (2, 3)),
    ],
)
def test_every_kind_of_cell_with_a_source_is_read(run, tmp_path, cells, place):
    save_notebook(tmp_path / "a.ipynb", *cells)
    (found,) = json.loads(run("check", "--format", "json", "a.ipynb")[1])
    assert (found["cell"], found["line"]) == place
    assert "missing" in found["message"]


def test_a_notebook_with_no_source_gets_no_tick(run, tmp_path):
    save_notebook(tmp_path / "a.ipynb", "print(1)", "%%writefile notes.txt\n__global__")
    assert run("check", "a.ipynb")[1] == "no cell was checked\n"


@pytest.mark.slow
@pytest.mark.filterwarnings("error::workbench.errors.KernelWarning")
def test_preparing_warns_of_nothing_in_its_own_sources(run):
    code, output, errors = run("prepare")
    assert (code, errors) == (0, "")
    assert {"CUDA", "HIP", "OpenCL"} <= {line.strip() for line in output.splitlines()}
