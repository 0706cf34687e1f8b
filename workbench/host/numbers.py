"""Arrays over raw memory, in the element types of libraries and tensors. They are NumPy's or CuPy's alike."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np


class Strides(NamedTuple):
    """The place of an array's elements. The strides count elements, and none is negative."""

    address: int
    type: str
    """A NumPy type's name, or `bfloat16`."""
    shape: Sequence[int]
    strides: Sequence[int]

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type in which the elements are stored."""
        return np.dtype("uint16" if self.type == "bfloat16" else self.type)

    @property
    def size(self) -> int:
        """The bytes from the first element to the end of the last."""
        last = sum((length - 1) * stride for length, stride in zip(self.shape, self.strides, strict=True))
        return (last + 1) * self.dtype.itemsize if all(self.shape) else 0

    @property
    def byte_strides(self) -> list[int]:
        return [stride * self.dtype.itemsize for stride in self.strides]

    def over(self, memory: Any, offset: int = 0) -> Any:
        """The array, in some bytes of the host that hold it from `offset`."""
        return np.ndarray(self.shape, self.dtype, memory, offset, self.byte_strides)


def loaded(stored: Any, type: str) -> Any:
    """The numbers that stored elements stand for."""
    return (stored.astype(np.uint32) << np.uint32(16)).view(np.float32) if type == "bfloat16" else stored


def store(target: Any, type: str, values: Any) -> None:
    """Converts numbers as C++ does, and stores them."""
    with np.errstate(all="ignore"):
        if type == "bfloat16":
            values = rounded(values, 7).view(np.uint32) >> np.uint32(16)
        target[...] = values.astype(target.dtype, copy=False)


def rounded(values: Any, mantissa_bits: int) -> Any:
    """The values as float32, rounded to the nearest with so many bits after the point, and ties to the even one."""
    floats, dropped = values.astype(np.float32), np.uint32(23 - mantissa_bits)
    bits, one = floats.view(np.uint32), np.uint32(1)
    nudge = ((one << dropped - one) - one + (bits >> dropped & one)) * (floats == floats)  # a NaN must not carry
    return ((bits + nudge) >> dropped << dropped).view(np.float32)
