"""The profile and the estimate of several launches, one after the other."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property

from workbench.core.gpus import GpuSpecification
from workbench.core.text import plural
from workbench.devices.counts import SourceLine
from workbench.measure.advice import Advice
from workbench.measure.estimate import Estimate
from workbench.measure.profile import Profile


@dataclass(frozen=True, repr=False, kw_only=True)
class SummedProfile(Profile):
    """The counts of all of a host function's launches. The shape and the occupancy are those of the longest."""

    launches: tuple[Profile, ...]
    leaves_out_libraries: bool

    @classmethod
    def of(cls, name: str, launches: Sequence[Profile], leaves_out_libraries: bool) -> "SummedProfile":
        longest = max(launches, key=lambda each: each.cost)
        places: defaultdict[SourceLine, Counter[str]] = defaultdict(Counter)
        for launch in launches:
            for place, counts in launch.counts.places.items():
                places[place].update(counts)
        total = replace(
            longest.counts,
            places=dict(places),
            read_bytes=sum(each.counts.read_bytes for each in launches),
            written_bytes=sum(each.counts.written_bytes for each in launches),
        )
        sources = tuple(dict.fromkeys(source for each in (longest, *launches) for source in each.sources))
        own = {field.name: getattr(longest, field.name) for field in fields(Profile)}
        own |= {"kernel": name, "counts": total, "sources": sources}
        return cls(**own, launches=tuple(launches), leaves_out_libraries=leaves_out_libraries)

    @property
    def warps(self) -> int:
        return sum(each.warps for each in self.launches)

    @property
    def sampled(self) -> bool:
        return any(each.sampled for each in self.launches)

    @cached_property
    def advice(self) -> list[Advice]:
        """The advice of the longest launches first, once for each line."""
        found: dict[object, Advice] = {}
        for launch in sorted(self.launches, key=lambda each: -each.cost):
            for each in launch.advice:
                found.setdefault((each.topic, each.file, each.line), each)
        return list(found.values())

    @property
    def summary(self) -> str:
        scope = ", some from a sample of their blocks" if self.sampled else ""
        return f"{self.kernel}: counted on the CPU device, {plural(len(self.launches), 'launch', 'es')}{scope}"

    def on(self, gpu: GpuSpecification) -> Estimate:
        return _SummedEstimate(self, gpu)


class _SummedEstimate(Estimate):
    profile: SummedProfile

    @cached_property
    def _each(self) -> list[Estimate]:
        distinct = {id(launch): launch.on(self.specification) for launch in self.profile.launches}
        return [distinct[id(launch)] for launch in self.profile.launches]

    @cached_property
    def seconds(self) -> float:
        return sum(each.seconds for each in self._each)

    @property
    def interval(self) -> tuple[float, float]:
        return sum(each.interval[0] for each in self._each), sum(each.interval[1] for each in self._each)

    @cached_property
    def parts(self) -> dict[str, float]:
        return {part: sum(each.parts[part] for each in self._each) for part in self._each[0].parts}

    @property
    def fits(self) -> bool:
        return all(each.fits for each in self._each)

    @property
    def remarks(self) -> list[str]:
        ordered = sorted(self._each, key=lambda each: each.fits)
        left_out = (
            "copies, allocations and the work of libraries"
            if self.profile.leaves_out_libraries
            else "copies and allocations"
        )
        return [*dict.fromkeys(remark for each in ordered for remark in each.remarks), f"{left_out} are not included"]
