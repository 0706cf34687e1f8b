"""Copies and fills."""

from collections.abc import Callable

from workbench.host.cudart.copies import Transfer
from workbench.host.cudart.failure import Failure
from workbench.host.cudart.memory import Block
from workbench.host.cudart.state import Calls, serves, serves_shim
from workbench.host.server import Int


class Transfers(Calls):
    @serves("Memcpy", "MemcpyAsync")
    def copy(self, to: int, source: int, size: int, direction: Int, stream: int) -> None:
        self.copy_rows(to, size, source, size, size, 1, direction, stream)

    @serves("Memcpy2D", "Memcpy2DAsync")
    def copy_rows(
        self, to: int, to_pitch: int, source: int, pitch: int, width: int, rows: int, direction: Int, stream: int
    ) -> None:
        self._submit(
            "Memcpy", lambda: self.state.copier.copy(to, to_pitch, source, pitch, width, rows, direction), stream
        )

    @serves("Memset", "MemsetAsync")
    def fill(self, to: int, value: Int, size: int, stream: int) -> None:
        self.fill_rows(to, size, value, size, 1, stream)

    @serves("Memset2D", "Memset2DAsync")
    def fill_rows(self, to: int, pitch: int, value: Int, width: int, rows: int, stream: int) -> None:
        self._submit("Memset", lambda: self.state.copier.fill(to, pitch, bytes([value % 256]), width, rows), stream)

    @serves_shim()
    def fill_elements(self, to: int, pitch: int, value: int, size: int, count: int, rows: int, stream: int) -> None:
        """The fill of a graph's node, whose elements may have 1, 2 or 4 bytes."""
        pattern, self.state.call = value.to_bytes(8, "little")[:size], "cudaMemset2DAsync"
        self._submit("Memset", lambda: self.state.copier.fill(to, pitch, pattern, count * size, rows), stream)

    def _submit(self, kind: str, transfer: Callable[[], Transfer], stream: int) -> None:
        """Queues a transfer. A call without `Async` has no stream among its arguments, so `stream` is ignored."""
        stream = stream if self.state.call.endswith("Async") else 0
        self.state.submit(stream, kind, lambda on: self._issue(transfer(), on))

    def _issue(self, transfer: Transfer, stream: int) -> None:
        """Queues a copy or a fill, and has the host wait for it where CUDA's "API synchronization behavior" says so."""
        self.state.checker.issue(self.state.call_name, stream, transfer.footprint)
        sides = transfer.sides
        if self.state.call.endswith("Async"):
            is_within_host = len(sides) == 2 and all(side.is_pinned for side in sides)
            waits = is_within_host or any(side.is_pageable for side in sides)
        else:
            waits = not all(side.is_on_device for side in sides)
        if waits:
            self.ordering.wait_for_stream(stream)
            self.state.unflushed = None

    def _variable(self, shadow: int) -> Block:
        if shadow not in self.kernels.by_shadow:
            advice = "pass the variable itself: not its address, and not its name as a string"
            raise Failure("InvalidSymbol", "its symbol is not a `__device__` or `__constant__` variable", advice)
        return self.kernels.by_shadow[shadow]

    def _variable_address(self, shadow: int) -> int:
        """The address of a variable's value. That of a managed variable is in the host between launches."""
        block = self._variable(shadow)
        return shadow if self.kernels.mirror_at(shadow) else block.start

    @serves("MemcpyToSymbol", "MemcpyToSymbolAsync")
    def copy_to_variable(self, shadow: int, source: int, size: int, offset: int, direction: Int, stream: int) -> None:
        self.copy(self._variable_address(shadow) + offset, source, size, direction, stream)

    @serves("MemcpyFromSymbol", "MemcpyFromSymbolAsync")
    def copy_from_variable(self, to: int, shadow: int, size: int, offset: int, direction: Int, stream: int) -> None:
        self.copy(to, self._variable_address(shadow) + offset, size, direction, stream)

    @serves("GetSymbolAddress")
    def variable_address(self, out: int, shadow: int) -> None:
        self.channel.put(out, "Q", self._variable_address(shadow))

    @serves("GetSymbolSize")
    def variable_size(self, out: int, shadow: int) -> None:
        self.channel.put(out, "Q", self._variable(shadow).size)
