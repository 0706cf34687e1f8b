"""Kernels: their registration, their attributes and their launches."""

import time

from workbench.devices.wire import Geometry
from workbench.host import codes
from workbench.host.cudart import attributes
from workbench.host.cudart.failure import Failure
from workbench.host.cudart.footprints import Footprint
from workbench.host.cudart.kernels import RegisteredKernel
from workbench.host.cudart.state import Calls, State, serves, serves_shim
from workbench.host.server import Int, bare_name
from workbench.system import serving

_FAULTS = {"out-of-bounds": "IllegalAddress", "misaligned-access": "MisalignedAddress", "assert": "Assert"}
_MOST_DYNAMIC_SHARED = 8  # as `cudaFuncAttribute` has it


class Launches(Calls):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._told: set[object] = set()

    @serves_shim()
    def register(self, source: int, text: int, length: int) -> None:
        """Registers a source's names. Each line of the text has `kernel` or `variable`, a host address and a symbol."""
        if not (module := self.kernels.modules.get(source)):
            return
        for kind, address, symbol in map(str.split, self.channel.read(text, length).decode().splitlines()):
            if kind == "kernel":
                self.kernels.by_stub[int(address)] = RegisteredKernel(module, symbol)
            else:
                self.kernels.register_variable(int(address), symbol, module)

    def _kernel(self, stub: int) -> RegisteredKernel:
        kernel = self.kernels.by_stub.get(stub)
        if kernel is None or kernel.symbol not in kernel.module.code.functions:
            raise Failure("InvalidDeviceFunction", "what it was given is not a kernel")
        return kernel

    @serves_shim()
    def launch(
        self, stub: int, arguments: int, shared: int, stream: int, x: int, y: int, z: int, i: int, j: int, k: int
    ) -> None:
        self.state.require_stream(stream)
        if self.state.fault:  # on a GPU it would be queued behind the kernel that faults
            return
        kernel, geometry = self._kernel(stub), Geometry((x, y, z), (i, j, k), shared)
        self.kernels.require_shape(kernel, geometry)
        values = self.kernels.arguments(kernel, arguments)
        self.state.submit(stream, "Kernel", lambda on: self._run(kernel, geometry, values, on))

    def _run(self, kernel: RegisteredKernel, geometry: Geometry, values: list[bytearray], stream: int) -> None:
        state, start = self.state, time.perf_counter()
        outcome = self.kernels.launch(kernel, geometry, values, stream, self.server.stack)
        what = f"the kernel `{bare_name(kernel.symbol)}`"
        state.checker.issue(what, stream, Footprint.of(() if outcome.fault else outcome.footprint))
        state.translating += time.perf_counter() - start - sum(outcome.samples)
        state.flush()
        state.printed = outcome.stdout
        if outcome.stdout:
            state.unflushed = what, self.server.stack
        for finding in filter(None, (*outcome.warnings, outcome.fault)):
            if finding.identity not in self._told:
                self._told.add(finding.identity)
                serving.notify(finding)
        if outcome.fault:
            state.copier.reports_unwritten = False
            state.fault = codes.of(_FAULTS.get(outcome.fault.group or "", "LaunchFailure"))

    @serves_shim()
    def kernel_facts(self, out: int, stub: int) -> None:
        kernel, target = self._kernel(stub), self.plan.target
        shared = kernel.entry.static_shared_bytes, self.kernels.most_dynamic_shared(kernel)
        threads = kernel.entry.most_threads or target.block_threads
        self.channel.put(out, "5i", *shared, threads, attributes.REGISTERS, target.version)

    @serves("FuncSetAttribute")
    def set_kernel_attribute(self, stub: int, attribute: Int, value: Int) -> None:
        kernel = self._kernel(stub)
        if attribute == _MOST_DYNAMIC_SHARED:
            if not 0 <= value <= (most := self.plan.target.shared_bytes - kernel.entry.static_shared_bytes):
                reason = f"it asks for {value:,} bytes of shared memory, and {self.plan.target.name} allows {most:,}"
                raise Failure("InvalidValue", reason)
            kernel.most_dynamic_shared = value

    @serves("OccupancyMaxActiveBlocksPerMultiprocessor", "OccupancyMaxActiveBlocksPerMultiprocessorWithFlags")
    def occupancy(self, out: int, stub: int, threads: Int, shared: int) -> None:
        shared += self._kernel(stub).entry.static_shared_bytes
        self.channel.put(out, "i", attributes.resident_blocks(self.plan.target, threads, shared))
