"""Runs a launch under the sanitizer: which blocks it follows, and on how many cores.

The blocks that the budget pays for are tracked, in stretches across the grid, and those between the stretches run as
optimised code. Findings are those of running the tracked blocks in order on one core. Where the kernel allows it they
are first tried on all cores, as runtime/sanitizer/speculation.h explains, and that is enough if nothing is found.
"""

import functools
import math
from collections.abc import Callable, Iterable
from dataclasses import replace

from workbench.devices.cpu import budget
from workbench.devices.cpu.budget import Stretch
from workbench.devices.cpu.launch import ChildGrid, NativeLaunch
from workbench.devices.printed import Printed
from workbench.devices.wire import OUTPUT_LIMIT, Outcome
from workbench.system import serving

_FEWEST_BLOCKS, _FEWEST_THREADS = 4, 1024  # that are worth more than one core


class TrackedLaunch:
    def __init__(
        self,
        sanitized: NativeLaunch,
        plain: Callable[[], NativeLaunch],
        work: int,
        forget_unwritten: Callable[[Iterable[int]], None],
    ) -> None:
        """`forget_unwritten` is told of the regions that were written without the sanitizer."""
        self._sanitized, self._plain, self._forget_unwritten = sanitized, functools.cache(plain), forget_unwritten
        self._blocks, self._work = sanitized.geometry.blocks, work
        threads = self._blocks * math.prod(sanitized.geometry.block)
        self._is_in_steps = self._blocks >= _FEWEST_BLOCKS and threads >= _FEWEST_THREADS and sanitized.is_order_free
        self.children: list[ChildGrid] = []
        self._begin()

    @property
    def spent(self) -> int:
        return self._schedule.spent

    def run(self) -> Outcome:
        if self._is_in_steps and self._sanitized.state.cores > 1:
            self._speculate()
        while self._done < self._blocks and not self._has_faulted:
            self._run(self._schedule.next(self._done))
        return self._joined()

    def _begin(self) -> None:
        self._schedule = budget.Schedule(self._blocks, self._work, self._is_in_steps)
        self._parts: list[Outcome] = []
        self._done = self._optimized_blocks = self._printed = 0

    @property
    def _has_faulted(self) -> bool:
        return bool(self._parts and self._parts[-1].fault)

    def _speculate(self) -> None:
        """Runs the whole launch, or only what one core would have begun with, or nothing.

        The untracked blocks come last, since their writes cannot be undone.
        """
        launch, gaps = self._sanitized, []
        launch.begin_speculation()
        self._run(self._schedule.next(0))
        if launch.is_in_doubt:
            return launch.end_speculation(undoes=False)
        while self._done < self._blocks and not launch.is_in_doubt:
            if (stretch := self._schedule.next(self._done)).work:
                self._run(stretch, on_all_cores=len(stretch.blocks) > 1, may_be_undone=True)
            else:
                gaps.append(stretch)
                self._done = stretch.blocks.stop
        is_void = launch.is_in_doubt or launch.have_cores_overlapped()
        launch.end_speculation(undoes=is_void)
        if is_void:
            return self._begin()
        for gap in (each for each in gaps if not self._has_faulted):
            self._done = gap.blocks.start
            self._run(gap)
        self._done = self._blocks
        return None

    def _run(self, stretch: Stretch, on_all_cores: bool = False, may_be_undone: bool = False) -> None:
        launch = self._sanitized if stretch.work else self._plain()
        part = launch.run(stretch.blocks, stretch.work, stretch.kept, self._printed < OUTPUT_LIMIT, on_all_cores)
        self._parts.append(part)
        self.children, launch.children = self.children + launch.children, []
        count, self._done = launch.finished_blocks - self._done, launch.finished_blocks
        if stretch.work:
            self._schedule.record(count, stretch.work - launch.work_left)
        else:
            self._optimized_blocks += count
        if not (may_be_undone or (stretch.work and launch.work_left)):
            self._forget_unwritten(part.written)
        self._printed += len(part.stdout)
        if part.stdout and self._done < self._blocks:
            serving.notify(Printed(part.stdout))

    def _joined(self) -> Outcome:
        parts = self._parts
        tracked = [part for part in parts if part.tracked_blocks is not None]
        optimized_seconds = sum(part.samples[0] for part in parts if part.tracked_blocks is None)
        return replace(
            tracked[-1],
            samples=(self._sanitized.seconds + optimized_seconds,),
            stdout="".join(part.stdout for part in parts),
            written=() if parts[-1].fault else tuple({slot for part in parts for slot in part.written}),
            fault=parts[-1].fault,
            footprint=tuple(span for part in parts for span in part.footprint),
            optimized_part=(self._optimized_blocks, optimized_seconds) if self._optimized_blocks else None,
        )
