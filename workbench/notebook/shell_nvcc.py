"""With no GPU, `nvcc` in a notebook's shell commands means `gpukernel nvcc`.

The PATH of Python itself stays, so PyTorch and CuPy never find this one. A command gets shell functions instead.
"""

import ast
import re
import shlex
import sys
from pathlib import Path

from IPython.core.interactiveshell import InteractiveShell

_USES_NVCC = re.compile(r"(?<![\w/.-])(nvcc|make)(?![\w/.-])")
_SHELL_MAGICS = ("bash", "sh", "shell")


def register(shell: InteractiveShell) -> None:
    if not any(isinstance(each, _Rewriter) for each in shell.ast_transformers):
        shell.ast_transformers.append(_Rewriter())


class _Rewriter(ast.NodeTransformer):
    """Changes the calls into which IPython has turned `!command` and `%%bash`."""

    def __init__(self) -> None:
        self._has_said_so = False

    def visit_Call(self, call: ast.Call) -> ast.Call:
        self.generic_visit(call)
        method = call.func.attr if isinstance(call.func, ast.Attribute) and _is_of_the_shell(call.func) else ""
        texts = [each for each in call.args if isinstance(each, ast.Constant) and isinstance(each.value, str)]
        is_script = method == "run_cell_magic" and len(texts) == 3 and texts[0].value in _SHELL_MAGICS
        if (is_script or (method in ("system", "getoutput") and texts)) and _USES_NVCC.search(str(texts[-1].value)):
            texts[-1].value = self._prefix() + str(texts[-1].value)
        return call

    def _prefix(self) -> str:
        from workbench.devices.cuda import nvidia

        if nvidia.survey().gpus:
            return ""
        if not self._has_said_so:
            print("There is no GPU, so `nvcc` here means `gpukernel nvcc`, whose programs run on the CPU device.")
            self._has_said_so = True
        return f". {shlex.quote(str(_definitions()))}; "


def _is_of_the_shell(method: ast.Attribute) -> bool:
    return isinstance(method.value, ast.Call) and getattr(method.value.func, "id", "") == "get_ipython"


def _definitions() -> Path:
    """A script that defines `nvcc`, and a `make` that finds it."""
    from workbench.system import cache
    from workbench.toolchain import headers

    def fill(folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        (folder / headers.IMPOSTOR_MARK).touch()
        (folder / "nvcc").write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -P -m workbench nvcc "$@"\n')
        (folder / "nvcc").chmod(0o755)

    folder = shlex.quote(str(cache.entry(".bin", sys.executable, fill)))
    text = f'nvcc() {{ {folder}/nvcc "$@"; }}\nmake() {{ PATH={folder}:"$PATH" command make "$@"; }}\n'
    return cache.entry(".sh", text, lambda path: path.write_text(text))
