"""Programs in a real Jupyter kernel, under our magic and under nvcc4jupyter's names."""

import json
import threading

import pytest

from tests.support.jupyter import kernel_in
from workbench import cli
from workbench.devices.cuda import nvidia

GREETING = r"""
#include <cstdio>
__global__ void greet() { printf("%s from a kernel\n", WORD); }
int main() { greet<<<1, 1>>>(); cudaDeviceSynchronize(); }
"""


@pytest.fixture(scope="module")
def execute(tmp_path_factory):
    with kernel_in(tmp_path_factory.mktemp("notebook")) as execute_cell:
        yield execute_cell


def test_output_is_in_order_and_launches_are_grouped(execute):
    cell = execute(r"""
        %%gpukernel --device cpu --args "'a b'" --stdin str(2000) --result outcome
        #include <cstdio>
        __global__ void step() {}
        int main(int, char** words) {
            int count;
            scanf("%d", &count);
            puts("one"), fputs("two\n", stderr), puts(words[1]);
            for (int i = 0; i < count; ++i) step<<<1, 32 << i % 2>>>();
        }
    """)
    assert "".join(o["text"] for o in cell.outputs if o["output_type"] == "stream") == "one\ntwo\na b\n"
    assert cell.text.count("1,000") == 2
    assert "image/png" in cell.mime_types
    assert execute("print(len(outcome.run.launches), step.name)").text == "2000 step\n"


def test_an_exit_code_stops_the_cell(execute):
    cell = execute("%%gpukernel\nint main() { return 3; }", may_raise=True)
    assert cell.raised
    assert "exit code 3" in cell.text
    assert "Traceback" not in cell.text


def test_interrupt_ends_a_program_and_keeps_its_output(execute):
    source = '%%gpukernel\n#include <cstdio>\nint main() { puts("started"); while (FOREVER) {} }'
    execute(source.replace("FOREVER", "0"))
    threading.Timer(4, execute.manager.provisioner.process.send_signal, [2]).start()
    cell = execute(source.replace("FOREVER", "1"), may_raise=True)
    assert cell.raised
    assert "started" in cell.text
    assert "started" in execute(source.replace("FOREVER", "0")).text


@pytest.mark.parametrize("magic", ["%%cuda -c", "%%cu --compiler-args", "%%cuda --profile -c"])
def test_aliases_run_a_program(execute, magic):
    assert "hello from a kernel" in execute(f"""{magic} '-O3 -DWORD="hello"'{GREETING}""").text


def test_timeit_prints_a_time_and_no_output(execute):
    text = execute(f"""%%cuda --timeit -c '-DWORD="hello"'{GREETING}""").text
    assert "median" in text
    assert "hello" not in text


def test_timeit_does_not_hide_a_failure(execute):
    result = execute('%%cuda --timeit\nint main() { puts("no luck"); return 3; }', may_raise=True)
    assert result.raised
    assert "no luck" in result.text


def test_groups(execute):
    execute('%%cuda_group_save --group shared --name word.h\n#define WORD "good day"')
    execute(f'%%cuda_group_save -g lesson -n main.cu\n#include "word.h"{GREETING}')
    assert "good day from a kernel" in execute("%cuda_group_run -g lesson").text
    execute("%cuda_group_delete -g lesson")
    assert execute("%cuda_group_run -g lesson", may_raise=True).raised


def test_with_no_gpu_the_shells_nvcc_builds_for_the_cpu_device(execute):
    if nvidia.survey().gpus:
        pytest.skip("with a GPU, `nvcc` stays NVIDIA's")
    execute(f"%%writefile greet.cu{GREETING}")
    text = execute("""!nvcc -arch=sm_75 '-DWORD="hi"' greet.cu -o greet && ./greet""").text
    assert "`nvcc` here means `gpukernel nvcc`" in text
    assert "hi from a kernel" in text
    assert "here means" not in execute("!nvcc --version").text


def test_a_program_that_reads_the_keyboard_prompts_or_else_names_the_option(execute):
    source = '%%gpukernel\n#include <cstdio>\nint main() { int n = 0; scanf("%d", &n); printf("got %d", n); }'
    assert "`--stdin`" in execute(source).text
    execute("""
        import unittest.mock, workbench.core.session
        keyboard = unittest.mock.patch.object(workbench.core.session.current, "ask", lambda: "12")
        keyboard.start()
    """)
    text = execute(source).text
    execute("keyboard.stop()")
    assert "got 12" in text


def test_a_magic_that_is_taken_stays(tmp_path):
    theirs = "get_ipython().register_magic_function(lambda line, cell: print('theirs'), 'cell', 'cuda')"
    with kernel_in(tmp_path, f"{theirs}\n%load_ext workbench") as execute_cell:
        assert execute_cell("%%cuda\nint main() {}").text == "theirs\n"


def test_the_checker_reads_aliased_cells(tmp_path, capsys):
    cells = [
        {"cell_type": "code", "source": f"%%cuda {line}\nint main() {{ return N; }}"} for line in ('-c "-DN=0"', "")
    ]
    (tmp_path / "old.ipynb").write_text(json.dumps({"cells": cells}))
    assert cli.main(["check", "--format=json", str(tmp_path / "old.ipynb")]) == 1
    assert [(d["cell"], d["line"]) for d in json.loads(capsys.readouterr().out)] == [(2, 2)]
