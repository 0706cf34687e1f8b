"""Diagnostics and reports. A warning group is a filter over findings that are already stored."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from workbench.core.source import Source, Span
from workbench.core.text import plural

Severity = Literal["error", "warning", "note"]


@dataclass(frozen=True)
class Visits:
    """The threads that one line sends to some cells of an array."""

    label: str
    threads: Mapping[int, str]
    """The names of the threads, by the distance of each one's cell from the cell that the finding is about."""


@dataclass(frozen=True)
class Picture:
    """A stretch of an array, and who touches it."""

    array: str
    length: int
    index: int
    step: int
    """The elements in one cell: more than one where they are accessed as a vector."""
    visits: tuple[Visits, ...]
    barriers: tuple[str, str] | None = None
    """The barriers before and after all the visits."""


class Culprit(NamedTuple):
    """A thread that a finding names, by flat numbers, and the address that it concerns."""

    block: int
    thread: int
    address: int


@dataclass(frozen=True)
class Diagnostic:
    """One finding. `line` is 0 if it has no place in a source, as a wrong flag has none."""

    severity: Severity
    group: str | None
    message: str
    file: str = ""
    line: int = 0
    column: int = 0
    end_line: int = 0
    end_column: int = 0
    notes: tuple["Diagnostic", ...] = ()
    help: str | None = None
    label: str | None = None
    """A remark that stands beside the caret."""
    ranges: tuple[Span, ...] = ()
    """Further stretches to underline, such as the operands of an operator."""
    fixes: tuple[tuple[Span, str], ...] = field(default=(), compare=False, kw_only=True)
    """The edits that do what `help` says, if they are known: a stretch of its file, and the text to put there."""
    picture: Picture | None = field(default=None, compare=False)
    culprits: tuple[Culprit, ...] = field(default=(), compare=False)
    """The thread that a run found at fault, and for a race the other one. A trace finds their step from these."""

    @property
    def identity(self) -> tuple[str, int, int, str, str]:
        """A key that is equal for the same finding from two passes, and that sorts into source order."""
        return self.file, self.line, self.column, self.group or "", self.message

    def __repr__(self) -> str:
        place = f"{self.file}:{self.line}:{self.column}: " if self.line else ""
        group = f" [{self.group}]" if self.group else ""
        return f"<{place}{self.severity}: {self.message}{group}>"

    def _repr_html_(self) -> str:
        return Report.of([self])._repr_html_()


@dataclass(frozen=True)
class Group:
    """One of our own warning groups, and how `-W` flags act on it."""

    name: str
    severity: Severity = "warning"
    enabled_by: Literal["default", "all"] = "default"
    is_advisory: bool = False
    """Whether correct code may draw it, so that only a flag which names it makes it an error."""

    def severity_under(self, flags: Sequence[str]) -> Severity | None:
        """The group's severity under some `-W` flags, or None if it is off.

        As in clang, the last flag wins, and a flag for the group outranks `-Werror`.
        """
        enabled: bool | None = None
        is_error: bool | None = None
        everything = all_errors = False
        for flag in flags:
            name = flag.removeprefix("-W").removeprefix("no-")
            wanted = not flag.startswith("-Wno-")
            if flag == f"-W{self.name}":  # the group's own name may start with "no-"
                enabled = True
            elif name in (self.name, self.enabled_by):
                enabled = wanted
            elif name in (f"error={self.name}", f"error={self.enabled_by}"):
                is_error, enabled = wanted, wanted or enabled
            elif name == "error":
                all_errors = wanted and not self.is_advisory
            elif name == "everything":
                everything = wanted
        if enabled is None:
            enabled = everything or self.enabled_by == "default"
        if not enabled:
            return None
        if self.severity == "error" and is_error is not False:
            return "error"
        if "-w" in flags:
            return None
        return "error" if (all_errors if is_error is None else is_error) else "warning"


UNGROUPED = Group("ungrouped")
"""Holds the warnings that clang and NVIDIA's compilers give no flag of their own."""

SANITIZED_GROUPS = (
    *("data-race", "uninitialized-read", "integer-overflow", "warp-mask", "barrier-divergence"),
    *("missing-synchronization", "unwritten-copy"),
)
"""The groups whose findings depend on how much of a run the sanitizer tracks."""


FAULT_GROUPS = ("out-of-bounds", "misaligned-access", "assert", "barrier-divergence", "crash", "timeout")
"""The groups whose findings end a run. Hiding one would not let it go on, so they have no switch."""


def group_of(finding: Diagnostic) -> Group:
    """The group of a finding after which a run went on."""
    return Group(finding.group or "", finding.severity, is_advisory=finding.group == "unwritten-copy")


def lets_warps_meet(flags: Sequence[str]) -> bool:
    """Whether the flags allow whole warps to wait at different barriers."""
    return Group("barrier-divergence", "error").severity_under(flags) is None


@dataclass(frozen=True)
class Toggle:
    """The label and state of one warning group's checkbox."""

    group: str
    count: int
    on: bool


@dataclass(frozen=True, repr=False)
class Report:
    """The findings in one source or one launch."""

    diagnostics: tuple[Diagnostic, ...] = ()
    silenced: tuple[Diagnostic, ...] = ()
    """Findings in the groups that are off, kept so that switching one on needs no second parse."""
    sources: tuple[Source, ...] = field(default=(), compare=False)
    target: str | None = None
    hidden_errors: int = field(default=0, compare=False)
    """How many errors `toggled` has hidden. They have still stopped their cell."""

    @classmethod
    def of(
        cls,
        diagnostics: Iterable[Diagnostic],
        silenced: Iterable[Diagnostic] = (),
        sources: Iterable[Source] = (),
        target: str | None = None,
    ) -> "Report":
        """A report with each finding once, in source order."""
        shown = _unique(diagnostics)
        hidden = {key: d for key, d in _unique(silenced).items() if key not in shown}
        return cls(tuple(shown.values()), tuple(hidden.values()), tuple(sources), target)

    @property
    def ok(self) -> bool:
        return all(d.severity != "error" for d in self.diagnostics)

    @property
    def summary(self) -> str:
        counts = Counter(d.severity for d in self.diagnostics)
        parts = [plural(n, severity) for severity, n in sorted(counts.items())]
        return " and ".join(parts) or "no problems found"

    def adding(self, diagnostics: Iterable[Diagnostic], silenced: Iterable[Diagnostic] = ()) -> "Report":
        return self.of((*self.diagnostics, *diagnostics), (*self.silenced, *silenced), self.sources, self.target)

    def adding_group(self, group: Group, findings: Iterable[Diagnostic], flags: Sequence[str]) -> "Report":
        """Adds the findings of one of our groups, shown or silenced as the flags say."""
        shown: list[Diagnostic] = []
        silenced: list[Diagnostic] = []
        for finding in findings:  # each has the severity that the group has on its target
            severity = replace(group, severity=finding.severity).severity_under(flags)
            (shown if severity else silenced).append(
                replace(finding, group=group.name, severity=severity or finding.severity)
            )
        return self.adding(shown, silenced) if shown or silenced else self

    @property
    def toggles(self) -> list[Toggle]:
        """The checkboxes: one for each group that has findings, and that a flag can switch."""
        counts = Counter(
            d.group for d in (*self.diagnostics, *self.silenced) if d.group and d.group not in FAULT_GROUPS
        )
        on = {d.group for d in self.diagnostics}
        return [Toggle(group, count, group in on) for group, count in sorted(counts.items())]

    def toggled(self, choices: Mapping[str, bool]) -> "Report":
        """The report with the named groups switched on or off."""
        states = [(d, True) for d in self.diagnostics] + [(d, False) for d in self.silenced]
        states = [(d, choices.get(d.group or "", on)) for d, on in states]
        shown, hidden = (d for d, on in states if on), (d for d, on in states if not on)
        errors = sum(d.severity == "error" and not choices.get(d.group or "", True) for d in self.diagnostics)
        return replace(self.of(shown, hidden, self.sources, self.target), hidden_errors=errors)

    def text(self, color: bool = False) -> str:
        from workbench.display import report

        return report.as_text(self, color)

    def __repr__(self) -> str:
        return self.text() or self.summary

    def _repr_html_(self) -> str:
        from workbench.display import report

        return report.as_html(self)


def _unique(diagnostics: Iterable[Diagnostic]) -> dict[object, Diagnostic]:
    unique: dict[object, Diagnostic] = {}
    for diagnostic in sorted(diagnostics, key=lambda d: d.identity):
        unique.setdefault(diagnostic.identity, diagnostic)
    return unique
