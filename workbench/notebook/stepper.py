"""The stepper: controls that move through one block of a trace."""

import bisect
from collections.abc import Callable
from typing import Any

import ipywidgets as widgets

from workbench.core.text import triple
from workbench.display import objects, steps
from workbench.errors import WorkbenchError
from workbench.notebook import hosts
from workbench.trace.scenes import Scenes
from workbench.trace.trace import Position, Trace

_ALL = "as many as fit"


def show(trace: Trace) -> None:
    if hosts.has_widgets():
        stepper = Stepper(trace)
        output = hosts.WidgetOutput(stepper.widget, stepper.view.value, repr(trace))
        stepper.view.observe(lambda change: output.keep(change.new), "value")
    else:
        print(trace)


def failure(error: BaseException) -> str:
    """The HTML that says why a step cannot be shown."""
    return objects.remark(str(error) or "The trace was stopped.")


class Stepper:
    def __init__(self, trace: Trace) -> None:
        self._trace, self._is_moving = trace, False
        self._position = trace._first_position()
        launches = [(f"{each.number}: {each.kernel}", each.number) for each in trace._launches]
        self._launch = self._control(widgets.Dropdown(options=launches, description="launch"), self._choose_launch)
        self._axes = [
            self._control(widgets.BoundedIntText(layout={"width": "auto", "max_width": "11em"}), self._choose_block)
            for _ in "xyz"
        ]
        self._variable = self._control(widgets.Dropdown(options=[_ALL], description="variable"), lambda: self._position)
        self._slider = self._control(widgets.IntSlider(readout=False, layout={"flex": "1 1 10em"}), self._choose_step)
        moves = [
            self._button("« barrier", "Back to the start of the steps between two barriers", lambda: self._barrier(-1)),
            self._button("\N{SINGLE LEFT-POINTING ANGLE QUOTATION MARK} line", "Back one step", lambda: self._by(-1)),
            self._button(
                "line \N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK}", "Forward one step", lambda: self._by(1)
            ),
            self._button(
                "barrier »", "Forward to the last step before the next barrier opens", lambda: self._barrier(1)
            ),
        ]
        self._findings = widgets.HBox(layout={"flex_flow": "row wrap"})
        self._findings_of = -1
        self.view = widgets.HTML(layout={"overflow": "auto"})
        choices = [*([self._launch] if len(launches) > 1 else []), *self._axes, self._variable]
        rows = (widgets.HBox(each, layout={"flex_flow": "row wrap"}) for each in (choices, [*moves, self._slider]))
        self.widget = widgets.VBox([*rows, self._findings, self.view])
        self._draw()

    @property
    def _scenes(self) -> Scenes:
        return self._trace._scenes_of(*self._position[:2])

    def _control(self, control: Any, destination: Callable[[], Position]) -> Any:
        control.style.description_width = "initial"
        control.observe(lambda change: self._go(destination), "value")
        return control

    def _button(self, label: str, tooltip: str, destination: Callable[[], Position]) -> Any:
        button = widgets.Button(description=label, tooltip=tooltip, layout={"width": "auto"})
        button.on_click(lambda button: self._go(destination))
        return button

    def _choose_launch(self) -> Position:
        return Position(self._launch.value, 0, 0)

    def _choose_block(self) -> Position:
        (x, y, z), grid = (axis.value for axis in self._axes), self._scenes.launch.job.geometry.grid
        return self._position._replace(block=x + grid[0] * (y + grid[1] * z))

    def _choose_step(self) -> Position:
        return self._position._replace(step=self._slider.value)

    def _by(self, distance: int) -> Position:
        return self._position._replace(step=max(self._position.step + distance, 0))

    def _barrier(self, direction: int) -> Position:
        """The next or the previous of the steps that a barrier follows."""
        all_steps, here = self._scenes.timeline.steps, self._position.step
        barriers = all_steps[min(here + 1, len(all_steps) - 1) if direction > 0 else here].barriers if all_steps else 0
        end = bisect.bisect_left(all_steps, barriers + (direction > 0), key=lambda step: step.barriers)
        return self._position._replace(step=max(end - 1, 0))

    def _go(self, destination: Callable[[], Position]) -> None:
        if self._is_moving:
            return
        earlier = self._position
        try:
            self._position = destination()
            self._draw()
        except (WorkbenchError, KeyboardInterrupt) as error:  # a callback has no cell to raise in
            self._position = earlier  # or else every later move would wait for the same block again
            self.view.value = failure(error)

    def _draw(self) -> None:
        scenes = self._scenes
        self._position = self._position._replace(step=max(min(self._position.step, len(scenes) - 1), 0))
        chosen = self._variable.value
        self.view.value = steps.as_html(scenes, self._position.step, None if chosen == _ALL else chosen)
        self._is_moving = True
        try:
            self._set_controls(scenes, chosen)
        finally:
            self._is_moving = False

    def _set_controls(self, scenes: Scenes, chosen: str) -> None:
        launch, grid = scenes.launch, scenes.launch.job.geometry.grid
        self._launch.value = launch.number
        for control, name, length, value in zip(self._axes, "xyz", grid, triple(scenes.block, grid), strict=True):
            control.max, control.value = length - 1, value
            control.description = f"{launch.terms.block} {name}" if grid[1:] != (1, 1) else launch.terms.block
            control.layout.display = None if length > 1 or name == "x" else "none"
        self._slider.max, self._slider.value = max(len(scenes) - 1, 0), self._position.step
        names = (_ALL, *dict.fromkeys(each.name for each in launch.locals))
        if names != self._variable.options:
            self._variable.options, self._variable.value = names, chosen if chosen in names else _ALL
        if self._findings_of != launch.number:
            self._findings.children = [
                self._button(
                    f"go to the {finding.group} on {launch.line_name(finding.file, finding.line)}",
                    finding.message.replace("`", ""),
                    lambda finding=finding: self._trace._position_of(launch, finding),  # type: ignore[misc]
                )
                for finding in launch.findings.diagnostics
                if finding.culprits
            ]
            self._findings_of = launch.number
