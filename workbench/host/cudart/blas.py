"""cuBLAS's arithmetic, over NumPy. Matrices are column-major."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from workbench.host import numbers
from workbench.host.channel import Channel
from workbench.host.cudart.calls.cublas import Handle, failure
from workbench.host.cudart.operands import Operands
from workbench.host.numbers import Strides

# By `cudaDataType`; and by `cublasComputeType_t`, with the bits of mantissa that the factors are rounded to.
_TYPES = {0: "float32", 1: "float64", 2: "float16", 3: "int8", 10: "int32", 14: "bfloat16"}
_COMPUTATIONS = {64: "float16", 65: "float16", 70: "float64", 71: "float64", 72: "int32", 73: "int32"}
_COMPUTATIONS |= dict.fromkeys((68, 69, 74, 75, 77, 78), "float32")
_FAST = {74: 10, 75: 7, 77: 10}
_TF32_MATH, _TF32_BITS = 3, 10
_RESULTS = ("dot", "nrm2", "asum", "amax")


@dataclass
class BlasCall:
    """One call, whose arguments have been checked. Its factors are read now, unless they are on the device."""

    routine: str
    type: str
    given: dict[str, int]
    handle: Handle
    channel: Channel
    has_tensor_floats: bool

    def __post_init__(self) -> None:
        given = self.given
        if negative := [name for name in ("m", "n", "k", "count") if given.get(name, 0) < 0 and "lda" in given]:
            raise failure("INVALID_VALUE", f"`{negative[0]}` is {given[negative[0]]}")
        if any(given.get(name, 0) not in (0, 1, 2) for name in ("transa", "transb")):
            raise failure("INVALID_VALUE", "an operation is none of `CUBLAS_OP_N`, `CUBLAS_OP_T` and `CUBLAS_OP_C`")
        if self.routine == "gemv" and not (given["incx"] and given["incy"]):
            raise failure("INVALID_VALUE", "an increment is 0")
        known = _COMPUTATIONS | _TYPES
        if any(given.get(name, 0) not in known for name in ("Atype", "Btype", "Ctype", "computation")):
            raise failure("NOT_SUPPORTED", "the CPU device has no complex or 8-bit floats")
        self.type = known[given["computation"]] if "computation" in given else self.type
        for name, (rows, _) in self._stored_shapes().items():
            if (leading := given[f"ld{name.lower()}"]) < max(rows, 1):
                reason = f"`ld{name.lower()}` is {leading}, and `{name}` is stored with {rows} rows"
                raise failure(
                    "INVALID_VALUE", reason, "cuBLAS is column-major: a leading dimension is a column's length"
                )
        names = [name for name in ("alpha", "beta") if name in given and not self.handle.has_device_scalars]
        size = np.dtype(self.type).itemsize
        self._scalars = {name: np.frombuffer(self.channel.read(given[name], size), self.type)[0] for name in names}

    @property
    def waits(self) -> bool:
        """Whether the host gets a result, and so waits for the stream."""
        return self.routine in _RESULTS and not self.handle.has_device_scalars

    def run(self, operands: Operands) -> None:
        self._operands = operands
        routine: Callable[[], Any] = getattr(self, f"_{self.routine}")
        with np.errstate(all="ignore"):
            if self.routine in _RESULTS:
                self._give(routine() if self.given["n"] > 0 else 0)
            elif min(self.given.get(name, 1) for name in ("m", "n", "count")) > 0:
                routine()

    def _gemm(self) -> None:
        bits = _FAST.get(self.given.get("computation", 0))
        if bits is None and self.handle.math & 15 == _TF32_MATH and self.type == "float32":
            bits = _TF32_BITS
        for a, b, c in zip(*map(self._matrices, "ABC"), strict=True):
            product = 0
            if self._scalar("alpha") and self.given["k"]:
                left, right = self._read("A", a), self._read("B", b)
                if bits and self.has_tensor_floats and a.type == "float32":
                    left, right = numbers.rounded(left, bits), numbers.rounded(right, bits)
                product = left @ right
            self._update("C", c, product)

    def _geam(self) -> None:
        terms = (
            self._scalar(factor) * self._read(name, next(self._matrices(name)))
            for factor, name in (("alpha", "A"), ("beta", "B"))
            if self._scalar(factor)
        )
        self._write("C", next(self._matrices("C")), sum(terms))

    def _gemv(self) -> None:
        matrix = self._read("A", next(self._matrices("A")))
        self._update("y", self._vector("y", len(matrix)), matrix @ self._values("x", matrix.shape[1]), "incy")

    def _axpy(self) -> None:
        self._write("y", self._vector("y"), self._scalar("alpha") * self._values("x") + self._values("y"), "incy")

    def _copy(self) -> None:
        self._write("y", self._vector("y"), self._values("x"), "incy")

    def _scal(self) -> None:
        if self.given["incx"] > 0:
            self._write("x", self._vector("x"), self._scalar("alpha") * self._values("x"))

    def _dot(self) -> Any:
        return self._values("x") @ self._values("y")

    def _nrm2(self) -> Any:
        return np.hypot.reduce(self._magnitudes().astype(np.float64))  # without overflow on the way

    def _asum(self) -> Any:
        return self._magnitudes().sum()

    def _amax(self) -> Any:
        return self._magnitudes().argmax() + 1 if self.given["incx"] > 0 else 0

    def _magnitudes(self) -> Any:
        return np.abs(self._values("x")) if self.given["incx"] > 0 else np.zeros(1)

    def _stored_shapes(self) -> dict[str, tuple[int, int]]:
        given = self.given
        if "lda" not in given:
            return {}
        m, n, k = given["m"], given["n"], given.get("k", 0)
        if self.routine == "gemv":
            return {"A": (m, n)}
        a, b = ((m, k), (k, n)) if self.routine == "gemm" else ((m, n), (m, n))
        return {"A": a[::-1] if given["transa"] else a, "B": b[::-1] if given["transb"] else b, "C": (m, n)}

    def _matrices(self, name: str) -> Iterator[Strides]:
        """Each matrix of a batch, after its operation."""
        given, count = self.given, self.given.get("count", 1)
        type = _TYPES[given[f"{name}type"]] if f"{name}type" in given else self.type
        shape, strides = self._stored_shapes()[name], (1, given[f"ld{name.lower()}"])
        order = -1 if given.get(f"trans{name.lower()}") else 1
        first = Strides(given[name], type, shape[::order], strides[::order])
        if "count" in given and f"stride{name}" not in given:
            addresses = self._operands.read(name, Strides(given[name], "uint64", [count], [1])).tolist()
        else:
            addresses = [first.address + i * given.get(f"stride{name}", 0) * first.dtype.itemsize for i in range(count)]
        return (first._replace(address=address) for address in addresses)

    def _vector(self, name: str, length: int | None = None) -> Strides:
        return Strides(self.given[name], self.type, [length or self.given["n"]], [abs(self.given[f"inc{name}"])])

    def _values(self, name: str, length: int | None = None) -> Any:
        return self._read(name, self._vector(name, length))[self._direction(f"inc{name}")]

    def _direction(self, increment: str) -> slice:
        """The slice that puts a vector in order. A negative increment starts from the last element."""
        return slice(None, None, -1 if self.given.get(increment, 1) < 0 else 1)

    def _scalar(self, name: str) -> Any:
        if name in self._scalars:
            return self._scalars[name]
        return self._operands.read(name, Strides(self.given[name], self.type, [1], [1]))[0]

    def _read(self, name: str, place: Strides) -> Any:
        wide = "float32" if self.type == "float16" else self.type
        return numbers.loaded(self._operands.read(name, place), place.type).astype(wide, copy=False)

    def _write(self, name: str, place: Strides, values: Any, increment: str = "") -> None:
        numbers.store(self._operands.write(name, place)[self._direction(increment)], place.type, np.asarray(values))

    def _update(self, name: str, place: Strides, product: Any, increment: str = "") -> None:
        """Stores `alpha * product + beta * old`. With a `beta` of 0 the old values are not read."""
        values = self._scalar("alpha") * product
        if beta := self._scalar("beta"):
            values = values + beta * self._read(name, place)[self._direction(increment)]
        self._write(name, place, values, increment)

    def _give(self, value: Any) -> None:
        result = np.array([value], "int32" if self.routine == "amax" else self.type)
        if self.waits:
            self.channel.write(self.given["result"], result.tobytes())
        else:
            self._write("result", Strides(self.given["result"], result.dtype.name, [1], [1]), result)
