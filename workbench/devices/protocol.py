"""The protocol of a device, which compiles units and runs jobs, and of the backend that opens it."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

from workbench.core.diagnostics import Report, group_of
from workbench.core.options import Tracking
from workbench.core.targets import Target
from workbench.core.unit import Unit
from workbench.devices import limits
from workbench.devices.arrays import Buffer
from workbench.devices.sampling import StoppingRule
from workbench.devices.watching import Watch
from workbench.devices.wire import Binary, Geometry, Outcome, Pointer, ProgramSupport, Scratch
from workbench.frontend.result import Parse


@dataclass(frozen=True)
class Job:
    """A kernel, its launch shape and its bound arguments."""

    binary: Binary
    symbol: str
    geometry: Geometry
    parameters: tuple[bytes, ...]
    pointers: tuple[Pointer, ...]
    buffers: tuple[Buffer, ...]
    owner: object
    """Stands for the module whose variables the kernel sees."""
    timeout: float | None = None
    stream: int | None = None
    """The handle of the stream to launch on, or None for the current stream of the arrays."""
    tracking: Tracking = "budget"
    """How much of the launch the sanitizer follows, on the CPU device."""
    warning_flags: tuple[str, ...] = ()
    scratch: tuple[Scratch, ...] = ()
    progress: Callable[[float], None] | None = None
    """A callback that is told now and then what share of the blocks is done."""
    first_slot: int | None = None
    """The slot of the module's first variable, if the job repeats a program's launch at that program's addresses."""

    def has_failed(self, outcome: Outcome) -> bool:
        severities = (group_of(warning).severity_under(self.warning_flags) for warning in outcome.warnings)
        return bool(outcome.fault) or "error" in severities

    def frozen(self, gpu_inputs: bool = True) -> "Job":
        """The same job on host copies of what a launch could change. Raises OutOfMemoryError.

        Without `gpu_inputs`, GPU arrays that are passed as const stay where they are.
        """
        changing = [b.writable and (gpu_inputs or not b.const or b.views[0][1].gpu is None) for b in self.buffers]
        pairs = list(zip(self.buffers, changing, strict=True))
        # To be of use, they must leave room for the launch's own copies.
        limits.require_memory("copies of the arrays need", sum(b.size * (2 if copied else 1) for b, copied in pairs))
        return replace(self, buffers=tuple(buffer.copy() if copied else buffer for buffer, copied in pairs))


class Queued(NamedTuple):
    """A launch that has been queued."""

    finish: Callable[[], None]
    """Waits for the launch, and brings the module's variables up to date."""
    again: Callable[[], None] | None
    """Queues the same launch with the same addresses at little cost; None if it takes more than that."""


class Device(Hashable, Protocol):
    name: str
    """The name that `--device` takes."""
    location: str
    """The name as a sentence has it, after "ran on"."""
    description: str
    is_gpu: bool
    is_instrumented: bool
    """Whether it is an `InstrumentedDevice`. Any other leaves sanitizing and counting to that one."""
    target: Target | None
    """The limits of the hardware, if it has any of its own."""

    def prepare(self, unit: Unit) -> None:
        """Does ahead of time what would slow down the first compilation."""

    def compile(self, unit: Unit, parse: Parse) -> Binary:
        """Compiles a unit that has been checked. Raises CompileError."""

    def optimized_ptx(self, binary: Binary) -> str:
        """Returns the PTX that a timing runs."""

    def runs_in_process(self, job: Job) -> bool:
        """Returns whether `launch` would run in this process, where nothing can stop or undo it."""

    def can_isolate(self) -> bool:
        """Returns whether work on copies runs in another process, where a fault costs the user nothing."""

    def launch(self, job: Job, keep: bool = True) -> Outcome:
        """Runs the job and waits for it. The user's arrays change only if `keep` is set and it has not failed."""

    def time(self, job: Job, rule: StoppingRule) -> Outcome:
        """Launches on copies until the rule is met, each time from the same values."""

    def enqueue(self, job: Job) -> Queued:
        """Queues the job on its stream and returns at once. Raises LaunchError if the device cannot queue."""

    def program_support(self, target: Target) -> ProgramSupport:
        """Says how to run a program that was checked for a target. Raises LaunchError if the device cannot."""


class InstrumentedDevice(Device, Protocol):
    """A device whose launches run under the sanitizer, as `job.tracking` says, and can be counted."""

    def link(self, parts: Sequence[Binary], report: Report) -> Binary:
        """Joins relocatable binaries into one. Raises CompileError, with the checker's report beside the cause."""

    def count(self, job: Job, most_blocks: int) -> Outcome:
        """Counts what each line does in the binary's machine code, on copies, and may overlook a fault.

        A grid of more than `most_blocks` is sampled.
        """

    def count_branches(self, job: Job, most_blocks: int) -> Outcome:
        """Counts the branches of the code as it is written, in the same way, and checks every access."""

    def watch(self, job: Job, watch: Watch) -> Outcome:
        """Runs the code as it is written on copies, with the same order of events every time, and gives its log."""


class Backend(Protocol):
    """One kind of device. It finds the devices of that kind, and opens them."""

    languages: tuple[str, ...]

    def open(self, index: int) -> Device:
        """Returns the same object for the same device. Raises LaunchError, with the remedy, if it is missing."""

    def automatic(self, unit: Unit | None) -> int | None:
        """Returns the index of the device that `--device auto` should take; None leaves it to another kind."""

    def attached_target(self, unit: Unit) -> Target | None:
        """Returns the target to check a unit for, if this kind has hardware here that decides it."""

    def describe(self) -> list[tuple[str, str]]:
        """Returns the rows for `gpukernel info`: each device's name and description, or why there is none."""
