"""What the command prints of reports and runs, as text and as JSON."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, TextIO

from workbench.core.diagnostics import Diagnostic, Report

if TYPE_CHECKING:
    from workbench.host.events import LaunchRecord


def profiles(records: "Sequence[LaunchRecord]") -> list[str]:
    """The table of estimates, and the longest profile of each kernel and shape."""
    from workbench.display import launches

    groups = launches.profiled(records)
    return [*launches.estimate_table(groups), *(f"\n{group[0]!r}" for group in groups.values())] if groups else []


def launch_record(launch: "LaunchRecord") -> dict[str, object]:
    """A launch as a JSON object."""
    if not (profile := launch.profile):
        return launch._asdict()
    estimate = profile.estimate()
    fields = ("gpu", "seconds", "interval", "bound", "parts", "remarks")
    return launch._asdict() | {
        "profile": {
            "total": vars(profile.total),
            "sampled": profile.sampled,
            "estimate": {name: getattr(estimate, name) for name in fields},
            "advice": [
                {name: getattr(each, name) for name in ("topic", "file", "line", "message", "help", "gain")}
                for each in profile.advice
            ],
        }
    }


def has_color(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR")


def record(diagnostic: Diagnostic, report: Report) -> dict[str, object]:
    """A diagnostic as a JSON object, with line numbers as an editor's gutter shows them."""
    shift = next((s.first_line - 1 for s in report.sources if s.name == diagnostic.file and diagnostic.line), 0)
    return {
        "severity": diagnostic.severity,
        "group": diagnostic.group,
        "message": diagnostic.message,
        "file": diagnostic.file,
        "line": diagnostic.line + shift,
        "column": diagnostic.column,
        "end_line": diagnostic.end_line + shift,
        "end_column": diagnostic.end_column,
        "notes": [record(note, report) for note in diagnostic.notes],
        "help": diagnostic.help,
    }
