"""A program's kernels and variables, and their launches."""

import functools
from dataclasses import dataclass, replace

from workbench.core.diagnostics import Diagnostic
from workbench.core.languages import Terms
from workbench.core.signatures import Parameter
from workbench.devices import limits
from workbench.devices.cpu import budget
from workbench.devices.cpu.context import Context, KernelCall, LoadedModule, is_of_a_library
from workbench.devices.cpu.report.allocations import source_name
from workbench.devices.wire import Entry, Geometry, Outcome
from workbench.errors import LaunchError
from workbench.host.channel import Channel, Order, Stack
from workbench.host.cudart.failure import Failure
from workbench.host.cudart.memory import FIRST_DEVICE_SLOT, Block, Kind, Memory
from workbench.host.cudart.profiler import Profiler
from workbench.host.cudart.snapshots import Snapshots
from workbench.host.events import Advancing, LaunchRecord, Plan
from workbench.host.lines import LineTable
from workbench.host.server import bare_name
from workbench.system import serving


@dataclass(eq=False)
class RegisteredKernel:
    """A kernel that the program has told the runtime of."""

    module: LoadedModule
    symbol: str
    most_dynamic_shared: int | None = None
    """The dynamic shared memory that the program has opted in to, in bytes."""

    @functools.cached_property
    def entry(self) -> Entry:
        return Entry.of(self.module.code, self.symbol)

    @functools.cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        """The kernel's parameters as the source names them, unless it is a template's instance."""
        return next(
            (s.parameters for s, entry in self.module.binary.entries.items() if entry.symbol == self.symbol), ()
        )


@dataclass
class Mirror:
    """Host memory that kernels may use. It is copied for each launch, once a kernel could know of it."""

    host: range
    block: Block
    is_known: bool = False


class Kernels:
    def __init__(self, plan: Plan, channel: Channel, lines: LineTable) -> None:
        self._plan, self._channel, self._lines = plan, channel, lines
        self.context = Context(
            plan.work, first_slot=FIRST_DEVICE_SLOT, lets_warps_meet=plan.lets_warps_meet, printed_to=plan.printed_to
        )
        self.modules = {number: self.context.load(binary) for number, binary in plan.binaries.items()}
        self.memory = Memory(channel, self.context, lines)
        self.mirrors: list[Mirror] = []
        self.by_stub: dict[int, RegisteredKernel] = {}
        self.by_shadow: dict[int, Block] = {}
        self.has_streams = False
        """Whether the program has used any stream but the default one."""
        self._running: tuple[str, int] | None = None
        self._profiler = plan.profiling and Profiler(plan.profiling, self.context, channel)
        self._snapshots = Snapshots(self.context) if plan.takes_snapshots else None
        self.reset_variables()

    def reset_variables(self) -> None:
        for module in self.modules.values():
            for slot, variable in module.variables.items():
                if variable.is_state:
                    block = self.memory.blocks.get(slot) or self.memory.place(Kind.VARIABLE, slot, variable.size)
                    block.variable, block.symbol, block.name = variable, variable.name, source_name(variable.name)
                    block.writable = variable.space != "const"
                    value = module.initial_value(variable).ljust(variable.size, b"\0")
                    self._channel.memory[block.offset : block.offset + block.size] = value

    def register_variable(self, shadow: int, symbol: str, module: LoadedModule) -> None:
        slot = next((slot for slot, variable in module.variables.items() if variable.name == symbol), None)
        if slot is None or slot not in self.memory.blocks:
            return
        block = self.by_shadow[shadow] = self.memory.blocks[slot]
        if symbol in module.binary.managed:
            self.mirrors.append(Mirror(range(shadow, shadow + block.size), block, is_known=True))
            self._channel.order(Order.COPY_IN, shadow, block.offset, block.size)

    def mirror_at(self, address: int) -> Mirror | None:
        return next((mirror for mirror in self.mirrors if address in mirror.host), None)

    def device_address(self, address: int) -> int:
        if not (mirror := self.mirror_at(address)):
            return address
        mirror.is_known = True
        return mirror.block.start + address - mirror.host.start

    def synchronize_mirrors(self, order: Order) -> None:
        for mirror in self.mirrors:
            if mirror.is_known:
                self._channel.order(order, mirror.host.start, mirror.block.offset, len(mirror.host))

    def progress(self) -> Advancing | None:
        running = self._running
        return running and Advancing(running[0], self.context.finished_blocks / running[1])

    def launch(
        self, kernel: RegisteredKernel, geometry: Geometry, values: list[bytearray], stream: int, stack: Stack
    ) -> Outcome:
        geometry = geometry._replace(cooperative=kernel.entry.synchronizes_grid)
        self.synchronize_mirrors(Order.COPY_OUT)
        self._note_arguments(kernel, values)
        self._choose_footprints(geometry)
        name = bare_name(kernel.symbol)
        try:
            self._running = name, geometry.blocks
            call = KernelCall(kernel.module, kernel.symbol, geometry, values, names=_names(kernel, values))
            number = next(number for number, module in self.modules.items() if module is kernel.module)
            if self._snapshots:
                self._snapshots.send(call, name, number)
            if self._profiler and self._plan.profiling:
                self._profiler.send(call, name, self._plan.profiling.subjects[number])
            outcome = self.context.launch(call)
        except LaunchError as error:
            raise Failure("CooperativeLaunchTooLarge", str(error)) from None
        finally:
            self._running = None
        self.synchronize_mirrors(Order.COPY_IN)
        record = LaunchRecord(name, geometry.grid, geometry.block, sum(outcome.samples), outcome.tracked_blocks or 0)
        serving.notify(record._replace(is_of_a_library=is_of_a_library(kernel.symbol), stream=stream))

        def named(finding: Diagnostic) -> Diagnostic:
            finding = replace(finding, message=f"`{name}` {finding.message}")
            if not finding.line:
                return self._lines.placed(finding, stack)
            return replace(
                finding,
                notes=finding.notes + (self._lines.note("launched here", stack) if finding.severity == "error" else ()),
            )

        return replace(
            outcome,
            fault=outcome.fault and named(outcome.fault),
            warnings=tuple(map(named, outcome.warnings)),
            footprint=tuple(map(self.as_host_sees, outcome.footprint)),
        )

    def as_host_sees(self, span: tuple[int, int, int]) -> tuple[int, int, int]:
        """A span of a footprint, moved to the host's addresses if it is in a mirror."""
        start, end, touches = span
        for mirror in self.mirrors:
            if 0 <= start - mirror.block.start < mirror.block.size:
                distance = mirror.host.start - mirror.block.start
                return start + distance, end + distance, touches
        return span

    def _note_arguments(self, kernel: RegisteredKernel, values: list[bytearray]) -> None:
        for address, (_, size) in _names(kernel, values).items():
            if block := self.memory.find(address):
                block.widest_element = max(block.widest_element, size)
        for value in values:
            for word in memoryview(value)[: len(value) // 8 * 8].cast("Q"):
                if block := self.memory.find(word):
                    block.was_passed = True

    def _choose_footprints(self, geometry: Geometry) -> None:
        """Chooses the allocations whose accesses a launch records.

        A large launch in a program without streams can conflict only with the host, and so records fewer.
        """
        lists_all = self.has_streams or budget.is_small(geometry)
        mirrored = {mirror.block for mirror in self.mirrors}
        for block in self.memory.blocks.values():
            block.has_footprint = lists_all or block.kind in (Kind.MANAGED, Kind.PINNED) or block in mirrored

    def require_shape(self, kernel: RegisteredKernel, geometry: Geometry) -> None:
        target = self._plan.target
        for what, shape in (("grid", geometry.grid), ("block", geometry.block)):
            if 0 in shape:
                advice = "to round a division up, write `(n + block - 1) / block`"
                raise Failure("InvalidConfiguration", f"its {what} is {limits.spelled(shape)}", advice)
        try:
            limits.check(geometry._replace(shared_bytes=0), target, Terms(), kernel.entry)
        except LaunchError as error:
            raise Failure("InvalidConfiguration", str(error)) from None
        if geometry.shared_bytes > (allowed := self.most_dynamic_shared(kernel)):
            reason = f"it asks for {geometry.shared_bytes:,} bytes of dynamic shared memory, and may have {allowed:,}"
            opt_in = "opt in to more with `cudaFuncSetAttribute` and `cudaFuncAttributeMaxDynamicSharedMemorySize`"
            raise Failure("InvalidValue", reason, opt_in if geometry.shared_bytes <= target.shared_bytes else None)

    def most_dynamic_shared(self, kernel: RegisteredKernel) -> int:
        usual = self._plan.target.static_shared_bytes - kernel.entry.static_shared_bytes
        return usual if kernel.most_dynamic_shared is None else kernel.most_dynamic_shared

    def arguments(self, kernel: RegisteredKernel, table: int) -> list[bytearray]:
        """The bytes of a launch's arguments, given the program's table of their addresses."""
        sizes = [parameter.size for parameter in kernel.module.code.functions[kernel.symbol].parameters]
        values = self._channel.gather(table, sizes)
        for value in values if self.mirrors else ():
            words = memoryview(value)[: len(value) // 8 * 8].cast("Q")
            for index, word in enumerate(words):
                words[index] = self.device_address(word)
        return values


def _names(kernel: RegisteredKernel, values: list[bytearray]) -> dict[int, tuple[str, int]]:
    """The name and element size of each pointer parameter, by the address that it holds."""
    return {
        int.from_bytes(value, "little"): (parameter.name, parameter.type.element.size)
        for parameter, value in zip(kernel.parameters, values, strict=False)
        if parameter.type.kind == "pointer" and parameter.name and parameter.type.element
    }
