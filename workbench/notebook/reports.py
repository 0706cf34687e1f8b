"""Shows a report in a cell's output, with its controls below it."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import TYPE_CHECKING

from workbench.core.diagnostics import Report
from workbench.core.targets import TARGETS
from workbench.notebook import hosts

if TYPE_CHECKING:
    from workbench.core.unit import Unit
    from workbench.notebook.toggles import Controls
    from workbench.trace.trace import Trace

_MOST_CONTROLS = 100
_views: "dict[Hashable, View]" = {}
listeners: dict[object, Callable[[str], None]] = {}
"""The callbacks that are told the id of a cell whose report has been changed by its controls."""


def view_of(cell: str) -> "View | None":
    return _views.get(cell)


class View:
    """A report in a cell's output."""

    def __init__(self, report: Report, cell: str | None = None, unit: "Unit | None" = None) -> None:
        """Shows a report. With a unit, a menu checks it for other targets."""
        self._cell, self._unit, self._own_target = cell, unit, report.target
        output = hosts.show_report(report)
        self._controls: Controls | None = None
        if hosts.has_widgets():
            from workbench.notebook import toggles

            key = cell or object()
            if key in _views or len(_views) >= _MOST_CONTROLS:
                _views.pop(key if key in _views else next(iter(_views))).close()
            self._controls = toggles.Controls(
                report, output, self._changed, self._for_target if unit else None, bool(cell)
            )
            _views[key] = self
            hosts.WidgetOutput(self._controls.widget)

    def add(self, found: Report) -> None:
        """Adds what a run found to the same report, or shows it below where an output cannot change."""
        if self._controls:
            self._controls.add(found)
        elif found.diagnostics:
            hosts.show_report(found)

    def offer_steps(self, trace: "Callable[[], Trace]") -> None:
        if self._controls:
            self._controls.offer_steps(trace)

    def for_editor(self, unit: "Unit") -> Report:
        """The report of the cell as it is now. What its run found holds until it is edited.

        The controls hold too, until its options are edited.
        """
        assert self._controls
        report = self._controls.report
        if self._unit and unit.options != self._unit.options:
            return self._checked(unit, None)
        if not self._unit or unit.source != self._unit.source:
            report = self._checked(unit, report.target)
        return report.toggled(self._controls.choices)

    def close(self) -> None:
        if self._controls:
            self._controls.close()

    def _for_target(self, target: str) -> Report:
        assert self._unit
        return self._checked(self._unit, target)

    def _checked(self, unit: "Unit", target: str | None) -> Report:
        from workbench.host import foresight

        if target and target != self._own_target:
            unit = replace(unit, target=TARGETS[target])
        return foresight.check(unit)

    def _changed(self) -> None:
        for listener in list(listeners.values()):
            if self._cell:
                listener(self._cell)
