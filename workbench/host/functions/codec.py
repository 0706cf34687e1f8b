"""Packs a host function's arguments into the stream that its C++ reads, and makes Python values of its results."""

import ctypes
import importlib.util
import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from workbench.core.signatures import NULL, CType, HostSignature
from workbench.devices import dtypes
from workbench.devices.arrays import Array, Strided, as_array
from workbench.errors import ArgumentError
from workbench.host.functions.wire import MOST_DIMENSIONS, TENSOR_TYPES, Returned, TensorView
from workbench.host.numbers import Strides
from workbench.kernels import arguments, values
from workbench.kernels.arguments import Bound
from workbench.kernels.values import Packed, Use


class TensorArgument(NamedTuple):
    name: str
    given: Any
    array: Array


class Arguments(NamedTuple):
    bound: Bound
    tensors: tuple[TensorArgument, ...]


def word(number: int) -> bytes:
    return number.to_bytes(8, "little")


def key(name: str, earlier: int = 0) -> bytes:
    """The bytes that name what C++ has offered, if so many `earlier` offers have the same name."""
    text = name.encode() + b"\0"
    return word(earlier) + word(len(text)) + text


def bind(function: HostSignature, positional: Sequence[object], keywords: Mapping[str, object]) -> Arguments:
    packer = _Packer()
    packer.parts.append(Packed(bytearray(key(function.symbol, function.earlier_bindings or 0))))
    pairs = zip(function.parameters, arguments.in_order(function, positional, keywords), strict=True)
    for number, (parameter, value) in enumerate(pairs, 1):
        packer.add(parameter.name or f"argument {number}", parameter.type, None if value is NULL else value)
    return Arguments(arguments.of_packed(packer.parts), tuple(packer.tensors))


class _Packer:
    def __init__(self) -> None:
        self.parts: list[Packed] = []
        self.tensors: list[TensorArgument] = []

    def add(self, name: str, type: CType, value: Any) -> None:
        if type.kind == "tensor":
            self._tensor(name, type, value)
        elif type.kind == "string":
            text = self._required(name, type, value, isinstance(value, str | bytes), "a string")
            data = text.encode() if isinstance(text, str) else text
            self.parts.append(Packed(bytearray(word(len(data)) + data)))
        elif type.kind in ("sequence", "optional"):
            assert type.element
            items = ([] if value is None else [value]) if type.kind == "optional" else value
            self._required(name, type, value, isinstance(items, list | tuple | range) or np.ndim(items) > 0, "a list")
            self.parts.append(Packed(bytearray(word(len(items)))))
            for index, item in enumerate(items):
                self.add(name if type.kind == "optional" else f"{name}[{index}]", type.element, item)
        else:
            is_default_stream = type.spelling.endswith("Stream_t") and isinstance(value, int) and not value
            self.parts.append(values.pack(name, type, None if is_default_stream else value))

    def _required(self, name: str, type: CType, value: Any, fits: bool, wanted: str) -> Any:
        if not fits:
            raise ArgumentError(f"`{name}` is `{type.spelling}`, but got {values.describe(value)}; pass {wanted}")
        return value

    def _tensor(self, name: str, type: CType, value: Any) -> None:
        array = as_array(value)
        self._required(name, type, value, array is not None, "a tensor")
        assert array
        data = array.data
        self._required(name, type, value, array.type in TENSOR_TYPES, f"a tensor of real numbers, not of {array.type}")
        self._required(name, type, value, data.ndim <= MOST_DIMENSIONS, f"at most {MOST_DIMENSIONS} dimensions")
        self._required(name, type, value, min(data.strides, default=0) >= 0, "an array whose strides are not negative")
        strides = value.stride() if array.is_tensor else tuple(each // data.itemsize for each in data.strides)
        packed = Packed(bytearray(TensorView(0, array.type, data.shape, strides).pack()))
        if data.size:
            span = array if array.contiguous else as_array(Strided(value))
            assert span
            packed.uses.append(Use(0, span, name, CType("scalar", array.type, data.itemsize, array.type)))
        self.parts.append(packed)
        self.tensors.append(TensorArgument(name, value, array))


def plain(type: CType, data: bytes) -> object:
    """A number as Python's own, and a struct as a NumPy record."""
    if type.scalar == "bfloat16":
        type, data = replace(type, scalar="float32"), bytes(2) + data
    value = np.frombuffer(bytearray(data), dtypes.dtype_of(type), 1)[0]
    return value.item() if type.kind == "scalar" else value


class Results:
    """Makes the tensors that a call has returned, of the library and on the device of those that it was given."""

    def __init__(self, given: Arguments, descriptor: int, offsets: Sequence[int] | None) -> None:
        """`offsets` are those of the buffers in the arena's file, if the call was made on copies of the arguments."""
        self._given, self._descriptor, self._offsets = given, descriptor, offsets
        arrays = [tensor.array for tensor in given.tensors]
        self._gpu = next((array.gpu for array in arrays if array.gpu is not None), None)
        self._as_torch = any(array.is_tensor for array in arrays) if arrays else _has_torch()

    def tensor(self, view: TensorView, returned: Returned) -> Any:
        place, offset = Strides(*view[:4]), returned.offset
        if returned.on_gpu is not None:
            return self._of_cupy(returned.on_gpu, view.type)
        if returned.buffer is not None:
            if self._offsets is None:
                return self._view_of_argument(place, returned.buffer, offset)
            offset += self._offsets[returned.buffer]
        if not self._as_torch:
            array = place.over(memory := np.empty(place.size, np.uint8))
            self._read(memory.ctypes.data, place.size, offset)
            return array if self._gpu is None or not view.is_cuda else sys.modules["cupy"].asarray(array)
        import torch

        tensor = torch.empty_strided(view.shape, view.strides, dtype=getattr(torch, view.type), device="cpu")
        self._read(tensor.data_ptr(), place.size, offset)
        return tensor if self._gpu is None or not view.is_cuda else tensor.cuda(self._gpu)

    def _read(self, address: int, size: int, offset: int) -> None:
        done = 0
        while done < size:  # one read gives at most 2 GiB
            rest = (ctypes.c_char * (size - done)).from_address(address + done)
            done += os.preadv(self._descriptor, [rest], offset + done)

    def _of_cupy(self, array: Any, type: str) -> Any:
        if not self._as_torch:
            return array
        import torch

        return (
            torch.from_dlpack(array.view(np.int16)).view(torch.bfloat16)
            if type == "bfloat16"
            else torch.from_dlpack(array)
        )

    def _view_of_argument(self, place: Strides, buffer: int, offset: int) -> Any:
        """The argument itself, or else a view of it."""
        bindings = self._given.bound.bindings
        inside = [
            each for each in self._given.tensors if each.name in bindings and bindings[each.name].buffer == buffer
        ]
        candidates = [each for each in inside if each.array.type == place.type]
        if not candidates:
            raise ArgumentError("the function returns a tensor over the memory of an argument of another type")
        for name, given, array in candidates:
            has_same_shape = array.data.shape == place.shape and list(array.data.strides) == place.byte_strides
            if has_same_shape and bindings[name].start == offset:
                return given
        name, given, array = min(candidates, key=lambda each: bindings[each.name].start)
        skipped = (offset - bindings[name].start) // place.dtype.itemsize
        if array.is_tensor:
            return given.as_strided(place.shape, place.strides, given.storage_offset() + skipped)
        library = np if array.gpu is None else sys.modules["cupy"]
        first = bindings[name].array.data.reshape(-1)[skipped:]
        return library.lib.stride_tricks.as_strided(first, place.shape, place.byte_strides)


def _has_torch() -> bool:
    return "torch" in sys.modules or importlib.util.find_spec("torch") is not None
