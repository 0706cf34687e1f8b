"""Makes a built program ready to run on the CPU device."""

import functools
import pickle
from collections.abc import Callable
from pathlib import Path

from workbench import devices
from workbench.core.diagnostics import Report
from workbench.core.unit import Unit
from workbench.devices.wire import RELOCATED, Binary
from workbench.errors import LaunchError
from workbench.host import executable
from workbench.host.cudart import host_buffers
from workbench.host.runnable import Runnable
from workbench.host.standalone.files import Contents, StoredUnit
from workbench.kernels import compiled
from workbench.system import cache
from workbench.toolchain import clang


def runnable(contents: Contents, name: str, flags: list[str], folder: Path) -> Runnable:
    """Links the program in a folder. `flags` outrank those that it was built with."""
    if contents.why_no_cpu:
        raise LaunchError(
            f"`{name}` needs a GPU, since it could not be built for the CPU device: {contents.why_no_cpu}"
        )
    flags = [*contents.link_flags, *flags]
    stored = sorted(contents.units, key=lambda each: each.number is None) or [
        StoredUnit(None, name, "/", "cuda", [], "", {})
    ]
    units = [each.unit(flags) for each in stored]
    (folder / "host.o").write_bytes(contents.host_object)
    (folder / f"host{host_buffers.FRAME_LAYOUTS}").write_bytes(contents.frames)
    path = executable.link(
        [folder / "host.o", *executable.runtime_objects()], units, folder / "program", lambda share: None
    )
    device = devices.instrumented()
    sources = {path: source for unit in units for path, source in unit.virtual_files.items()}
    report = Report.of((), (), sources.values())
    whole = {
        each.number: unit
        for each, unit in zip(stored, units, strict=True)
        if each.number and not unit.options.relocatable
    }
    binaries = device_halves(stored, flags)
    counted = (
        {number: compiled.compile(unit, device) for number, unit in whole.items()} if units[0].options.profile else {}
    )
    return Runnable(path, units[0], device, device.program_support(units[0].target), report, sources, binaries, counted)


def device_halves(stored: list[StoredUnit], flags: list[str]) -> dict[int, Binary]:
    """The binary of each number. Raises CompileError."""
    device = devices.instrumented()
    units = {each.number: each.unit(flags) for each in stored if each.number}
    binaries = {number: _binary_of(unit) for number, unit in units.items()}
    if parts := [binaries.pop(number) for number, unit in units.items() if unit.options.relocatable]:
        report = Report.of((), (), (source for part in parts for source in part.sources.values()))
        binaries[RELOCATED] = _cached([part.key for part in parts], lambda: device.link(parts, report))
    return binaries


def _binary_of(unit: Unit) -> Binary:
    return _cached(_meaning(unit), lambda: compiled.compile(unit, devices.instrumented()).binary)


def remember(stored: StoredUnit, binary: Binary) -> None:
    """Keeps a source's binary, so that a program of it starts without compiling."""
    _cached(_meaning(stored.unit([])), lambda: binary)


def _meaning(unit: Unit) -> object:
    """All that decides a unit's binary."""
    options = unit.options
    words = options.defines, options.undefines, options.pre_includes, options.standard, options.arithmetic_flags
    return (
        unit.virtual_files,
        unit.lang,
        unit.target.cuda_arch,
        words,
        options.relocatable,
        options.optimization,
        options.keep_in,
    )


def _cached(key: object, make: Callable[[], Binary]) -> Binary:
    key = key, clang.identity(), _own_code()
    if not (path := cache.find(".binary", key)):
        data = pickle.dumps(make())  # which needs the cache itself, and so must not hold its lock
        path = cache.entry(".binary", key, lambda path: path.write_bytes(data))
    binary: Binary = pickle.loads(path.read_bytes())
    return binary


@functools.cache
def _own_code() -> object:
    """A cache key that differs between two versions of the workbench, whose binaries may not be alike."""
    files = sorted(Path(__file__).parents[2].rglob("*.py"))
    return [(str(path), path.stat().st_mtime_ns) for path in files]
