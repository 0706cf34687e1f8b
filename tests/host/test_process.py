"""A program as a process: its input, output, end and launches."""

import json
import resource
import subprocess
import sys
import time
from pathlib import Path

import pytest

import workbench as wb
from workbench.devices import wire
from workbench.host import helper


@pytest.mark.hardware
def test_arguments_input_files_and_exit_code(device, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("factor.txt").write_text("7")
    source = r"""
        #include <stdio.h>
        int main(int count, char** words) {
            int factor, value;
            fscanf(fopen("factor.txt", "r"), "%d", &factor), scanf("%d", &value);
            printf("%s %s: %d\n", words[1], words[2], factor * value);
            fputs("é\n", stderr);
            return count;
        }
    """
    run = wb.run(source, device=device, args=["two words", 5], stdin="6")
    assert (run.stdout, run.stderr, run.returncode) == ("two words 5: 42\n", "é\n", 3)


@pytest.mark.hardware
def test_each_launch_is_listed(device):
    source = """
        namespace steps { template <class T> __global__ void first(T) {} }
        __global__ void second() {}
        int main() { steps::first<<<3, 64>>>(1.f), second<<<dim3(2, 5), dim3(8, 4, 2)>>>(); }
    """
    launches = wb.run(source, device=device).launches
    assert [each[:3] for each in launches] == [("first", (3, 1, 1), (64, 1, 1)), ("second", (2, 5, 1), (8, 4, 2))]
    assert all(launch.seconds > 0 for launch in launches)


@pytest.mark.hardware
def test_an_unfinished_line_survives_a_crash(device):
    with pytest.raises(wb.KernelError) as raised:
        wb.run('#include <cstdio>\nint main() { printf("so far"); *(volatile int*)0 = 1; }', device=device)
    assert raised.value.stdout == "so far"


def test_a_rare_signal_is_named_and_a_line_beyond_the_source_is_passed_over():
    source = "#include <signal.h>\nint main() {\n#line 1000\ncudaSetDevice(7); raise(40); }"
    with pytest.raises(wb.KernelError, match="ended by signal 40") as raised:
        wb.run(source, device="cpu")
    assert {(d.group, d.line) for d in raised.value.report.diagnostics} == {("api-error", 0), ("crash", 0)}


def test_long_output_is_cut_with_a_notice():
    run = wb.run('#include <cstdio>\nint main() { for (int i = 0; i < 3000; ++i) printf("%999d\\n", i); }')
    assert run.stdout.endswith(wire.OUTPUT_CUT)
    assert len(run.stdout) < wire.OUTPUT_LIMIT + 200


def has_ended(pid):
    for _ in range(500):
        try:
            if Path(f"/proc/{pid}/stat").read_text().split()[2] == "Z":
                return True
        except (FileNotFoundError, ProcessLookupError):
            return True
        time.sleep(0.01)
    return False


@pytest.mark.parametrize("forever", ["for (;;) {}", "spin<<<1, 1>>>(); cudaDeviceSynchronize();"])
@pytest.mark.hardware
def test_a_timeout_leaves_no_process(forever, device):
    source = rf"""
        #include <cstdio>
        #include <unistd.h>
        __global__ void spin() {{ for (;;) __nanosleep(10); }}
        int main() {{
            int child = fork();
            if (!child) pause();
            printf("%d %d", getpid(), child);
            {forever}
        }}
    """
    with pytest.raises(wb.KernelError, match="stopped after 2 s") as raised:
        wb.run(source, device=device, flags=["--timeout", "2"])
    assert [has_ended(pid) for pid in raised.value.stdout.split()] == [True, True]


@pytest.fixture
def submission(tmp_path):
    (tmp_path / "sum.h").write_text("int sum(int n);")
    (tmp_path / "student.cu").write_text("""#include "sum.h"
        __device__ int total;
        __global__ void add() { total += threadIdx.x; }
        int sum(int n) { add<<<1, n>>>(); cudaMemcpyFromSymbol(&n, total, sizeof n); return n; }
    """)
    (tmp_path / "grader.cpp").write_text("""#include <cstdio>
        #include "sum.h"
        int main(int, char** words) { int n; scanf("%d", &n); sum(n); puts(words[1]); return 5; }
    """)

    def run(*flags, threads):
        command = [sys.executable, "-m", "workbench", "run", "--device=cpu", "grader.cpp", "student.cu", *flags]
        return subprocess.run([*command, "--", "-x"], input=str(threads), cwd=tmp_path, capture_output=True, text=True)

    return run


def test_the_command_passes_output_and_exit_code_through(submission):
    done = submission(threads=1)
    assert (done.returncode, done.stdout, done.stderr) == (5, "-x\n", "")


def test_a_grader_gets_json_and_fails_a_race(submission):
    done = submission("--format", "json", "-Werror=data-race", threads=32)
    record = json.loads(done.stdout)
    assert (done.returncode, record["stdout"], record["launches"][0]["kernel"]) == (1, "-x\n", "add")
    assert [(d["group"], d["file"], d["line"]) for d in record["diagnostics"]] == [("data-race", "student.cu", 3)]


def test_a_programs_stack_is_bounded_although_the_users_is_not():
    source = """#include <sys/resource.h>
        int main() { rlimit stack; getrlimit(RLIMIT_STACK, &stack); return stack.rlim_cur > 512 << 20; }"""
    soft, hard = resource.getrlimit(resource.RLIMIT_STACK)
    resource.setrlimit(resource.RLIMIT_STACK, (hard, hard))
    helper.shared.worker.stop()
    try:
        assert wb.run(source, device="cpu").returncode == 0
    finally:
        resource.setrlimit(resource.RLIMIT_STACK, (soft, hard))
        helper.shared.worker.stop()
