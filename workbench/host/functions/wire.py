"""What a call and the process that makes it exchange. Nothing here needs NumPy."""

import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from workbench.core.signatures import CType
from workbench.devices import wire
from workbench.devices.wire import Extent, Pointer

MOST_DIMENSIONS = 16
TENSOR_TYPES = (
    *("uint8", "int8", "int16", "int32", "int64", "float16", "float32", "float64", "bool", "bfloat16"),
    *("uint16", "uint32", "uint64"),
)
"""The element types, in the order of include/cuda/gpukernel/torch/options.h."""
TENSOR_VIEW = struct.Struct(f"<Q3q{2 * MOST_DIMENSIONS}q")


class TensorView(NamedTuple):
    """A tensor as C++ has it. The strides count elements."""

    address: int
    type: str
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    is_cuda: bool = True

    @classmethod
    def unpack(cls, data: bytes) -> "TensorView | None":
        """The view in some bytes, or None for a tensor that is undefined."""
        address, type, is_cuda, count, *numbers = TENSOR_VIEW.unpack(data)
        shape, strides = numbers[:count], numbers[MOST_DIMENSIONS:][:count]
        return None if count < 0 else cls(address, TENSOR_TYPES[type], tuple(shape), tuple(strides), bool(is_cuda))

    def pack(self) -> bytes:
        spare = (0,) * (MOST_DIMENSIONS - len(self.shape))
        header = self.address, TENSOR_TYPES.index(self.type), self.is_cuda, len(self.shape)
        return TENSOR_VIEW.pack(*header, *self.shape, *spare, *self.strides, *spare)


@dataclass(frozen=True)
class CallRequest:
    name: str
    parts: tuple[bytes, ...]
    """The stream of bytes that names the function, and holds its arguments and the module's variables."""
    pointers: tuple[Pointer, ...]
    extents: tuple[Extent, ...]
    tensors: frozenset[int]
    """The buffers that hold only tensors, by index."""
    arena_size: int
    result: CType

    @property
    def size(self) -> int:
        return sum(map(len, self.parts))

    def stream(self, starts: list[int]) -> bytes:
        """The stream, given the address of each buffer."""
        return b"".join(wire.with_addresses(self.parts, self.pointers, starts))


class Returned(NamedTuple):
    """Where the elements of a returned tensor are."""

    buffer: int | None
    """The buffer that holds them, if it is a view of an argument."""
    offset: int
    """The byte in that buffer, or else in the arena's file."""
    on_gpu: Any = None
    """A CuPy array of them instead, after a call in the user's own process."""
    view: TensorView | None = None
    """The tensor as the CPU device's kernels see it."""


@dataclass(frozen=True)
class CallOutcome:
    seconds: float = 0.0
    results: bytes | None = None
    """The stream of the result and then the module's variables; None unless the function has returned."""
    tensors: Sequence[Returned] = ()
    exception: str | None = None
    """The message of what it has thrown."""
    exit_code: int | None = None
    has_used_a_library: bool = False


class Reader:
    """Takes a stream of results apart."""

    def __init__(
        self, data: bytes, plain: Callable[[CType, bytes], object], tensor: Callable[[TensorView], object]
    ) -> None:
        """`plain` and `tensor` make the value of a number or a struct, and of a tensor."""
        self._data, self._position, self._plain, self._tensor = data, 0, plain, tensor

    def bytes(self, size: int) -> bytes:
        self._position += size
        return self._data[self._position - size : self._position]

    def value(self, type: CType) -> object:
        if type.kind == "void":
            return None
        if type.kind == "tensor":
            view = TensorView.unpack(self.bytes(TENSOR_VIEW.size))
            return None if view is None else self._tensor(view)
        if type.kind == "tuple":
            return tuple(self.value(field.type) for field in type.fields)
        if type.kind not in ("string", "sequence", "optional"):
            return self._plain(type, self.bytes(type.size))
        count = int.from_bytes(self.bytes(8), "little")
        if not type.element:
            return self.bytes(count).decode(errors="replace")
        items = [self.value(type.element) for _ in range(count)]
        return items if type.kind == "sequence" else next(iter(items), None)
