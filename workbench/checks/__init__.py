"""The checker: clang's diagnostics, and our own rules over the syntax tree."""

from dataclasses import replace
from typing import NamedTuple

from workbench import frontend
from workbench.checks import fixups, groups, wavefronts
from workbench.checks.rules import fp64_unsupported
from workbench.checks.subject import Subject
from workbench.core.diagnostics import Report
from workbench.core.unit import Unit
from workbench.frontend.result import Parse


class Checked(NamedTuple):
    parse: Parse
    report: Report
    poisoned: frozenset[str]
    """The symbols of the kernels that `--poison-fp64` keeps from launching."""


def parse(unit: Unit) -> Parse:
    """Parses the unit with only those `-W` flags that clang knows."""
    flags = tuple(flag for flag in unit.options.warnings if not groups.is_ours(flag))
    unit = replace(unit, options=replace(unit.options, warnings=flags))
    parsed = frontend.parse(unit)
    if unit.lang == "hip" and any(d.message.startswith("'hipcub/") for d in parsed.diagnostics):
        return frontend.parse(unit.runnable)  # hipCUB is CUB here, which only the CUDA reading can parse
    return parsed


def check(unit: Unit) -> Checked:
    parsed = parse(unit)
    report = Report.of(parsed.diagnostics, parsed.silenced, parsed.sources, unit.target.name)
    report = fixups.fixed_up(report, unit, parsed.tree)
    subject = Subject(unit, parsed.tree, report.diagnostics)
    for rule in groups.rules():
        report = report.adding_group(rule.group, rule.find(subject), unit.options.warnings)
    if unit.lang == "hip" and unit.target.vendor == "nvidia":
        report = report.adding_group(wavefronts.GROUP, wavefronts.find(subject), unit.options.warnings)
    return Checked(parsed, report, fp64_unsupported.poisoned(subject))


def ported(unit: Unit, report: Report) -> tuple[Parse, Report]:
    """A HIP source as the CUDA that will run, and its report with what only that reading finds."""
    parsed = parse(unit.runnable)
    lacking = "when HIP runs on the CPU device or an NVIDIA GPU"
    errors = [replace(d, message=f"{d.message}, {lacking}") for d in parsed.diagnostics if not d.group]
    findings = wavefronts.find(Subject(unit.runnable, parsed.tree, ()))
    return parsed, report.adding(errors).adding_group(wavefronts.GROUP, findings, unit.options.warnings)
