"""The helper's end of the socket to a running program. shim/channel.cpp is the other."""

import enum
import itertools
import mmap
import os
import socket
import struct
from collections.abc import Callable
from typing import NamedTuple

from workbench.system import machine

SOCKET_DESCRIPTOR, MEMORY_DESCRIPTOR = 200, 201
SCRATCH_BYTES = 4 << 20
"""The start of the shared memory, through which arguments and results pass."""
RESERVED_BYTES = SCRATCH_BYTES + (1 << 16)
"""The scratch memory and, after it, room for a table, which may be sent while the scratch memory is in use."""
MEMORY_BYTES = min(1 << 39, machine.ADDRESS_SPACE // 4) & -mmap.PAGESIZE
"""The size of the shared memory. It is address space only: a page costs memory once it is touched."""

WORDS = 24
"""The arguments that a request has room for."""

_REQUEST, _ORDER = struct.Struct(f"<64s{WORDS}Q32Q"), struct.Struct("<7Q")

Stack = tuple[int, ...]
"""A call stack as return addresses, the innermost first."""


class Order(enum.IntEnum):
    RETURN = 0
    COPY_IN = enum.auto()
    COPY_OUT = enum.auto()
    PRINT = enum.auto()
    MAP = enum.auto()
    UNMAP = enum.auto()
    PROTECT = enum.auto()
    LOCATE = enum.auto()
    GATHER = enum.auto()


class ApiCall(NamedTuple):
    name: str
    words: tuple[int, ...]
    stack: Stack


class BadPointer(Exception):
    """The program has no memory at an address that it passed."""


class SharedMemory:
    """The memory that the helper and its program share, in which the device's allocations lie."""

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor
        self.extend()
        self.mapping = mmap.mmap(descriptor, MEMORY_BYTES, mmap.MAP_SHARED | machine.MAP_NORESERVE)

    def extend(self) -> None:
        os.ftruncate(self.descriptor, MEMORY_BYTES)


class Channel:
    def __init__(self, shared: SharedMemory) -> None:
        self.socket, self.programs_socket = socket.socketpair()
        self.descriptor, self.memory = shared.descriptor, shared.mapping
        self.first_free = RESERVED_BYTES
        """The offset from which the runtime may allocate. A host function's arrays lie before it."""
        self.before_copying: Callable[[int, int], None] = lambda start, end: None
        """A callback for the program's bytes that an order is about to read or write."""

    def hang_up(self) -> None:
        """Ends a wait for the program, whose socket may live on in a process that it started."""
        self.socket.shutdown(socket.SHUT_RDWR)

    def receive(self) -> ApiCall:
        """Waits for a request. Like every exchange, it raises ConnectionError if the program has ended."""
        name, *numbers = _REQUEST.unpack(self._exactly(_REQUEST.size))
        return ApiCall(name.rstrip(b"\0").decode(), tuple(numbers[:WORDS]), tuple(filter(None, numbers[WORDS:])))

    def answer(self, value: int) -> None:
        self.socket.sendall(_ORDER.pack(Order.RETURN, value, 0, 0, 0, 0, 0))

    def order(
        self, kind: Order, address: int, offset: int, size: int, rows: int = 1, pitches: tuple[int, int] = (0, 0)
    ) -> None:
        """Tells the program to copy rows of bytes.

        `address` is in the program and `offset` in the shared memory; the pitches are of each in turn.
        """
        if kind in (Order.COPY_IN, Order.COPY_OUT):
            self.before_copying(address, address + (rows - 1) * pitches[0] + size)
        self.socket.sendall(_ORDER.pack(kind, address, offset, size, rows, *pitches))
        if self._exactly(1) == b"\0":
            raise BadPointer

    def read(self, address: int, size: int) -> bytes:
        parts = []
        for done in range(0, size, SCRATCH_BYTES):
            self.order(Order.COPY_OUT, address + done, 0, count := min(SCRATCH_BYTES, size - done))
            parts.append(self.memory[:count])
        return b"".join(parts)

    def write(self, address: int, data: bytes) -> None:
        for done in range(0, len(data), SCRATCH_BYTES):
            part = data[done : done + SCRATCH_BYTES]
            self.memory[: len(part)] = part
            self.order(Order.COPY_IN, address + done, 0, len(part))

    def gather(self, table: int, sizes: list[int]) -> list[bytearray]:
        """The values to which a table of addresses points, in one exchange."""
        if not sizes:
            return []
        self.memory[: 8 * len(sizes)] = struct.pack(f"<{len(sizes)}Q", *sizes)
        self.order(Order.GATHER, table, 0, 0, len(sizes))
        ends = itertools.accumulate(sizes, initial=8 * len(sizes))
        return [bytearray(self.memory[start:end]) for start, end in itertools.pairwise(ends)]

    def put(self, address: int, format: str, *values: float) -> None:
        self.write(address, struct.pack(f"<{format}", *values))

    def send_table(self, kind: Order, data: bytes) -> None:
        self.memory[SCRATCH_BYTES : SCRATCH_BYTES + len(data)] = data
        self.order(kind, 0, SCRATCH_BYTES, len(data))

    def print(self, text: str) -> None:
        data = text.encode()[:SCRATCH_BYTES]
        self.memory[: len(data)] = data
        self.order(Order.PRINT, 0, 0, len(data))

    def _exactly(self, size: int) -> bytes:
        data = self.socket.recv(size, socket.MSG_WAITALL)
        if len(data) < size:
            raise ConnectionError
        return data
