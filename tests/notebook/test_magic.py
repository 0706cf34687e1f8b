"""The magics, through a real Jupyter kernel."""

import os
import re
import signal
import threading

import pytest

from tests.support.jupyter import Page, kernel_in


@pytest.fixture(scope="module")
def execute(tmp_path_factory):
    """The tests share a Jupyter kernel, so each uses names of its own."""
    with kernel_in(tmp_path_factory.mktemp("notebook")) as execute_cell:
        yield execute_cell


def test_launch_line_runs_exactly_once_on_the_users_arrays(execute):
    execute("n = 100\nvisits = np.zeros(n, np.int32)")
    execute("""
        %%gpukernel --device cpu visit<<<(n + 31) // 32, 32>>>(visits, n)
        __global__ void visit(int* visits, int n) {
            int i = blockIdx.x * blockDim.x + threadIdx.x;
            if (i < n) visits[i] += 1;
        }
    """)
    assert execute("print(visits.min(), visits.max())").text.strip() == "1 1"


def test_each_kernel_of_a_cell_becomes_a_python_name(execute):
    execute("""
        %%gpukernel --device cpu
        __global__ void number(int* x) { x[threadIdx.x] = threadIdx.x; }
        __global__ void triple(int* x) { x[threadIdx.x] *= 3; }
    """)
    cell = execute("""
        numbers = np.zeros(4, np.int32)
        number[1, 4](numbers)
        triple[1, 4](numbers)
        print(numbers.tolist())
    """)
    assert cell.text.strip() == "[0, 3, 6, 9]"


def test_launch_line_plots_the_timings(execute):
    execute("levels = np.ones(256, np.float32)")
    cell = execute("""
        %%gpukernel --device cpu fade<<<2, 128>>>(levels)
        __global__ void fade(float* x) { x[blockIdx.x * blockDim.x + threadIdx.x] *= 0.5f; }
    """)
    assert cell.mime_types & {"image/png", "image/svg+xml"}


def test_warning_is_shown_as_html_and_offered_as_a_widget(execute):
    cell = execute("""
        %%gpukernel --device cpu
        __global__ void half_wait(int* x) {
            if (threadIdx.x < 16) __syncthreads();
            x[threadIdx.x] = 1;
        }
    """)
    assert "divergent-barrier" in Page(cell.html).text
    assert "application/vnd.jupyter.widget-view+json" in cell.mime_types


def test_error_raises_with_the_report_and_no_python_traceback(execute):
    source = """
        %%gpukernel --device cpu
        __global__ void broken(int* x) { x[0] = never_declared; }
    """
    cell = execute(source, may_raise=True)
    assert cell.raised
    assert "never_declared" in cell.text
    assert not re.search(r"most recent call last|run_cell_magic|\.py\b", cell.text)


def test_check_only_shows_an_error_without_raising(execute):
    cell = execute("""
        %%gpukernel --device cpu --check-only
        __global__ void unfinished(int* x) { x[0] = still_to_write; }
    """)
    assert "still_to_write" in cell.text


def test_kernel_printf_lands_under_its_own_cell(execute):
    cell = execute(r"""
        %%gpukernel --device cpu --no-bench greet<<<1, 2>>>(40)
        __global__ void greet(int base) { printf("hello from %d\n", base + (int)threadIdx.x); }
    """)
    following = execute("print('next cell')")
    assert sorted(re.findall(r"hello from (\d+)", cell.text)) == ["40", "41"]
    assert following.text.strip() == "next cell"


def test_named_cell_can_be_included_by_a_later_one(execute):
    execute("""
        %%gpukernel --device cpu --name powers.cuh
        __device__ inline int cubed(int x) { return x * x * x; }
    """)
    execute("cubes = np.arange(4, dtype=np.int32)")
    execute("""
        %%gpukernel --device cpu --no-bench cube_all<<<1, 4>>>(cubes)
        #include "powers.cuh"
        __global__ void cube_all(int* x) { x[threadIdx.x] = cubed(x[threadIdx.x]); }
    """)
    assert execute("print(cubes.tolist())").text.strip() == "[0, 1, 8, 27]"


def test_markup_in_the_source_is_shown_as_text(execute):
    cell = execute("""
        %%gpukernel --device cpu --check-only
        #warning <script>alert(1)</script>
        __global__ void harmless() {}
    """)
    assert "<script>alert(1)" not in cell.html
    assert "<script>alert(1)</script>" in Page(cell.html).text


def test_result_keeps_each_step_and_an_edit_is_compared_with_the_version_before(execute):
    execute("heights = np.zeros(64, np.float32)")
    cell = """
        %%gpukernel --device cpu --result kept lift<<<1, 64>>>(heights)
        __global__ void lift(float* x) {{ x[threadIdx.x] += {}; }}
    """
    assert "v1" not in execute(cell.format(1)).text
    assert "v1" in execute(cell.format(2)).text
    shown = execute("print(heights[0], kept.report.ok, kept.run.device, kept.timing.median > 0, list(kept.module))")
    assert shown.text.strip() == "3.0 True cpu True ['lift']"


def test_template_arguments_and_variables_come_from_python(execute):
    execute("width = 3\nweights = np.zeros(3, np.float32)")
    execute("""
        %%gpukernel --device cpu --no-bench --set taps=[1, 2, 4] spread<width><<<1, 1>>>(weights)
        __constant__ float taps[3];
        template <int N> __global__ void spread(float* x) { for (int i = 0; i < N; ++i) x[i] = N * taps[i]; }
    """)
    assert execute("print(weights.tolist())").text.strip() == "[3.0, 6.0, 12.0]"


def test_line_numbers_match_the_gutter_and_a_wrapped_launch_keeps_its_brackets(execute):
    cell = execute("""
        %%gpukernel --check-only
        __global__ void idle() {}
        void start() { idle<<<1, 1
        >>>(); }
        int late = missing;
    """)
    assert "5 | int late" in cell.text
    assert "1 error" in cell.text


def test_a_kernel_that_hides_a_variable_says_so(execute):
    execute("tally = 3")
    assert "replaces the int" in execute("%%gpukernel --device cpu\n__global__ void tally() {}").text


@pytest.mark.parametrize(
    "line, sentence",
    [
        ("--no-bnch", "did you mean `--no-bench`?"),
        ("rest<<<1, 1>>>()", "did you mean `reset`?"),
        ("reset<<<1, 1>>>", "lacks its arguments"),
        ("reset<<<1, blok>>>()", "`blok`, which is not defined"),
    ],
)
def test_a_wrong_magic_line_gets_one_sentence(execute, line, sentence):
    cell = execute(f"%%gpukernel --device cpu {line}\n__global__ void reset() {{}}", may_raise=True)
    assert cell.raised
    assert sentence in cell.text
    assert ".py" not in cell.text


def test_interrupt_stops_an_endless_kernel_and_keeps_the_variables(execute):
    execute("flag = np.zeros(2, np.int32)")
    execute("""
        %%gpukernel --device cpu
        __global__ void spin(volatile int* f) { f[1] = 7; if (!f[0]) printf("waiting"); while (!f[0]) {} }
    """)
    execute("spin[1, 1](np.ones(2, np.int32))")
    threading.Timer(1.5, lambda: os.kill(execute.manager.provisioner.pid, signal.SIGINT)).start()
    text = execute("spin[1, 1](flag)", may_raise=True).text
    assert re.search("(?s)waiting.*KeyboardInterrupt.*unchanged", text)
    assert ".py" not in text
    assert execute("print(*flag); flag[0] = 1; spin[1, 1](flag); print(flag[1])").text.split() == ["0", "0", "7"]


def test_an_interrupt_during_the_timing_says_that_the_launch_has_happened(execute):
    execute("""
        import signal, unittest.mock, workbench.kernels.prepared as prepared
        marks = np.zeros(1, np.int32)
        patch = unittest.mock.patch.object(prepared.Prepared, "time", lambda *_: signal.raise_signal(signal.SIGINT))
        patch.start()
    """)
    cell = execute("%%gpukernel --device cpu mark<<<1, 1>>>(marks)\n__global__ void mark(int* x) { *x = 1; }", True)
    assert execute("patch.stop(); print(*marks)").text == "1\n"
    assert "after its launch, which has changed the arrays" in cell.text


def test_a_cell_that_no_longer_compiles_takes_its_kernel_back(execute):
    source = "%%gpukernel --device cpu\n__global__ void answer(int* x) { *x = 42; }"
    check = """
        import workbench as wb
        with wb.exercise("answer"):
            wb.verify(answer[1, 1], np.zeros(1, np.int32), expected={"x": 42})
    """
    execute(source)
    assert "solved" in execute(check).text
    execute(source.replace("42;", "42"), may_raise=True)
    assert "its source has errors" in execute(check).text


def test_a_fault_has_no_switch(execute):
    cell = execute(
        """
        %%gpukernel --device cpu --result overran overrun<<<1, 8>>>(np.zeros(4, np.int32)) --no-bench
        __global__ void overrun(int* x) { x[threadIdx.x] = 1; }
        """,
        may_raise=True,
    )
    assert "[out-of-bounds]" in cell.text
    assert execute("print(list(overran.report.toggles))").text == "[]\n"


def test_a_host_function_is_called_timed_and_named_unless_the_name_is_the_users(execute):
    execute("ones = np.ones(8, np.float32)\ntaken = 5")
    cell = execute("""
        %%gpukernel --device cpu --result called doubled(ones, len(ones))
        __global__ void doubling(float* x) { x[threadIdx.x] *= 2; }
        extern "C" int doubled(float* x, int n) { doubling<<<1, n>>>(x); return n; }
        extern "C" void taken() {}
    """)
    assert "image/png" in cell.mime_types
    assert execute("print(called.run.value, ones[0], doubled(ones, 1), ones[0], taken)").text == "8 2.0 1 4.0 5\n"


def test_config_sets_defaults_that_a_cell_can_override(execute):
    source = "__global__ void fifth(float* x) { *x *= 0.2; }"
    execute("%config GpuKernel.flags = '-Wall --check-only'")
    try:
        assert "[fp64-promotion]" in execute(f"%%gpukernel\n{source}").text
        assert "[fp64-promotion]" not in execute(f"%%gpukernel -Wno-fp64-promotion\n{source}").text
    finally:
        execute("%config GpuKernel.flags = ''")


def test_match_shows_each_match_in_the_source(execute):
    cell = execute("""
        %%gpukernel --match m.call(has_name("atomicAdd")) & m.has_ancestor(m.loop())
        __global__ void count(int* x) {
            atomicAdd(x, 1);
            for (int i = 0; i < 2; ++i) atomicAdd(x + i, 2);
        }
    """)
    assert "1 match for" in cell.text
    assert "atomicAdd(x + i, 2)" in cell.text
    assert "atomicAdd(x, 1)" not in cell.text


def test_gpuinfo_and_gpuexplain(execute):
    assert re.search(r"cpu +\d+ core", execute("%gpuinfo").text)
    assert "## Instead" in execute("%gpuexplain divergent-barrier").text
    assert "did you mean `divergent-barrier`" in execute("%gpuexplain divergent-barier", may_raise=True).text


RACE = "__global__ void tally(int* x) { *x += 1; }"


def test_a_race_joins_the_cells_report(execute):
    cell = execute(f"%%gpukernel --device cpu --result raced tally<<<2, 32>>>(np.zeros(1, np.int32))\n{RACE}")
    assert cell.text.count("[data-race]") == 1
    assert "no problems found" not in cell.text
    assert execute("print(raced.report.toggles[0].group)").text.strip() == "data-race"


def test_a_race_in_a_loop_of_launches_is_shown_once_a_cell(execute):
    execute(f"%%gpukernel --device cpu\n{RACE}")
    for _ in range(2):
        assert execute("for _ in range(3): tally[2, 32](np.zeros(1, np.int32))").text.count("[data-race]") == 1


def test_profile_counts_from_the_values_before_the_launch(execute):
    execute("flags = np.arange(64, dtype=np.int32) % 2")
    cell = execute("""
        %%gpukernel --profile --no-bench --result counted clear_odd<<<1, 64>>>(flags)
        __global__ void clear_odd(int* x) {
            if (x[threadIdx.x]) x[threadIdx.x] = 0;
        }
    """)
    assert "registers" in cell.text
    assert execute("print(counted.profile.lines[2].divergent_branches, flags.any())").text.strip() == "2 False"
    assert execute("print(counted.profile.lines['if (x'].divergent_branches)").text == "2\n"
    assert execute("counted.profile.lines['x']", may_raise=True).raised
