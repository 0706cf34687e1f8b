"""Fills and copies a tensor's elements for C++. Both devices do that with arrays, NumPy's or CuPy's."""

import math
import struct
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from workbench.host import numbers
from workbench.host.functions.wire import TensorView

SCALARS = struct.Struct("<qqdqqd")
"""Two of `c10::Scalar`: whether it is an integer, and its value as that and as a double."""
_CONSTANT, _RANGE, _UNIFORM, _NORMAL = range(4)  # as `gpukernel::Filling` has them

Opener = Callable[[TensorView, bool], AbstractContextManager[Any]]
"""Gives a tensor's stored elements for a `with` block, given whether that writes them."""


def copy(opened: Opener, to: TensorView, source: TensorView) -> None:
    with opened(source, False) as elements, opened(to, True) as target:
        if to.type == source.type:
            target[...] = _beside(target, elements)
        else:
            numbers.store(target, to.type, numbers.loaded(_beside(target, elements), source.type))


def fill(opened: Opener, to: TensorView, how: int, scalars: bytes) -> None:
    fields = SCALARS.unpack(scalars)
    first, second = (integer if is_integer else real for is_integer, integer, real in (fields[:3], fields[3:]))
    if how == _CONSTANT:
        values = np.array([first]).reshape([1] * len(to.shape))
    elif how == _RANGE:
        values = (first + second * np.arange(math.prod(to.shape))).reshape(to.shape)
    else:
        draw = np.random.default_rng()
        values = draw.random(to.shape, np.float32) if how == _UNIFORM else draw.standard_normal(to.shape)
    with opened(to, True) as target:
        numbers.store(target, to.type, _beside(target, np.asarray(values)))


def _beside(target: Any, values: Any) -> Any:
    """The values on the device that the target is on."""
    if isinstance(target, np.ndarray):
        return values if isinstance(values, np.ndarray) else values.get()
    import cupy

    return cupy.asarray(values)
