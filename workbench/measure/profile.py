"""What a launch does, line by line."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from workbench.core import gpus, session, targets
from workbench.core.gpus import GpuSpecification
from workbench.core.languages import Terms
from workbench.core.source import Source, find_line
from workbench.core.targets import Target
from workbench.core.text import plural
from workbench.core.unit import Unit
from workbench.devices.counts import Counters, Counts, SourceLine
from workbench.devices.wire import Geometry
from workbench.errors import LaunchError, UnknownNameError
from workbench.measure import advice
from workbench.measure.estimate import Estimate
from workbench.measure.occupancy import Occupancy
from workbench.toolchain.resources import Resources

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Lines(dict[int, Counters]):
    """The counters of each line, by its number or by a piece of its text. A line that does nothing has zeros."""

    def __init__(self, source: Source, counters: Mapping[int, Counters]) -> None:
        super().__init__(counters)
        self._source = source

    def __missing__(self, line: int | str) -> Counters:
        if isinstance(line, str):
            return self.get(find_line([self._source], line, UnknownNameError)[1], Counters())
        if (shown := line - self._source.first_line + 1) in self:
            session.current.remark(
                f"`lines[{line}]` has only zeros. Python counts from the source's first line, so what the table calls "
                f"line {line} is `lines[{shown}]`; a piece of the line's text works too."
            )
        return Counters()

    def __reduce__(self) -> tuple[object, ...]:
        return Lines, (self._source, dict(self))


@dataclass(frozen=True, repr=False)
class Profile:
    kernel: str
    geometry: Geometry
    sources: tuple[Source, ...]
    """The kernel's own source, and then those that it includes."""
    counts: Counts
    gpu: GpuSpecification
    """The GPU that the advice is for, and that an estimate is for by default."""
    occupancy: Occupancy | None
    terms: Terms
    target: Target | None = None
    """The target that the kernel was compiled for."""

    @cached_property
    def places(self) -> dict[SourceLine, Counters]:
        return {
            place: Counters(**counts) for place, counts in sorted(self.counts.places.items()) if any(counts.values())
        }

    @cached_property
    def lines(self) -> Lines:
        own = self.sources[0]
        return Lines(own, {line: counters for (file, line), counters in self.places.items() if file == own.name})

    @cached_property
    def total(self) -> Counters:
        """The counters of the whole launch, with those of included files."""
        total: Counter[str] = Counter()
        for counts in self.counts.places.values():
            total.update(counts)
        return Counters(**total)

    @property
    def flops(self) -> int:
        return self.total.flops

    @property
    def bytes(self) -> int:
        """The bytes that must cross from and to the GPU's memory, even with perfect caches."""
        return self.counts.read_bytes + self.counts.written_bytes

    @property
    def warps(self) -> int:
        return self.geometry.blocks * -(-math.prod(self.geometry.block) // 32)

    @property
    def target_is_modelled(self) -> bool:
        """Whether an estimate speaks for the target. One for AMD or Intel is still that of an NVIDIA GPU."""
        return not self.target or self.target.vendor not in ("amd", "intel")

    @property
    def sampled(self) -> bool:
        """Whether the counts are scaled up from some of the blocks."""
        return self.counts.counted < self.geometry.blocks

    @cached_property
    def advice(self) -> list[advice.Advice]:
        """The advice that the counts support, the weightiest first."""
        return advice.of(self)

    def estimate(self, gpu: str | None = None) -> Estimate:
        """The time that the launch would take on a GPU: by default that of `--gpu`, the attached one, or the target's.

        Raises OptionError for an unknown name, and LaunchError if a block does not fit that GPU.
        """
        if gpu is None:
            return self._estimate
        if not (found := self.on(gpus.named(gpu))).fits:
            raise LaunchError(f"`{self.kernel}` cannot run on the {found.gpu}: {found.remarks[0]}")
        return found

    @cached_property
    def _estimate(self) -> Estimate:
        return self.on(self.gpu)

    def on(self, gpu: GpuSpecification) -> Estimate:
        """The estimate for a GPU, whether or not a block fits it."""
        return Estimate(self, gpu)

    @property
    def busy(self) -> dict[str, float]:
        """The estimate's `parts`."""
        return self._estimate.parts

    @property
    def cost(self) -> float:
        """The estimate's `seconds`."""
        return self._estimate.seconds

    @property
    def summary(self) -> str:
        blocks = plural(self.geometry.blocks, self.terms.block)
        scope = f"estimated from a sample of {self.counts.counted:,} of {blocks}" if self.sampled else blocks
        return f"{self.kernel}: counted on the CPU device, {scope}"

    def plot(self) -> "Figure":
        from workbench.display import charts

        return charts.heat_map(self)

    def __repr__(self) -> str:
        from workbench.display import profiles

        return profiles.as_text(self)

    def _repr_html_(self) -> str:
        from workbench.display import profiles

        return profiles.as_html(self)


class Subject(NamedTuple):
    """What the profiles of all kernels of one unit have in common."""

    sources: tuple[Source, ...]
    target: Target
    gpu: GpuSpecification
    terms: Terms

    @classmethod
    def of(cls, unit: Unit, sources: Iterable[Source], gpu: GpuSpecification) -> "Subject":
        included = (source for source in sources if source.name != unit.source.name)
        return cls((unit.source, *included), unit.target, gpu, unit.language.terms)

    def profile(self, kernel: str, geometry: Geometry, counts: Counts, resources: Resources | None) -> Profile:
        shape = math.prod(geometry.block), geometry.shared_bytes
        target = targets.named(self.target.cuda_arch)
        occupancy = Occupancy(kernel, target, resources, *shape, self.gpu, geometry.blocks) if resources else None
        return Profile(kernel, geometry, self.sources, counts, self.gpu, occupancy, self.terms, self.target)
