"""The allocations that kernels on the CPU device can reach."""

import ctypes
import mmap
from collections.abc import Callable
from dataclasses import dataclass

from workbench.core.diagnostics import Diagnostic
from workbench.devices.cpu import layout
from workbench.devices.cpu.report.allocations import Allocation


@dataclass(eq=False, kw_only=True)
class Region:
    """One allocation: where kernels see it, where its bytes really are, and what findings call it."""

    start: int
    """The address that kernels use."""
    size: int
    address: int
    """The address of its bytes in this process, aligned as `start` is. Vector loads may reach `wire.MARGIN` beyond."""
    name: str = "an allocation"
    element_size: int = 0
    symbol: str = ""
    """The symbol of the module's variable that it holds, if it holds one."""
    writable: bool = True
    is_input: bool = False
    """Whether it is unlikely to be written, so that the race checker can ignore its reads until it is."""
    defined: mmap.mmap | None = None
    """A flag for each byte that is 255 if it has been written, and else 0; None once all have."""
    has_footprint: bool = False
    """Whether a sanitized launch lists which of its bytes it touches."""
    is_freed: bool = False
    notes: Callable[[], tuple[Diagnostic, ...]] = tuple
    """Gives the places where a program allocated and freed it."""

    @property
    def slot(self) -> int:
        return self.start >> layout.SLOT_SHIFT

    def described(self) -> Allocation:
        return Allocation(
            start=self.start,
            size=self.size,
            name=self.name,
            element_size=self.element_size,
            symbol=self.symbol,
            is_freed=self.is_freed,
            notes=self.notes,
        )


def address_of(memory: mmap.mmap) -> int:
    return ctypes.addressof(ctypes.c_char.from_buffer(memory))
