"""The helper process that builds host code, and serves its runtime calls."""

import functools
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from workbench.core.unit import Unit
from workbench.devices.cpu import native
from workbench.devices.wire import Binary, ProgramSupport, Recent
from workbench.host import executable, gpu_executable, process
from workbench.host.channel import SharedMemory
from workbench.host.cudart.api import Runtime
from workbench.host.events import Advancing, Plan
from workbench.host.functions.resident import Residents
from workbench.host.functions.wire import CallOutcome, CallRequest
from workbench.host.gpu_server import GpuServer
from workbench.system import serving
from workbench.toolchain import libcxx, standard_library

_memory = functools.cache(SharedMemory)


class ProgramChild:
    def __init__(self) -> None:
        self._binaries: Recent[str, Binary] = Recent()
        self._residents = Residents()
        # A program that held this process's socket would keep the parent from noticing this process's death.
        for descriptor in map(int, os.listdir("/proc/self/fd")):
            with suppress(OSError):  # the listing's own is closed by now
                os.set_inheritable(descriptor, descriptor <= 2)

    def prepare(self, unit: Unit) -> None:
        """Builds what the first program would wait for, with whatever time the processor has to spare."""
        executable.runtime_objects()
        executable.host_arguments(unit)
        _ = native.Toolchain("native").extras
        if not standard_library.chosen().compiler:
            libcxx.objects(libcxx.EVERYDAY, cores=1)

    def build(self, units: Sequence[Unit], folder: Path, support: ProgramSupport, for_calls: bool = False) -> Path:
        """Builds a program, or `for_calls` the host functions that the units' epilogues offer. Raises CompileError."""
        if support.nvcc:
            return gpu_executable.build(units, folder, support.nvcc, support.architecture, for_calls)

        def tell(share: float) -> None:
            serving.notify(Advancing("building the C++ library, once", share))

        return executable.build(units, folder, tell, for_calls)

    def load(self, binaries: Sequence[Binary]) -> None:
        """Takes the binaries that a run has found missing, by raising NotLoadedError."""
        self._binaries.limit = max(self._binaries.limit, len(binaries))
        for binary in binaries:
            self._binaries.keep(binary.key, binary)

    def run(self, plan: Plan, support: ProgramSupport) -> int:
        return process.run(self._completed(plan), self._memory(plan), GpuServer if support.nvcc else Runtime)

    def call(self, plan: Plan, request: CallRequest) -> CallOutcome:
        """Calls a host function on the CPU device."""
        return self._residents.call(self._completed(plan), self._memory(plan), request)

    def _completed(self, plan: Plan) -> Plan:
        return replace(plan, binaries={number: self._binaries.require(key) for number, key in plan.binary_keys.items()})

    def _memory(self, plan: Plan) -> SharedMemory:
        (memory := _memory(plan.memory)).extend()
        return memory
