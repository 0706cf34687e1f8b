"""The CPU device's context. Cells, programs and the tests' stand-in driver all launch through it."""

import ctypes
import functools
import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from workbench import ptx
from workbench.core import targets
from workbench.devices.cpu import budget, children, heap, layout, loading
from workbench.devices.cpu.launch import ChildGrid, NativeLaunch
from workbench.devices.cpu.regions import Region
from workbench.devices.cpu.report.counting import Counting
from workbench.devices.cpu.report.watching import Watching
from workbench.devices.cpu.tracking import TrackedLaunch
from workbench.devices.cpu.translate import ramps
from workbench.devices.cpu.translate.variants import Variant
from workbench.devices.watching import Watch
from workbench.devices.wire import Binary, Geometry, Outcome, Scratch
from workbench.errors import LaunchError
from workbench.system import cores

_DEFAULT_STREAMS = (0, 1, 2)  # the null handle, cudaStreamLegacy and cudaStreamPerThread
_WORTH_A_TRANSLATION = 64  # blocks before a watched one, which then run as quicker code


def is_of_a_library(symbol: str) -> bool:
    """Whether a kernel is Thrust's or CUB's. Those are trusted not to race, and too large to be worth sanitizing."""
    return symbol.startswith(("_ZN3cub", "_ZN6thrust"))


@dataclass(eq=False)
class LoadedModule:
    """A binary whose variables have addresses in a context. Whoever loaded it gives them their memory."""

    binary: Binary
    code: ptx.Module
    first_slot: int

    @functools.cached_property
    def variables(self) -> dict[int, ptx.Variable]:
        """The module's variables in global and constant memory, by slot."""
        return layout.global_slots(self.code, self.code, self.first_slot)

    @functools.cached_property
    def addresses(self) -> dict[str, int]:
        """The address of each variable, by symbol."""
        return {variable.name: layout.slot_start(slot) for slot, variable in self.variables.items()}

    @property
    def slot_count(self) -> int:
        """The slots that the module needs, with room for the tables that the optimiser makes."""
        return len(self.variables) + len(self.code.functions) + 64

    def initial_value(self, variable: ptx.Variable) -> bytes:
        """A variable's first bytes. Zeros follow them."""
        return layout.initial_value(variable, self.addresses)


@dataclass(frozen=True)
class KernelCall:
    """A kernel of a loaded module, with its launch shape and the bytes of its arguments."""

    module: LoadedModule
    symbol: str
    geometry: Geometry
    values: Sequence[bytes | bytearray]
    scratch: Sequence[Scratch] = ()
    names: Mapping[int, tuple[str, int]] = field(default_factory=dict)
    """A name and an element size for some regions, by their starts, for use in this launch's findings."""


class Context:
    """Owns allocations, modules, streams, the heap and the sanitizer's budget."""

    def __init__(
        self,
        work: int = 0,
        first_slot: int = layout.GRID_SLOT + 1,
        processor: str = "native",
        core_count: int | None = None,
        progress: int | None = None,
        lets_warps_meet: bool = False,
        printed_to: int = -1,
    ) -> None:
        """Makes an empty context.

        `work` is the sanitizer's budget, and `progress` the address at which to count finished blocks. Kernels
        print into the file `printed_to`.
        """
        self.regions: dict[int, Region] = {}
        """The regions that kernels can reach, by slot."""
        self.streams = set(_DEFAULT_STREAMS)
        self.heap: heap.Heap | None = None
        """The heap, from the first launch of a kernel that allocates."""
        self.heap_limit = heap.DEFAULT_LIMIT
        self._budget = self._work_left = work
        self._next_slot, self._processor, self._core_count = first_slot, processor, core_count or cores.available()
        self._lets_warps_meet, self._printed_to = lets_warps_meet, printed_to
        self._handles = itertools.count(0x1000, 0x10)
        self._launched: set[tuple[LoadedModule, str]] = set()
        self._progress = ctypes.c_uint64() if progress is None else ctypes.c_uint64.from_address(progress)

    @property
    def finished_blocks(self) -> int:
        """How many blocks of the running launch are done. Another thread may ask."""
        return self._progress.value

    def new_slot(self) -> int:
        """A slot that nothing has used yet."""
        self._next_slot += 1
        return self._next_slot - 1

    def new_handle(self) -> int:
        """A number for a stream or an event."""
        return next(self._handles)

    def create_stream(self) -> int:
        self.streams.add(handle := self.new_handle())
        return handle

    def destroy_stream(self, handle: int) -> bool:
        """Returns whether it was a stream that can be destroyed."""
        if handle in _DEFAULT_STREAMS or handle not in self.streams:
            return False
        self.streams.remove(handle)
        return True

    def load(self, binary: Binary) -> LoadedModule:
        module = LoadedModule(binary, loading.parsed(binary.ptx), self._next_slot)
        self._next_slot += module.slot_count
        return module

    def add(self, region: Region) -> None:
        self.regions[region.slot] = region

    def launch(self, call: KernelCall) -> Outcome:
        """Runs a kernel and the grids that it launches. Raises CompileError or LaunchError if it cannot start."""
        return children.with_children(call, self._launch_grid, targets.named(call.module.binary.architecture))

    def _launch_grid(self, call: KernelCall) -> tuple[Outcome, list[ChildGrid]]:
        work = self._allowance(call)
        if not work:
            outcome = (launch := self.prepare(call, Variant.PLAIN)).run()
            self._forget_unwritten(outcome.written)
            return outcome, launch.children
        sanitized = self.prepare(call, Variant.SANITIZED)
        tracked = TrackedLaunch(
            sanitized,
            functools.partial(self.prepare, call, Variant.PLAIN),
            work,
            functools.partial(self._forget_unwritten, launch=sanitized),
        )
        outcome = tracked.run()
        self._work_left -= tracked.spent
        whole = (slot for slot in outcome.written if (flags := self.regions[slot].defined) and flags.find(b"\0") < 0)
        self._forget_unwritten(whole)
        return outcome, tracked.children

    def count(self, call: KernelCall, variant: Variant, most_blocks: int, copies: Sequence[Region] = ()) -> Outcome:
        """Counts a sample of the blocks. That leaves rubbish in memory, so a caller that needs it gives `copies`."""
        if self.heap and self.heap.state.used:
            raise LaunchError("a launch cannot be counted while blocks of the device's heap are in use")
        kept, self.heap = self.heap, None
        try:
            launch = self.prepare(call, variant, copies)
        finally:
            self.heap = kept
        counting = Counting(launch, most_blocks)
        outcome = replace(launch.run(printing=False), written=())
        if launch.children:
            raise LaunchError("a kernel that launches others cannot be counted")
        return outcome if outcome.fault else replace(outcome, counts=counting.counts())

    def watch(self, call: KernelCall, watch: Watch) -> Outcome:
        """Runs blocks in order on one core, as far as the watch needs."""
        if watch.block is None:  # so it is of global memory
            launch = self.prepare(call, Variant.READS if watch.verb == "read" else Variant.WRITES)
        else:
            launch = self.prepare(call, Variant.STEPPED if watch.steps else Variant.TRACED)
        watching, outcome = Watching(launch, watch), Outcome()
        blocks = range(call.geometry.blocks if watch.block is None else watch.block + 1)
        if watch.block and watch.block >= _WORTH_A_TRANSLATION and launch.is_order_free:
            earlier, blocks = self.prepare(call, Variant.WRITES), blocks[-1:]
            earlier.state.watch = launch.state.watch
            outcome = earlier.run(range(watch.block), printing=False)
        if (watch.addresses or watch.warps) and not outcome.fault:
            outcome = launch.run(blocks, printing=False)
        if launch.children:
            raise LaunchError("a kernel that launches others cannot be traced")
        return Outcome(fault=outcome.fault, log=watching.log())

    def prepare(self, call: KernelCall, variant: Variant, copies: Sequence[Region] = ()) -> NativeLaunch:
        """Lays out a launch of one translation of the kernel, which can then be run many times."""
        module = call.module
        rows = ramps.rows_of(call.geometry.block) if variant.has_ramps else 0
        kernel = loading.load(self._processor, module.binary, call.symbol, variant, module.first_slot, rows)
        assert len(kernel.layout.globals) <= module.slot_count
        regions = [_named(region, call.names) for region in copies or self.regions.values()]
        if kernel.layout.allocates and not self.heap:
            self.heap = heap.Heap(self.heap_limit)
        progress = ctypes.addressof(self._progress)
        return NativeLaunch(
            kernel,
            call.geometry,
            call.values,
            regions,
            self._core_count,
            progress,
            call.scratch,
            self._lets_warps_meet,
            self.heap,
            self._printed_to,
        )

    def _allowance(self, call: KernelCall) -> int:
        """The work that the sanitizer may do on this launch."""
        is_first = (call.module, call.symbol) not in self._launched
        self._launched.add((call.module, call.symbol))
        if is_of_a_library(call.symbol):
            return 0
        return budget.allowance(self._budget, self._work_left, call.geometry, is_first)

    def _forget_unwritten(self, slots: Iterable[int], launch: NativeLaunch | None = None) -> None:
        """Stops following which bytes of some regions have been written: all have, or nobody knows which."""
        for slot in slots:
            self.regions[slot].defined = None
            if launch:
                launch.forget_unwritten(slot)


def _named(region: Region, names: Mapping[int, tuple[str, int]]) -> Region:
    if region.symbol or region.start not in names:
        return region
    name, element_size = names[region.start]
    return replace(region, name=name, element_size=element_size)
