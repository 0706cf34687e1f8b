"""Decides when a timing has enough samples."""

import math
import numbers
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from workbench.devices.wire import Outcome
from workbench.errors import LaunchError

CONFIDENCE = 0.95
_FEWEST, _MOST = 10, 2000
_WARM_UP = 0.1  # of the budget
_EARLIEST = 0.4  # of the budget: samples that are close in time agree better than they should
_THROTTLED = 0.75  # of the highest clock rate that was seen, and of the GPU's full rate


@dataclass(frozen=True)
class StoppingRule:
    budget: float = 0.25
    """The time that sampling may take, in seconds."""
    noise: float = 0.005
    """The median is known well enough when its interval reaches no further than this share to either side."""
    warm: bool = False
    """Whether a GPU's L2 cache keeps what the launch before left there."""

    def changed(self, warm: bool | None = None, **amounts: float | None) -> "StoppingRule":
        """A copy with a user's settings, where they are not None."""
        given = {name: amount for name, amount in amounts.items() if amount is not None}
        for name, amount in given.items():
            if not isinstance(amount, numbers.Real) or not 0 < amount < math.inf:
                what = "a budget is a number of seconds" if name == "budget" else "`noise` is a share of the median"
                raise LaunchError(f"{what} above 0, not {amount!r}")
        return replace(self, warm=self.warm if warm is None else bool(warm), **given)

    def is_met(self, samples: Sequence[float], elapsed: float, each: float) -> bool:
        """Whether sampling can stop. `each` is the time that one more would take."""
        if elapsed + each > self.budget or len(samples) >= _MOST:
            return True
        if elapsed < _EARLIEST * self.budget or len(samples) % _FEWEST:
            return False
        low, high = median_interval(samples)
        return high - low <= self.noise * (high + low)


def sample(
    launch: Callable[[], Outcome], rule: StoppingRule, clock: Callable[[], float] = time.perf_counter
) -> Outcome:
    """Repeats a launch until the rule is met. The first ones warm up, and count only if no other follows."""
    start, count = clock(), 0
    samples: list[float] = []
    is_warm = False
    while True:
        outcome, count = launch(), count + 1
        if outcome.fault:
            return replace(outcome, stdout="")
        elapsed = clock() - start
        if is_warm:
            samples += outcome.samples
        if (samples or elapsed * (1 + 1 / count) > rule.budget) and rule.is_met(samples, elapsed, elapsed / count):
            return Outcome(tuple(samples) or outcome.samples)
        is_warm = elapsed >= _WARM_UP * rule.budget


def unthrottled(outcome: Outcome, clock_rates: Sequence[float], full_rate: float) -> Outcome:
    """Drops the samples that a slowed GPU took, or says how slow it was if it took them all.

    The rates are those of all launches, the warm-up's too.
    """
    rates = clock_rates[-len(outcome.samples) :]
    kept = [pair for pair in zip(outcome.samples, rates, strict=True) if pair[1] >= _THROTTLED * max(rates)]
    usual = statistics.median(rate for _, rate in kept)
    return replace(
        outcome,
        samples=tuple(seconds for seconds, _ in kept),
        throttled=len(outcome.samples) - len(kept),
        clock_share=usual / full_rate if usual < _THROTTLED * full_rate else 1.0,
    )


def median_interval(samples: Sequence[float]) -> tuple[float, float]:
    """A confidence interval for the median.

    With under six samples, it is their whole range. It assumes no distribution: each sample is below the true median
    with a chance of one half.
    """
    ordered, count = sorted(samples), len(samples)
    if count > 100:  # the binomial is as good as normal, and slow to sum
        rank = math.floor(count / 2 - 0.98 * math.sqrt(count) - 0.5)
        return ordered[rank], ordered[-1 - rank]
    rank, chance = 0, 0.5**count
    while (chance := chance + math.comb(count, rank + 1) / 2**count) <= (1 - CONFIDENCE) / 2:
        rank += 1
    return ordered[rank], ordered[-1 - rank]
