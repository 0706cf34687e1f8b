"""What a launch on the CPU device finds. In `findings/`, each expectation is a comment on its line."""

import re
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import workbench as wb
from workbench.core.progress import Progress
from workbench.devices.cpu import budget
from workbench.devices.wire import Outcome

FOLDER = Path(__file__).with_name("findings")
RACY = """
__global__ void count(int* total, int* marks) {
    marks[blockIdx.x] = 1;
    *total += 1;
}
"""


def build(source, *flags):
    return wb.build(source, device="cpu", flags=flags)


def cases():
    """A kernel's stretch of its file runs from the end of the kernel before it."""
    for path in sorted(FOLDER.glob("*.cu")):
        text, start = path.read_text(), 0
        for kernel in re.finditer(r"^__global__ void (\w+)(?:[^\n]*\}[^\n]*$|.*?^\})", text, re.DOTALL | re.MULTILINE):
            comments = re.compile(r"// ([a-z-]+)(?:: (.*))?$", re.MULTILINE).finditer(text, start, kernel.end())
            expected = [(text.count("\n", 0, c.start()) + 1, *c.groups("")) for c in comments if c[1] != "launch"]
            yield pytest.param(path, kernel[1], expected, id=kernel[1])
            start = kernel.end()


@pytest.mark.parametrize("path, name, expected", list(cases()))
def test_a_kernel_draws_the_findings_in_its_comments_and_no_others(path, name, expected):
    kernel = build(path)[name]
    launch = kernel[tuple(map(int, re.search(r"<<<(\d+), (\d+)", path.read_text()).groups()))]

    def report():
        try:
            return launch(np.zeros(1024, kernel.dtype("x"))).report
        except wb.KernelError as error:
            return replace(error.report, diagnostics=[d for d in error.report.diagnostics if d.severity == "error"])

    first = report()
    found = {(part.line, d.group) for d in first.diagnostics for part in (d, *d.notes)}
    assert found == {(line, group) for line, group, _ in expected}, first.text()
    assert all(words in first.text() for *_, words in expected), first.text()
    assert report().text() == first.text()


def test_a_million_faulting_threads_are_one_finding():
    launch = build("__global__ void k(int* x) { x[1 + blockIdx.x * 250 + threadIdx.x] = 1; }").k[4000, 250]
    with pytest.raises(wb.KernelError) as caught:
        launch(np.zeros(1, np.int32))
    (finding,) = caught.value.report.diagnostics
    assert "1,000,000 threads" in finding.label


def test_no_sanitize_and_bench_keep_only_the_errors():
    arrays = np.zeros(1, np.int32), np.zeros(4, np.int32)
    assert build(RACY, "--no-sanitize").count[4, 1](*arrays).diagnostics == ()
    for attempt in (build(RACY, "--no-sanitize").count[5, 1], build(RACY).count[5, 1].bench):
        with pytest.raises(wb.KernelError, match=r"marks\[4\]"):
            attempt(*arrays)


def test_flags_act_on_findings_and_an_error_leaves_the_arrays_unchanged():
    total, marks = np.zeros(1, np.int32), np.zeros(4, np.int32)
    with pytest.raises(wb.KernelError, match="data-race"):
        build(RACY, "-Werror=data-race").count[4, 1](total, marks)
    assert not marks.any()
    run = build(RACY, "-Wno-data-race").count[4, 1](total, marks)
    assert (run.diagnostics, len(run.report.silenced), total[0]) == ((), 1, 4)


def test_a_script_is_warned_at_its_own_line_although_it_drops_the_run():
    with warnings.catch_warnings(record=True, action="always") as caught:
        build(RACY).count[4, 1](np.zeros(1, np.int32), np.zeros(4, np.int32))
    (warning,) = (each for each in caught if each.category is wb.KernelWarning)
    assert warning.filename == __file__
    assert "*total += 1;" in str(warning.message)


def test_past_its_budget_the_sanitizer_stops_and_the_launch_still_happens_once(monkeypatch):
    monkeypatch.setattr(budget, "WORK_BUDGET", 2000)
    source = RACY.replace("= 1;\n    *", '+= 1;\n    if (!blockIdx.x) printf("first");\n    *')
    launch, total, marks = build(source).count[1000, 1], np.zeros(1, np.int32), np.zeros(1000, np.int32)
    run = launch(total, marks)
    assert 1 < run.tracked_blocks < 1000
    assert f"covered {run.tracked_blocks} of 1,000 blocks" in repr(run)
    assert ([d.group for d in run.diagnostics], run.stdout) == (["data-race"], "first")
    assert launch.sanitize(total, marks).tracked_blocks == 1000
    assert (marks == 1).all()
    assert build(source, "--sanitize").count[1000, 1](total, marks).tracked_blocks == 1000


def test_a_race_is_drawn_between_its_barriers():
    run = build(FOLDER / "races.cu").missing_second_barrier[1, 64](np.zeros(64, np.int32))
    drawing = [line.split() for line in run.report.text().splitlines()[-6:-1]]
    assert drawing[0][:6] == drawing[4][:6] == ["--", "the", "barrier", "on", "line", "11"]
    assert drawing[1] == ["line", "10", "writes", *(f"t{thread}" for thread in range(26, 32))]
    assert drawing[2] == ["line", "12", "reads", *(f"t{thread}" for thread in range(37, 31, -1))]
    assert '<img alt="element 31 of tile' in run.report._repr_html_()


@pytest.mark.parametrize("blocks, group, line", [(5, "out-of-bounds", 3), (4, "crash", 0)])
def test_a_fault_on_a_gpu_is_replayed_for_its_line(blocks, group, line):
    marks = np.zeros(4, np.int32)
    prepared = build(RACY).count[blocks, 1]._prepare((np.zeros(1, np.int32), marks), {})
    failed = Outcome(fault=wb.Diagnostic("error", "crash", "made an illegal memory access on the GPU"))
    outcome = prepared.explained(failed)
    assert (outcome.fault.group, outcome.fault.line) == (group, line)
    assert "replay" in outcome.fault.notes[-1].message
    assert [warning.group for warning in outcome.warnings] == ["data-race"]
    assert not marks.any()


@pytest.mark.parametrize(
    "statement, feature",
    [
        ("*x = tex1DLod<int>(t, 0, 1);", "mipmaps"),
        ("*x = tex2Dgather<int4>(t, 0, 0).x;", "gathers"),
        ("*x = __clusterIdx().x;", "clusters"),
    ],
)
def test_what_is_lacking_is_refused_by_name_at_its_line(statement, feature):
    with pytest.raises(wb.CompileError, match=feature) as caught:
        build(f"__global__ void k(int* x, cudaTextureObject_t t) {{\n{statement}\n}}", "--target=sm_90")
    assert caught.value.report.diagnostics[0].line == 2


def test_a_grid_too_large_to_synchronise_is_refused():
    source = "#include <cooperative_groups.h>\n__global__ void k() { cooperative_groups::this_grid().sync(); }"
    with pytest.raises(wb.LaunchError, match="grid-stride"):
        build(source).k[513, 1024]()


def test_the_progress_bar_waits_two_seconds_and_tells_the_time_remaining(monkeypatch, capsys):
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    with Progress("matmul", iter([0, 1, 3]).__next__) as progress:
        progress.update(0.05)
        assert capsys.readouterr().err == ""
        progress.update(0.25)
    assert re.fullmatch(r".*matmul .* 25%, about 8 s remaining\r\x1b\[K", capsys.readouterr().err)


def test_a_count_that_was_cut_short_says_so_and_repeats():
    launch = build("__global__ void k(int* x) { x[1 + blockIdx.x * 256 + threadIdx.x] = 1; }").k[50_000, 256]
    labels = set()
    for _ in range(2):
        with pytest.raises(wb.KernelError) as caught:
            launch(np.zeros(1, np.int32))
        labels.add(caught.value.report.diagnostics[0].label.rpartition("(")[2])
    assert labels == {"at least 1,048,576 threads)"}


def test_no_distinct_warning_is_dropped():
    body = "".join(f"x[{i}] = threadIdx.x;\n" for i in range(100))
    run = build(f"__global__ void k(int* x) {{\n{body}}}").k[1, 2](np.zeros(100, np.int32))
    assert [d.line for d in run.diagnostics] == list(range(2, 102))
