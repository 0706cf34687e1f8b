"""The memory of the device's heap, which runtime/heap.cpp manages."""

import ctypes
import mmap

from workbench.devices.cpu import abi, layout
from workbench.devices.cpu.regions import address_of
from workbench.devices.cpu.report.allocations import Allocation
from workbench.devices.wire import MARGIN
from workbench.system.machine import MAP_NORESERVE

DEFAULT_LIMIT = 8 << 20
"""The bytes that kernels may allocate, as on a GPU."""
_FOR_PARAMETERS = 16 << 20


class Heap:
    def __init__(self, limit: int) -> None:
        capacity = min(8 * limit, 1 << 38) + _FOR_PARAMETERS  # blocks are rounded up, and kept for others of their size
        sizes = {
            "memory": capacity + MARGIN,
            "defined": capacity,
            "regions": (layout.FIRST_HEAP_SLOT + layout.HEAP_SLOTS + 1) * ctypes.sizeof(abi.Region),
            "blocks": layout.HEAP_SLOTS * ctypes.sizeof(abi.HeapBlock),
        }
        self._mappings = {name: mmap.mmap(-1, size, mmap.MAP_PRIVATE | MAP_NORESERVE) for name, size in sizes.items()}
        addresses = {name: address_of(mapping) for name, mapping in self._mappings.items()}
        self.state = abi.Heap(**addresses, capacity=capacity, limit=limit, end=MARGIN)

    def allocation_at(self, address: int) -> Allocation | None:
        """The block that an address was derived from."""
        slot = address >> layout.SLOT_SHIFT
        if not 0 <= (index := slot - layout.FIRST_HEAP_SLOT) < self.state.block_count:
            return None
        block = abi.HeapBlock.from_buffer_copy(self._mappings["blocks"], index * ctypes.sizeof(abi.HeapBlock))
        return Allocation(layout.slot_start(slot), block.size, "a block of the heap", is_freed=block.is_freed)
