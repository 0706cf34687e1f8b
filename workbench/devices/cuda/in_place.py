"""Launches on the user's own GPU arrays, which only their process can reach."""

import weakref
from collections.abc import Callable
from dataclasses import replace

import cupy
import numpy as np
from cupy.cuda import driver, runtime

from workbench.devices import capture, limits, wire
from workbench.devices.arrays import Buffer
from workbench.devices.cuda import gpu
from workbench.devices.protocol import Job, Queued
from workbench.devices.wire import Outcome
from workbench.errors import LaunchError

ADVICE = (
    "restart Python: after a fault, this process cannot use the GPU again, and its GPU arrays are lost; "
    "then run the kernel with `--device cpu`, which names the line"
)

# Two modules of one source must not share their variables, so each loads the cubin for itself.
_cubins: "weakref.WeakKeyDictionary[object, dict[str, gpu.LoadedCubin]]" = weakref.WeakKeyDictionary()


class _OnGpu:
    """A buffer that is the user's own GPU memory. Only a strided array is copied, into C order."""

    def __init__(self, buffer: Buffer) -> None:
        self.buffer = buffer
        start, self._array = buffer.views[0]
        self._packed = self._array.data if self._array.contiguous else cupy.ascontiguousarray(self._array.data)
        self.address: int = self._packed.data.ptr - start

    def download(self) -> None:
        """Queues what brings the kernel's changes to the user's array."""
        if self.buffer.writable and not self.buffer.const:
            if not self._array.contiguous:
                self._array.data[...] = self._packed
            for _, view in self.buffer.views:
                view.note_change()

    def commit(self) -> None:
        """Does nothing, since the array has its new values already."""


class _FromHost:
    """A module's variable, or an array from elsewhere, which is copied to the GPU and back."""

    def __init__(self, buffer: Buffer, cubin: gpu.LoadedCubin) -> None:
        self.buffer = buffer
        limits.require_memory(f"a copy of `{buffer.name}` needs", buffer.size * (2 if buffer.const else 1))
        self._before = np.zeros(buffer.size, np.uint8)
        self._after = np.empty_like(self._before) if buffer.const else self._before
        buffer.read_into(self._before)
        self._memory = cupy.cuda.alloc(0 if buffer.symbol else max(buffer.size, 1))
        self.address: int = cubin.address_of(buffer.symbol) if buffer.symbol else self._memory.ptr
        gpu.copy(self.address, self._before.ctypes.data, buffer.size)

    def download(self) -> None:
        """Queues the copy back to the host."""
        if self.buffer.writable:
            gpu.copy(self._after.ctypes.data, self.address, self.buffer.size)

    def commit(self) -> None:
        """Changes the user's array, after a wait. One that was passed as const changes only if its bytes did."""
        if self.buffer.writable and not (self.buffer.const and np.array_equal(self._before, self._after)):
            self.buffer.write_from(self._after)


def launch(index: int, job: Job) -> Outcome:
    """Runs the job, and waits once. Nothing is copied but host arrays, strided arrays and the user's variables."""
    is_started = False
    with capture.c_output() as stdout:
        try:
            with gpu.using(index, _stream(index, job)):
                placed, start = _set_up(index, job)
                with gpu.Interval() as interval:
                    is_started = True
                    start()
                for each in placed:
                    each.download()
                gpu.wait()
                outcome = Outcome((interval.seconds,))
                for each in placed:
                    each.commit()
        except gpu.ERRORS as error:
            if not is_started:
                raise _earlier_fault(error, index) from None
            outcome = Outcome(fault=gpu.fault(error, index, ADVICE))
    return replace(outcome, stdout=stdout.getvalue())


def enqueue(index: int, job: Job) -> Queued:
    """Queues the job and returns at once. The module's variables stay on the GPU until they are asked for."""
    try:
        with gpu.using(index, _stream(index, job)):
            placed, start = _set_up(index, job)
            start()
            for array in (each for each in placed if not each.buffer.symbol):
                array.download()
            context = driver.ctxGetCurrent()
    except gpu.ERRORS as error:
        raise _earlier_fault(error, index) from None
    variables = [each for each in placed if each.buffer.symbol]

    def fetch_variables() -> None:
        try:
            with gpu.using(index):
                runtime.deviceSynchronize()  # later launches may have gone to other streams
                for variable in variables:
                    variable.download()
                gpu.wait()
        except gpu.ERRORS as error:
            raise _earlier_fault(error, index) from None
        for variable in variables:
            variable.commit()

    current_context = driver.ctxGetCurrent

    def again() -> None:
        try:
            if current_context() == context:
                return start()
            with gpu.using(index, cupy.cuda.get_current_stream(index).ptr):  # another GPU is current, or none
                return start()
        except gpu.ERRORS as error:
            raise _earlier_fault(error, index) from None

    is_direct = job.stream is None and not job.binary.state and all(b.views[0][1].contiguous for b in job.buffers)
    return Queued(fetch_variables, again if is_direct else None)


def _earlier_fault(error: Exception, index: int) -> LaunchError:
    """The error for a call that failed before its own kernel could have run."""
    fault = gpu.fault(error, index, ADVICE)
    return LaunchError(f"earlier work of this process {fault.message}; {ADVICE}")


def _stream(index: int, job: Job) -> int:
    if job.stream is not None:
        return job.stream
    streams = (array.stream for buffer in job.buffers for _, array in buffer.views if array.gpu == index)
    return int(next(streams, cupy.cuda.get_current_stream(index).ptr))


def _set_up(index: int, job: Job) -> tuple[list[_OnGpu | _FromHost], Callable[[], None]]:
    """Puts the buffers on the GPU. Returns them, and the function that queues the launch."""
    cubins = _cubins.setdefault(job.owner, {})
    if job.binary.key not in cubins:
        cubins[job.binary.key] = gpu.LoadedCubin(job.binary.image)
    cubin = cubins[job.binary.key]
    placed = [_OnGpu(b) if b.views[0][1].gpu == index else _FromHost(b, cubin) for b in job.buffers]
    parameters = wire.with_addresses(job.parameters, job.pointers, [each.address for each in placed])
    return placed, cubin.launcher(job.symbol, job.geometry, parameters)
