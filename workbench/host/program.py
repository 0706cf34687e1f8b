"""A program with a `main()`: how one is told from a module, built and run."""

import re
import signal
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from workbench import checks, devices, match
from workbench.core import session
from workbench.core.progress import Progress
from workbench.core.unit import Unit
from workbench.devices.wire import Binary
from workbench.errors import OptionError
from workbench.host import helper
from workbench.host.events import Output, Profiling
from workbench.host.helper import Build, Helper, Listener
from workbench.host.keyboard import Keyboard
from workbench.host.runnable import ProgramRun, Runnable
from workbench.kernels import compiled
from workbench.kernels.launch import PROFILED_BLOCKS
from workbench.system.worker import Worker

if TYPE_CHECKING:
    from workbench.host.child import ProgramChild

_ELAPSED_TIME = match.call(match.has_name("cudaEventElapsedTime", "hipEventElapsedTime"))
_ESTIMATED_BLOCKS = 64


class NoMain(Exception):
    """A source that seemed to be a program defines no `main`."""


def seems_to_have_main(unit: Unit) -> bool:
    """Whether the text looks as if it defined `main`. That costs no parse, and only `has_main` decides."""
    return unit.lang != "opencl" and bool(re.search(r"(?<![\w:.>])main\s*\([^(){};]*\)[\w\s>-]*\{", unit.source.code))


def has_main(unit: Unit) -> bool:
    """Whether the unit's own source defines `main`. Where errors may have hidden that, the guess counts too."""
    if unit.lang == "opencl":
        return False
    parse = checks.parse(unit)
    has_errors = any(diagnostic.severity == "error" for diagnostic in parse.diagnostics)
    return parse.has_main or (has_errors and seems_to_have_main(unit))


def prepare(unit: Unit) -> None:
    """Builds, in a child of low priority, what the first program would wait for."""
    child: Worker[ProgramChild] = Worker(helper.CHILD, in_background=True)
    try:
        child.remote().prepare(unit)
    finally:
        child.stop()


class Program:
    """A program that has been checked and built."""

    def __init__(self, units: Sequence[Unit], only_with_main: bool = False) -> None:
        """Checks and builds the units. Raises CompileError, and with `only_with_main` NoMain."""
        if any(unit.lang == "opencl" for unit in units):
            raise OptionError("OpenCL C has no `main()`; launch its kernels from Python, or on the magic's line")
        device = devices.for_unit(units[0])
        # The instrumented device runs the binaries of the kernels. On any other, only Python might launch one.
        prepare_unit = compiled.compile if device.is_instrumented else compiled.check
        self._build = Build(lambda child, folder: child.build(units, folder, device.program_support(units[0].target)))
        try:
            if only_with_main and not has_main(units[0]):
                raise NoMain
            self.compiled = [prepare_unit(unit, device) for unit in units if not unit.is_host_only]
            built = Runnable.of(Path(), units, self.compiled, device.program_support(units[0].target))
            self.report, self.executable = built.report, self._build.result(built.report)
            self.runnable = replace(built, path=self.executable)
        finally:
            self._build.cancel()

    @cached_property
    def times_itself(self) -> bool:
        """Whether it times work with events on the CPU device, where their times are easily taken for a GPU's."""
        is_on_cpu = self.runnable.device.is_instrumented
        return is_on_cpu and any(_ELAPSED_TIME.filter(each.parse.tree.nodes) for each in self.compiled)

    def run(
        self,
        arguments: Sequence[object] = (),
        stdin: str | bytes | Path | None = "",
        show: Callable[[Output], None] = lambda output: None,
        wrapper: Sequence[str] = (),
        estimates: bool = False,
    ) -> ProgramRun:
        """Runs the program, as `run` does."""
        return run(self.runnable, arguments, stdin, show, estimates=estimates, wrapper=tuple(wrapper))


def run(
    program: Runnable,
    arguments: Sequence[object],
    stdin: str | bytes | Path | int | None,
    show: Callable[[Output], None] = lambda output: None,
    estimates: bool = False,
    through: Helper = helper.shared,
    **details: Any,
) -> ProgramRun:
    """Runs a program. Raises KernelError, whose `run` holds what happened before.

    With no `stdin`, the user is asked when the program reads. `show` gets the output as it comes. With `estimates`,
    each launch gets a rough profile even without `--profile`. `details` are further fields of the plan.
    """
    if isinstance(arguments, str):
        raise OptionError(f"a program's arguments are a list, such as {arguments.split()}")
    options = program.unit.options
    binaries, profiling = _device_code(program, estimates)
    start = time.perf_counter()
    with through.lock, Progress("") as progress, ExitStack() as stack:
        heard = Listener(progress, show)
        if stdin is None:
            keyboard = stack.enter_context(Keyboard(heard.remarks.append))
            stdin, heard.give_input, details["asks_for_input"] = keyboard.path, keyboard.type_a_line, True
        stack.callback(through.arena.trim)
        details["takes_snapshots"] = _is_traced(program)
        details |= {"arguments": arguments, "stdin": stdin.encode() if isinstance(stdin, str) else stdin}
        plan = program.plan(through.arena, binaries, options.tracking, profiling=profiling, **details)
        through.arena.clear()
        code = heard.run_and_serve(
            through,
            lambda child: child.run(plan, program.support),
            binaries.values(),
            "the program",
            options.timeout,
        )
    returncode, seconds = -signal.SIGKILL if code is None else code, time.perf_counter() - start
    return program.judged(ProgramRun, heard, options.tracking, kernel="main", seconds=seconds, returncode=returncode)


def _is_traced(program: Runnable) -> bool:
    if program.unit.options.trace and not program.device.is_instrumented:
        session.current.remark("`--trace` follows a program's launches on the CPU device; add `--device cpu`")
    return program.unit.options.trace and program.device.is_instrumented and bool(program.parts)


def _device_code(program: Runnable, estimates: bool) -> tuple[Mapping[int, Binary], Profiling | None]:
    """The binaries that the CPU device runs, and how it is to count their launches."""
    is_asked = program.unit.options.profile
    if is_asked and not program.device.is_instrumented:
        session.current.remark("`--profile` counts a program's launches on the CPU device; add `--device cpu`")
    elif is_asked or estimates:
        return program.for_profile(PROFILED_BLOCKS if is_asked else _ESTIMATED_BLOCKS, is_asked)
    return program.binaries, None
