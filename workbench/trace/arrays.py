"""An array under its name in the source: where its elements lie, and what their bytes mean."""

import functools
import math
import numbers
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from workbench.core.signatures import CType
from workbench.devices import dtypes
from workbench.devices.arrays import Array
from workbench.devices.cpu import layout
from workbench.errors import TraceError

Values = np.ndarray[Any, Any]
_BFLOAT16 = np.dtype(np.uint16, metadata={"is_bfloat16": True})


class Leaf(NamedTuple):
    """A number within an element."""

    member: str
    offset: int
    dtype: np.dtype[Any]


@dataclass(frozen=True, eq=False)
class TracedArray:
    name: str
    start: int
    """The address of its lowest byte."""
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    strides: tuple[int, ...] | None = None
    """The strides in bytes, or None if the array lies in C order."""
    origin: int = 0
    """The byte at which its first element lies."""

    @classmethod
    def of_argument(cls, name: str, start: int, array: Array) -> "TracedArray":
        dtype = _BFLOAT16 if array.type == "bfloat16" else array.data.dtype
        return cls(name, start, dtype, *(array.layout or (array.data.shape,)))

    @classmethod
    def of_tensor(
        cls, name: str, start: int, type: str, shape: tuple[int, ...], strides: tuple[int, ...]
    ) -> "TracedArray":
        """The array of a tensor, whose strides count elements and not bytes."""
        dtype = _BFLOAT16 if type == "bfloat16" else np.dtype(type)
        return cls(name, start, dtype, shape, tuple(stride * dtype.itemsize for stride in strides))

    @classmethod
    def of_type(cls, name: str, start: int, type: CType, size: int | None = None) -> "TracedArray":
        """A variable of a type or, with a `size` in bytes, a flat array of that type."""
        shape = [] if size is None else [size // (type.size or 1)]
        while type.kind == "array" and type.element:
            shape.append(type.count)
            type = type.element
        return cls(name, start, dtype_for(type), tuple(shape))

    @property
    def is_shared(self) -> bool:
        return self.start >> layout.SLOT_SHIFT == layout.SHARED_WINDOW >> layout.SLOT_SHIFT

    @property
    def length(self) -> int:
        return math.prod(self.shape)

    @functools.cached_property
    def addresses(self) -> range:
        if self.strides is None or not self.length:
            return range(self.start, self.start + self.length * self.dtype.itemsize)
        reach = sum((length - 1) * abs(stride) for length, stride in zip(self.shape, self.strides, strict=True))
        return range(self.start, self.start + reach + self.dtype.itemsize)

    @functools.cached_property
    def leaves(self) -> list[Leaf]:
        return list(_leaves(self.dtype, "", 0))

    @property
    def unit(self) -> int:
        """The bytes that are counted as one, so that writing each member of a struct is writing it once."""
        return math.gcd(self.dtype.itemsize, *(n for leaf in self.leaves for n in (leaf.offset, leaf.dtype.itemsize)))

    def index(self, given: object) -> tuple[int, ...]:
        """The index of an element as a tuple. An integer is flat, and a negative number counts from the end."""
        parts = tuple(given) if isinstance(given, tuple | list) else (given,)
        if not all(isinstance(part, numbers.Integral) for part in parts):
            raise TraceError(f"an index is an integer or a tuple of integers, not {given!r}")
        shape = self.shape if isinstance(given, tuple | list) else (self.length,)
        if len(parts) != len(shape) or not all(-n <= part < n for part, n in zip(parts, shape, strict=True)):
            raise TraceError(f"`{self.name}` has the shape {self.shape}, so it has no element {given}")
        index = tuple(int(part) % length for part, length in zip(parts, shape, strict=True))
        return index if shape == self.shape else tuple(map(int, np.unravel_index(index[0], self.shape)))

    def element(self, index: tuple[int, ...]) -> range:
        """The addresses of one element."""
        if self.strides is None:
            offset = int(np.ravel_multi_index(index, self.shape)) * self.dtype.itemsize if index else 0
        else:
            offset = self.origin + sum(part * stride for part, stride in zip(index, self.strides, strict=True))
        return range(self.start + offset, self.start + offset + self.dtype.itemsize)

    def index_at(self, address: int) -> tuple[int, ...] | None:
        """The element that holds a byte; None if that lies between the elements."""
        position = (address - self.start) // self.dtype.itemsize
        flat = position if self.strides is None else int(self._flat_indices[position])
        if flat < 0:
            return None
        index = []
        for length in reversed(self.shape):
            flat, part = divmod(flat, length)
            index.append(part)
        return tuple(reversed(index))

    @functools.cached_property
    def _flat_indices(self) -> Values:
        size = self.dtype.itemsize
        indices = np.full(len(self.addresses) // size, -1)
        indices[self.arranged(np.arange(len(indices))).ravel()] = np.arange(self.length)
        return indices

    def arranged(self, values: Values) -> Values:
        """Puts values into the array's shape. They are given in the order of memory, with the gaps of its strides."""
        if self.strides is None or not self.length:
            return values.reshape(self.shape)
        size, values = self.dtype.itemsize, np.ascontiguousarray(values)
        strides = [stride // size * values.itemsize for stride in self.strides]
        return np.lib.stride_tricks.as_strided(values[self.origin // size :], self.shape, strides).copy()

    def part(self, offset: int, data: bytes) -> tuple[str, Any]:
        """The member, such as `.x`, and the value of some bytes of an element. The member is empty for all of it."""
        if len(data) == self.dtype.itemsize:
            return "", value_of(data, self.dtype)
        inside = [leaf for leaf in self.leaves if 0 <= leaf.offset - offset <= len(data) - leaf.dtype.itemsize]
        values = tuple(value_of(data[leaf.offset - offset :], leaf.dtype) for leaf in inside)
        if len(inside) > 1:
            return f"{inside[0].member} to {inside[-1].member}", values
        return (inside[0].member, values[0]) if inside else ("", data)


def dtype_for(type: CType) -> np.dtype[Any]:
    return _BFLOAT16 if type.scalar == "bfloat16" else dtypes.dtype_of(type) if type.size else np.dtype(np.uint8)


def numbers_in(data: bytes | Values, dtype: np.dtype[Any]) -> Values:
    """Some bytes as a flat array, with bfloat16 as float32."""
    values = np.frombuffer(data, dtype)
    return (values.astype(np.uint32) << 16).view(np.float32) if dtype.metadata else values


def value_of(data: bytes, dtype: np.dtype[Any]) -> Any:
    """A number as Python's own, and a struct as a NumPy record."""
    value = numbers_in(data[: dtype.itemsize], dtype)[0]
    return value if dtype.names else value.item()


def spelled(name: str, index: tuple[int, ...]) -> str:
    return f"{name}[{', '.join(map(str, index))}]" if index else name


def _leaves(dtype: np.dtype[Any], member: str, offset: int) -> Iterator[Leaf]:
    if dtype.subdtype:
        for number, index in enumerate(np.ndindex(dtype.shape)):
            yield from _leaves(dtype.base, spelled(member, index), offset + number * dtype.base.itemsize)
    elif dtype.fields:
        for name, (inner, at, *_) in dtype.fields.items():
            yield from _leaves(inner, f"{member}.{name}", offset + at)
    elif dtype.kind == "c":
        half = np.dtype(f"f{dtype.itemsize // 2}")
        yield from (Leaf(f"{member}.real", offset, half), Leaf(f"{member}.imag", offset + half.itemsize, half))
    else:
        yield Leaf(member, offset, dtype)
