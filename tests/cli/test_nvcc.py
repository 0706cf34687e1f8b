"""`gpukernel nvcc`, and the programs that it builds."""

import json
import os
import select
import shlex
import shutil
import signal
import subprocess
import sys
from textwrap import dedent

import pytest

from tests.support.marks import line_of

GPUKERNEL = [sys.executable, "-m", "workbench"]


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(dedent(text))


def call(folder, *command, may_fail=False):
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    done = subprocess.run(command, cwd=folder, env=environment, input="", capture_output=True, text=True, timeout=280)
    assert may_fail or done.returncode == 0, done.stdout + done.stderr
    return done


def nvcc(folder, arguments, **options):
    return call(folder, *GPUKERNEL, "nvcc", *shlex.split(arguments), **options)


PROJECT = {
    "scale.h": "void scale(int* values, int n, int factor);\n",
    "scale.cu": r"""
    #include "scale.h"

    __global__ void scale_kernel(int* x, int factor) { x[threadIdx.x] *= factor; }

    void scale(int* values, int n, int factor) {
        int* x;
        cudaMalloc(&x, n * sizeof(int));
        cudaMemcpy(x, values, n * sizeof(int), cudaMemcpyHostToDevice);
        scale_kernel<<<1, n>>>(x, factor);
        cudaMemcpy(values, x, n * sizeof(int), cudaMemcpyDeviceToHost);
        cudaFree(x);
    }
    """,
    "main.cpp": r"""
    #include <cstdio>
    #include <cstdlib>
    #include "scale.h"

    int main(int argc, char** argv) {
        if (argc != 2) return 7;
        int values[3] = {1, 2, 3};
        scale(values, 3, atoi(argv[1]));
        printf("%d %d %d\n", values[0], values[1], values[2]);
    }
    """,
}


def test_object_and_cpp_file_link_to_a_program_that_runs_from_another_folder(tmp_path):
    write(tmp_path / "project", PROJECT)
    nvcc(tmp_path / "project", "-O2 -arch=sm_80 -c scale.cu")
    nvcc(tmp_path / "project", "main.cpp scale.o -o app")
    app = str(tmp_path / "project" / "app")
    assert call(tmp_path, app, "5").stdout == "5 10 15\n"
    assert call(tmp_path, app, may_fail=True).returncode == 7
    result = json.loads(call(tmp_path, *GPUKERNEL, "run", "--format", "json", app, "--", "-2").stdout)
    assert (result["device"], result["stdout"], result["diagnostics"]) == ("cpu", "-2 -4 -6\n", [])
    assert [launch["kernel"] for launch in result["launches"]] == ["scale_kernel"]


def test_built_program_names_a_fault_on_its_standard_error_and_does_not_end_with_0(tmp_path):
    source = r"""
    #include <cstdio>

    __global__ void fill(int* x) {
        x[threadIdx.x] = 1;  // @here
    }

    int main() {
        int* x;
        cudaMalloc(&x, 8 * sizeof(int));
        puts("starting");
        fflush(stdout);
        fill<<<1, 9>>>(x);
        cudaDeviceSynchronize();
    }
    """
    write(tmp_path, {"overrun.cu": source})
    nvcc(tmp_path, "overrun.cu")
    done = call(tmp_path, "./a.out", may_fail=True)
    assert done.returncode != 0
    assert done.stdout == "starting\n"
    assert "out-of-bounds" in done.stderr
    assert f"overrun.cu:{line_of(source)}" in done.stderr


def test_it_links_with_a_cxx_library_of_the_system_and_draws_its_random_numbers(tmp_path):
    if not shutil.which("g++"):
        pytest.skip("g++ is not installed")
    draw = "std::mt19937 engine(7); return std::to_string(std::normal_distribution<>()(engine));"
    headers = "#include <random>\n#include <string>\n"
    main = f"#include <cstdio>\nstd::string theirs();\nstd::string ours() {{ {draw} }}\n"
    main += "int main() { return puts(ours().c_str()), ours() != theirs(); }"
    write(tmp_path, {"draw.cpp": f"{headers}std::string theirs() {{ {draw} }}", "main.cu": headers + main})
    call(tmp_path, "g++", "-shared", "-fPIC", "draw.cpp", "-o", "libdraw.so")
    flags = "--ptxas-options=-v -maxrregcount 64 --default-stream per-thread -Xcompiler -fopenmp -lcublas"
    nvcc(tmp_path, f"{flags} main.cu -L. -ldraw -Xlinker -rpath={tmp_path} -o app")
    assert float(call(tmp_path, "./app").stdout)


@pytest.mark.parametrize(("blow", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)])
def test_the_compilers_end_with_the_command_and_nothing_is_written(tmp_path, blow, code):
    write(tmp_path, {"bin/nvcc": "#!/bin/sh\n(echo; exec sleep 100) > alive\n", "idle.c": "int idle;"})
    (tmp_path / "bin/nvcc").chmod(0o755)
    os.mkfifo(tmp_path / "alive")
    environment = os.environ | {"PATH": f"{tmp_path / 'bin'}:{os.environ['PATH']}"}
    command = subprocess.Popen([*GPUKERNEL, "nvcc", "-c", "idle.c"], cwd=tmp_path, env=environment)
    with open(tmp_path / "alive", "rb", buffering=0) as alive:
        alive.read(1)
        command.send_signal(blow)
        assert select.select([alive], [], [], 60)[0], "a compiler still holds the pipe"
    assert (command.wait(), sorted(os.listdir(tmp_path))) == (code, ["alive", "bin", "idle.c"])


def test_the_rule_for_make_names_the_headers_of_a_c_file(tmp_path):
    write(tmp_path, {"my headers/size.h": "#include <stddef.h>", "size.c": '#include "size.h"\nsize_t size;'})
    nvcc(tmp_path, "-c -MMD -I 'my headers' size.c")
    header = rf"{tmp_path}/my\ headers/size.h"
    assert (tmp_path / "size.d").read_text() == f"size.o: size.c {header}\n{header}:\n"


def test_a_flag_that_it_does_not_know_is_named(tmp_path):
    write(tmp_path, {"empty.cu": "int main() {}"})
    done = nvcc(tmp_path, "--fastest empty.cu", may_fail=True)
    assert done.returncode
    assert "--fastest" in done.stderr
