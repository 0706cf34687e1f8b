"""Launches and times a kernel on GPU copies of the arrays that a request holds in shared memory."""

import ctypes
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import replace

from workbench.devices import limits, sampling, wire
from workbench.devices.cuda import gpu
from workbench.devices.cuda.stopwatch import Stopwatch
from workbench.devices.sampling import StoppingRule
from workbench.devices.wire import Extent, LaunchRequest, Outcome

_CHUNK = 16 << 20


def launch(cubin: gpu.LoadedCubin, request: LaunchRequest) -> Outcome:
    with ExitStack() as memory:
        starts, enqueue = _upload(cubin, request, memory)
        with gpu.Interval() as interval:
            enqueue()
        gpu.wait()
        pairs = enumerate(zip(request.extents, starts, strict=True))
        written = tuple(index for index, (extent, start) in pairs if _download(request, extent, start))
        return Outcome((interval.seconds,), written=written)


def time(cubin: gpu.LoadedCubin, request: LaunchRequest, rule: StoppingRule, hertz: float) -> Outcome:
    """Times a launch on copies of its arguments. `hertz` is the clock rate that the GPU has when nothing slows it."""
    with ExitStack() as memory:
        starts, enqueue = _upload(cubin, request, memory)
        stopwatch = memory.enter_context(closing(Stopwatch(rule.warm)))
        changing = [(e, start) for e, start in zip(request.extents, starts, strict=True) if e.writable and not e.const]
        # Every sample starts from the same values. They come from the host if the GPU has no room for a second copy.
        has_room = 2 * sum(extent.size for extent, _ in changing) < gpu.free_bytes()
        restores = []
        for extent, start in changing:
            original = request.address_of(extent)
            if has_room:
                original = memory.enter_context(gpu.allocated(extent.size))
                gpu.copy(original, start, extent.size)
            restores.append((start, original, extent.size))

        def once() -> Outcome:
            while True:
                for restore in restores:
                    gpu.copy(*restore)
                if (seconds := stopwatch.time(enqueue)) is not None:
                    return Outcome((seconds,))

        while not stopwatch.is_settled:  # what it takes to find out whether the gate works must not use up the budget
            first = once()
            if first.samples[0] > rule.budget:
                return first
        outcome = sampling.unthrottled(sampling.sample(once, rule), stopwatch.clock_rates, hertz)
        return replace(outcome, includes_queueing=not stopwatch.is_gated)


def _upload(cubin: gpu.LoadedCubin, request: LaunchRequest, memory: ExitStack) -> tuple[list[int], Callable[[], None]]:
    """Copies the buffers to the GPU. Returns their addresses there, and the function that queues the launch."""
    needed = sum(extent.size for extent in request.extents if not extent.symbol)
    if needed > _CHUNK:
        limits.require_room("copies of the arrays need", needed, gpu.free_bytes(), "the GPU")
    starts = []
    for extent in request.extents:
        symbol = extent.symbol
        starts.append(cubin.address_of(symbol) if symbol else memory.enter_context(gpu.allocated(extent.size)))
        gpu.copy(starts[-1], request.address_of(extent), extent.size)
    parameters = wire.with_addresses(request.parameters, request.pointers, starts)
    return starts, cubin.launcher(request.symbol, request.geometry, parameters)


def _download(request: LaunchRequest, extent: Extent, start: int) -> bool:
    """Copies a buffer back if the kernel may have changed it, and says whether it did so."""
    if not extent.writable or (extent.const and _is_unchanged(request, extent, start)):
        return False
    gpu.copy(request.address_of(extent), start, extent.size)
    return True


def _is_unchanged(request: LaunchRequest, extent: Extent, start: int) -> bool:
    """Compares a buffer with its original, since a kernel can cast `const` away."""
    for offset in range(0, extent.size, _CHUNK):
        chunk = bytearray(min(_CHUNK, extent.size - offset))
        gpu.copy(ctypes.addressof(ctypes.c_char.from_buffer(chunk)), start + offset, len(chunk))
        at = extent.offset + offset
        if chunk != memoryview(request.memory)[at : at + len(chunk)]:
            return False
    return True
