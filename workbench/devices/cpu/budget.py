"""How much work the sanitizer may do. Work is counted and not timed, so findings are the same on every run."""

import math
from typing import NamedTuple

from workbench.core.options import Tracking
from workbench.devices.wire import Geometry

WORK_BUDGET = 1_000_000_000
"""The work of a plain launch, or of a whole program. A unit is a few nanoseconds at most."""
_ROOMY_TIMEOUT = 12  # seconds; under a shorter one the budget shrinks, to leave the kernels most of their time
_UNLIMITED = 1 << 62
_FIRST_LAUNCH_SHARE = 10  # each kernel's first launch gets at least this part of the budget, whatever is left
_SMALL_LAUNCH_THREADS, _SMALL_LAUNCH_WORK = 1 << 16, 2_000_000  # and any launch of so few threads gets so much
_STRETCHES = 8
_FIRST_STEP, _GROWTH = 100_000, 32  # its work, and how many times the blocks so far a later step may have


def work_for(tracking: Tracking, timeout: float | None) -> int:
    """The work that the sanitizer may track in one context."""
    if tracking == "budget":
        return round(WORK_BUDGET * min(1, (timeout or math.inf) / _ROOMY_TIMEOUT)) + 1
    return _UNLIMITED if tracking == "all" else 0


def allowance(budget: int, left: int, geometry: Geometry, is_first: bool) -> int:
    """The work that the sanitizer may do on one launch of a context, whose kernel may not have run before."""
    if is_first:
        return max(left, budget // _FIRST_LAUNCH_SHARE)
    return max(left, min(budget, _SMALL_LAUNCH_WORK) if is_small(geometry) else 0)


def is_small(geometry: Geometry) -> bool:
    return geometry.blocks * math.prod(geometry.block) <= _SMALL_LAUNCH_THREADS


class Stretch(NamedTuple):
    """Some blocks that run in one go."""

    blocks: range
    work: int = 0
    """The work that the sanitizer may spend on them; 0 if they run without it."""
    kept: int = 0
    """The part of that work with which no further block is begun."""


class Schedule:
    """Spreads a launch's work over its grid.

    Half goes to the first blocks, which shows what a block costs. The rest goes to stretches at even distances, which
    touch if it is enough for all. The last block is always tracked, since that is where the data runs out.
    """

    def __init__(self, blocks: int, work: int, in_steps: bool = False) -> None:
        """`in_steps`, each stretch after a short first one has blocks that are known in advance, for cores to share."""
        self._blocks, self._work = blocks, work
        self._is_at_start, self._slack = in_steps, work // _STRETCHES if in_steps else 0
        self._stretches_left, self._cost = _STRETCHES, 1.0
        self._has_skipped = False
        self.spent = 0

    def next(self, start: int) -> Stretch:
        """What to run once the blocks before `start` are done."""
        left, last = self._work - self.spent, self._blocks - 1
        if start == 0:
            kept = max(self._work // 2, self._work - _FIRST_STEP if self._is_at_start else 0)
            return Stretch(range(self._blocks), self._work, kept)
        if start == last:
            return Stretch(range(last, self._blocks), max(left, self._work // _STRETCHES, 1))
        count = min(int((left - self._work // 2) / self._cost), _GROWTH * start)
        if self._is_at_start and count > 0:
            return Stretch(range(start, min(start + count, last)), left, self._work // 4)
        self._is_at_start = False
        count = int(max(left, 0) / self._cost / self._stretches_left) if self._stretches_left else 0
        count = count or int(self._stretches_left > 0 and left > self._cost)
        if not count:
            return Stretch(range(start, last))
        gap = (last - start) // self._stretches_left - count
        if gap > 0 and not self._has_skipped:
            self._has_skipped = True
            return Stretch(range(start, start + gap))
        self._has_skipped = False
        self._stretches_left -= 1
        return Stretch(range(start, min(start + count, last) if self._stretches_left else last), left + self._slack)

    def record(self, blocks: int, work: int) -> None:
        """Notes what a tracked stretch has cost."""
        self.spent += work
        self._cost = max(work / max(blocks, 1), 1)
