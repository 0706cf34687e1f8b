"""`wb.bench`: the time of any Python call, so that a kernel can stand beside a library."""

import sys
import time
from collections.abc import Callable
from contextlib import suppress

from workbench.devices import sampling
from workbench.devices.arrays import as_array
from workbench.devices.cuda import nvidia
from workbench.devices.sampling import StoppingRule
from workbench.devices.wire import Outcome
from workbench.errors import ArgumentError
from workbench.measure.timing import Timing
from workbench.system import processor

_SHORTEST_SAMPLE = 1e-4  # quicker calls are timed in batches


def bench(
    function: Callable[[], object], budget: float = StoppingRule.budget, noise: float = StoppingRule.noise
) -> Timing:
    """Calls a function of no arguments again and again, and waits for the GPU each time. Nothing is restored."""
    if not callable(function) or hasattr(function, "bench"):
        raise ArgumentError(
            "`wb.bench` takes a function such as `lambda: a @ b`; a launch or a host function has its own `bench`"
        )
    rule, array, batch = StoppingRule().changed(budget=budget, noise=noise), None, 1
    with suppress(ArgumentError):
        array = as_array(function())  # the first call may compile or allocate

    def once() -> Outcome:
        nonlocal batch
        _wait_for_gpus()
        start = time.perf_counter()
        for _ in range(calls := batch):
            function()
        _wait_for_gpus()
        seconds = time.perf_counter() - start
        if seconds < _SHORTEST_SAMPLE:
            batch *= 2
        return Outcome((seconds / calls,))

    device, hardware = "cpu", processor.name()
    if array and array.gpu is not None:
        device, hardware = f"cuda:{array.gpu}", nvidia.survey().gpus[array.gpu].name
    name = getattr(function, "__name__", "call").strip("<>")
    return Timing(name, device, hardware, sampling.sample(once, rule).samples, is_call=True)


def _wait_for_gpus() -> None:
    cupy, torch = sys.modules.get("cupy"), sys.modules.get("torch")
    if cupy and nvidia.survey().gpus:
        cupy.cuda.runtime.deviceSynchronize()
    if torch and torch.cuda.is_initialized():
        torch.cuda.synchronize()
