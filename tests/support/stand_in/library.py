"""Builds `libcuda.so.1`, whose functions hand their arguments to Python."""

from tests.support.stand_in.calls import CALLS
from workbench.system import cache, processor
from workbench.toolchain import clang

# Every argument of the calls that are served is an integer or a pointer, and none has more than eleven.
_COMMON = """
#define ARGUMENTS long a, long b, long c, long d, long e, long f, long g, long h, long i, long j, long k
#define FORWARD(name) return serve ? serve(name, (long[]){a, b, c, d, e, f, g, h, i, j, k}) : 0;
long (*serve)(const char*, long*);
int is_muted;
"""
# While it is muted, a launch costs nothing, so that a benchmark sees only its caller's time.
_WHILE_MUTED = {"cuLaunchKernel": "", "cudaGetDevice": "*(int*)a = 0;", "cuCtxGetCurrent": "*(long*)a = 1;"}


def build():
    text = _COMMON
    for name in CALLS:
        shortcut = f"if (is_muted) {{ {_WHILE_MUTED[name]} return 0; }}" if name in _WHILE_MUTED else ""
        text += f'long {name}(ARGUMENTS) {{ {shortcut} FORWARD("{name}") }}\n'

    def compile(path):
        compiled = path.with_suffix(".o")
        clang.run(
            [*processor.TARGET, "-x", "c", "-", "-O1", "-fPIC", "-fno-stack-protector", "-c", "-o", compiled], text
        )
        clang.link(["-shared", "-soname", "libcuda.so.1", compiled], path)
        compiled.unlink()

    return cache.entry(".so", processor.CURRENT.triple + text, compile)
