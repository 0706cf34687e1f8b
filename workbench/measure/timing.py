"""The samples of a kernel's time, and what can be concluded from them."""

import statistics
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from workbench.devices import sampling
from workbench.errors import ArgumentError
from workbench.measure.plotted import Plotted

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_STRETCHES = 5
_CPU_DRIFT, _GPU_DRIFT, _FEW_SAMPLES = 1.1, 1.01, 1.4


class Throughput(NamedTuple):
    bytes_per_second: float | None
    flops_per_second: float | None
    where: str

    def __repr__(self) -> str:
        rates = (
            rate(value, unit) for value, unit in zip(self[:2], ("B/s", "FLOP/s"), strict=True) if value is not None
        )
        return f"<{', '.join(rates)}, by {self.where}>"


@dataclass(frozen=True, repr=False)
class Timing(Plotted):
    kernel: str
    device: str
    hardware: str
    samples: tuple[float, ...]
    """Seconds in the kernel alone, without the copying of arrays."""

    throttled: int = 0
    """How many further samples were dropped, because the GPU had slowed its clock."""
    is_call: bool = False
    """Whether the samples are the wall times of a whole Python call, and not a kernel's."""
    on_cpu: bool = False
    """Whether the device is a CPU, whatever its name."""
    clock_share: float = 1.0
    """The GPU's clock rate as a share of its full rate, if it was throttled throughout."""
    includes_queueing: bool = False
    """Whether launches blocked, as under a profiler, so that the samples include the host's time to queue them."""
    measured_share: float = 1.0
    """The share of the blocks that were timed, if its one sample is scaled up from them."""

    @property
    def is_gpu_time(self) -> bool:
        return self.device != "cpu" and not self.on_cpu

    @property
    def median(self) -> float:
        return statistics.median(self.samples)

    @cached_property
    def interval(self) -> tuple[float, float]:
        """A 95% confidence interval of the median; with under six samples, their whole range."""
        return sampling.median_interval(self.samples)

    @cached_property
    def span(self) -> tuple[float, float]:
        """The range in which the median of another timing may fall.

        It is wider than `interval`: a machine's speed drifts.
        """
        count = len(self.samples)
        stretches = (self.samples[i * count // _STRETCHES : (i + 1) * count // _STRETCHES] for i in range(_STRETCHES))
        medians = [*map(statistics.median, filter(None, stretches)), *self.interval]
        drift = _FEW_SAMPLES if count < 3 else _CPU_DRIFT if self.is_call or not self.is_gpu_time else _GPU_DRIFT
        # Other programs only ever slow a processor down, so its quickest sample is what it might always do.
        low = self.clock_share * min(medians if self.is_gpu_time else self.samples)
        return max(low, 1e-12) / drift, max(*medians, 1e-12) * drift

    def throughput(self, bytes: float | None = None, flops: float | None = None) -> Throughput:
        """The rates at the median, for the amounts that one launch handles."""
        if bytes is None and flops is None:
            raise ArgumentError("`throughput` needs the `bytes` or the `flops` of one launch")
        seconds = max(self.median, 1e-12)
        return Throughput(bytes and bytes / seconds, flops and flops / seconds, self.where)

    @property
    def where(self) -> str:
        if self.is_call:
            return f"a Python call's wall time ({self.hardware})"
        return f"GPU time ({self.hardware})" if self.is_gpu_time else f"CPU time ({self.hardware}), not a GPU's"

    @property
    def summary(self) -> str:
        if len(self.samples) == 1:
            scaled = f", scaled up from {self.measured_share:.0%} of its blocks" if self.measured_share < 1 else ""
            return f"{duration(self.median)} in a single run{scaled}"
        low, high = map(duration, self.interval)
        dropped = f", without {self.throttled} on a throttled GPU" if self.throttled else ""
        parts = [f"median {duration(self.median)} ({low} to {high}) over {len(self.samples)} runs{dropped}"]
        if self.clock_share < 1:
            parts.append(f"with the GPU throttled to {self.clock_share:.0%} of its clock rate")
        if self.includes_queueing:
            parts.append("including the time to queue them, since launches block here")
        return ", ".join(parts)

    def plot(self) -> "Figure":
        from workbench.display import plots

        return plots.timings([("", self)])

    def __repr__(self) -> str:
        return f"<{self.kernel}: {self.summary}; {self.where}>"


def unit_for(seconds: float) -> tuple[float, str]:
    """The unit in which a time reads best, and its length in seconds."""
    return next(
        ((scale, name) for scale, name in ((1.0, "s"), (1e-3, "ms")) if seconds >= scale * 0.9995), (1e-6, "µs")
    )


def duration(seconds: float) -> str:
    scale, name = unit_for(seconds)
    value = seconds / scale
    return f"{value:.{0 if value >= 99.95 else 1 if value >= 9.995 else 2}f} {name}"


def rate(value: float, unit: str) -> str:
    scale, prefix = (1e12, "T") if value >= 1e12 and unit != "B/s" else (1e9, "G")
    return f"{value / scale:,.0f} {prefix}{unit}" if value >= 100 * scale else f"{value / scale:.3g} {prefix}{unit}"
