"""`wb.explore`: a sweep's parameters as controls, which measure again and redraw in place."""

import numbers
from collections.abc import Callable
from typing import Any

import ipywidgets

from workbench.display import figures, objects, plots, profiles
from workbench.measure.history import SHOWN
from workbench.measure.profile import Profile
from workbench.measure.sweep import axes_of
from workbench.measure.timing import Timing
from workbench.measure.trials import Row, Trial
from workbench.notebook import hosts

_WHOLE_LABEL = {"description_width": "initial"}


def explore(
    measure: Callable[..., object], /, where: Callable[..., object] | None = None, **parameters: object
) -> "Explorer":
    """Controls for the parameters of a sweep, which measure again. Numbers get a slider, and other values a menu."""
    return Explorer(Trial(measure), axes_of(parameters), where)


class Explorer:
    def __init__(self, trial: Trial, axes: dict[str, list[Any]], where: Callable[..., object] | None) -> None:
        self._trial, self._axes, self._where = trial, axes, where
        self.rows: list[Row] = []
        """The configurations that have been tried, the latest last."""
        self.controls = {name: _control(name, values) for name, values in axes.items()}
        self._view = ipywidgets.HTML(layout={"overflow": "auto"})
        self.widget = ipywidgets.VBox([*self.controls.values(), self._view])
        self._redraw()  # a mistake in the function raises here, in the cell
        for control in self.controls.values():
            control.observe(self._changed, "index")

    def _changed(self, change: object) -> None:
        try:
            self._redraw()
        except (Exception, KeyboardInterrupt) as error:  # a callback has no cell to raise in
            self._view.value = objects.remark(f"{type(error).__name__}: {error}")

    def _redraw(self) -> None:
        parameters = {name: self._axes[name][control.index] for name, control in self.controls.items()}
        if self._where and not self._where(**parameters):
            self._view.value = objects.remark("`where` skips this configuration")
            return
        self._view.value = f'<div style="opacity:0.4">{self._view.value}</div>'
        row = self._trial(parameters)
        self.rows = [*(earlier for earlier in self.rows if earlier.label != row.label), row]
        if isinstance(row.result, Profile):
            self._view.value = profiles.as_html(row.result)
        elif isinstance(row.result, Timing):
            tried = [(each.label.replace(", ", "\n", 1), each.timing) for each in self.rows if each.timing][-SHOWN:]
            self._view.value = objects.image(*figures.png(plots.timings(tried)), row.result.summary)
        else:
            self._view.value = objects.remark(f"{row.label}: {row.reason}")

    def __repr__(self) -> str:
        return f"<explorer of {', '.join(self.controls)}; its controls need a running notebook>"

    def _ipython_display_(self) -> None:
        if not hosts.has_widgets():
            print(self)
            return
        output = hosts.WidgetOutput(self.widget, self._still(), repr(self))
        self._view.observe(lambda change: output.keep(self._still()), "value")

    def _still(self) -> str:
        settings = ", ".join(f"{name}={control.label}" for name, control in self.controls.items())
        return objects.remark(f"{settings}; run the cell for the controls") + str(self._view.value)


def _control(name: str, values: list[Any]) -> Any:
    options = [(str(value), value) for value in values]
    if len(values) > 1 and all(isinstance(value, numbers.Real) and not isinstance(value, bool) for value in values):
        return ipywidgets.SelectionSlider(
            options=options, description=name, continuous_update=False, style=_WHOLE_LABEL
        )
    return ipywidgets.Dropdown(options=options, description=name, style=_WHOLE_LABEL)
