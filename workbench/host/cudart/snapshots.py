"""Sends the device's memory before each launch, so that a trace can run that launch again without its program."""

import ctypes

from workbench.devices.cpu.context import Context, KernelCall
from workbench.host.cudart.memory import Block
from workbench.host.events import SavedAllocation, Snapshot
from workbench.system import serving

MOST_LAUNCHES, MOST_BYTES = 1000, 1 << 30


class Snapshots:
    def __init__(self, context: Context) -> None:
        self._context, self._sent, self._count, self._bytes = context, dict[int, bytes](), 0, 0

    def send(self, call: KernelCall, name: str, source: int) -> None:
        """Sends the next launch's snapshot, with the data of only those allocations that have changed."""
        refusal, contents = self._refusal(), []
        for block in () if refusal else self._context.regions.values():
            if isinstance(block, Block) and not block.is_freed:
                data = ctypes.string_at(block.address, block.size)
                is_new = self._sent.get(block.start) != data
                if is_new:
                    self._sent[block.start], self._bytes = data, self._bytes + block.size
                details = block.name, block.symbol, block.element_size, block.writable, block.is_argument
                contents.append(SavedAllocation(block.start, *details, data if is_new else None))
        self._count += 1
        arguments = tuple(map(bytes, call.values))
        launch = name, source, call.module.first_slot, call.symbol, call.geometry, arguments
        serving.notify(Snapshot(*launch, tuple(contents), refusal))

    def _refusal(self) -> str:
        live = sum(region.size for region in self._context.regions.values() if not region.is_freed)
        if self._context.heap and self._context.heap.state.used:
            return "blocks of the device's heap were in use when it began"
        if self._count >= MOST_LAUNCHES:
            return f"only the first {MOST_LAUNCHES:,} launches are kept"
        if self._bytes + live > MOST_BYTES:
            return f"the launches up to it need over {MOST_BYTES >> 30} GiB of copies"
        return ""
