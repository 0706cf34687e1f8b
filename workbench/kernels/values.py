"""Packs a Python value into the bytes of a C type, or says why it does not fit."""

import math
import numbers
import reprlib
import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, NoReturn

import numpy as np

from workbench.core.signatures import CType
from workbench.core.text import plural
from workbench.devices import dtypes
from workbench.devices.arrays import Array, as_array
from workbench.errors import ArgumentError, nearest
from workbench.kernels.pipes import Local, Pipe

_FLOATS = {"float16": "<e", "float32": "<f", "float64": "<d", "bfloat16": "<f"}


class Use(NamedTuple):
    """An array whose address belongs at an offset in the packed bytes."""

    offset: int
    array: Array
    name: str
    pointee: CType


@dataclass
class Packed:
    data: bytearray
    uses: list[Use] = field(default_factory=list)
    scratch: tuple[int, str, int] | None = None
    """The size, name and element size of the shared memory that it points to."""


def pack(name: str, type: CType, value: object) -> Packed:
    packed = Packed(bytearray(type.size))
    _Slot(packed, name, type, 0).fill(value)
    return packed


def describe(value: object) -> str:
    if hasattr(value, "shape") and hasattr(value, "dtype") and value.shape:
        return f"an array of shape {tuple(value.shape)}"
    return "None" if value is None else f"the {type(value).__name__} {reprlib.repr(_plain(value))}"


def _plain(value: Any) -> Any:
    """The value as Python's own, if it is a NumPy scalar or any library's array without dimensions."""
    is_single = getattr(value, "shape", None) == () and not getattr(getattr(value, "dtype", None), "names", None)
    return value.item() if is_single and hasattr(value, "item") else value


class _Slot(NamedTuple):
    packed: Packed
    name: str
    type: CType
    offset: int

    def fill(self, value: Any) -> None:
        kind = self.type.kind
        if kind == "pointer":
            self._pointer(value)
        elif kind == "local":
            self._local(value)
        elif kind == "pipe":
            self._pipe(value)
        elif kind == "scalar":
            number = _plain(value)
            self._put(self._float(number) if self.type.scalar in _FLOATS else self._integer(number))
        elif (
            isinstance(value, np.void | np.ndarray) and value.dtype.kind == "V" and value.size == 1 and kind != "array"
        ):
            self._bytes(np.asarray(value))
        elif kind == "array":
            self._elements(value)
        elif kind in ("record", "union"):
            self._record(_plain(value))
        else:
            self._refuse(describe(value), f"its layout is not known, so pass {self.type.size} bytes as `np.void`")

    def _refuse(self, got: str, fix: str = "") -> NoReturn:
        raise ArgumentError(f"`{self.name}` is `{self.type.spelling}`, but got {got}" + (f"; {fix}" if fix else ""))

    def _put(self, data: bytes) -> None:
        self.packed.data[self.offset : self.offset + len(data)] = data

    def _pointer(self, value: object) -> None:
        pointee = self.type.element
        assert pointee
        if value is None:
            return
        try:
            array = as_array(value)
        except ArgumentError as error:
            self._refuse(str(error))
        if array is None:
            scalar = dtypes.sole_scalar(pointee)
            dtype = f"np.{dtypes.dtype_of(CType('scalar', '', scalar=scalar))}" if scalar else "kernel.dtype(name)"
            if hasattr(value, "to_numpy"):  # a column or a table, of pandas or its kin
                got = f"a {type(value).__name__} of {type(value).__module__.partition('.')[0]}"
                self._refuse(got, f"pass its values, as `np.array(column, {dtype})`; a kernel changes only that copy")
            example = f"np.array(values, {dtype})" if isinstance(value, Sequence) else f"np.zeros(n, {dtype})"
            self._refuse(describe(value), f"pass an array, such as `{example}`")
        if reason := dtypes.mismatch(pointee, array):
            self._refuse(reason)
        if not pointee.const and not array.writable:
            self._refuse("a read-only array", "pass `.copy()` of it, or make the parameter a pointer to const")
        self.packed.uses.append(Use(self.offset, array, self.name, pointee))

    def _local(self, value: object) -> None:
        assert self.type.element
        if not isinstance(value, Local):
            self._refuse(describe(value), "pass the bytes that each work-group needs, as `wb.Local(nbytes)`")
        self.packed.scratch = value.nbytes, self.name, self.type.element.size

    def _pipe(self, value: object) -> None:
        packet = self.type.element
        assert packet
        wanted = dtypes.dtype_of(packet)
        spelled = f"(np.{wanted.base}, {wanted.shape[0]})" if wanted.shape else f"np.{wanted}"
        fix = f"pass `wb.Pipe({'kernel.dtype(name)' if wanted.base.kind == 'V' else spelled}, capacity)`"
        if not isinstance(value, Pipe):
            self._refuse(describe(value), fix)
        one = np.zeros(1, value.dtype)
        if value.dtype.itemsize != packet.size or dtypes.mismatch(packet, Array(one, one.dtype.name)):
            self._refuse(f"a pipe of {value.dtype}", fix)
        memory = Array(value._compacted(), "uint8")
        self.packed.uses.append(Use(self.offset, memory, self.name, CType("opaque", packet.spelling)))

    def _number(self, value: object) -> Any:
        if not isinstance(value, numbers.Real):
            is_array = bool(getattr(value, "shape", None))
            self._refuse(
                describe(value), "pass one number, or make the parameter a pointer" if is_array else "pass a number"
            )
        return value

    def _float(self, value: object) -> bytes:
        try:
            data = struct.pack(_FLOATS[self.type.scalar], float(self._number(value)))
        except OverflowError:
            self._refuse(describe(value), "that is too large for it")
        if self.type.scalar != "bfloat16":
            return data
        bits = int.from_bytes(data, "little")
        return ((bits + 0x7FFF + (bits >> 16 & 1)) >> 16 & 0xFFFF).to_bytes(2, "little")

    def _integer(self, value: object) -> bytes:
        scalar, bits = self.type.scalar, 8 * self.type.size
        if scalar in dtypes.CHARACTERS and isinstance(value, str | bytes) and len(value) == 1:
            value = ord(value)
        number = self._number(value)
        if not isinstance(number, numbers.Integral) and not (math.isfinite(number) and number == math.floor(number)):
            self._refuse(describe(value), "pass a whole number (`//` divides without a fraction)")
        whole = int(number)
        low = 0 if scalar[0] in "ub" else -(1 << bits - 1)
        high = 1 if scalar == "bool" else (1 << bits - scalar.startswith("int")) - 1
        if not low <= whole <= high:
            wider_would_do = 1 < high < 1 << 62 and (whole > 0 or low < 0)
            self._refuse(
                describe(value), f"it holds {low} to {high}" + (", so use a wider type" if wider_would_do else "")
            )
        return (whole % (1 << bits)).to_bytes(bits // 8, "little")

    def _bytes(self, record: np.ndarray[Any, Any]) -> None:
        if record.dtype.names is None and record.nbytes == self.type.size:
            return self._put(record.tobytes())
        if reason := dtypes.mismatch(self.type, Array(record, record.dtype.name)):
            self._refuse(reason.replace("an array of records", "a record"))
        return self._put(record.tobytes())

    def _items(self, value: Any, count: int, what: str) -> Sequence[Any]:
        if isinstance(value, complex):
            value = value.real, value.imag
        elif not isinstance(value, Sequence) and (array := as_array(value)):
            value = value if array.is_tensor else array.on_host()
        if not (isinstance(value, Sequence) or getattr(value, "shape", None)):
            self._refuse(describe(value), f"pass {what}")
        if len(value) != count:
            self._refuse(plural(len(value), "value"), f"pass {what}")
        return value  # type: ignore[no-any-return]

    def _elements(self, value: Any) -> None:
        element, count = self.type.element, self.type.count
        assert element
        if element.scalar in dtypes.CHARACTERS and isinstance(value, str | bytes):
            value = list((value.encode() if isinstance(value, str) else value).ljust(count, b"\0"))
        elif (array := as_array(value)) and array.data.nbytes == self.type.size and not dtypes.mismatch(element, array):
            return self._put(array.on_host().tobytes())
        for index, item in enumerate(self._items(value, count, f"{count} values")):
            _Slot(self.packed, f"{self.name}[{index}]", element, self.offset + index * element.size).fill(item)
        return None

    def _record(self, value: Any) -> None:
        fields = {field.name: field for field in self.type.fields}
        names = ", ".join(f"`{name}`" for name in fields)
        overlapping = len({field.offset for field in fields.values()}) < len(fields)  # as in a union
        if not isinstance(value, Mapping):
            if overlapping:
                self._refuse(describe(value), f"its fields overlap, so pass a dict with some of {names}")
            value = dict(zip(fields, self._items(value, len(fields), f"a dict or tuple of {names}"), strict=True))
        for name in value:
            if name not in fields:
                suggestion = nearest(str(name), fields)
                self._refuse(
                    f"the field `{name}`", f"did you mean `{suggestion}`?" if suggestion else f"its fields are {names}"
                )
        if not overlapping and (missing := [name for name in fields if name not in value]):
            self._refuse(f"no value for `{missing[0]}`", f"its fields are {names}")
        for name, item in value.items():
            _Slot(self.packed, f"{self.name}.{name}", fields[name].type, self.offset + fields[name].offset).fill(item)
