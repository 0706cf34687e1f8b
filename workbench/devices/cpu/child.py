"""The CPU device's child process: it compiles, translates, loads and runs."""

import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from workbench import ptx
from workbench.core.device_code import DeviceCode
from workbench.core.diagnostics import Diagnostic, Report
from workbench.core.unit import Unit
from workbench.devices import nvidia_binary, sampling, wire
from workbench.devices.cpu import layout, loading
from workbench.devices.cpu.context import Context, KernelCall
from workbench.devices.cpu.layout import Layout
from workbench.devices.cpu.regions import Region
from workbench.devices.cpu.report.allocations import source_name
from workbench.devices.cpu.report.sites import Sites
from workbench.devices.cpu.translate import flow
from workbench.devices.cpu.translate.steps import FunctionContext
from workbench.devices.cpu.translate.variants import Variant
from workbench.devices.watching import Watch
from workbench.devices.wire import Binary, Entry, LaunchRequest, Outcome
from workbench.errors import CompileError
from workbench.frontend.result import Parse
from workbench.system import cache
from workbench.toolchain import clang, mangling, messages


class CpuChild:
    """Gives each launch a context of its own, whose regions are the request's buffers."""

    def __init__(self, processor: str, core_count: int) -> None:
        self._processor, self._core_count = processor, core_count
        self._binaries: wire.Recent[str, Binary] = wire.Recent()

    def prepare(self, unit: Unit) -> None:
        toolchain = loading.toolchain(self._processor)
        with ThreadPoolExecutor() as threads:
            headers = threads.submit(clang.front_arguments, unit), threads.submit(toolchain.header)
            _ = toolchain.runtime, [each.result() for each in headers]

    def compile(self, unit: Unit, parse: Parse) -> Binary:
        """Raises CompileError, also for an instruction that the CPU device lacks."""
        try:
            intermediate = clang.intermediate(unit)
            text = intermediate.literal_ptx()
            code = loading.parsed(text)
        except clang.Failed as failure:
            raise CompileError(Report.of(messages.failure(str(failure), unit, "clang"))) from None
        except ptx.PtxError as error:
            refusal = Diagnostic("error", None, f"an `asm` statement is not PTX: {error}")
            raise CompileError(Report.of([refusal])) from None
        # Relocatable code gives what is static a suffix.
        defined = {re.split("__(?:intern|static)__", name)[0]: name for name in (*code.functions, *code.variables)}
        symbols = {declared: defined.get(declared.symbol, declared.symbol) for declared in parse.declared}
        binary = Binary.of(unit, text, code, symbols, _state(code), parse.files(unit), intermediate=intermediate)
        return self._accepted(binary, code, is_whole=not unit.options.relocatable)

    def link(self, parts: Sequence[Binary]) -> Binary:
        """Joins relocatable binaries into one. Raises CompileError."""
        try:
            intermediate = clang.linked([part.intermediate for part in parts if part.intermediate])
            text = intermediate.literal_ptx() if parts[1:] else parts[0].ptx
        except clang.Failed as failure:
            twice = re.search(r"named '(.*)': symbol multiply defined", str(failure))
            message = f"`{mangling.demangled(twice[1])}` is defined in two files" if twice else str(failure).strip()
            raise CompileError(Report.of([Diagnostic("error", None, message)])) from None
        code = loading.parsed(text)
        entries = {kernel: Entry.of(code, entry.symbol) for part in parts for kernel, entry in part.entries.items()}
        binary = replace(
            parts[0],
            key=cache.digest([part.key for part in parts]),
            ptx=text,
            entries=entries,
            symbols={name: symbol for part in reversed(parts) for name, symbol in part.symbols.items()},
            state=_state(code),
            sources={path: source for part in parts for path, source in part.sources.items()},
            intermediate=intermediate,
            managed=frozenset().union(*(part.managed for part in parts)),
        )
        return self._accepted(binary, code)

    def compile_with_nvrtc(self, unit: Unit, parse: Parse, device_code: DeviceCode, major: int) -> Binary:
        """Raises CompileError."""
        with_lines = replace(unit, options=replace(unit.options, line_info=True))
        binary = nvidia_binary.compile(with_lines, parse, device_code, major)
        code = loading.parsed(binary.ptx)
        return self._accepted(replace(binary, state=_state(code)), code)

    def _accepted(self, binary: Binary, code: ptx.Module, is_whole: bool = True) -> Binary:
        """Loads a binary, unless one of its kernels has an instruction that the CPU device lacks.

        Unless it `is_whole`, another binary may yet define what it only declares.
        """
        # What a program instantiates of a library is checked only if it is launched.
        kernels = (code.functions[entry.symbol] for entry in binary.entries.values())
        plans = [Layout(code, kernel, code) for kernel in kernels if kernel.body]
        if refusals := [refusal for plan in plans for refusal in _refusals(plan, Sites(binary.sources), is_whole)]:
            raise CompileError(Report.of(refusals))
        self.load(binary)
        return binary

    def optimized_ptx(self, binary: Binary) -> str:
        return loading.optimized_ptx(binary)

    def load(self, binary: Binary) -> None:
        self._binaries.keep(binary.key, binary)

    def launch(self, request: LaunchRequest, work: int) -> Outcome:
        """Runs one launch in a context of its own. `work` is the sanitizer's budget."""
        context, call, slots = self._set_up(request, work)
        outcome = context.launch(call)
        return replace(outcome, written=tuple(map(slots.index, outcome.written)))

    def time(self, request: LaunchRequest, rule: sampling.StoppingRule) -> Outcome:
        context, call, slots = self._set_up(request)
        launch, memory = context.prepare(call, Variant.PLAIN), request.memory
        extents = dict(zip(slots, request.extents, strict=True))
        places = {slot: slice(e.offset, e.offset + e.size) for slot, e in extents.items() if e.writable}
        originals = {slot: memory[place] for slot, place in places.items()}
        changed: tuple[int, ...] = ()

        def once() -> Outcome:
            nonlocal changed
            for slot in changed:
                memory[places[slot]] = originals[slot]
            context.heap = None
            outcome = context.launch(call) if launch.kernel.layout.allocates else launch.run(printing=False)
            changed = outcome.written
            return outcome

        return sampling.sample(once, rule)

    def count_traffic(self, request: LaunchRequest, most_blocks: int) -> Outcome:
        context, call, _ = self._set_up(request)
        return context.count(call, Variant.TRAFFIC, most_blocks)

    def count_branches(self, request: LaunchRequest, most_blocks: int) -> Outcome:
        context, call, _ = self._set_up(request)
        return context.count(call, Variant.BRANCHES, most_blocks)

    def watch(self, request: LaunchRequest, watch: Watch) -> Outcome:
        context, call, _ = self._set_up(request)
        return context.watch(call, watch)

    def _set_up(self, request: LaunchRequest, work: int = 0) -> tuple[Context, KernelCall, list[int]]:
        """A context for the request, the call, and the slot of each buffer."""
        context = Context(
            work,
            first_slot=request.first_slot or layout.GRID_SLOT + 1,
            processor=self._processor,
            core_count=self._core_count,
            progress=request.address,
            lets_warps_meet=request.lets_warps_meet,
            printed_to=request.printed_to,
        )
        module, starts = context.load(self._binaries.require(request.binary_key)), []
        for extent in request.extents:
            symbol = extent.symbol or ""
            starts.append(
                extent.start or (module.addresses[symbol] if symbol else layout.slot_start(context.new_slot()))
            )
            region = Region(
                start=starts[-1],
                size=extent.size,
                address=request.address_of(extent),
                name=source_name(extent.name) if symbol else extent.name,
                element_size=extent.element_size,
                symbol=symbol,
                writable=extent.writable and not (symbol and module.code.variables[symbol].space == "const"),
                is_input=extent.const,
            )
            context.add(region)
        values = wire.with_addresses(request.parameters, request.pointers, starts)
        call = KernelCall(module, request.symbol, request.geometry, values, request.scratch)
        return context, call, [start >> layout.SLOT_SHIFT for start in starts]


def _state(code: ptx.Module) -> dict[str, tuple[int, bytes]]:
    variables = layout.global_slots(code, code, layout.GRID_SLOT + 1)
    addresses = {variable.name: layout.slot_start(slot) for slot, variable in variables.items()}
    return {v.name: (v.size, layout.initial_value(v, addresses)) for v in variables.values() if v.is_state}


def _refusals(plan: Layout, sites: Sites, is_whole: bool) -> Iterator[Diagnostic]:
    for function in plan.functions:
        try:
            flow.blocks_of(FunctionContext(plan, function))
        except flow.Refusal as refusal:
            if is_whole or not refusal.is_undefined:
                yield loading.refused(refusal, sites)
