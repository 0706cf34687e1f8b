"""A unit that has been checked and compiled for a device."""

import functools
import weakref
from dataclasses import dataclass, replace

from workbench import checks
from workbench.core.diagnostics import UNGROUPED, Diagnostic, Report
from workbench.core.unit import Unit
from workbench.devices.protocol import Device
from workbench.devices.wire import Binary
from workbench.errors import CompileError
from workbench.frontend.result import Parse
from workbench.system import background

_begun: weakref.WeakSet[Device] = weakref.WeakSet()


@dataclass(frozen=True, eq=False)
class Compiled:
    unit: Unit
    parse: Parse
    report: Report
    device: Device
    poisoned: frozenset[str]
    """Clang's symbols of the kernels that must not be launched."""

    @functools.cached_property
    def binary(self) -> Binary:
        """Compiles the unit at first use. Raises CompileError, with the checker's findings beside the compiler's."""
        try:
            return _binary(self.unit.runnable, self.parse, self.device)
        except CompileError as error:
            raise CompileError(_merged(self.report, error.report.diagnostics, self.unit)) from None


def check(unit: Unit, device: Device) -> Compiled:
    """Checks a unit, and leaves the compiling until its binary is needed. Raises CompileError."""
    if device.is_instrumented and device not in _begun:  # its first launch needs seconds of work, beside the parse's
        _begun.add(device)
        background.start(device.prepare, unit.runnable)
    parse, report, poisoned = checks.check(unit)
    _require_ok(report, unit)
    if unit.lang == "hip":
        parse, report = checks.ported(unit, report)
        _require_ok(report, unit)
    return Compiled(unit, parse, report, device, poisoned)


def compile(unit: Unit, device: Device) -> Compiled:
    """Checks and compiles a unit. Raises CompileError."""
    return finish(check(unit, device))


def finish(checked: Compiled) -> Compiled:
    """Compiles a unit that has been checked. Raises CompileError."""
    report = _merged(checked.report, checked.binary.warnings, checked.unit)
    _require_ok(report, checked.unit)
    compiled = replace(checked, report=report)
    _ = compiled.binary  # while the cache is sure to have it
    return compiled


def with_debug_info(source: Compiled) -> Binary:
    """The binary that a trace runs. Its variables have the same addresses as the source's own binary gives them."""
    return replace(source, unit=replace(source.unit, has_debug_info=True)).binary


def _require_ok(report: Report, unit: Unit) -> None:
    if not report.ok and not unit.options.force:
        raise CompileError(report)


@functools.lru_cache(maxsize=32)
def _binary(unit: Unit, parse: Parse, device: Device) -> Binary:
    """The front end gives a new parse whenever an included file has changed, so that is in the key."""
    binary = device.compile(unit, parse)
    if binary.intermediate:
        binary.keep_file("module.ll", binary.intermediate.text)
    return binary


def _merged(report: Report, from_compiler: tuple[Diagnostic, ...], unit: Unit) -> Report:
    """Adds what the compiler found on lines where the checker found nothing as grave."""
    covered = {(d.file, d.line, d.severity) for d in (*report.diagnostics, *report.silenced) if d.line}
    new = [d for d in from_compiler if (d.file, d.line, d.severity) not in covered or d.severity == "error"]
    errors = [d if d.file else replace(d, file=unit.source.name) for d in new if d.severity == "error"]
    users = {"", *(source.name for source in report.sources)}  # a library's warnings are not the user's to mend
    warnings = [d for d in new if d.severity == "warning" and d.file in users]
    return report.adding(errors).adding_group(UNGROUPED, warnings, unit.options.warnings)
