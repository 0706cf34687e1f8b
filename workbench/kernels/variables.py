"""A module's `__device__`, `__constant__` and `__managed__` variables.

Their one value is kept here, in the user's process, and travels with each launch as its arrays do.
"""

import functools
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from workbench.core.signatures import CType, Variable
from workbench.devices import dtypes
from workbench.devices.arrays import Array, Buffer
from workbench.devices.limits import require_memory
from workbench.devices.wire import Binary
from workbench.errors import ArgumentError, UnknownNameError, unknown
from workbench.kernels import values
from workbench.kernels.compiled import Compiled


class Variables(Mapping[str, Any]):
    __hash__ = object.__hash__  # a device keeps what it has loaded for a module under this object
    __eq__ = object.__eq__

    def __init__(self, compiled: Compiled) -> None:
        self._compiled = compiled
        self._declared = {variable.name: variable for variable in compiled.parse.variables}
        self._memory: dict[str, np.ndarray[Any, Any]] = {}
        self._on_gpu: tuple[Binary, Callable[[], None]] | None = None

    @property
    def _binary(self) -> Binary:
        return self._compiled.binary

    @functools.cached_property
    def _names(self) -> dict[str, str]:
        return {symbol: name for name, symbol in self._binary.symbols.items()}

    def __iter__(self) -> Iterator[str]:
        return iter(self._declared)

    def __len__(self) -> int:
        return len(self._declared)

    def __getitem__(self, name: str) -> Any:
        """A copy of the value: a NumPy scalar, record or array."""
        variable = self._variable(name)
        return np.frombuffer(self._bytes_of(variable).copy(), dtypes.dtype_of(variable.type), 1)[0]

    def __setitem__(self, name: str, value: object) -> None:
        variable = self._variable(name)
        if variable.type.const:
            raise ArgumentError(f"`{name}` is const, so its value is compiled in; drop the `const` to set it")
        packed = values.pack(name, variable.type, value)
        if packed.uses:
            reason = "which has no address between launches; pass it as an argument"
            raise ArgumentError(f"`{packed.uses[0].name}` cannot point to an array, {reason}")
        self._bytes_of(variable)[:] = np.frombuffer(packed.data, np.uint8)

    def __repr__(self) -> str:
        return f"<variables: {', '.join(self) or 'none'}>"

    def buffers(self, binary: Binary, queueing: bool = False) -> tuple[Buffer, ...]:
        """The variables' buffers for a launch. One that is queued behind another of the same binary needs no values."""
        if queueing and self._on_gpu and self._on_gpu[0] is binary:
            return ()
        self._fetch()
        buffers = []
        for symbol, (size, _) in binary.state.items():
            name = self._names.get(symbol, symbol)
            element_size = _innermost(self._declared[name].type).size if name in self._declared else 0
            views = ((0, Array(self._memory_of(symbol, binary), "uint8")),)
            buffers.append(Buffer(name, size, element_size, views, writable=True, symbol=symbol))
        return tuple(buffers)

    def changes(self) -> dict[Variable, bytes]:
        """The values that are no longer the source's own."""
        self._fetch()
        changed = {}
        for name, variable in self._declared.items():
            if (symbol := self._binary.symbols.get(name, "")) in self._memory:
                data, initial = self._memory[symbol].tobytes(), self._binary.state[symbol][1]
                if data != initial.ljust(len(data), b"\0"):
                    changed[variable] = data
        return changed

    def adopt(self, changes: Mapping[Variable, bytes]) -> None:
        """Takes over the values of another build of the source, where a variable still has the same type."""
        for variable, data in changes.items():
            if (
                self._declared.get(variable.name) == variable
                and self._binary.symbols[variable.name] in self._binary.state
            ):
                self._bytes_of(variable)[:] = np.frombuffer(data, np.uint8)

    def left_on_gpu(self, binary: Binary, fetch: Callable[[], None]) -> None:
        """Notes that a queued launch may change the values. `fetch` is called before they are next needed here."""
        if binary.state:
            self._on_gpu = self._on_gpu or (binary, fetch)

    def _fetch(self) -> None:
        pending, self._on_gpu = self._on_gpu, None
        if pending:
            pending[1]()

    def _variable(self, name: str) -> Variable:
        if name not in self._declared:
            raise UnknownNameError(unknown("variable", name, self._declared))
        return self._declared[name]

    def _bytes_of(self, variable: Variable) -> np.ndarray[Any, Any]:
        self._fetch()
        symbol = self._binary.symbols[variable.name]
        if symbol not in self._binary.state:
            raise UnknownNameError(
                f"`{variable.name}` cannot be reached from Python: it is unused or folded away, or starts as an address"
            )
        return self._memory_of(symbol, self._binary)

    def _memory_of(self, symbol: str, binary: Binary) -> np.ndarray[Any, Any]:
        if symbol not in self._memory:
            size, initial = binary.state[symbol]
            require_memory(f"`{self._names.get(symbol, symbol)}` needs", size)
            self._memory[symbol] = np.frombuffer(bytearray(initial.ljust(size, b"\0")), np.uint8)
        return self._memory[symbol]


def _innermost(type: CType) -> CType:
    return _innermost(type.element) if type.kind == "array" and type.element else type
