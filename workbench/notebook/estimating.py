"""A cell's estimate, beside those of its earlier versions. In a live notebook it is made in the background."""

import functools
import logging
import math
import threading
from collections.abc import Hashable
from dataclasses import replace
from typing import cast

from workbench.devices.cpu.device import CpuDevice
from workbench.devices.protocol import InstrumentedDevice
from workbench.errors import ReportedError, WorkbenchError
from workbench.host import helper
from workbench.host.functions.call import PreparedCall
from workbench.kernels import assembled
from workbench.kernels.prepared import Prepared
from workbench.measure import history
from workbench.measure.estimate import Estimate
from workbench.measure.profile import Profile
from workbench.notebook import hosts
from workbench.system import background

_SAMPLED_WARPS, _LEAST_BLOCKS, _BLOCKS_OF_A_CALL = 512, 8, 64

_log = logging.getLogger(__name__)
_waiting: dict[Hashable, "Output"] = {}
"""The outputs whose estimates have yet to arrive, by cell."""
_one_at_a_time = threading.Lock()


@functools.cache
def _background_tools() -> tuple[CpuDevice, assembled.Assembler]:
    """Child processes of their own, so that no cell waits for them."""
    device = CpuDevice(core_count=1, in_background=True)
    return device, assembled.Assembler(device)


@functools.cache
def _background_helper() -> helper.Helper:
    return helper.Helper(in_background=True)


def cancel(cell: Hashable) -> None:
    """Drops the estimate that an earlier run of a cell is waiting for."""
    if output := _waiting.pop(cell, None):
        output.cancel()


class Output:
    """The place under a cell that its estimate goes to."""

    def __init__(self, versions: list[history.Version]) -> None:
        self._versions, self._line, self._image = versions, hosts.StatusLine(), None
        self._is_cancelled = self._is_counting = False
        if hosts.has_widgets():
            self._line.show("")
            self._image = hosts.placeholder()

    def fill(self, profile: Profile) -> Estimate:
        from workbench.display import estimates, figures

        self._versions[-1].profile = profile
        counted = [(each, replace(each.profile, gpu=profile.gpu)) for each in self._versions if each.profile]
        estimate, verdict = profile.estimate(), history.verdict(counted)
        description = "; ".join(filter(None, (f"{profile.kernel}: {estimate.summary}", verdict, *estimate.remarks)))
        self._line.show(description)
        figure = estimates.versions([(version.label, each.estimate()) for version, each in counted], verdict)
        hosts.show_image(*figures.png(figure), description, self._image)
        return estimate

    def fill_now(self, launch: Prepared | PreparedCall) -> Estimate | None:
        return self._count(launch, cast(InstrumentedDevice, launch.device), assembled.foreground)

    def fill_later(self, launch: Prepared | PreparedCall, cell: Hashable) -> None:
        def work() -> None:
            with _one_at_a_time:
                if not self._is_cancelled:
                    self._count(launch, *_background_tools())
            if _waiting.get(cell) is self:
                del _waiting[cell]

        cancel(cell)
        _waiting[cell] = self
        self._line.show("estimating the time on a GPU...")
        background.start(work)

    def cancel(self) -> None:
        self._is_cancelled = True
        if self._is_counting:
            _background_tools()[0].interrupt()
            _background_helper().worker.interrupt()
        self._line.show("")

    def _count(
        self, launch: Prepared | PreparedCall, device: InstrumentedDevice, assembler: assembled.Assembler
    ) -> Estimate | None:
        try:
            assembler.machine_code(launch.call.compiled)
            self._is_counting = True
            profile = None if self._is_cancelled else _counted(launch, device, assembler)
        except WorkbenchError as error:  # the launch itself has succeeded, and so does the cell
            _log.info("there is no estimate: %s", error)
            self._line.show("" if self._is_cancelled else f"There is no estimate: {_reason(error)}")
            return None
        finally:
            self._is_counting = False
        return self.fill(profile) if profile and not self._is_cancelled else None


def _reason(error: WorkbenchError) -> str:
    """The cause in one line. The first line of an error with a report only counts its diagnostics."""
    diagnostics = error.report.diagnostics if isinstance(error, ReportedError) else ()
    return next((each.message for each in diagnostics if each.severity == "error"), str(error)).partition("\n")[0]


def _counted(launch: Prepared | PreparedCall, device: InstrumentedDevice, assembler: assembled.Assembler) -> Profile:
    if isinstance(launch, PreparedCall):
        through = helper.shared if assembler is assembled.foreground else _background_helper()
        return launch.profile(_BLOCKS_OF_A_CALL, False, through, assembler)
    blocks = max(_SAMPLED_WARPS // math.ceil(math.prod(launch.job.geometry.block) / 32), _LEAST_BLOCKS)
    return launch.instrumented("off").counted(device, assembler, blocks)
