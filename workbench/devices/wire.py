"""What a device and its child process exchange. Nothing here needs NumPy, so a child need not load it."""

import ctypes
import functools
import math
import mmap
from collections import OrderedDict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple, TypeVar

from workbench.core.diagnostics import Diagnostic
from workbench.core.languages import Terms
from workbench.core.signatures import Signature, Variable
from workbench.core.source import Source
from workbench.core.unit import Unit
from workbench.devices.counts import Counts
from workbench.devices.machine_code import MachineCode
from workbench.devices.watching import Log
from workbench.errors import OptionError, WorkbenchError
from workbench.ptx import Module
from workbench.system import cache
from workbench.toolchain.clang import Intermediate

Triple = tuple[int, int, int]

OUTPUT_LIMIT = 1 << 20
"""Bytes that one launch may print; the size of a GPU's own printf buffer."""
OUTPUT_CUT = f"[the output was cut at {OUTPUT_LIMIT >> 20} MiB]\n"
MARGIN = 1024
"""Bytes around each buffer, which the CPU device's vector loads may reach into. The first holds its progress."""
RELOCATED = 0
"""The number of the one binary that all of a program's relocatable device code is linked into. Sources count from 1."""


class Geometry(NamedTuple):
    grid: Triple
    block: Triple
    shared_bytes: int
    cooperative: bool = False

    @property
    def blocks(self) -> int:
        return math.prod(self.grid)

    def including(self, scratch: "tuple[Scratch, ...]") -> "Geometry":
        """A copy that includes the shared memory that arguments ask for."""
        return self._replace(shared_bytes=self.shared_bytes + sum(each.size for each in scratch))


class Entry(NamedTuple):
    """A kernel in a binary."""

    symbol: str
    static_shared_bytes: int
    most_threads: int | None
    synchronizes_grid: bool
    required_block: tuple[int, ...] | None = None

    @classmethod
    def of(cls, module: Module, symbol: str) -> "Entry":
        synchronizes = any("%envreg1" in function.symbols for function in module.reached_from(symbol)[0])
        kernel = module.functions[symbol]
        return cls(symbol, module.static_shared_bytes(symbol), kernel.most_threads, synchronizes, kernel.required_block)


@dataclass(frozen=True)
class Binary:
    """A compiled unit. It is plain data: a child that has lost it is simply given it again."""

    key: str
    ptx: str = field(repr=False)
    image: bytes = field(repr=False)
    """The bytes that a driver loads: a cubin, or a line of options and an OpenCL source."""
    entries: Mapping[Signature, Entry]
    symbols: Mapping[str, str]
    """The symbols of the variables, by their names in the source."""
    state: Mapping[str, tuple[int, bytes]]
    """The size and initial value of each variable that lasts between launches, by symbol."""
    sources: Mapping[str, Source]
    """The user's sources, by the paths that the PTX calls them."""
    intermediate: Intermediate | None = None
    """The LLVM IR, on the CPU device. If there is one, `ptx` is its literal kind, which the sanitizer runs."""
    warnings: tuple[Diagnostic, ...] = ()
    managed: frozenset[str] = frozenset()
    """The symbols of the `__managed__` variables."""
    terms: Terms = field(default_factory=Terms)
    """The words in which findings are to be given."""
    keep_in: str | None = None
    """The folder of `--keep`."""
    machine_code: MachineCode | None = field(default=None, repr=False)
    """The same unit as NVIDIA's tools build it, which is what a profile counts."""
    architecture: str = "sm_75"
    """The target whose limits hold for the launches that its kernels make."""

    @classmethod
    def of(
        cls,
        unit: Unit,
        text: str,
        module: Module,
        symbols: Mapping[Signature | Variable, str],
        state: Mapping[str, tuple[int, bytes]],
        sources: Mapping[str, Source],
        cubin: bytes = b"",
        intermediate: Intermediate | None = None,
    ) -> "Binary":
        entries = {
            kernel: Entry.of(module, symbol)
            for kernel, symbol in symbols.items()
            if isinstance(kernel, Signature) and symbol in module.functions
        }
        variables = {v.name: symbol for v, symbol in symbols.items() if isinstance(v, Variable)}
        managed = sorted(symbol for v, symbol in symbols.items() if isinstance(v, Variable) and v.is_managed)
        return cls(
            key=cache.digest((text, cubin, sources, intermediate, managed, unit.lang, unit.options.keep_in)),
            ptx=text,
            image=cubin,
            entries=entries,
            symbols=variables,
            state=state,
            sources=sources,
            intermediate=intermediate,
            managed=frozenset(managed),
            terms=unit.language.terms,
            keep_in=unit.options.keep_in,
            architecture=unit.target.cuda_arch,
        )

    def for_counting(self, code: MachineCode | None) -> "Binary":
        return replace(self, key=cache.digest((self.key, code.ptx)), machine_code=code) if code else self

    def keep_file(self, name: str, contents: str | bytes) -> None:
        """Writes a file into the folder of `--keep`, if there is one."""
        if self.keep_in is None or not contents:
            return
        try:
            Path(self.keep_in).mkdir(parents=True, exist_ok=True)
            Path(self.keep_in, name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
        except OSError as error:
            raise OptionError(f"`--keep` cannot write to `{self.keep_in}`: {error.strerror}") from None


class Pointer(NamedTuple):
    """Eight bytes of a parameter, which the device fills with an address."""

    parameter: int
    offset: int
    buffer: int
    displacement: int


class Scratch(NamedTuple):
    """A parameter that points to shared memory of its own."""

    parameter: int
    size: int
    name: str
    element_size: int


class Extent(NamedTuple):
    """The position of a buffer in the memory that parent and child share."""

    offset: int
    size: int
    writable: bool
    name: str
    element_size: int
    symbol: str | None
    const: bool
    start: int | None


@dataclass(frozen=True)
class LaunchRequest:
    binary_key: str
    symbol: str
    geometry: Geometry
    parameters: tuple[bytes, ...]
    pointers: tuple[Pointer, ...]
    scratch: tuple[Scratch, ...]
    extents: tuple[Extent, ...]
    arena: int
    """The file descriptor of the shared memory."""
    arena_size: int
    lets_warps_meet: bool = False
    """Whether whole warps at different barriers meet, as on the hardware, and are no fault."""
    first_slot: int | None = None
    printed_to: int = -1

    @property
    def memory(self) -> mmap.mmap:
        return _mapped(self.arena, self.arena_size)[0]

    @property
    def address(self) -> int:
        return _mapped(self.arena, self.arena_size)[1]

    def address_of(self, extent: Extent) -> int:
        return self.address + extent.offset


@functools.lru_cache(maxsize=1)
def _mapped(descriptor: int, size: int) -> tuple[mmap.mmap, int]:
    memory = mmap.mmap(descriptor, size, mmap.MAP_SHARED | mmap.MAP_POPULATE)
    return memory, ctypes.addressof(ctypes.c_char.from_buffer(memory))


def with_addresses(parameters: tuple[bytes, ...], pointers: tuple[Pointer, ...], starts: list[int]) -> list[bytearray]:
    filled = [bytearray(parameter) for parameter in parameters]
    for parameter, offset, buffer, displacement in pointers:
        filled[parameter][offset : offset + 8] = (starts[buffer] + displacement).to_bytes(8, "little")
    return filled


@dataclass(frozen=True)
class Outcome:
    samples: tuple[float, ...] = ()
    """The measured times in seconds: one for a launch, and several for a timing."""
    stdout: str = ""
    written: tuple[int, ...] = ()
    """The buffers that may have changed, by index; inside the CPU device, by slot."""
    fault: Diagnostic | None = None
    """The error that stopped the launch. It has no line if it concerns the kernel as a whole."""
    warnings: tuple[Diagnostic, ...] = ()
    tracked_blocks: int | None = None
    """How many blocks the sanitizer followed to their end, or None if it was off."""
    optimized_part: tuple[int, float] | None = None
    """If the sanitizer stopped early: how many blocks then ran as optimised code, and their seconds."""
    footprint: tuple[tuple[int, int, int], ...] = ()
    """The start, the end and the `abi.Touch` of each span that tracked blocks touched, in regions that ask for it."""
    throttled: int = 0
    """How many samples were dropped because the GPU had slowed its clock."""
    clock_share: float = 1.0
    """The GPU's clock rate during the samples, as a share of its full rate, if it was throttled throughout."""
    includes_queueing: bool = False
    """Whether the samples include the host's time to queue the launch."""
    counts: Counts | None = None
    log: Log | None = None


class ProgramSupport(NamedTuple):
    """How a program with a `main()` is built and started for a device."""

    nvcc: Path | None
    """The compiler that links it with NVIDIA's runtime; None if the workbench's own runtime serves it."""
    architecture: str
    environment: Mapping[str, str]
    """The variables to add to its environment."""


class NotLoadedError(WorkbenchError):
    """A child lacks a request's binary, and must be given it."""


K = TypeVar("K")
V = TypeVar("V")


class Recent(OrderedDict[K, V]):
    """An LRU cache, such as of the kernels that a child has loaded."""

    def __init__(self, limit: int = 64) -> None:
        super().__init__()
        self.limit = limit

    def find(self, key: K) -> V | None:
        if key in self:
            self.move_to_end(key)
        return self.get(key)

    def require(self, key: K) -> V:
        if (value := self.find(key)) is None:
            raise NotLoadedError
        return value

    def keep(self, key: K, value: V) -> V:
        self[key] = value
        if len(self) > self.limit:
            self.popitem(last=False)
        return value
