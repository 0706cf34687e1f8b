"""NumPy arrays, CuPy arrays, torch tensors and other DLPack objects, behind one interface."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from workbench.errors import ArgumentError

_DLPACK_CPU, _DLPACK_CUDA = (1, 3), (2, 13)  # each with its pinned or managed variant


@dataclass(frozen=True)
class Strided:
    """An array or tensor that is to be passed as it lies in memory, for a kernel that takes its strides."""

    array: Any


class Layout(NamedTuple):
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    origin: int
    """The byte at which the first element lies. It is not 0 if a stride is negative."""


@dataclass(frozen=True)
class Array:
    data: Any
    """A NumPy or CuPy array that shares the user's memory."""
    type: str
    """The dtype's name; `bfloat16` where `data` holds only the bits."""
    is_tensor: bool = False
    gpu: int | None = None
    stream: int = 0
    """The current stream of the library that the array belongs to."""
    note_change: Callable[[], None] = lambda: None
    layout: "Layout | None" = None
    """If it was given as `Strided`: where its elements are in `data`, which is then all the memory that they span."""

    @property
    def address(self) -> int:
        return int(self.data.__array_interface__["data"][0] if self.gpu is None else self.data.data.ptr)

    @property
    def contiguous(self) -> bool:
        return bool(self.data.flags.c_contiguous)

    @property
    def writable(self) -> bool:
        """Whether a kernel may write it. The elements of a broadcast array share their memory, so that never is."""
        data = self.data
        broadcast = any(stride == 0 and length > 1 for stride, length in zip(data.strides, data.shape, strict=True))
        return not (broadcast and data.size) and (self.gpu is not None or data.flags.writeable)

    def on_host(self) -> np.ndarray[Any, Any]:
        return self.data if self.gpu is None else self.data.get()  # type: ignore[no-any-return]

    def assign(self, values: np.ndarray[Any, Any]) -> None:
        if self.gpu is None:
            self.data[...] = values
        else:
            cupy = sys.modules["cupy"]
            with self.data.device:
                self.data[...] = cupy.asarray(values)
                cupy.cuda.get_current_stream().synchronize()
        self.note_change()


def as_array(value: object) -> Array | None:
    """The value as an `Array`, or None if it is no kind of array.

    A library that is not imported cannot have made it.
    """
    if isinstance(value, Strided):
        return _spanned(value.array)
    if isinstance(value, np.ndarray):
        return Array(np.asarray(value), _name(value.dtype))
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    if cupy and isinstance(value, cupy.ndarray):
        stream = cupy.cuda.get_current_stream(value.device.id).ptr
        return Array(value, _name(value.dtype), gpu=value.device.id, stream=stream)
    if torch and isinstance(value, torch.Tensor):
        return _from_tensor(value, torch)
    return _from_dlpack(value) if hasattr(value, "__dlpack_device__") else None


def _spanned(value: object) -> Array:
    """The memory from an array's lowest element to its highest, as a flat array."""
    if not (array := as_array(value)):
        raise ArgumentError(f"`wb.Strided` of a {type(value).__name__}, which is no array")
    data, size = array.data, array.data.itemsize
    if array.contiguous:
        return array
    if any(stride % size for stride in data.strides):
        raise ArgumentError(f"an array whose strides, {data.strides} bytes, are not whole elements")
    reaches = [(length - 1) * stride for length, stride in zip(data.shape, data.strides, strict=True)]
    rising = data[tuple(slice(None, None, -1 if stride < 0 else 1) for stride in data.strides)]
    library = np if array.gpu is None else sys.modules["cupy"]
    span = library.lib.stride_tricks.as_strided(rising, (sum(map(abs, reaches)) // size + 1,), (size,))
    return replace(array, data=span, layout=Layout(data.shape, data.strides, -sum(r for r in reaches if r < 0)))


def _name(dtype: np.dtype[Any]) -> str:
    return dtype.name if dtype.isnative else f"big-endian {dtype.name}"


def _from_tensor(tensor: Any, torch: Any) -> Array:
    if (
        tensor.layout != torch.strided
        or tensor.device.type not in ("cpu", "cuda")
        or tensor.is_conj()
        or tensor.is_neg()
    ):
        raise ArgumentError("a tensor whose elements are not in memory as they are (sparse, meta or conjugate)")
    plain = tensor.detach()
    array = _from_dlpack(plain.view(torch.int16) if tensor.dtype == torch.bfloat16 else plain)
    return replace(
        array,
        type=str(tensor.dtype).removeprefix("torch."),
        is_tensor=True,
        stream=torch.cuda.current_stream(tensor.device).cuda_stream if tensor.is_cuda else 0,
        # So that autograd refuses a backward pass through values that a kernel has overwritten.
        note_change=lambda: None if tensor.is_inference() else torch.autograd.graph.increment_version(tensor),
    )


def _from_dlpack(value: Any) -> Array:
    kind, _ = value.__dlpack_device__()
    try:
        if kind in _DLPACK_CPU:
            # Before 2.2, NumPy takes whatever comes through DLPack as read-only.
            data = value.numpy() if hasattr(value, "is_cuda") else np.from_dlpack(value)
        elif kind in _DLPACK_CUDA:
            import cupy

            data = cupy.from_dlpack(value)
        else:
            raise ArgumentError("an array on a device that is neither a CPU nor an NVIDIA GPU")
    except (ImportError, BufferError, RuntimeError, TypeError) as error:
        raise ArgumentError(f"an array that cannot be shared ({error})") from None
    array = as_array(data)
    assert array
    return array


@dataclass(frozen=True)
class Buffer:
    """One allocation as a kernel sees it: an array in C order, or several arrays that overlap."""

    name: str
    size: int
    element_size: int
    views: Sequence[tuple[int, Array]]
    """The arrays in the buffer, each with the byte at which it starts."""
    writable: bool
    symbol: str | None = None
    """The symbol, if the buffer holds a module's variable."""
    const: bool = False
    """Whether the kernel gets only pointers to const."""
    start: int | None = None
    """The address that it must have on the CPU device, if it holds a program's allocation."""

    def read_into(self, memory: Any, offset: int = 0) -> None:
        for start, array in self.views:
            window = self._window(array, memory, offset + start)
            if array.gpu is None:
                window[...] = array.data
            else:
                array.data.get(out=window)

    def write_from(self, memory: Any, offset: int = 0) -> None:
        for start, array in self.views:
            if array.writable:
                array.assign(self._window(array, memory, offset + start))

    def copy(self) -> "Buffer":
        """A copy of its present contents, on the host and apart from the user's arrays."""
        memory = np.zeros(self.size, np.uint8)
        self.read_into(memory)
        return replace(self, views=((0, Array(memory, "uint8")),))

    @staticmethod
    def _window(array: Array, memory: Any, offset: int) -> np.ndarray[Any, Any]:
        return np.ndarray(array.data.shape, array.data.dtype, memory, offset)
