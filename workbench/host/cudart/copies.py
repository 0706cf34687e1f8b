"""Copies and fills, checked against the allocations that they name."""

import ctypes
from typing import NamedTuple

from workbench.devices.cpu.abi import Touch
from workbench.devices.cpu.regions import address_of
from workbench.host.channel import SCRATCH_BYTES, BadPointer, Order
from workbench.host.cudart.failure import Failure
from workbench.host.cudart.footprints import Footprint
from workbench.host.cudart.host_buffers import HostBuffers
from workbench.host.cudart.kernels import Kernels
from workbench.host.cudart.memory import Block, Kind
from workbench.host.events import Copied
from workbench.host.server import Server
from workbench.system import serving

_MOST_LISTED_ROWS = 1024
DIRECTIONS = ("HostToHost", "HostToDevice", "DeviceToHost", "DeviceToDevice", "Default")


class Side(NamedTuple):
    """One end of a copy: rows of bytes."""

    role: str
    address: int
    pitch: int
    block: Block | None
    is_mirrored: bool

    @property
    def is_pageable(self) -> bool:
        return not self.block and not self.is_mirrored

    @property
    def is_pinned(self) -> bool:
        return self.block.kind is Kind.PINNED if self.block else self.is_mirrored

    @property
    def is_on_device(self) -> bool:
        return self.block is not None and self.block.kind in (Kind.DEVICE, Kind.VARIABLE)

    @property
    def start(self) -> int:
        return self.address - self.block.start if self.block else 0

    @property
    def offset(self) -> int:
        return self.start + self.block.offset if self.block else 0


class Transfer(NamedTuple):
    """A copy or a fill that has been made."""

    footprint: Footprint
    sides: tuple[Side, ...]


class Copier:
    def __init__(self, server: Server, kernels: Kernels) -> None:
        self._server, self._kernels, self._spelling = server, kernels, server.plan.spelling
        self._channel, self._memory = server.channel, kernels.memory
        self._host_buffers = HostBuffers(server.channel, server.plan.executable)
        self._base = address_of(server.channel.memory)
        self.reports_unwritten = server.plan.work > 0

    def copy(
        self, to: int, to_pitch: int, source: int, source_pitch: int, width: int, rows: int, direction: int
    ) -> Transfer:
        if not 0 <= direction < len(DIRECTIONS):
            raise Failure("InvalidMemcpyDirection", f"{direction} is not a kind of copy")
        if not width or not rows:
            return Transfer(Footprint(), ())
        destination = self._side("destination", to, to_pitch, width, rows)
        origin = self._side("source", source, source_pitch, width, rows)
        self._require_direction(origin, destination, DIRECTIONS[direction])
        self._fitted(origin, width, rows)
        width, rows = self._fitted(destination, width, rows)
        self._check_written(origin, destination, width, rows)
        if origin.block and destination.block:
            if self._server.plan.takes_snapshots and origin.block.is_argument != destination.block.is_argument:
                serving.notify(Copied(source, to) if origin.block.is_argument else Copied(to, source))
            for row in range(rows):
                self._channel.memory.move(
                    destination.offset + row * to_pitch, origin.offset + row * source_pitch, width
                )
        elif destination.block:
            self._transfer(Order.COPY_OUT, origin, destination.offset, to_pitch, width, rows)
        elif origin.block:
            self._transfer(Order.COPY_IN, destination, origin.offset, source_pitch, width, rows)
        else:
            self._within_host(origin, destination, width, rows)
        self._define(destination, width, rows, origin)
        return self._made({origin: Touch.READ, destination: Touch.WRITE}, width, rows)

    def fill(self, to: int, pitch: int, pattern: bytes, width: int, rows: int) -> Transfer:
        if not width or not rows:
            return Transfer(Footprint(), ())
        side = self._side("destination", to, pitch, width, rows)
        if side.is_pageable:
            raise Failure("InvalidValue", "its destination is host memory", "fill that with `memset`")
        for row in range(rows):
            if side.block and len(pattern) == 1:
                ctypes.memset(self._base + side.offset + row * pitch, pattern[0], width)
            elif side.block:
                start = side.offset + row * pitch
                self._channel.memory[start : start + width] = pattern * (width // len(pattern))
            else:
                self._channel.write(to + row * pitch, pattern * (width // len(pattern)))
        self._define(side, width, rows)
        return self._made({side: Touch.WRITE}, width, rows)

    def _made(self, touches: dict[Side, Touch], width: int, rows: int) -> Transfer:
        spans: list[tuple[int, int, int]] = []
        for side, way in touches.items():
            length, count = (width * rows, 1) if side.pitch == width else (width, min(rows, _MOST_LISTED_ROWS))
            starts = (side.address + row * side.pitch for row in range(0 if side.is_pageable else count))
            spans += (self._kernels.as_host_sees((start, start + length, way.value)) for start in starts)
        return Transfer(Footprint.of(spans), tuple(touches))

    def _fitted(self, side: Side, width: int, rows: int) -> tuple[int, int]:
        """Reports a copy that overruns its host buffer. Returns the width and the rows that fit."""
        buffer = None if side.block else self._host_buffers.at(side.address)
        span = (rows - 1) * side.pitch + width
        if not buffer or span <= (room := buffer.start + buffer.size - side.address):
            return width, rows
        is_written = side.role == "destination"
        self._server.report(
            "warning",
            "api-error",
            f"a copy covers {span:,} bytes, and its {side.role}, {buffer.kind}, has only {room:,}",
            label=f"with a GPU it {'overwrites' if is_written else 'reads'} what lies next, and returns no error",
            help="give the copy the size of the host's buffer, or allocate `count * sizeof(T)` bytes for that",
        )
        return (room, 1) if room < width else (width, (room - width) // side.pitch + 1)

    def _check_written(self, origin: Side, destination: Side, width: int, rows: int) -> None:
        """Reports a copy that brings the host device memory which nothing has written."""
        block, is_to_host = origin.block, not destination.block or destination.block.kind is Kind.PINNED
        is_to_host |= bool(destination.block and destination.block.is_argument)
        if not (self.reports_unwritten and is_to_host and block and block.defined):
            return None
        length, count = (width * rows, 1) if origin.pitch == width else (width, rows)
        for start in range(origin.start, origin.start + count * origin.pitch, origin.pitch):
            if (found := block.first_unwritten(start, start + length)) is not None:
                element = f", which is element {found // block.widest_element:,}" if block.widest_element else ""
                return self._server.report(
                    "warning",
                    "unwritten-copy",
                    "this copy brings back device memory that nothing has written",
                    label=f"first at byte {found:,} of {block.size:,}{element}; a GPU gives whatever was there",
                    notes=block.notes(),
                    help="check that the grid covers all elements, and that this is the buffer which the kernel writes",
                )
        return None

    def _side(self, role: str, address: int, pitch: int, width: int, rows: int) -> Side:
        side = Side(role, address, pitch, self._memory.find(address), bool(self._kernels.mirror_at(address)))
        if width > pitch:
            raise Failure("InvalidPitchValue", f"a row has {width:,} bytes, and the {role}'s pitch is {pitch:,}")
        if not address:
            raise Failure("InvalidValue", f"its {role} is a null pointer")
        if block := side.block:
            if block.freed is not None:
                raise Failure("InvalidValue", f"its {role} has been freed", freed=block.freed)
            span, left = (rows - 1) * pitch + width, block.size - side.start
            if side.start < 0 or span > left:
                room = "starts before its allocation" if side.start < 0 else f"has only {max(left, 0):,}"
                reason = f"it covers {span:,} bytes, and its {role} {room}"
                raise Failure("InvalidValue", reason, "sizes count bytes, not elements", allocated=block.allocated)
        return side

    def _require_direction(self, origin: Side, destination: Side, direction: str) -> None:
        def place(side: Side) -> str | None:
            """The side to which an end of a copy belongs, or None where both host and device reach it."""
            return "Device" if side.is_on_device else "Host" if side.is_pageable else None

        if direction == "Default":
            return
        claimed = direction.split("To")
        actual = [place(side) or claim for side, claim in zip((origin, destination), claimed, strict=True)]
        if actual != claimed:
            kind = f"{self._spelling}Memcpy"
            reason = f"it says `{kind}{direction}`, but goes from {actual[0].lower()} to {actual[1].lower()} memory"
            advice = f"the destination comes first; if it does, write `{kind}{'To'.join(actual)}`"
            raise Failure("InvalidValue", reason, advice)

    def _transfer(self, order: Order, host: Side, offset: int, pitch: int, width: int, rows: int) -> None:
        try:
            self._channel.order(order, host.address, offset, width, rows, (host.pitch, pitch))
        except BadPointer:
            raise Failure("InvalidValue", f"the host has no {width * rows:,} bytes at its {host.role}") from None

    def _within_host(self, origin: Side, destination: Side, width: int, rows: int) -> None:
        for row in range(rows):
            for done in range(0, width, SCRATCH_BYTES):
                for order, side in ((Order.COPY_OUT, origin), (Order.COPY_IN, destination)):
                    part = side._replace(address=side.address + row * side.pitch + done)
                    self._transfer(order, part, 0, 0, min(SCRATCH_BYTES, width - done), 1)

    def _define(self, side: Side, width: int, rows: int, origin: Side | None = None) -> None:
        """Records which bytes of a copy's target are now written. What was never written stays so when it is copied."""
        for row in range(rows if side.block and side.block.defined else 0):
            assert side.block
            start = side.start + row * side.pitch
            if origin and origin.block and origin.block.defined and side.block.defined:
                at = origin.start + row * origin.pitch
                side.block.defined[start : start + width] = origin.block.defined[at : at + width]
            else:
                side.block.define(start, width)
