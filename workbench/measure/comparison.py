"""Which of some versions is the fastest, if that can be told."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from workbench.core.text import aligned
from workbench.errors import ArgumentError
from workbench.measure.estimate import rough
from workbench.measure.model import LAUNCH_SECONDS
from workbench.measure.profile import Profile
from workbench.measure.timing import Timing, duration

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Measurement = Timing | Profile

_MODEL_MARGIN = 1.07  # on each of two estimates, whose errors are mostly alike
_COUNTERS = {
    "sectors": "global_sectors",
    "wavefronts": "shared_wavefronts",
    "divergent": "divergent_branches",
    "barriers": "barriers",
    "instructions": "instructions",
}


class Ratio(NamedTuple):
    """How many times as fast one version is as another."""

    value: float
    low: float
    high: float

    @property
    def is_tie(self) -> bool:
        return self.low <= 1 <= self.high


def value_of(measurement: Measurement) -> float:
    """The figure by which a measurement is ranked. Less is better."""
    return max(measurement.median if isinstance(measurement, Timing) else measurement.cost, 1e-15)


def speedup(before: Measurement, after: Measurement) -> Ratio:
    value = value_of(before) / value_of(after)
    if isinstance(before, Timing) and isinstance(after, Timing):
        return Ratio(value, before.span[0] / after.span[1], before.span[1] / after.span[0])
    assert isinstance(before, Profile) and isinstance(after, Profile)
    (least, most), (others_least, others_most) = _span(before), _span(after)
    return Ratio(value, least / others_most, most / others_least)


def _span(profile: Profile) -> tuple[float, float]:
    """The range of an estimate beside another. The cost of launching is the same for both, and so adds no doubt."""
    own = profile.cost - LAUNCH_SECONDS
    return LAUNCH_SECONDS + own / _MODEL_MARGIN, LAUNCH_SECONDS + own * _MODEL_MARGIN


def compare(*unnamed: Measurement, **named: Measurement) -> "Comparison":
    """Compares timings, or profiles. The first is the baseline."""
    versions = {f"{number}. {getattr(each, 'kernel', '')}": each for number, each in enumerate(unnamed, 1)} | named
    are_alike = any(all(isinstance(each, kind) for each in versions.values()) for kind in (Timing, Profile))
    if len(versions) < 2 or not are_alike:
        raise ArgumentError("`compare` takes two or more results of `bench`, or two or more of `profile`")
    return Comparison(versions)


@dataclass(frozen=True, repr=False)
class Comparison:
    versions: Mapping[str, Measurement]

    @cached_property
    def ratios(self) -> dict[str, Ratio]:
        """The ratio of each later version to the first."""
        (_, baseline), *others = self.versions.items()
        return {name: speedup(baseline, each) for name, each in others}

    @cached_property
    def ranking(self) -> list[str]:
        """The versions' names, the fastest first, whether or not the differences are clear."""
        return sorted(self.versions, key=lambda name: value_of(self.versions[name]))

    @cached_property
    def leaders(self) -> list[str]:
        """The names of the fastest version and of those that cannot be told from it."""
        return [name for name in self.ranking if speedup(self.versions[name], self.versions[self.ranking[0]]).is_tie]

    @property
    def winner(self) -> str | None:
        return self.leaders[0] if len(self.leaders) == 1 else None

    @property
    def verdict(self) -> str:
        if not self.winner:
            return f"tie: cannot tell {' from '.join(self.leaders[:2])}" + "".join(f" or {n}" for n in self.leaders[2:])
        return f"{self.winner} {'should be' if self._are_profiles else 'is'} the fastest"

    def plot(self) -> "Figure":
        from workbench.display import estimates, plots

        if self._are_profiles:
            rows = [(name, each.estimate()) for name, each in self.versions.items() if isinstance(each, Profile)]
            return estimates.compared(rows)
        return plots.compared({name: each for name, each in self.versions.items() if isinstance(each, Timing)})

    @property
    def _are_profiles(self) -> bool:
        return isinstance(self.versions[self.ranking[0]], Profile)

    def _lines(self) -> list[str]:
        names = list(self.versions)
        rows = [["", *(["estimate", "bound", *_COUNTERS] if self._are_profiles else ["median"]), f"against {names[0]}"]]
        remarks: dict[str, None] = {}
        for name, each in self.versions.items():
            if isinstance(each, Timing):
                figures, remark = [duration(each.median)], each.where
            else:
                counts = (f"{getattr(each.total, counter):,}" for counter in _COUNTERS.values())
                figures, remark = [rough(each.cost), each.estimate().bound, *counts], each.estimate().where
            remarks[remark] = None
            rows.append([name, *figures, _worded(self.ratios[name]) if name in self.ratios else ""])
        return [*aligned(rows, last_is_text=True), *remarks]

    def __repr__(self) -> str:
        return "\n".join([self.verdict, *self._lines()])

    def _repr_html_(self) -> str:
        from workbench.display import objects

        return objects.listing(self.verdict, self._lines())


def _worded(ratio: Ratio) -> str:
    if ratio.is_tie:
        return f"tie ({ratio.low:.2f} to {ratio.high:.2f} times as fast)"
    if ratio.value > 1:
        return f"{ratio.value:.2f} times as fast ({ratio.low:.2f} to {ratio.high:.2f})"
    return f"{1 / ratio.value:.2f} times as slow ({1 / ratio.high:.2f} to {1 / ratio.low:.2f})"
