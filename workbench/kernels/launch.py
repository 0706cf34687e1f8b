"""A kernel with its launch shape, ready for arguments."""

import sys
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from workbench.core import interrupts, session
from workbench.devices import limits
from workbench.devices.arrays import Array
from workbench.devices.protocol import Job
from workbench.devices.sampling import StoppingRule
from workbench.devices.wire import Geometry
from workbench.errors import LaunchError
from workbench.kernels import shapes
from workbench.kernels.prepared import Prepared, Run
from workbench.measure.profile import Profile
from workbench.measure.timing import Timing
from workbench.trace.trace import Trace

if TYPE_CHECKING:
    from workbench.kernels.module import Kernel

PROFILED_BLOCKS = 1024


@dataclass(frozen=True, repr=False)
class Launch:
    """A kernel and its launch shape.

    Call it with the kernel's arguments, by position or by name. It waits, and arrays are updated in place.
    """

    _kernel: "Kernel"
    _geometry: Geometry
    _rule: StoppingRule = field(default_factory=StoppingRule)
    _stream: int | None = None
    _profiled_blocks: int = PROFILED_BLOCKS

    @interrupts.briefly
    def __call__(self, /, *arguments: object, **keywords: object) -> Run:
        return _warned(self._prepare(arguments, keywords).run())

    @interrupts.briefly
    def sanitize(self, /, *arguments: object, **keywords: object) -> Run:
        """Runs on copies on the CPU device, with every block under the sanitizer."""
        return _warned(self._prepare(arguments, keywords).instrumented("all").run(keep=False))

    @interrupts.briefly
    def bench(self, /, *arguments: object, **keywords: object) -> Timing:
        """Times the kernel on copies, starting from the same values each time."""
        return self._prepare(arguments, keywords).time(self._rule)

    @interrupts.briefly
    def profile(self, /, *arguments: object, **keywords: object) -> Profile:
        """Counts what each line does, on copies on the CPU device."""
        return self._prepare(arguments, keywords).profile(self._profiled_blocks)

    def trace(self, /, *arguments: object, **keywords: object) -> Trace:
        """Says which thread read or wrote each element and from what, and steps through a block. It works on copies."""
        return self._prepare(arguments, keywords).trace()

    def enqueue(self, /, *arguments: object, **keywords: object) -> None:
        """Queues the kernel on the current stream of its GPU arrays, and does not wait."""
        key = None if keywords or self._stream is not None else _fingerprint(self._geometry, arguments)
        if again := self._kernel._repeats.get(key):
            return again()
        prepared = self._prepare(arguments, keywords, queueing=True)
        queued = prepared.device.enqueue(prepared.job)
        self._kernel.module.variables.left_on_gpu(prepared.job.binary, queued.finish)
        if key and queued.again:
            self._kernel._repeats.keep(key, queued.again)
        return None

    def using(
        self,
        *,
        budget: float | None = None,
        noise: float | None = None,
        warm: bool | None = None,
        stream: Any = None,
        blocks: int | None = None,
    ) -> "Launch":
        """A copy of this launch with other settings.

        A timing ends after `budget` seconds, or once its median is known to within the share `noise`; `warm` keeps a
        GPU's L2 cache between its samples. `stream` is CuPy's or torch's. A profile counts at most `blocks` blocks.
        """
        launch = replace(self, _rule=self._rule.changed(warm, budget=budget, noise=noise))
        if blocks is not None:
            launch = replace(launch, _profiled_blocks=shapes.count("number of blocks", blocks, least=1))
        if stream is not None:
            handle = getattr(stream, "ptr", getattr(stream, "cuda_stream", stream))
            if not isinstance(handle, int):
                raise LaunchError(f"a stream is CuPy's or torch's, or a handle, not {type(stream).__name__}")
            launch = replace(launch, _stream=handle)
        return launch

    def __repr__(self) -> str:
        return self._kernel.name + limits.as_written(self._geometry)

    def _prepare(self, arguments: Sequence[object], keywords: Mapping[str, object], queueing: bool = False) -> Prepared:
        call, variables = self._kernel._resolve(arguments, keywords), self._kernel.module.variables
        unit, binary = call.compiled.unit, call.compiled.binary
        if call.signature.symbol in call.compiled.poisoned:
            lack = f"which {unit.target.name} lacks; `--emulate-fp64` would allow it"
            raise LaunchError(f"`{call.signature.name}` is poisoned: it reaches `double`, {lack}")
        if call.signature not in binary.entries:
            raise LaunchError(f"the compiler produced no code for `{call.signature.name}`")
        entry = binary.entries[call.signature]
        parameters, pointers, buffers, bindings, scratch = call.bound
        for name, binding in bindings.items():
            if not binding.array.contiguous:
                session.current.remark(_on_own_strides(name, binding.array, (*arguments, *keywords.values())), 5)
        for target in filter(None, (unit.target, call.compiled.device.target)):
            limits.check(self._geometry.including(scratch), target, unit.language.terms, entry)
        buffers += variables.buffers(binary, queueing)
        job = Job(
            binary=binary,
            symbol=entry.symbol,
            geometry=self._geometry._replace(cooperative=entry.synchronizes_grid),
            parameters=parameters,
            pointers=pointers,
            buffers=buffers,
            owner=variables,
            timeout=unit.options.timeout,
            stream=self._stream,
            tracking=unit.options.tracking,
            warning_flags=unit.options.warnings,
            scratch=scratch,
        )
        return Prepared(call, job)


def _warned(run: Run) -> Run:
    session.current.warn(run.report, stacklevel=5)
    session.current.remark(run.coverage and f"in `{run.kernel}`, {run.coverage}", stacklevel=5)
    return run


def _on_own_strides(name: str, array: Array, arguments: Sequence[object]) -> str:
    """A warning if an array that is passed as its C-order copy comes with the strides of the original."""
    items = (item for each in arguments for item in (each if isinstance(each, tuple | list) else (each,)))
    numbers = {int(item) for item in items if isinstance(item, int | np.integer)}
    strides = tuple(stride // array.data.itemsize for stride in array.data.strides)
    if not numbers.issuperset(strides):
        return ""
    return (
        f"`{name}` is not contiguous, so the kernel gets a copy in C order, but the arguments hold its own strides "
        f"{strides}; if the kernel uses those, pass `wb.Strided({name})`"
    )


def _fingerprint(geometry: Geometry, arguments: Sequence[Any]) -> Hashable:
    """A key of all that binding looks at, if the arguments are numbers and CuPy's arrays.

    It costs far less than binding.
    """
    array = getattr(sys.modules.get("cupy"), "ndarray", None)
    key: list[object] = [geometry]
    for each in arguments:
        if type(each) is array:
            key += each.data.ptr, each.dtype, each.shape, each.strides
        elif isinstance(each, int | float | np.number):
            key += type(each), each or str(each)  # -0.0 equals 0.0
        else:
            return None
    return tuple(key)
