"""Makes launches that can be traced from the snapshots of a program or a host function."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from workbench import devices
from workbench.devices.arrays import Array, Buffer
from workbench.devices.protocol import Job
from workbench.devices.wire import RELOCATED, Binary
from workbench.errors import TraceError
from workbench.host.events import Snapshot
from workbench.kernels import compiled
from workbench.kernels.arguments import Bound
from workbench.trace.arrays import TracedArray
from workbench.trace.launch import TracedLaunch

if TYPE_CHECKING:
    from workbench.host.runnable import Runnable


def launches(
    runnable: "Runnable", snapshots: Sequence[Snapshot], arrays: Sequence[TracedArray] = (), are_apart: bool = False
) -> list[TracedLaunch]:
    """The launch of each snapshot.

    `arrays` are a host function's own. Launches that `are_apart` each belong to a trace of their own.
    """

    @functools.cache
    def binary(source: int) -> Binary:
        if source != RELOCATED:
            return compiled.with_debug_info(runnable.parts[source - 1])
        return devices.instrumented().link(list(map(compiled.with_debug_info, runnable.parts)), runnable.report)

    return [
        TracedLaunch(
            each.kernel,
            0 if are_apart else number,
            functools.partial(_job, runnable, each, binary),
            lambda places: arrays,
        )
        for number, each in enumerate(snapshots)
    ]


def _job(runnable: "Runnable", snapshot: Snapshot, binary: Callable[[int], Binary]) -> Job:
    if snapshot.refusal:
        raise TraceError(f"a launch of `{snapshot.kernel}` cannot be traced: {snapshot.refusal}")
    buffers = []
    for each in snapshot.contents:
        views = ((0, Array(np.frombuffer(each.data or b"", np.uint8), "uint8")),)
        size, symbol = views[0][1].data.size, each.symbol or None
        buffers.append(Buffer(each.name, size, each.element_size, views, each.writable, symbol, start=each.start))
    options = runnable.unit.options
    return Job(
        binary=binary(snapshot.source),
        symbol=snapshot.symbol,
        geometry=snapshot.geometry,
        parameters=snapshot.arguments,
        pointers=(),
        buffers=tuple(buffers),
        owner=None,
        timeout=options.timeout,
        tracking=options.tracking,
        warning_flags=options.warnings,
        first_slot=snapshot.first_slot,
    )


def arguments(bound: Bound, snapshots: Sequence[Snapshot], copies: Mapping[int, int]) -> list[TracedArray]:
    """A host function's arrays. One that is only copied to or from the device stands for that copy.

    `copies` has the address of the other end of each such copy, by the address of the argument's.
    """
    starts = [each.start for each in snapshots[0].contents if each.is_argument]
    words = {
        word
        for snapshot in snapshots
        for value in snapshot.arguments
        for word in memoryview(value)[: len(value) // 8 * 8].cast("Q")
    }
    arrays = []
    for name, (buffer, offset, array) in bound.bindings.items() if starts else ():
        start = starts[buffer] + offset
        is_passed = any(0 <= word - start < array.data.nbytes for word in words)
        arrays.append(TracedArray.of_argument(name, start if is_passed else copies.get(start, start), array))
    return arrays
