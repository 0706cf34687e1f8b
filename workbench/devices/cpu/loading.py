"""Turns a binary's PTX into a kernel that can be launched, and caches each slow step."""

import functools
import logging
import re

from workbench import ptx
from workbench.core.diagnostics import Diagnostic, Report
from workbench.devices.cpu.launch import NativeKernel
from workbench.devices.cpu.layout import Layout
from workbench.devices.cpu.native import Toolchain
from workbench.devices.cpu.report.sites import Sites
from workbench.devices.cpu.translate import flow, lane_by_lane
from workbench.devices.cpu.translate.variants import Variant
from workbench.devices.wire import Binary, Recent
from workbench.errors import CompileError
from workbench.system import serving
from workbench.toolchain import clang, mangling

_log = logging.getLogger(__name__)

toolchain = functools.cache(Toolchain)
parsed = functools.lru_cache(maxsize=8)(ptx.parse)
_optimized = functools.lru_cache(maxsize=8)(clang.Intermediate.optimized_ptx)
_kernels: Recent[object, NativeKernel] = Recent(limit=256)


def optimized_ptx(binary: Binary) -> str:
    return _optimized(binary.intermediate) if binary.intermediate else binary.ptx


def _ptx_for(variant: Variant, binary: Binary) -> str:
    match variant, binary.intermediate:
        case Variant.PLAIN | Variant.TRAFFIC, _:
            return optimized_ptx(binary)
        case Variant.SCALAR, intermediate if intermediate:
            return _optimized(intermediate, keeps_loops=True)
        case Variant.BRANCHES, intermediate if intermediate:
            return intermediate.branch_counting_ptx()
        case Variant.STEPPED, intermediate if intermediate:
            return intermediate.stepping_ptx()
    return binary.ptx


def load(processor: str, binary: Binary, symbol: str, variant: Variant, first_slot: int, rows: int) -> NativeKernel:
    """A kernel as native code, which is translated at its first use. Raises CompileError."""
    key = processor, binary.key, symbol, variant, first_slot, rows
    if kernel := _kernels.find(key):
        return kernel
    with serving.untimed():
        return _kernels.keep(key, _translated(processor, binary, symbol, variant, first_slot, rows))


def _of_machine_code(processor: str, binary: Binary, symbol: str, first_slot: int) -> NativeKernel | None:
    """A kernel that counts NVIDIA's code, on the binary's variables; None if the CPU device cannot run that code."""
    if not (code := binary.machine_code) or symbol not in code.kernels:
        return None
    text, kernel = code.ptx, code.kernels[symbol]
    for name, own in code.variables.items():  # the compilers mangle a static variable's name differently
        if (clangs := binary.symbols.get(name, own)) != own:
            text = re.sub(rf"(?<![\w$%.]){re.escape(own)}(?![\w$])", clangs, text)
    binary.keep_file("traffic.ptx", text)
    try:
        whole = parsed(text)
        reached = {variable.name for variable in whole.reached_from(kernel.symbol, *whole.functions)[1]}
        module = ptx.Module(whole.functions, {name: v for name, v in whole.variables.items() if name in reached})
        plan = Layout(module, module.functions[kernel.symbol], parsed(binary.ptx), first_slot)
        return NativeKernel(plan, binary, Variant.TRAFFIC, toolchain(processor), kernel.blocks)
    except (flow.Refusal, clang.Failed, ptx.PtxError) as error:
        _log.info("counting clang's PTX, since the machine code's cannot run here: %r", error)
        return None


def _translated(
    processor: str, binary: Binary, symbol: str, variant: Variant, first_slot: int, rows: int
) -> NativeKernel:
    if variant is Variant.TRAFFIC and (kernel := _of_machine_code(processor, binary, symbol, first_slot)):
        return kernel

    def laid_out(variant: Variant) -> Layout:
        text = _ptx_for(variant, binary)
        binary.keep_file(f"{variant.name.lower()}.ptx", text)
        module = parsed(text)
        return Layout(module, module.functions[symbol], parsed(binary.ptx), first_slot)

    try:
        plan = laid_out(variant)
        is_scalar = variant is Variant.PLAIN and lane_by_lane.is_quicker(plan, rows)
        if is_scalar and lane_by_lane.is_allowed(scalar := laid_out(Variant.SCALAR)):
            return NativeKernel(scalar, binary, Variant.SCALAR, toolchain(processor))
        return NativeKernel(plan, binary, variant, toolchain(processor), rows=rows)
    except flow.Refusal as refusal:
        error = refused(refusal, Sites(binary.sources))
    except clang.Failed as failure:
        errors = [line.partition("error: ")[2] for line in str(failure).splitlines() if "error: " in line]
        message = f"the CPU device cannot translate this kernel: {errors[0] if errors else failure}"
        advice = "check the operand types of its `asm` statements; if it has none, this is a fault of the workbench"
        error = Diagnostic("error", None, message, help=advice)
    raise CompileError(Report.of([error], sources=binary.sources.values()))


def refused(refusal: flow.Refusal, sites: Sites) -> Diagnostic:
    if refusal.is_undefined:
        name = mangling.demangled(refusal.feature)
        advice = "device code reaches another file's functions and variables only with `-rdc=true`, in a program"
        return sites.placed(
            Diagnostic("error", None, f"`{name}` is declared, but not defined", help=advice), refusal.instruction
        )
    what = f"the instruction `{refusal.instruction.name}`"
    message = f"does not support {refusal.feature} ({what})" if refusal.feature else f"cannot run {what}"
    advice = "run the kernel on a GPU, or check it without running it with `--check-only`"
    return sites.placed(Diagnostic("error", None, f"the CPU device {message}", help=advice), refusal.instruction)
