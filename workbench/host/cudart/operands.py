"""The device memory that one call of a library uses. It is checked as a kernel's accesses are."""

import itertools
from typing import Any

import numpy as np

from workbench.devices.cpu.abi import Touch
from workbench.host import codes
from workbench.host.channel import Order
from workbench.host.cudart.footprints import Footprint
from workbench.host.cudart.memory import Block
from workbench.host.cudart.state import State
from workbench.host.numbers import Strides

_MOST_RUNS = 1024  # of one operand; a footprint that is cut short can only hide a conflict


class IllegalAddress(Exception):
    """An operand lies outside device memory. That has been reported, and the device has faulted."""


class Operands:
    """A `with` block in which a call takes its arrays. At its end, the call is queued on its stream."""

    def __init__(self, state: State, stream: int) -> None:
        self._state, self._stream = state, stream
        self._spans: list[tuple[int, int, int]] = []

    def __enter__(self) -> "Operands":
        self._state.kernels.synchronize_mirrors(Order.COPY_OUT)
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> bool:
        if not error_type:
            self._state.kernels.synchronize_mirrors(Order.COPY_IN)
            self._state.checker.issue(self._state.call_name, self._stream, Footprint.of(self._spans))
        return error_type is IllegalAddress

    def read(self, name: str, place: Strides, is_only_copied: bool = False) -> Any:
        block, array, flags = self._take(name, place, Touch.READ)
        if flags is not None and not is_only_copied and self._state.copier.reports_unwritten and not flags.all():
            self._state.server.report(
                "warning",
                "uninitialized-read",
                f"{self._state.call_name} reads {_quoted(name)} where nothing has written",
                notes=block.notes(),
                help="`cudaMalloc` does not clear memory; fill it first, with `cudaMemset`, a copy or a kernel",
            )
        return array

    def write(self, name: str, place: Strides) -> Any:
        """The array, all of which then counts as written."""
        _, array, flags = self._take(name, place, Touch.WRITE)
        if flags is not None:
            flags[...] = 255
        return array

    def _take(self, name: str, place: Strides, way: Touch) -> tuple[Block, Any, Any]:
        """The allocation, the array, and a flag for each of its bytes if some may be unwritten."""
        state, address = self._state, self._state.kernels.device_address(place.address)
        block = state.kernels.memory.find(address)
        if not block or block.freed is not None or not 0 <= address - block.start <= block.size - place.size:
            self._fault(name, place, block, address)
            raise IllegalAddress
        start = address - block.start
        self._spans += (state.kernels.as_host_sees((*run, way.value)) for run in _runs(place, address))
        array, flags = place.over(state.server.channel.memory, block.offset + start), None
        if block.defined:
            flags = np.ndarray((*place.shape, array.itemsize), np.uint8, block.defined, start, (*place.byte_strides, 1))
        return block, array, flags

    def _fault(self, name: str, place: Strides, block: Block | None, address: int) -> None:
        state, label, advice = self._state, None, None
        if not block:
            what, advice = f"is given {_quoted(name)} outside device memory", "copy it to memory from `cudaMalloc`"
        elif block.freed is not None:
            what = f"is given {_quoted(name)} after it was freed"
        else:
            what = f"reaches outside {_quoted(name)}"
            advice = "matrices are column-major; check the sizes and leading dimensions"
            label = f"it covers {place.size:,} bytes, and has {max(block.start + block.size - address, 0):,}"
        notes = block.notes() if block else ()
        state.server.report(
            "error", "out-of-bounds", f"{state.call_name} {what}", label=label, notes=notes, help=advice
        )
        state.fault, state.copier.reports_unwritten = codes.of("IllegalAddress"), False


def _quoted(name: str) -> str:
    return name if " " in name else f"`{name}`"


def _runs(place: Strides, address: int) -> list[tuple[int, int]]:
    """The stretches of memory that an array fills."""
    axes = sorted((stride, length) for stride, length in zip(place.byte_strides, place.shape, strict=True) if stride)
    width = place.dtype.itemsize
    while axes and (axes[0][0] == width or axes[0][1] == 1):
        width *= axes.pop(0)[1]
    offsets = itertools.product(*(range(0, stride * min(length, _MOST_RUNS), stride) for stride, length in axes[::-1]))
    return [(address + sum(each), address + sum(each) + width) for each in itertools.islice(offsets, _MOST_RUNS)]
