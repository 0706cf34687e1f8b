"""Host code that has been built, how it is to be run, and the result of running it."""

import math
import os
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from workbench import devices
from workbench.checks import wavefronts
from workbench.core.diagnostics import Report, group_of, lets_warps_meet
from workbench.core.options import Tracking
from workbench.core.source import Source
from workbench.core.text import plural
from workbench.core.unit import Unit
from workbench.devices.arena import Arena
from workbench.devices.cpu import budget
from workbench.devices.cuda import nvidia
from workbench.devices.protocol import Device
from workbench.devices.wire import RELOCATED, Binary, ProgramSupport
from workbench.errors import KernelError
from workbench.host import tracing
from workbench.host.events import LaunchRecord, Plan, Profiling
from workbench.host.helper import Listener
from workbench.kernels import assembled
from workbench.kernels.compiled import Compiled
from workbench.kernels.prepared import Run
from workbench.measure.profile import Subject
from workbench.measure.timing import duration
from workbench.trace.trace import Trace


@dataclass(frozen=True, repr=False)
class ProgramRun(Run):
    """The result of running a program.

    `seconds` is the whole program's, and `blocks` counts those of all its launches.
    """

    stderr: str = ""
    returncode: int = 0
    launches: tuple[LaunchRecord, ...] = ()
    remarks: tuple[str, ...] = ()
    """What a reader of its results must know, and is no finding."""
    trace: Trace | None = None
    """The trace of all its launches, with `--trace` on the CPU device."""

    @property
    def coverage(self) -> str:
        own = [launch for launch in self.launches if not launch.is_of_a_library]
        return "" if all(launch.tracked_blocks == math.prod(launch.grid) for launch in own) else super().coverage

    @property
    def summary(self) -> str:
        launches = plural(len(self.launches), "launch", "es")
        parts = [f"{self._subject} ran on {self.location or self.device} in {duration(self.seconds)}, with {launches}"]
        if self.returncode:
            parts.append(f"exit code {self.returncode}")
        if self.diagnostics:
            parts.append(self.report.summary)
        return "; ".join(filter(None, (*parts, self.coverage, *self.remarks)))

    @property
    def _subject(self) -> str:
        return "the program"


AnyRun = TypeVar("AnyRun", bound=ProgramRun)


@dataclass(frozen=True)
class Runnable:
    path: Path
    unit: Unit
    """The first of its sources, whose options hold for the run."""
    device: Device
    support: ProgramSupport
    report: Report
    """The checker's report on all its sources."""
    sources: Mapping[str, Source]
    """The user's sources, by the paths that compilers know them by."""
    binaries: Mapping[int, Binary]
    """The device half of each source, by its number. Only the CPU device needs them."""
    compiled: Mapping[int, Compiled] = field(default_factory=dict)
    """The sources that NVIDIA's tools can build for a profile."""
    parts: Sequence[Compiled] = ()
    """The sources that have device code."""

    @classmethod
    def of(cls, path: Path, units: Sequence[Unit], compiled: Sequence[Compiled], support: ProgramSupport) -> "Runnable":
        """Joins the device halves to built host code. Raises CompileError if relocatable device code does not link."""
        device, numbered = compiled[0].device if compiled else devices.for_unit(units[0]), dict(enumerate(compiled, 1))
        sources = {unit.path: unit.source for unit in units}
        sources |= {path: source for each in compiled for path, source in each.parse.files(each.unit).items()}
        found = (d for each in compiled for d in each.report.diagnostics)
        silenced = (d for each in compiled for d in each.report.silenced)
        report = Report.of(found, silenced, sources.values(), units[0].target.name)
        binaries = {number: each.binary for number, each in numbered.items()} if device.is_instrumented else {}
        if units[0].options.relocatable and binaries:
            binaries, numbered = {RELOCATED: devices.instrumented().link(list(binaries.values()), report)}, {}
        return cls(path, units[0], device, support, report, sources, binaries, numbered, tuple(compiled))

    def for_profile(
        self, most_blocks: int, counts_branches: bool, assembler: assembled.Assembler = assembled.foreground
    ) -> tuple[dict[int, Binary], Profiling]:
        """The binaries with the code to count, and how the CPU device is to count it."""
        binaries, subjects, gpu = dict(self.binaries), {}, nvidia.specification_for(self.unit)
        for number, binary in self.binaries.items():
            subjects[number] = Subject.of(self.unit, binary.sources.values(), gpu)
            if source := self.compiled.get(number):
                code = assembler.machine_code(source, assembled.launched_instances(source))
                binaries[number] = binary.for_counting(code)
                subjects[number] = Subject.of(source.unit, source.report.sources, gpu)
        return binaries, Profiling(subjects, most_blocks, counts_branches)

    def plan(self, arena: Arena, binaries: Mapping[int, Binary], tracking: Tracking, **details: Any) -> Plan:
        options = self.unit.options
        return Plan(
            executable=self.path,
            memory=arena.descriptor,
            printed_to=arena.printed,
            arguments=(*shlex.split(options.arguments), *map(str, details.pop("arguments", ()))),
            folder=os.getcwd(),
            environment={**os.environ, **self.support.environment},
            sources=self.sources,
            binary_keys={number: binary.key for number, binary in binaries.items()},
            target=self.unit.target,
            work=budget.work_for(tracking, options.timeout),
            lets_warps_meet=lets_warps_meet(options.warnings),
            has_per_thread_streams=options.default_stream == "per-thread",
            spelling=self.unit.lang,
            **details,
        )

    def judged(self, type: type[AnyRun], heard: Listener, tracking: Tracking, **details: Any) -> AnyRun:
        """The run under the `-W` flags. Raises KernelError, whose `run` it is, if a finding is an error."""
        # A dependence on 64 lanes is found in the source, but it is this run that it makes wrong.
        found = [d for d in self.report.diagnostics if d.group == wavefronts.GROUP.name]
        report = Report.of([*found, *(d for d in heard.findings if d.severity == "error")], (), self.report.sources)
        for warning in (d for d in heard.findings if d.severity != "error"):
            report = report.adding_group(group_of(warning), [warning], self.unit.options.warnings)
        is_tracked = self.device.is_instrumented and tracking != "off"
        launches = heard.launches
        if heard.snapshots:
            details["trace"] = Trace("main", tracing.launches(self, heard.snapshots), _has_host_code=True)
            apart = tracing.launches(self, heard.snapshots, are_apart=True)
            launches = [
                own._replace(trace=Trace(own.kernel, [each])) for own, each in zip(launches, apart, strict=False)
            ]
        run = type(
            device=self.device.name,
            stdout="".join(heard.texts["stdout"]),
            report=report,
            blocks=sum(math.prod(launch.grid) for launch in heard.launches),
            tracked_blocks=sum(launch.tracked_blocks for launch in heard.launches) if is_tracked else None,
            stderr="".join(heard.texts["stderr"]),
            launches=tuple(launches),
            remarks=tuple(dict.fromkeys(heard.remarks)),
            location=self.device.location,
            is_slowed=is_tracked,
            **details,
        )
        if not report.ok:
            raise KernelError(report, run.stdout, run)
        return run
