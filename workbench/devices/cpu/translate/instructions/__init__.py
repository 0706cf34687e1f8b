"""The instructions that the CPU device runs. To add one, add a row or a function to one module here."""

from workbench.devices.cpu.translate.instructions import (  # noqa: F401
    arithmetic,
    calls,
    checks,
    conversions,
    copies,
    matrices,
    mbarriers,
    memory,
    packed,
    textures,
    warp,
)
from workbench.devices.cpu.translate.instructions.registry import SPECIAL_REGISTERS, lower

__all__ = ["SPECIAL_REGISTERS", "lower"]
