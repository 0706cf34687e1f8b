"""The builds of a module's host functions. Those that are exported share one, and each other has its own."""

import functools
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from workbench.core.signatures import HostSignature, Variable
from workbench.core.unit import Unit
from workbench.host.helper import Build
from workbench.host.runnable import Runnable
from workbench.kernels import compiled
from workbench.kernels.compiled import Compiled


def shared_variables(source: Compiled) -> list[Variable]:
    """The variables whose values go into a call, and come back. An address would mean nothing there."""
    return [each for each in source.parse.variables if not each.type.const and not each.type.holds_a_pointer]


class FunctionBuild:
    """Host code that offers some functions. Building begins at once, and `runnable` waits for it."""

    def __init__(self, sources: Sequence[Compiled], functions: Sequence[HostSignature]) -> None:
        """Starts the build. The first source has the functions and the variables, and the others are only linked."""
        self._sources, device = sources, sources[0].device
        self._units = [replace(sources[0].unit, epilogue=_epilogue(sources[0], functions))]
        self._units += (each.unit for each in sources[1:])
        units, target = self._units, sources[0].unit.target
        self.build = Build(lambda child, folder: child.build(units, folder, device.program_support(target), True))

    @functools.cached_property
    def runnable(self) -> Runnable:
        """The finished build. Raises CompileError, and LaunchError if the device lacks a compiler."""
        first = self._sources[0]
        try:
            sources = [compiled.finish(each) if first.device.is_instrumented else each for each in self._sources]
            built = Runnable.of(Path(), self._units, sources, first.device.program_support(first.unit.target))
            return replace(built, path=self.build.result(built.report))
        finally:
            self.build.cancel()


def _epilogue(source: Compiled, functions: Sequence[HostSignature]) -> str:
    offers = [
        f'gpukernel::offer("{each.symbol}", {_address(each, source.unit)})' for each in functions if not each.is_bound
    ]
    offers += (
        f'gpukernel::offer_variable("{each.name}", (const void*)&::{each.name})' for each in shared_variables(source)
    )
    return f"static const int gpukernel_offered = ({''.join(f'{each}, ' for each in offers)}0);"


def _address(function: HostSignature, unit: Unit) -> str:
    """The C++ for a function's address. A cast chooses among overloads, unless C++ cannot spell the type."""
    if unit.instance or "(anonymous" in function.type or "(unnamed" in function.type:
        return f"&::{function.name}"
    return f"static_cast<gpukernel::PointerTo<{function.type}>>(&::{function.name})"
