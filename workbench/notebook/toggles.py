"""The controls under a report. They are a widget apart from it, so that a saved report reads without them."""

from collections.abc import Callable
from dataclasses import astuple
from html import escape
from typing import TYPE_CHECKING, Any

import ipywidgets as widgets

from workbench.core.diagnostics import Report
from workbench.core.targets import TARGETS
from workbench.errors import WorkbenchError
from workbench.notebook import hosts

if TYPE_CHECKING:
    from workbench.trace.trace import Trace


class Controls:
    """A switch for each group that has findings, and a menu of targets."""

    def __init__(
        self,
        report: Report,
        output: hosts.Output,
        changed: Callable[[], None],
        for_target: Callable[[str], Report] | None,
        has_magic: bool,
    ) -> None:
        """Makes the controls of a report.

        `for_target` gives the source's report for another target. Without it there is no menu.
        """
        self._output, self._changed, self._has_magic = output, changed, has_magic
        self.report, self._own_target = report, report.target
        self.choices: dict[str, bool] = {}
        """Whether each group that the user has switched is on."""
        self._from_run = Report()
        self._menu = []
        if for_target:
            options = [(f"{target.name} ({target.example})", target.name) for target in TARGETS.values()]
            if report.target not in TARGETS:  # a device's own
                options.insert(0, (str(report.target), str(report.target)))
            self._menu = [widgets.Dropdown(options=options, value=report.target, layout={"width": "15em"})]
            self._menu[0].observe(lambda change: self._replace(for_target(change.new)), "value")
        self._flags = widgets.HTML(layout={"margin": "2px 8px"})
        self._switches: list[Any] = []
        self._offers: list[Any] = []
        self.widget = widgets.HBox(layout={"flex_flow": "row wrap"})
        self._lay_out()

    def add(self, found: Report) -> None:
        """Adds what a run found. It stays when the target changes."""
        self._from_run = found
        self._replace(self.report)

    def offer_steps(self, trace: "Callable[[], Trace]") -> None:
        """Adds a button that opens the stepper at the run's first finding. It stays if that fails."""

        def open_stepper(button: Any) -> None:
            from workbench.notebook import stepper

            button.disabled = True
            try:
                shown, kept = stepper.Stepper(trace()).widget, []
            except (WorkbenchError, KeyboardInterrupt) as error:  # a callback has no cell to raise in
                shown, kept = widgets.HTML(stepper.failure(error)), [button]
                button.disabled = False
            shown.layout.width = "100%"
            hosts.close_widgets(each for each in self._offers if each not in kept)
            self._offers = [*kept, shown]
            self._lay_out()

        self._offers = [widgets.Button(description="step to it", tooltip="Show the step at which this happens")]
        self._offers[0].on_click(open_stepper)
        self._lay_out()

    def close(self) -> None:
        hosts.close_widgets([self.widget])

    def _lay_out(self) -> None:
        hosts.close_widgets(self._switches)
        self._switches = []
        for group, count, on in map(astuple, self.report.toggled(self.choices).toggles):
            switch = widgets.Checkbox(
                on, description=f"{group} ({count})", indent=False, layout={"width": "auto", "margin": "2px 8px"}
            )
            switch.observe(lambda change, group=group: self._switch(group, change.new), "value")
            self._switches.append(switch)
        self.widget.children = [*self._menu, *self._switches, self._flags, *self._offers]

    def _switch(self, group: str, on: bool) -> None:
        self.choices[group] = on
        self._update()

    def _replace(self, report: Report) -> None:
        self.report = report.adding(self._from_run.diagnostics, self._from_run.silenced)
        self._lay_out()
        self._update()

    def _update(self) -> None:
        hosts.show_report(self.report.toggled(self.choices), self._output)
        changed = (toggle for toggle in self.report.toggles if self.choices.get(toggle.group, toggle.on) != toggle.on)
        flags = [f"-W{'no-' if toggle.on else ''}{toggle.group}" for toggle in changed]
        if self.report.target != self._own_target:
            flags.append(f"--target {self.report.target}")
        words = escape(" ".join(flags))
        if self._has_magic:  # the extension makes it a link that edits the line
            text = f'To keep this, add to the end of the magic\'s line: <code class="gpukernel-flags">{words}</code>'
        else:
            text = f"To keep this, add to the kernel's options: <code>{words}</code>"
        self._flags.value = text if flags else ""
        self._changed()
