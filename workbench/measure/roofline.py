"""A kernel's arithmetic intensity under a GPU's two ceilings."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from workbench.core import gpus
from workbench.core.gpus import GpuSpecification
from workbench.devices.counts import SECTOR, Counters
from workbench.errors import ArgumentError
from workbench.measure.estimate import Estimate
from workbench.measure.plotted import Plotted
from workbench.measure.profile import Profile
from workbench.measure.timing import Timing, duration, rate

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def roofline(counts: Profile, timing: Timing | None = None, gpu: str | None = None) -> "Roofline":
    """The roofline of a named GPU: by default the attached one, or one like the target.

    Only that GPU's own timing is drawn.
    """
    if not isinstance(counts, Profile) or not isinstance(timing, Timing | None):
        raise ArgumentError("`roofline` takes the result of `launch.profile`, and then that of `launch.bench`")
    return Roofline(counts, timing, gpus.named(gpu) if gpu else counts.gpu)


@dataclass(frozen=True, repr=False)
class Roofline(Plotted):
    profile: Profile
    timing: Timing | None
    gpu: GpuSpecification

    @property
    def intensity(self) -> float:
        """Flops for each byte that must cross to or from the GPU's memory."""
        return self.profile.flops / max(self.profile.bytes, 1)

    @property
    def uncached_intensity(self) -> float:
        """The flops for each byte that is asked for, as if there were no caches."""
        return self.profile.flops / max(self.profile.total.global_sectors * SECTOR, 1)

    @property
    def kind(self) -> str:
        """The kind of arithmetic that takes longest."""
        counts = _flops_by_kind(self.profile.total)
        return max(self.gpu.peaks, key=lambda kind: counts[kind] / self.gpu.peaks[kind])

    @property
    def ceiling(self) -> float:
        """Flops a second, for this kernel's mix of precisions."""
        counts = _flops_by_kind(self.profile.total)
        seconds = max(counts[kind] / peak for kind, peak in self.gpu.peaks.items())  # each kind has its own units
        return self.profile.flops / seconds if seconds else self.gpu.peaks["FP32"]

    @property
    def least_seconds(self) -> float:
        return max(self.profile.bytes / self.gpu.bandwidth, self.profile.flops / self.ceiling)

    @property
    def bound(self) -> float:
        """The most flops a second that the counts allow."""
        return min(self.ceiling, self.intensity * self.gpu.bandwidth)

    @property
    def limit(self) -> str:
        return "memory" if self.bound < self.ceiling else "arithmetic"

    @property
    def estimate(self) -> Estimate:
        return self.profile.on(self.gpu)

    @property
    def measured(self) -> float | None:
        """Flops a second, if this GPU timed the kernel."""
        timing = self.timing
        if (
            timing
            and timing.is_gpu_time
            and (timing.hardware == self.gpu.name or gpus.exactly(timing.hardware) == self.gpu)
        ):
            return self.profile.flops / timing.median
        return None

    @property
    def remarks(self) -> list[str]:
        most = f"at most {rate(self.bound, 'FLOP/s')}, and " if self.profile.flops else ""
        remarks = [f"a bound from counts: {most}at least {duration(self.least_seconds)}, limited by {self.limit}"]
        remarks.append(self.estimate.summary)
        if self.timing and self.measured is not None:
            remarks.append(
                f"measured: {duration(self.timing.median)}, {self.least_seconds / self.timing.median:.0%} of the bound"
            )
        elif self.timing:
            remarks.append(f"no measured point: the timing is {self.timing.where}")
        return remarks + (["the counts are from a sample of the blocks"] if self.profile.sampled else [])

    def plot(self) -> "Figure":
        from workbench.display import charts

        return charts.roofline(self)

    def __repr__(self) -> str:
        subject = f"{self.profile.kernel} on the {self.gpu.name}"
        return f"<{subject}: {self.intensity:.3g} flops a byte; {'; '.join(self.remarks)}>"


def _flops_by_kind(counters: Counters) -> dict[str, int]:
    others = {"FP64": counters.fp64_flops, "FP16": counters.fp16_flops, "tensor": counters.tensor_flops}
    return {"FP32": counters.flops - sum(others.values()), **others}
