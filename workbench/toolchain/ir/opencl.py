"""Makes clang's IR for OpenCL look like its IR for CUDA, so that all that follows serves both."""

import re
from pathlib import Path

from workbench.toolchain import headers
from workbench.toolchain.ir import reader
from workbench.toolchain.ir.reader import Function, Module

SUPPORT = headers.OURS / "opencl/support.c"

_SUPPORTED = re.compile(r"@__(?:\w+_pipe\w*|to_(?:global|local|private)|sub_group_slots)\(")


def normalized(text: str) -> tuple[str, Path | None]:
    """The IR as CUDA's would be, and the source of the functions that it calls and lacks."""
    module = Module(text)
    for function in module.functions:
        _normalize(function, module)
    lines = [item for item in module.items if isinstance(item, str)]
    needs_support = any(line.startswith("declare ") and _SUPPORTED.search(line) for line in lines)
    module.items = [_without_noinline(item) if isinstance(item, str) else item for item in module.items]
    local = (name for name, line in module.variables.items() if " = internal addrspace(3) " in line and "." in name)
    renamed = reader.with_globals_renamed(str(module), {name: _mangled(name) for name in local})
    return renamed, SUPPORT if needs_support else None


def _without_noinline(line: str) -> str:
    return line.replace(" noinline ", " ", 1) if line.startswith("attributes ") else line


def _normalize(function: Function, module: Module) -> None:
    """Gives a function the linkage and attributes that it would have in CUDA.

    Clang splits a kernel into a stub and a body, which must be inlined. Every function but a kernel becomes internal,
    so that a C99 `inline` one is kept where it is not inlined.
    """
    words = reader.split(function.header, " ")
    attributes = []
    if "ptx_kernel" not in words and "internal" not in words:
        words = [
            "define",
            "internal",
            *(word for word in words[1:] if word not in ("available_externally", "dso_local")),
        ]
    if any(word.startswith(("@__clang_ocl_kern_imp_", '@"__clang_ocl_kern_imp_')) for word in words):
        attributes.append("alwaysinline")
    if "ptx_kernel" in words and (node := function.attachment("reqd_work_group_size")):
        # The back end knows a required size only as CUDA's attribute.
        sizes = (reader.Operand.of(part).value for part in reader.split(module.metadata[node][2:-1], ","))
        attributes.append(f'"nvvm.reqntid"="{",".join(sizes)}"')
    if attributes:
        group = next(index for index, word in enumerate(words) if word.startswith("#"))
        words[group:group] = attributes
    function.header = " ".join(words)


def _mangled(variable: str) -> str:
    """The symbol that CUDA would give `kernel.name` or `kernel.name.1`. Findings read a variable's name from it."""
    kernel, name, *number = variable.split(".")
    return "_".join([f"_ZZ{len(kernel.encode())}{kernel}E{len(name.encode())}{name}", *number])
