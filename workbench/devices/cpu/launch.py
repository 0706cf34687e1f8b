"""A kernel that is loaded, and one launch of it with its memory laid out."""

import ctypes
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

from workbench import ptx
from workbench.core.diagnostics import Diagnostic
from workbench.devices import printed, wire
from workbench.devices.cpu import abi, layout
from workbench.devices.cpu.heap import Heap
from workbench.devices.cpu.layout import Layout
from workbench.devices.cpu.native import Toolchain
from workbench.devices.cpu.regions import Region, address_of
from workbench.devices.cpu.report.allocations import Allocation, source_name
from workbench.devices.cpu.report.findings import Reporter
from workbench.devices.cpu.report.sites import Sites
from workbench.devices.cpu.translate import emit
from workbench.devices.cpu.translate.instruction_counts import InstructionCounts
from workbench.devices.cpu.translate.segments import Segments
from workbench.devices.cpu.translate.variants import Variant
from workbench.devices.wire import MARGIN, Binary, Geometry, Outcome, Scratch
from workbench.errors import LaunchError
from workbench.toolchain import sass

_GRID_WORKSPACE_BYTES = 8
_WIDEST_ACCESS = 32


class ChildGrid(NamedTuple):
    """A launch that a kernel has made."""

    kernel: int
    """The address of its kernel."""
    geometry: Geometry
    parameters: bytes
    stream: int
    placed: Callable[[Diagnostic], Diagnostic]
    """Moves a diagnostic to the line of the launch."""


class _Memory:
    """Bytes with a fixed address and margins."""

    def __init__(self, size: int, initial: bytes | bytearray = b"") -> None:
        self._storage = ctypes.create_string_buffer(size + 3 * MARGIN)
        self.address = ptx.align(ctypes.addressof(self._storage) + MARGIN, MARGIN)
        ctypes.memmove(self.address, bytes(initial), len(initial))


class NativeKernel:
    """One translation of a kernel, compiled and loaded."""

    def __init__(
        self,
        layout: Layout,
        binary: Binary,
        variant: Variant,
        toolchain: Toolchain,
        machine_blocks: Sequence[sass.BasicBlock] = (),
        rows: int = 0,
    ) -> None:
        """`machine_blocks` is the kernel's SASS, if the layout is of the binary's machine code."""
        self.compiler = binary.machine_code.compiler if binary.machine_code and machine_blocks else ""
        self.layout, self.terms, self.observers = layout, binary.terms, variant.observers
        self.sites = Sites(binary.sources, has_marks=binary.intermediate is not None)
        self.instruction_counts = InstructionCounts(self.sites, machine_blocks)
        self.shape_of = binary.intermediate.shape_of if binary.intermediate else lambda symbol: ()
        self.runtime = toolchain.runtime
        if layout.allocates or self.observers & (abi.Observers.COUNTERS | abi.Observers.TRACER):
            _ = toolchain.extras
        self.segments = Segments()
        text = emit.translate(layout, self.sites, self.instruction_counts, variant, self.segments, rows)
        binary.keep_file(f"{layout.kernel.name[:200]}.{variant.name.lower()}.cpp", text)
        self._library = toolchain.load(text)
        self.entry = ctypes.cast(self._library["kernel"], ctypes.c_void_p).value
        self.constants = {
            v.name: _Memory(v.size, layout.initial_value(v)) for v in layout.globals.values() if not v.is_state
        }
        """The constants that the compiler made: strings, tables and vtables.

        The user's variables come with each launch.
        """


class NativeLaunch:
    """A kernel with its memory laid out for the runtime. It can be run many times."""

    def __init__(
        self,
        kernel: NativeKernel,
        geometry: Geometry,
        values: Sequence[bytes | bytearray],
        regions: Sequence[Region],
        cores: int,
        progress: int,
        scratch: Sequence[Scratch] = (),
        lets_warps_meet: bool = False,
        heap: Heap | None = None,
        printed_to: int = -1,
    ) -> None:
        """Prepares one launch. `progress` is the address of the counter of finished blocks."""
        self.kernel, self.geometry, self._given = kernel, geometry, regions
        self._heap, self.children = heap, list[ChildGrid]()
        self._output = printed.memory_of(printed_to)
        self._owned: list[_Memory] = []
        self._require_whole_grid_to_fit()
        values, self._scratch = list(values), scratch
        for slot, each in enumerate(scratch, len(kernel.layout.static_shared) + 1):
            values[each.parameter] = layout.shared_start(slot).to_bytes(8, "little")
        self._regions = [*regions, *self._own_memory(values)]
        count = max(region.slot for region in self._regions) + 2
        table = (abi.Region * count)()
        for region in self._regions:
            assert (region.address - region.start) % _WIDEST_ACCESS == 0
            size = 0 if region.is_freed else region.size
            table[region.slot] = abi.Region(
                start=region.start,
                size=size,
                writable_size=size if region.writable else 0,
                data=region.address,
                watched=region.writable and not region.is_input,
                has_footprint=region.has_footprint,
                defined=address_of(region.defined) if region.defined else None,
            )
        self._shared: list[Allocation] = []
        shared, shared_bytes = self._shared_regions()
        has_reserved = layout.RESERVED_SHARED in kernel.layout.static_shared
        self._is_sanitized = abi.Observers.RACE_CHECKER in kernel.observers
        has_footprint = self._is_sanitized and any(region.has_footprint for region in regions)
        self._warnings: dict[tuple[int, int, int], abi.Finding] = {}
        self._tracked_blocks = 0
        self._has_shared_cores = False
        """Whether the speculation so far has used several, after which a finding's details are not to be trusted."""
        self.seconds = 0.0
        """The time of all its runs."""
        self.state = abi.LaunchState(
            kernel=kernel.entry,
            grid=geometry.grid,
            block=geometry.block,
            parameters=table[layout.PARAMETER_SLOT].data,
            regions=table,
            region_count=count,
            shared=(abi.Region * len(shared))(*shared),
            shared_count=len(shared),
            shared_bytes=shared_bytes,
            zeroed_shared_bytes=layout.RESERVED_SHARED.size if has_reserved else 0,
            dynamic_shared_bytes=geometry.shared_bytes,
            cores=1 if heap and (kernel.layout.allocates or kernel.layout.frees) else cores,
            heap=ctypes.pointer(heap.state) if heap else None,
            output=address_of(self._output),
            progress=ctypes.pointer(ctypes.c_uint64.from_address(progress)),
            observers=kernel.observers | (abi.Observers.FOOTPRINTS if has_footprint else 0),
            lets_warps_meet=lets_warps_meet,
            is_order_free=self.is_order_free,
        )

    @cached_property
    def allocations(self) -> list[Allocation]:
        """The launch's memory, as findings and counts name it."""
        return [*(region.described() for region in self._regions), *self._shared]

    @property
    def work_left(self) -> int:
        """The part of the sanitizer's budget that the last run has left."""
        return 0 if self.state.is_out_of_work else max(int(self.state.work_left), 0)

    @property
    def finished_blocks(self) -> int:
        return int(self.state.progress.contents.value)

    @property
    def is_order_free(self) -> bool:
        return self.kernel.layout.is_order_free and not self._heap

    @property
    def is_in_doubt(self) -> bool:
        """Whether a speculation has met something that only a run on one core can judge."""
        state = self.state
        return bool(state.is_in_doubt or state.fault.kind or self._warnings or state.is_out_of_work)

    def begin_speculation(self) -> None:
        self.state.observers |= abi.Observers.SPECULATION

    def have_cores_overlapped(self) -> bool:
        return bool(self.kernel.runtime.have_cores_overlapped())

    def end_speculation(self, undoes: bool) -> None:
        self.state.observers &= ~abi.Observers.SPECULATION
        self._has_shared_cores = False
        self.kernel.runtime.end_speculation(ctypes.byref(self.state), undoes)

    def run(
        self,
        blocks: range | None = None,
        work: int = 0,
        kept: int = 0,
        printing: bool = True,
        on_all_cores: bool = False,
    ) -> Outcome:
        """Runs some blocks, by default all, and any later ones that those wait for.

        A sanitized run may spend `work`, and begins no further block once only `kept` is left. One that does not start
        at block 0 continues the last: its warnings and its count of tracked blocks include the earlier ones. It can be
        `on_all_cores` only during a speculation.
        """
        state, kernel, blocks = self.state, self.kernel, blocks or range(self.geometry.blocks)
        state.output_capacity = len(self._output) if printing else 0
        state.work_left, state.work_kept, state.first_block, state.end_block = work, kept, blocks.start, blocks.stop
        state.is_speculative = on_all_cores
        self._has_shared_cores |= on_all_cores
        kernel.runtime.run_launch(ctypes.byref(state))
        self.seconds += state.seconds
        self._gather(is_continued=blocks.start > 0)
        self.children += self._launched()
        is_cut = printing and state.output_size > len(self._output)
        outcome = Outcome(
            samples=(state.seconds,),
            stdout=printed.take(self._output, state.output_size) + (wire.OUTPUT_CUT if is_cut else ""),
            written=tuple(
                region.slot for region in self._given if region.writable and state.regions[region.slot].written
            ),
            tracked_blocks=self._tracked_blocks if self._is_sanitized else None,
            footprint=tuple((span.start, span.end, span.touches) for span in state.footprint[: state.span_count]),
        )
        if (
            self._has_shared_cores
            or not (state.fault.kind or self._warnings)
            or (state.watch and state.watch.contents.is_cut)
        ):
            return outcome
        findings = (state.fault, *self._warnings.values())
        blocks_of_heap = (self._heap.allocation_at(each.address) for each in findings if self._heap)
        reporter = Reporter(
            kernel.sites,
            [*self.allocations, *filter(None, blocks_of_heap)],
            kernel.shape_of,
            self.geometry,
            kernel.terms,
        )
        saw_all = not state.fault.kind and self._tracked_blocks == self.geometry.blocks
        outcome = replace(outcome, warnings=reporter.warnings(self._warnings.values(), saw_all))
        if state.fault.kind:
            return replace(outcome, written=(), fault=reporter.fault(state.fault, state.is_fault_count_complete))
        return outcome

    def contents(self, addresses: range) -> bytes:
        """The bytes at some addresses of one region; none if they are in shared memory."""
        around = (
            each for each in self._regions if each.start <= addresses.start <= each.start + each.size - len(addresses)
        )
        region = next(around, None)
        return ctypes.string_at(region.address + addresses.start - region.start, len(addresses)) if region else b""

    def forget_unwritten(self, slot: int) -> None:
        """Takes all of a region as written from now on."""
        self.state.regions[slot].defined = None

    def _launched(self) -> Iterator[ChildGrid]:
        records, sites, at = ctypes.string_at(self.state.children or 0, self.state.children_size), self.kernel.sites, 0
        while at < len(records):
            child = abi.ChildLaunch.from_buffer_copy(records, at)
            at += ctypes.sizeof(child) + child.parameter_bytes
            geometry = Geometry(tuple(child.grid), tuple(child.block), child.shared_bytes)
            placed = partial(sites.placed, instruction=sites.instructions[child.site])
            yield ChildGrid(child.kernel, geometry, records[at - child.parameter_bytes : at], child.stream, placed)

    def _gather(self, is_continued: bool) -> None:
        if not is_continued:
            self._warnings, self._tracked_blocks = {}, 0
        self._tracked_blocks += self.state.observed_blocks
        for found in self.state.warnings[: self.state.warning_count]:
            if known := self._warnings.get(key := (found.kind, found.own.site, found.other.site)):
                known.count += found.count
            else:
                self._warnings[key] = abi.Finding.from_buffer_copy(found)

    def _require_whole_grid_to_fit(self) -> None:
        geometry = self.geometry
        most = layout.RESIDENT_WARPS // -(-math.prod(geometry.block) // 32)
        if geometry.cooperative and geometry.blocks > most:
            raise LaunchError(
                f"a grid that synchronises must have all its {geometry.blocks:,} blocks running at once, and the "
                f"CPU device holds {most:,} of this size, which is more than any GPU does; use a grid-stride loop"
            )

    def _own(self, size: int, initial: bytes | bytearray = b"") -> int:
        self._owned.append(_Memory(size, initial))
        return self._owned[-1].address

    def _own_memory(self, values: Sequence[bytes | bytearray]) -> Iterator[Region]:
        """The regions that the kernel needs beyond those that it was given."""
        plan, given = self.kernel.layout, {region.slot for region in self._given}
        for slot in plan.globals.keys() - given:
            variable = plan.globals[slot]
            if variable.is_state:  # one that the device which the launch was meant for keeps to itself
                address = self._own(variable.size, plan.initial_value(variable))
            else:
                address = self.kernel.constants[variable.name].address
            yield Region(
                start=layout.slot_start(slot),
                size=variable.size,
                address=address,
                name=source_name(variable.name),
                symbol=variable.name,
                writable=variable.is_state,
                is_input=True,
            )
        block = self._parameters(values)
        start, address = layout.slot_start(layout.PARAMETER_SLOT), self._own(len(block), block)
        yield Region(start=start, size=len(block), address=address, name="the kernel's parameters", writable=False)
        if self.geometry.cooperative:
            start, address = layout.slot_start(layout.GRID_SLOT), self._own(_GRID_WORKSPACE_BYTES)
            yield Region(start=start, size=_GRID_WORKSPACE_BYTES, address=address, name="the grid's barrier")

    def _parameters(self, values: Sequence[bytes | bytearray]) -> bytearray:
        plan = self.kernel.layout
        block = bytearray(ptx.pack(plan.kernel.parameters)[1])
        for parameter, value in zip(plan.kernel.parameters, values, strict=True):
            offset = plan.parameter_offsets[parameter.name]
            block[offset : offset + len(value)] = value
        return block

    def _shared_regions(self) -> tuple[list[abi.Region], int]:
        plan = self.kernel.layout
        variables = [Allocation(0, v.size, source_name(v.name), symbol=v.name) for v in plan.static_shared]
        variables += [Allocation(0, each.size, each.name, each.element_size) for each in self._scratch]
        for variable in plan.dynamic_shared[:1]:
            name = variable.name
            variables.append(Allocation(0, self.geometry.shared_bytes, source_name(name), symbol=name, dynamic=True))
        if len(variables) >= layout.SHARED_SLOTS:
            raise LaunchError(
                f"the CPU device allows a kernel {layout.SHARED_SLOTS - 1} {self.kernel.terms.shared} variables"
            )
        regions, end = [], 0
        for slot, allocation in enumerate(variables, 1):
            start, size = layout.SHARED_WINDOW + layout.shared_start(slot), allocation.size
            self._shared.append(replace(allocation, start=start))
            regions.append(abi.Region(start, size, size, end, watched=True))
            end = ptx.align(end + size, 64)
        return regions, end
