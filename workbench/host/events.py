"""What the helper is asked to run, and what it tells the notebook's process while it does."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from workbench.core.source import Source
from workbench.core.targets import Target
from workbench.devices.wire import Binary, Geometry, Triple
from workbench.measure.profile import Profile, Subject

if TYPE_CHECKING:
    from workbench.trace.trace import Trace


class Profiling(NamedTuple):
    """How a program's launches are to be counted."""

    subjects: Mapping[int, Subject]
    """The subject of each binary's profiles, by the binary's number."""
    most_blocks: int
    counts_branches: bool


@dataclass(frozen=True)
class Plan:
    """All that the helper needs to start a program and to serve it."""

    executable: Path
    memory: int
    """The descriptor of the file in which the device's allocations are to lie."""
    printed_to: int
    """The descriptor of the file into which kernels print."""
    arguments: tuple[str, ...]
    folder: str
    environment: Mapping[str, str]
    sources: Mapping[str, Source]
    """The user's sources, by the paths that compilers know them by."""
    binary_keys: Mapping[int, str]
    """The device half of each source, by its number. Only the CPU device needs them."""
    target: Target
    work: int
    """The sanitizer's budget for the whole program."""
    lets_warps_meet: bool
    """Whether whole warps at different barriers meet, as on the hardware, and are no fault."""
    has_per_thread_streams: bool
    """Whether stream 0 is the calling thread's own, and not the legacy default stream."""
    spelling: str
    """The prefix of the program's runtime calls: `cuda` or `hip`."""
    wrapper: tuple[str, ...] = ()
    """A profiler's command, which starts the program in its turn."""
    profiling: Profiling | None = None
    takes_snapshots: bool = False
    name: str = "./program"
    """What the program is told that it is called."""
    stdin: bytes | Path | int = b""
    """The input itself, or its file, or a descriptor that the helper has."""
    asks_for_input: bool = False
    """Whether to say when the program is about to wait for input."""
    outputs: Mapping[str, int] = field(default_factory=dict)
    """The descriptors to which `stdout` and `stderr` go as they are. Without one, a stream is sent as text."""
    binaries: Mapping[int, Binary] = field(default_factory=dict)
    """The binaries that `binary_keys` names. The helper fills this in."""


class Started(NamedTuple):
    pid: int


class Output(NamedTuple):
    stream: str
    text: str


class AwaitsInput(NamedTuple):
    """The program is about to read its standard input, which has nothing."""


class Remark(NamedTuple):
    """Something that a reader of the results must know, and that is no finding."""

    text: str


class Advancing(NamedTuple):
    """The progress of a long step."""

    what: str
    share: float | None


class LaunchRecord(NamedTuple):
    kernel: str
    grid: Triple
    block: Triple
    seconds: float
    tracked_blocks: int = 0
    """How many of its blocks the sanitizer followed. Their time is part of `seconds`."""
    is_of_a_library: bool = False
    """Whether the kernel is Thrust's or CUB's, which the sanitizer never follows."""
    profile: Profile | None = None
    """Its counts, advice and estimate, with `--profile` on the CPU device. Launches that are alike share one."""
    stream: int = 0
    """The handle of its stream, on the CPU device."""
    trace: "Trace | None" = None
    """Its trace, with `--trace` on the CPU device."""


class Profiled(NamedTuple):
    """Says which profile the next launch has. Each is sent only once."""

    number: int
    profile: Profile | None


class SavedAllocation(NamedTuple):
    """An allocation before a launch."""

    start: int
    name: str
    symbol: str
    element_size: int
    writable: bool
    is_argument: bool
    data: bytes | None
    """Its bytes. The helper sends None if they are the same as in the last snapshot."""


class Snapshot(NamedTuple):
    """All that it takes to run the next launch again."""

    kernel: str
    source: int
    first_slot: int
    symbol: str
    geometry: Geometry
    arguments: tuple[bytes, ...]
    contents: tuple[SavedAllocation, ...]
    refusal: str
    """The reason why it has no contents, if it has none."""


class Copied(NamedTuple):
    """A host function has copied one of its arrays to or from other memory of the device's."""

    argument: int
    other: int
