"""The ways from a source to a module, also those that no option offers."""

import functools
import platform

import pytest

import workbench as wb
from workbench import api, frontend
from workbench.core import options
from workbench.devices.cpu.device import CpuDevice
from workbench.devices.cuda import child
from workbench.devices.cuda.nvidia import Gpu
from workbench.kernels import compiled
from workbench.toolchain import nvrtc


class CpuWithNvrtc(CpuDevice):
    def compile(self, unit, parse):
        gpu = Gpu(0, unit.target.example, divmod(unit.target.version, 10), 0)
        return child.CudaChild(gpu).compile(
            unit, parse, frontend.device_code(unit), 13, 0
        )  # no nvcc suits a driver of 0


@functools.cache
def _device(route):
    return (
        CpuWithNvrtc() if route == "nvrtc" else CpuDevice("x86-64-v3" if platform.machine() == "x86_64" else "armv8-a")
    )


def build_on(device, source, flags=()):
    """Skips a test whose source needs a newer GPU than the attached one."""
    try:
        return wb.build(source, device=device, flags=flags)
    except wb.CompileError as error:
        if "which is older than" in str(error):
            pytest.skip("the GPU is too old for this")
        raise


def build(route, source, flags=()):
    if route == "cuda":
        return build_on("cuda", source, flags)
    if route == "nvrtc" and not nvrtc.find(13):
        pytest.skip("NVRTC 13 is not installed")
    flags = ["--device=cpu", *flags, *["--no-sanitize"] * (route in ("optimized", "avx2"))]
    if route in ("literal", "optimized"):
        return wb.build(source, flags=flags)
    return wb.Module(compiled.compile(api.unit_of(source, options.parse(flags)), _device(route)))
