"""What a cell shows of a program: its output as it comes, what was found, and its launches."""

import sys
from collections.abc import Sequence
from pathlib import Path

from workbench import devices
from workbench.core.options import Options
from workbench.display import launches, objects
from workbench.host.events import Output
from workbench.host.functions.call import FunctionRun
from workbench.host.program import Program
from workbench.host.runnable import ProgramRun
from workbench.kernels import values
from workbench.measure.profile import Profile
from workbench.notebook import hosts


def run(program: Program, stdin: str | bytes | Path | None = "", wrapper: Sequence[str] = ()) -> ProgramRun:
    """Prints the output as it comes, and leaves the cursor at the start of a line."""
    last = Output("stdout", "\n")

    def show(output: Output) -> None:
        nonlocal last
        stream = getattr(sys, output.stream)
        if output.stream != last.stream:  # a notebook's streams are each sent a few times a second
            getattr(sys, last.stream).flush()
        stream.write(output.text)
        if stream.isatty():
            stream.flush()
        last = output

    try:
        return program.run((), stdin, show, wrapper, estimates=program.times_itself)
    finally:
        print(end="" if last.text.endswith("\n") else "\n", file=getattr(sys, last.stream), flush=True)


def show_launches(run: ProgramRun, times_itself: bool, options: Options) -> None:
    """Shows the estimates first, if there are any, and then the device's own times."""
    if times_itself:
        hosts.notice("The times that this program took with events are a CPU's, and say little about a GPU's.")
    if profiled := launches.profiled(run.launches):
        _show_estimates(profiled, options)
    groups = launches.grouped(run.launches, run.device, devices.select(run.device).description)
    tracked = ", sanitizer included" if run.tracked_blocks else ""
    remark = "; ".join([run.summary, *(group.where + tracked for group in groups[:1])])
    hosts.notice(remark)
    if not groups:
        return
    _show_table(launches.table(groups))
    if options.bench and not profiled:
        from workbench.display import figures, plots

        hosts.show_image(*figures.png(plots.launches(launches.longest(groups))), remark)


def show_call(run: FunctionRun) -> None:
    """Shows what a host function has returned, and its launches."""
    returned = "" if run.value is None else f"; it returned {values.describe(run.value)}"
    hosts.notice(run.summary + returned)
    if groups := launches.grouped(run.launches, run.device, devices.select(run.device).description):
        _show_table(launches.table(groups))


def _show_estimates(profiled: dict[str, list[Profile]], options: Options) -> None:
    _show_table(launches.estimate_table(profiled))
    longest = {name: profiles[0] for name, profiles in profiled.items()}
    if options.bench:
        from workbench.display import estimates, figures

        rows = [(name, profile.estimate()) for name, profile in longest.items()]
        hosts.show_image(*figures.png(estimates.compared(rows)), rows[0][1].where)
    for profile in longest.values() if options.profile else ():
        hosts.show(profile._repr_html_(), repr(profile))


def _show_table(lines: Sequence[str]) -> None:
    hosts.show(objects.listing(lines[0], lines[1:]), "\n".join(lines))
