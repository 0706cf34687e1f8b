"""Binds a call's arguments to a kernel's parameters, and its arrays to buffers."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from workbench.core.signatures import Signature
from workbench.core.text import plural
from workbench.devices.arrays import Array, Buffer
from workbench.devices.wire import Pointer, Scratch
from workbench.errors import ArgumentError, unknown
from workbench.kernels import values
from workbench.kernels.values import Packed, Use

Overload = TypeVar("Overload", bound=Signature)
Result = TypeVar("Result")


class BufferBinding(NamedTuple):
    """The position of an array among the buffers."""

    buffer: int
    start: int
    array: Array


class Bound(NamedTuple):
    parameters: tuple[bytes, ...]
    pointers: tuple[Pointer, ...]
    buffers: tuple[Buffer, ...]
    bindings: Mapping[str, BufferBinding]
    """The position of each array, by the name of its parameter or field."""
    scratch: tuple[Scratch, ...]


def in_order(kernel: Signature, positional: Sequence[object], keywords: Mapping[str, object]) -> list[object]:
    """The arguments of a call as one value for each parameter."""
    names = [parameter.name for parameter in kernel.parameters]
    if len(positional) > len(names):
        raise ArgumentError(f"`{kernel}` takes {plural(len(names), 'argument')}, but got {len(positional)}")
    for name in keywords:
        if name not in names:
            raise ArgumentError(f"in `{kernel.name}`, {unknown('parameter', name, filter(None, names))}")
        if names.index(name) < len(positional):
            raise ArgumentError(f"`{name}` is given twice, by position and by name")
    rest = kernel.parameters[len(positional) :]
    if missing := [f"`{p}`" for p in rest if p.name not in keywords and p.default is None]:
        raise ArgumentError(f"`{kernel}` got no argument for {' and '.join(missing)}")
    return [*positional, *(keywords.get(parameter.name, parameter.default) for parameter in rest)]


def bind(kernel: Signature, positional: Sequence[object], keywords: Mapping[str, object]) -> Bound:
    pairs = zip(kernel.parameters, in_order(kernel, positional, keywords), strict=True)
    packed = [values.pack(p.name or f"argument {number}", p.type, value) for number, (p, value) in enumerate(pairs, 1)]
    return of_packed(packed)


def first_fitting(name: str, overloads: Sequence[Overload], bind: Callable[[Overload], Result]) -> Result:
    """What `bind` makes of the first overload for which it raises no ArgumentError."""
    errors = []
    for overload in overloads:
        try:
            return bind(overload)
        except ArgumentError as error:
            errors.append(error)
    if len(errors) == 1:
        raise errors[0].with_traceback(None)
    reasons = "".join(f"\n  {overload}: {error}" for overload, error in zip(overloads, errors, strict=True))
    raise ArgumentError(f"the arguments fit no overload of `{name}`:{reasons}")


def of_packed(packed: Sequence[Packed]) -> Bound:
    uses = [(index, use) for index, parameter in enumerate(packed) for use in parameter.uses]
    pointers: list[Pointer] = []
    buffers: list[Buffer] = []
    bindings: dict[str, BufferBinding] = {}
    for group in _sharing_memory(uses):
        start = min(use.array.address for _, use in group) if len(group) > 1 else None
        views = [(0 if start is None else use.array.address - start, use.array) for _, use in group]
        for (index, use), (at, array) in zip(group, views, strict=True):
            pointers.append(Pointer(index, use.offset, len(buffers), at + (array.layout.origin if array.layout else 0)))
            bindings[use.name] = BufferBinding(len(buffers), at, array)
        first = group[[at for at, _ in views].index(0)][1]
        size = max(at + array.data.nbytes for at, array in views)
        distinct = {(at, array.data.nbytes, array.writable): (at, array) for at, array in views}
        writable = any(array.writable for _, array in views)
        element_size = first.pointee.size or first.array.data.itemsize
        const = all(use.pointee.const for _, use in group)
        buffers.append(Buffer(first.name, size, element_size, tuple(distinct.values()), writable, const=const))
    scratch = tuple(Scratch(index, *parameter.scratch) for index, parameter in enumerate(packed) if parameter.scratch)
    return Bound(tuple(bytes(each.data) for each in packed), tuple(pointers), tuple(buffers), bindings, scratch)


def _sharing_memory(uses: list[tuple[int, Use]]) -> list[list[tuple[int, Use]]]:
    """Groups the arrays that overlap, so that their copies overlap in the same way."""
    groups: list[list[tuple[int, Use]]] = []
    for entry in uses:
        touching = [any(_one_buffer(entry[1], other) for _, other in group) for group in groups]
        merged = [member for group, touches in zip(groups, touching, strict=True) if touches for member in group]
        groups = [group for group, touches in zip(groups, touching, strict=True) if not touches] + [[*merged, entry]]
    return groups


def _one_buffer(first: Use, second: Use) -> bool:
    a, b = first.array, second.array
    if a.gpu != b.gpu or not (a.data.size and b.data.size):
        return False
    if a.contiguous and b.contiguous:
        return bool(a.address < b.address + b.data.nbytes and b.address < a.address + a.data.nbytes)
    if _view(a) == _view(b):
        return True
    if first.pointee.const or second.pointee.const:  # the one that is only read is then a copy from before
        return False
    if np.shares_memory(a.data, b.data):
        raise ArgumentError(
            f"`{second.name}` and `{first.name}` overlap in different orders, and the kernel may write both; "
            "pass `.copy()` of one, or make one a pointer to const"
        )
    return False


def _view(array: Array) -> tuple[object, ...]:
    return array.address, array.data.shape, array.data.strides, array.data.itemsize
