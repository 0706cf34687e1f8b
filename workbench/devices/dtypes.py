"""C types as NumPy dtypes, and which arrays a pointer takes."""

import functools
from typing import Any

import numpy as np

from workbench.core.signatures import CType, Signature
from workbench.devices.arrays import Array
from workbench.errors import ArgumentError, unknown

DType = np.dtype[Any]

_STORED_AS = {"char": "int8", "uchar": "uint8", "bfloat16": "uint16"}  # NumPy has none of them
_ALSO_TAKEN = {"char": ("int8", "uint8"), "uchar": ("uint8",)}
CHARACTERS = ("char", "uchar")
"""The scalars that take text."""
_PAIRS = {"float32": "complex64", "float64": "complex128"}


@functools.lru_cache(maxsize=1024)
def dtype_of(type: CType) -> DType:
    if type.kind == "scalar":
        return np.dtype(_STORED_AS.get(type.scalar, type.scalar))
    if type.kind == "pointer":
        return np.dtype(np.uintp)
    if type.kind == "array" and type.element and type.element.size:
        return np.dtype((dtype_of(type.element), (type.size // type.element.size,)))
    if type.kind in ("record", "union"):
        layout: Any = {
            "names": [field.name for field in type.fields],
            "formats": [dtype_of(field.type) for field in type.fields],
            "offsets": [field.offset for field in type.fields],
            "itemsize": type.size,
        }
        return np.dtype(layout)  # type: ignore[no-any-return]
    return np.dtype(f"V{type.size}")


def of_parameter(function: Signature, name: str) -> DType:
    """The dtype of a parameter, or of what it points to."""
    types = {parameter.name: parameter.type for parameter in function.parameters}
    if name not in types:
        raise ArgumentError(f"in `{function.name}`, {unknown('parameter', name, filter(None, types))}")
    type = types[name]
    return dtype_of(type.element if type.kind != "array" and type.element else type)


def sole_scalar(type: CType) -> str | None:
    """The one number type that fills all of a type, as `float` fills `float4`."""
    if type.kind == "scalar":
        return type.scalar
    if type.kind == "array" and type.element:
        return sole_scalar(type.element)
    if type.kind == "record" and sum(field.type.size for field in type.fields) == type.size:
        scalars = {sole_scalar(field.type) for field in type.fields}
        return scalars.pop() if len(scalars) == 1 else None
    return None


def mismatch(element: CType, array: Array) -> str | None:
    """The reason why an array cannot hold elements of a type, with the fix; None if it can."""
    dtype, scalar = array.data.dtype, sole_scalar(element)
    if dtype.hasobject:
        return "an array of Python objects; give it a dtype"
    if element.size == 0 or (element.kind == "opaque" and dtype.itemsize in (1, element.size)):
        return None  # `void*`, or a layout that only the user can vouch for
    if dtype.names and element.kind != "scalar":
        if _leaves(dtype) == _leaves(dtype_of(element)) and dtype.itemsize == element.size:
            return None
        fix = f"make it with `kernel.dtype(name)`, which is {dtype_of(element)}"
        return f"an array of records with another layout, {dtype}; {fix}"
    if scalar is None:
        return f"{described(array)}; make an array of records with `kernel.dtype(name)`"
    as_pairs = element.kind != "scalar" and array.type == _PAIRS.get(scalar)
    if not (
        as_pairs or array.type in _ALSO_TAKEN.get(scalar, (scalar,)) or (scalar in CHARACTERS and dtype.kind == "S")
    ):
        wanted = _ALSO_TAKEN.get(scalar, (scalar,))[0]
        fix = f".to(torch.{wanted})" if array.is_tensor or wanted == "bfloat16" else f".astype(np.{wanted})"
        if wanted == "bfloat16" and not array.is_tensor:
            if array.type == "uint16":  # the bits, as `kernel.dtype` offers them
                return None
            fix = f"torch.as_tensor(array){fix}"
        return f"{described(array)}; convert it to {wanted} with `{fix}`"
    if array.data.nbytes % element.size:
        per_element = element.size // dtype.itemsize
        return f"an array of {array.data.size} values; it must have a multiple of {per_element}"
    return None


def described(array: Array) -> str:
    article = "an" if array.type.startswith("int") else "a"
    kind = "tensor" if array.is_tensor else "array"
    return f"an {kind} of records" if array.data.dtype.names else f"{article} {array.type} {kind}"


def _leaves(dtype: DType, offset: int = 0) -> list[tuple[int, DType]]:
    """The numbers in a dtype, and where each is. Field names and nesting do not matter to a kernel."""
    if dtype.subdtype:
        base = dtype.base
        return [leaf for at in range(0, dtype.itemsize, base.itemsize or 1) for leaf in _leaves(base, offset + at)]
    if dtype.fields is None:
        return [(offset, np.dtype(np.int8) if dtype == np.uint8 else dtype)]  # `char` may be either
    return [leaf for field in dtype.fields.values() for leaf in _leaves(field[0], offset + field[1])]
