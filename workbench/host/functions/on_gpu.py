"""Calls a host function that nvcc has built into a library. shim/library.cpp is the other end.

That happens in a child process, on managed copies of the arrays; or in the user's own, which alone reaches GPU arrays.
"""

import ctypes
import functools
import mmap
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import cupy
import numpy as np
from cupy.cuda import runtime

from workbench import ptx
from workbench.devices import capture
from workbench.devices.arrays import Buffer
from workbench.devices.cuda import gpu, in_place
from workbench.errors import LaunchError
from workbench.host.channel import WORDS, ApiCall, Channel
from workbench.host.events import Output, Plan
from workbench.host.functions import tensors
from workbench.host.functions.wire import TENSOR_VIEW, CallOutcome, CallRequest, Reader, Returned, TensorView
from workbench.host.gpu_server import GpuServer
from workbench.host.numbers import Strides
from workbench.system import serving

_Serve = ctypes.CFUNCTYPE(ctypes.c_uint64, ctypes.c_char_p, ctypes.POINTER(ctypes.c_uint64))


class GpuChild:
    def call(self, plan: Plan, request: CallRequest) -> CallOutcome:
        """Makes a call on the arrays in the arena, on the first GPU that this process sees."""
        with mmap.mmap(plan.memory, request.arena_size) as arena, _using(0):
            copies = [_Managed(extent.size) for extent in request.extents]
            places = [slice(extent.offset, extent.offset + extent.size) for extent in request.extents]
            for copy, place in zip(copies, places, strict=True):
                copy.bytes[:] = np.frombuffer(arena[place], np.uint8)
                copy.prefetch(0)
            spans = [range(copy.address, copy.address + len(copy.bytes)) for copy in copies]
            outcome = _library(plan.executable).call(plan, request, spans, serving.notify, is_in_place=False)
            for copy, place, extent in zip(copies, places, request.extents, strict=True):
                if outcome.results is not None and not extent.const:
                    arena[place] = copy.bytes
        return outcome


def call_in_process(
    index: int, plan: Plan, request: CallRequest, buffers: Sequence[Buffer], hear: Callable[[object], None]
) -> tuple[CallOutcome, dict[int, Any]]:
    """Makes a call on the user's own GPU arrays. Returns its outcome, and the bytes of each buffer that was copied."""
    with _using(index):
        copies, spans = {}, []
        for number, buffer in enumerate(buffers):
            start, array = buffer.views[0]
            if array.gpu == index and array.contiguous:
                address = array.address - start
            else:
                copies[number] = _Managed(buffer.size)
                buffer.read_into(copies[number].bytes)
                address = copies[number].address
            spans.append(range(address, address + buffer.size))
        runtime.deviceSynchronize()  # the arrays may still be being written, on any stream
        outcome = _library(plan.executable).call(plan, request, spans, hear, is_in_place=True)
        if outcome.results is None:
            return outcome, {}
        for number, buffer in enumerate(buffers):
            # A tensor's version stays, as under PyTorch's own bindings: nothing tells whether it was written.
            for _, array in buffer.views if number not in {*copies, *request.tensors} and not buffer.const else ():
                array.note_change()
        return outcome, {number: copy.bytes.copy() for number, copy in copies.items()}


@contextmanager
def _using(index: int) -> Iterator[None]:
    try:
        with gpu.using(index):
            yield
    except gpu.ERRORS as error:
        raise LaunchError(
            f"earlier work of this process {gpu.fault(error, index, '').message}; {in_place.ADVICE}"
        ) from None


class _Managed:
    """Memory that both the host and the GPU can use."""

    def __init__(self, size: int) -> None:
        self._memory = cupy.cuda.malloc_managed(max(size, 1))
        self.address: int = self._memory.ptr
        self.bytes = _host_bytes(self.address, size)

    def prefetch(self, index: int) -> None:
        """Moves it to the GPU, so that a kernel's time is not that of page faults. Not every system can."""
        with suppress(*gpu.ERRORS):
            runtime.memPrefetchAsync(self.address, len(self.bytes), index, 0)
        runtime.deviceSynchronize()


def _host_bytes(address: int, size: int) -> Any:
    return np.ctypeslib.as_array((ctypes.c_uint8 * size).from_address(address))


class _OwnMemory:
    """The part of a channel that a server needs, for code in this very process."""

    read = staticmethod(ctypes.string_at)


class _Library:
    """A shared library of host functions. It stays loaded, so its statics and tensors last from call to call."""

    def __init__(self, path: Path) -> None:
        self._enter = ctypes.CDLL(str(path)).gpukernel_call
        self.kernel_names: dict[int, str] = {}
        self.tensors: dict[int, Any] = {}
        """The allocation of each tensor that C++ holds, by its address."""

    def call(
        self, plan: Plan, request: CallRequest, spans: list[range], tell: Callable[[object], None], is_in_place: bool
    ) -> CallOutcome:
        server, failures = _CallServer(plan, self, request, spans, is_in_place), list[BaseException]()
        server.tell = tell

        def serve(name: bytes, words: Any) -> int:
            try:
                return server.answer(ApiCall(name.decode(), tuple(words[:WORDS]), ()))
            except BaseException as failure:  # it cannot pass through C++
                failures.append(failure)
                return 0

        with capture.c_output() as stdout:
            self._enter(_Serve(serve), ctypes.c_size_t(request.size))
        tell(Output("stdout", stdout.getvalue()))
        if failures and not server.has_faulted:
            raise failures[0]
        return server.outcome


_library = functools.cache(_Library)


class _CallServer(GpuServer):
    def __init__(
        self, plan: Plan, library: _Library, request: CallRequest, spans: list[range], is_in_place: bool
    ) -> None:
        super().__init__(plan, cast(Channel, _OwnMemory()))
        self.names, self._tensors = library.kernel_names, library.tensors
        self._request, self._spans, self._is_in_place = request, spans, is_in_place
        self._end = request.arena_size
        self.outcome = CallOutcome()
        if is_in_place:
            self.advice = in_place.ADVICE

    def arguments(self, address: int) -> None:
        ctypes.memmove(address, self._request.stream([span.start for span in self._spans]), self._request.size)

    def throwing(self) -> None:
        """Does nothing: without a call stack, the line of a `throw` cannot be found."""

    def exited(self, code: int) -> None:
        self.outcome = CallOutcome(exit_code=code % 256)

    def raised(self, text: int, length: int, error: int) -> None:
        self.note_fault(error)
        self.outcome = CallOutcome(exception=ctypes.string_at(text, length).decode(errors="replace"))

    def returned(self, address: int, size: int, error: int, nanoseconds: int) -> None:
        self.note_fault(error)
        if not self.has_faulted:
            results, found = ctypes.string_at(address, size), list[Returned]()
            Reader(results, lambda *_: None, lambda view: found.append(self._located(view))).value(self._request.result)
            self.outcome = replace(self.outcome, seconds=nanoseconds * 1e-9, results=results, tensors=found)

    def _located(self, view: TensorView) -> Returned:
        for number, span in enumerate(self._spans):
            if view.address in span:
                return Returned(number, view.address - span.start)
        if view.is_cuda and self._is_in_place:
            return Returned(None, 0, self._on_gpu(view))
        size = Strides(*view[:4]).size
        data = np.empty(size, np.uint8)
        gpu.copy(data.ctypes.data, view.address, size)
        gpu.wait()
        offset, self._end = self._end, ptx.align(self._end + size, mmap.PAGESIZE)
        with open(os.dup(self.plan.memory), "r+b") as arena:
            arena.seek(offset)
            arena.write(data.data)
        return Returned(None, offset)

    def allocate_tensor(self, size: int) -> int:
        try:
            memory = cupy.cuda.alloc(size) if self._is_in_place else cupy.cuda.malloc_managed(size)
        except gpu.ERRORS:
            return 0
        self._tensors[memory.ptr] = memory
        return int(memory.ptr)

    def free_tensor(self, address: int) -> None:
        del self._tensors[address]

    def copy_tensor(self, to: int, source: int) -> None:
        tensors.copy(self._opened, _view_at(to), _view_at(source))

    def fill_tensor(self, to: int, how: int, scalars: int) -> None:
        tensors.fill(self._opened, _view_at(to), how, ctypes.string_at(scalars, tensors.SCALARS.size))

    @contextmanager
    def _opened(self, view: TensorView, is_written: bool) -> Iterator[Any]:
        place = Strides(*view[:4])
        yield self._on_gpu(view) if view.is_cuda else place.over(_host_bytes(view.address, place.size))

    def _on_gpu(self, view: TensorView) -> Any:
        """A CuPy array that keeps the tensor's allocation alive."""
        place = Strides(*view[:4])
        owner = next((each for start, each in self._tensors.items() if 0 <= view.address - start < each.mem.size), None)
        memory = cupy.cuda.UnownedMemory(view.address, place.size, owner, runtime.getDevice())
        return cupy.ndarray(place.shape, place.dtype, cupy.cuda.MemoryPointer(memory, 0), place.byte_strides)


def _view_at(address: int) -> TensorView:
    view = TensorView.unpack(ctypes.string_at(address, TENSOR_VIEW.size))
    assert view
    return view
