"""Offers the CPU device, which runs every language and is always there."""

import functools
from typing import TYPE_CHECKING

from workbench.core.options import LANGUAGES
from workbench.core.unit import Unit
from workbench.errors import WorkbenchError
from workbench.system import processor
from workbench.toolchain import clang

if TYPE_CHECKING:
    from workbench.devices.protocol import Backend, InstrumentedDevice


class CpuBackend:
    languages: tuple[str, ...] = LANGUAGES

    def open(self, index: int) -> "InstrumentedDevice":
        return _device()

    def automatic(self, unit: Unit | None) -> int:
        return 0

    def attached_target(self, unit: Unit) -> None:
        return None

    def describe(self) -> list[tuple[str, str]]:
        try:
            processor.require_support()
            clang.zig()
        except WorkbenchError as error:
            return [("cpu", f"unavailable: {error}")]
        return [("cpu", _device().description)]


@functools.cache
def _device() -> "InstrumentedDevice":
    from workbench.devices.cpu.device import CpuDevice

    return CpuDevice()


BACKEND = CpuBackend()
_FITS_THE_PROTOCOL: "Backend" = BACKEND
