"""A program's allocations. Their bytes are in the memory that the program and the helper share."""

import ctypes
import enum
import functools
import mmap
from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import cast

from workbench import ptx
from workbench.core.diagnostics import Diagnostic
from workbench.devices.cpu import layout
from workbench.devices.cpu.context import Context
from workbench.devices.cpu.regions import Region, address_of
from workbench.errors import LaunchError
from workbench.host.channel import MEMORY_BYTES, Channel, Order, Stack
from workbench.host.cudart.failure import Failure
from workbench.host.lines import LineTable
from workbench.system import machine, processor

CAPACITY = min(machine.MEMORY // 2, 16 << 30, MEMORY_BYTES // 2)
FIRST_DEVICE_SLOT = 1 << processor.CURRENT.address_bits - layout.SLOT_SHIFT
"""The first slot whose addresses the processor refuses, so that host code cannot touch device memory by mistake."""
_POOL_BYTES = min(CAPACITY, machine.ADDRESS_SPACE // 256 & -mmap.PAGESIZE)  # its shadow may be 32 times as large
_REMEMBERED = 64  # freed allocations
_USUAL_ALIGNMENT = 16  # at most, so a struct of unknown type has less padding than this in one piece


class Kind(enum.Enum):
    """A kind of allocation. Its value is what follows `cuda` in the name of the call that makes it."""

    DEVICE = "Malloc"
    MANAGED = "MallocManaged"
    PINNED = "MallocHost"
    VARIABLE = ""


@dataclass(eq=False, kw_only=True)
class Block(Region):
    """One of a program's allocations. The program and its kernels use the same address for it."""

    kind: Kind
    offset: int
    """The position of its bytes in the shared memory."""
    allocated: Stack = ()
    freed: Stack | None = None
    variable: ptx.Variable | None = None
    widest_element: int = 0
    """The size of the largest type as which a kernel has been given it."""
    rows: tuple[int, int] | None = None
    """The width and the pitch, if it is from `cudaMallocPitch`."""
    is_argument: bool = False
    """Whether it holds an array that Python has passed to a host function."""
    is_mapped: bool = False
    """Whether the host can reach it."""
    used_by_host: Stack | None = None
    """The place where host code first used it, if it was not mapped until then."""
    was_passed: bool = False
    """Whether a kernel has had a pointer to it among its arguments."""

    def define(self, start: int, size: int) -> None:
        if size == self.size:
            self.defined = None
        elif self.defined:
            ctypes.memset(address_of(self.defined) + start, 255, size)

    def first_unwritten(self, start: int, end: int) -> int | None:
        """The position of the first whole element that nothing has written. Padding is shorter, or between rows."""
        if not self.defined:
            return None
        width, pitch = self.rows or (self.size, self.size)
        for row in range(start - start % pitch, end, pitch):
            first, last = max(start, row), min(end, row + width)
            gap = bytes(max(min(self.widest_element or _USUAL_ALIGNMENT, last - first), 0))
            if gap and (found := self.defined.find(gap, first, last)) >= 0:
                return found
        return None


class Memory:
    """Allocates and frees the regions of a program's context."""

    def __init__(self, channel: Channel, context: Context, lines: LineTable) -> None:
        self._channel, self._context, self._lines = channel, context, lines
        self._base = address_of(channel.memory)
        self.blocks = cast(dict[int, Block], context.regions)
        """The allocations that kernels see, by slot, with the latest that were freed."""
        self.used = 0
        self._end = channel.first_free
        self._spare_offsets: defaultdict[int, list[int]] = defaultdict(list)
        self._host_slots = deque(range(layout.GRID_SLOT + 1, layout.LAST_HOST_SLOT))
        self._freed: deque[Block] = deque()
        self._pooled: dict[int, Block] = {}
        self._pool_end = 0

    def find(self, address: int) -> Block | None:
        """The allocation that an address was derived from, even if it lies outside it."""
        block = self.blocks.get(address >> layout.SLOT_SHIFT)
        if block and block.slot == layout.LAST_HOST_SLOT:
            return self._pooled.get(address) or max(
                (each for each in self._pooled.values() if each.start <= address), key=lambda b: b.start, default=None
            )
        return block

    def allocate(self, kind: Kind, size: int, stack: Stack, is_mapped: bool = True) -> Block:
        """Makes an allocation. Raises Failure if there is no room.

        Managed memory that is not `is_mapped` is checked as device memory is, until `map` hands it to the host.
        """
        if size > CAPACITY - self.used:
            raise Failure("MemoryAllocation", f"it asks for {size:,} bytes, and {CAPACITY - self.used:,} are free")
        if slot := self._device_slot() if kind is Kind.DEVICE else self._host_slot():
            block = self.place(kind, slot, size)
            if kind is not Kind.DEVICE and is_mapped:
                self.map(block)
            else:
                block.defined = mmap.mmap(-1, size)
        else:
            block = self._from_pool(kind, size)
        self.used += size
        block.allocated = stack
        return block

    def adopt(self, size: int, offset: int) -> Block:
        """Makes managed memory of an array that lies in the shared memory already. The host cannot reach it yet."""
        if not (slot := self._host_slot()):
            most = layout.LAST_HOST_SLOT - layout.GRID_SLOT - 1
            raise LaunchError(f"a host function on the CPU device takes at most {most} arrays")
        self._context.add(block := self._block(Kind.MANAGED, layout.slot_start(slot), size, offset))
        block.is_argument = True
        return block

    def map(self, block: Block) -> None:
        """Lets the host reach a block. Nothing then tells which of its bytes have been written."""
        if not machine.HAS_WIDE_ADDRESSES:
            raise LaunchError("managed and pinned memory on the CPU device need a Linux kernel with 48-bit addresses")
        block.is_mapped, block.defined = True, None
        if block.size:
            self._channel.order(Order.MAP, block.start, block.offset, block.size)

    def mirror(self, size: int) -> Block:
        """Allocates a copy of host memory that kernels may use."""
        self.used += size
        return self.place(Kind.DEVICE, self._device_slot(), size)

    def place(self, kind: Kind, slot: int, size: int) -> Block:
        room = _room(size)
        if spare := self._spare_offsets[room]:
            offset = spare.pop()
        else:
            offset, self._end = self._end, self._end + room
            if self._end > MEMORY_BYTES:
                raise Failure("MemoryAllocation", "the program has used up the CPU device's address space")
        self._context.add(block := self._block(kind, layout.slot_start(slot), size, offset))
        return block

    def _block(self, kind: Kind, start: int, size: int, offset: int) -> Block:
        block = Block(kind=kind, start=start, size=size, offset=offset, address=self._base + offset)
        block.notes = functools.partial(self._notes, block)
        return block

    def _notes(self, block: Block) -> tuple[Diagnostic, ...]:
        allocated = (
            self._lines.note(f"{block.size:,} bytes were allocated here", block.allocated) if block.allocated else ()
        )
        return allocated + (self._lines.note("and freed here", block.freed) if block.freed else ())

    def free(self, block: Block, stack: Stack) -> None:
        block.freed, block.is_freed, block.defined = stack, True, None
        self.used -= block.size
        if block.slot == layout.LAST_HOST_SLOT:
            if all(each.freed is not None for each in self._pooled.values()):
                self._pool_end = 0
            return
        if block.is_mapped:
            self._channel.order(Order.UNMAP, block.start, 0, block.size)
        self._channel.memory.madvise(mmap.MADV_REMOVE, block.offset, _room(block.size))
        self._spare_offsets[_room(block.size)].append(block.offset)
        self._freed.append(block)

    def _device_slot(self) -> int:
        return self._reused(lambda slot: slot >= FIRST_DEVICE_SLOT, _REMEMBERED) or self._context.new_slot()

    def _host_slot(self) -> int | None:
        return (
            self._host_slots.popleft() if self._host_slots else self._reused(lambda slot: slot < FIRST_DEVICE_SLOT, 0)
        )

    def _reused(self, is_wanted: Callable[[int], bool], kept: int) -> int | None:
        """The slot that was freed longest ago, if more than `kept` are."""
        candidates = [block for block in self._freed if is_wanted(block.slot)]
        if len(candidates) <= kept:
            return None
        self._freed.remove(candidates[0])
        return candidates[0].slot

    def _from_pool(self, kind: Kind, size: int) -> Block:
        """Allocates within the last slot that the host can map. All that lie there share one bounds check."""
        if not (pool := self.blocks.get(layout.LAST_HOST_SLOT)):
            pool = self.place(Kind.MANAGED, layout.LAST_HOST_SLOT, _POOL_BYTES)
            self.map(pool)
        if not self._pool_end:
            self._pooled.clear()
        if (at := self._pool_end) + size > pool.size:
            raise Failure("MemoryAllocation", "the CPU device has no room for more managed or pinned allocations")
        self._pool_end = ptx.align(at + size, 256)
        self._pooled[pool.start + at] = self._block(kind, pool.start + at, size, pool.offset + at)
        self._pooled[pool.start + at].is_mapped = True
        return self._pooled[pool.start + at]


def _room(size: int) -> int:
    """The space that an allocation takes, with a page after it for the vector loads that reach past an end."""
    return ptx.align(size, mmap.PAGESIZE) + mmap.PAGESIZE
