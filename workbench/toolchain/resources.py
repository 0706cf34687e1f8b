"""What NVIDIA's assembler makes of a kernel: registers, spills and shared memory. It needs no GPU."""

import re
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from workbench.core.device_code import DeviceCode
from workbench.core.diagnostics import Report
from workbench.core.languages import Terms
from workbench.core.signatures import Declared, Variable
from workbench.core.unit import Unit
from workbench.errors import CompileError, WorkbenchError
from workbench.system import cache, exits
from workbench.toolchain import cubin, headers, messages


@dataclass(frozen=True, repr=False)
class Resources:
    """A kernel's use of registers and memory. All but the shared memory are for each thread."""

    registers: int
    shared_bytes: int
    local_bytes: int
    """The stack frame: arrays that did not become registers, and spills."""
    spill_store_bytes: int
    spill_load_bytes: int
    target: str
    is_estimate: bool
    """Whether the assembler had clang's PTX, and not that of NVIDIA's compiler."""

    @property
    def summary(self) -> str:
        return self.describe(Terms())

    def describe(self, terms: Terms) -> str:
        parts = [f"{self.registers} registers", f"{self.shared_bytes:,} bytes of {terms.static_shared} memory"]
        if self.local_bytes:
            parts.append(f"{self.local_bytes:,} bytes of {terms.local} memory")
        parts.append(f"{self.spill_store_bytes:,} bytes of spills" if self.spill_store_bytes else "no spills")
        origin = " (an estimate, from clang's PTX)" if self.is_estimate else ""
        return f"{', '.join(parts)} on {self.target}{origin}"

    def __repr__(self) -> str:
        return f"<{self.summary}>"


class Assembled(NamedTuple):
    """A unit's device code, with line information."""

    compiler: str
    ptx: str
    cubin: bytes
    kernels: dict[str, tuple[str, Resources]]
    """Each kernel's symbol in this code and its resources, by clang's symbol."""
    variables: dict[str, str]
    """Each variable's symbol in this code, by its name."""


class NvidiaCompiler:
    """Runs NVRTC in a child process, where it can be stopped."""

    def assembled(self, unit: Unit, declared: Declared, code: DeviceCode, major: int) -> Assembled:
        """Raises CompileError."""
        verbose = replace(unit.options, line_info=True, ptxas=(*unit.options.ptxas, "-v"))
        output = cubin.compile(replace(unit, options=verbose), declared, code, major)
        found, symbols = _read(output.log, unit, is_estimate=False), output.symbols.items()
        kernels = {each.symbol: (symbol, found[symbol]) for each, symbol in symbols if symbol in found}
        variables = {each.name: symbol for each, symbol in symbols if isinstance(each, Variable)}
        return Assembled(output.compiler, output.ptx, output.cubin, kernels, variables)


def from_clang(unit: Unit, ptx: str) -> Assembled:
    """What `ptxas` makes of clang's PTX. Raises CompileError."""
    image, log = assemble(unit, ptx, ["-v", f"-arch={unit.target.cuda_arch}"])
    found = _read(log, unit, is_estimate=True)
    return Assembled("clang", ptx, image, {symbol: (symbol, used) for symbol, used in found.items()}, {})


def assemble(unit: Unit, ptx: str, options: Sequence[str]) -> tuple[bytes, str]:
    """The cubin that `ptxas` makes, with line information, and what it printed. Raises CompileError."""
    candidates = [headers.installed("nvidia/cuda_nvcc/bin/ptxas"), *(root / "bin/ptxas" for root in headers.toolkits())]
    if not (ptxas := next((path for path in candidates if path and path.exists()), None)):
        raise WorkbenchError("`ptxas` is not installed; `pip install nvidia-cuda-nvcc-cu12` adds it")
    if headers.cuda_version(headers.cuda()) == (12, 8):  # its assembler refuses a newer version by the number alone
        ptx = re.sub(r"(?m)^\.version 8\.8", ".version 8.7", ptx)
    scratch = cache.Scratch()
    (scratch.path / "module.ptx").write_text(ptx)
    command = [str(ptxas), *options, "-lineinfo", *unit.options.ptxas, "module.ptx", "-o", "module.cubin"]
    done = subprocess.run(command, cwd=scratch.path, capture_output=True, text=True)
    exits.raise_if_killed("`ptxas`", done.returncode)
    if done.returncode:
        raise CompileError(Report.of(messages.failure(done.stderr, unit, "ptxas")))
    return (scratch.path / "module.cubin").read_bytes(), done.stderr


def _read(log: str, unit: Unit, is_estimate: bool) -> dict[str, Resources]:
    found = {}
    for symbol, text in re.findall(r"(?s)Compiling entry function '(.*?)'(.*?Used \d+ registers[^\n]*)", log):
        names = ("registers", "bytes smem", "bytes stack frame", "bytes spill stores", "bytes spill loads")
        registers, shared, local, stores, loads = (int([0, *re.findall(rf"(\d+) {name}", text)][-1]) for name in names)
        found[symbol] = Resources(registers, shared, local, stores, loads, unit.target.cuda_arch, is_estimate)
    return found
