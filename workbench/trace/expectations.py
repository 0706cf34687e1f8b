"""Compares an array with what is expected of it."""

import numpy as np

from workbench.devices.arrays import Array, as_array
from workbench.errors import ArgumentError
from workbench.trace.arrays import Values

RTOL = 1e-5


def numbers(array: Array) -> Values:
    """An array on the host, with bfloat16 as float32."""
    values = array.on_host()
    return (values.view(np.uint16).astype(np.uint32) << 16).view(np.float32) if array.type == "bfloat16" else values


def wanted(name: str, value: object, result: Values) -> Values:
    """The expected value in the result's shape. One number stands for all elements."""
    array = as_array(value)
    values = numbers(array) if array else np.array(value, result.dtype if result.dtype.names else None)
    if values.dtype.names != result.dtype.names or values.dtype.kind in "OUS":
        raise ArgumentError(f"`{name}` holds {result.dtype}, which cannot be compared with {values.dtype}")
    if values.ndim == 0:
        return np.broadcast_to(values, result.shape)
    # A flat array may stand for a matrix, but a matrix not for its transpose.
    if values.size != result.size or (values.shape != result.shape and min(values.ndim, result.ndim) > 1):
        raise ArgumentError(f"`{name}` has the shape {result.shape}, but what is expected of it has {values.shape}")
    return values.reshape(result.shape)


def wrong(got: Values, wanted: Values, rtol: float = RTOL, atol: float = 0) -> Values:
    """Whether each element differs. A struct does if any of its members does."""
    if got.dtype.names:
        members = (wrong(got[each], wanted[each], rtol, atol).reshape(*got.shape, -1) for each in got.dtype.names)
        return np.logical_or.reduce([each.any(axis=-1) for each in members])  # type: ignore[no-any-return]
    if got.dtype.kind not in "fc" and not atol:
        return np.asarray(got != wanted)
    wide, relative = np.result_type(got, wanted, np.float64), rtol if got.dtype.kind in "fc" else 0
    return np.asarray(~np.isclose(got.astype(wide), wanted.astype(wide), relative, atol, equal_nan=True))
