"""How long a launch would take on a GPU, and why."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from workbench.core import gpus
from workbench.core.gpus import GpuSpecification
from workbench.devices import occupancy
from workbench.measure import model
from workbench.measure.caches import Residents
from workbench.measure.plotted import Plotted
from workbench.measure.timing import unit_for

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from workbench.measure.profile import Profile

# The factors below and above an estimate. What the model leaves out mostly adds time. docs/estimates.md says how often
# the first pair has held.
_SPREAD, _UNCHECKED_SPREAD = (1.5, 1.75), (2.5, 3)
_USUAL_REGISTERS = 32
_BOUNDS = {
    "memory": "the memory's bandwidth",
    "L2": "L2's bandwidth",
    "L1": "L1 and {t.shared} memory",
    "arithmetic": "arithmetic",
    "instructions": "issuing instructions",
    "atomics": "atomics",
    "latency": "latency",
    "launch": "the cost of launching",
}


@dataclass(frozen=True, repr=False, eq=False)
class Estimate(Plotted):
    """A model's time for one launch that starts with empty caches. Nothing in it was measured."""

    profile: "Profile"
    specification: GpuSpecification

    @property
    def gpu(self) -> str:
        return self.specification.name

    @cached_property
    def seconds(self) -> float:
        return self.demand.seconds

    @property
    def interval(self) -> tuple[float, float]:
        """The range in which a measurement should fall."""
        below, above = _UNCHECKED_SPREAD if self._unchecked else _SPREAD
        return self.seconds / below, self.seconds * above

    @cached_property
    def parts(self) -> dict[str, float]:
        """The seconds for which each part of the GPU would be busy."""
        return self.demand.parts

    @property
    def bound(self) -> str:
        """The busiest part."""
        return max(self.parts, key=self.parts.__getitem__)

    @property
    def fits(self) -> bool:
        """Whether a multiprocessor has room for a block."""
        return self.most_resident_blocks > 0

    @property
    def most_resident_blocks(self) -> int:
        """The blocks that a multiprocessor can hold at a time."""
        return min(self._room.values())

    @cached_property
    def demand(self) -> model.Demand:
        profile, (_, shared_bytes, local_bytes) = self.profile, self._used
        in_the_grid = math.ceil(profile.geometry.blocks / self.specification.multiprocessors)
        blocks, warps = max(min(self.most_resident_blocks, in_the_grid), 1), profile.warps // profile.geometry.blocks
        residents = Residents(blocks, warps, blocks * shared_bytes, blocks * warps * 32 * local_bytes)
        return model.demand(profile.counts, profile.total, profile.geometry, residents, self.specification)

    @property
    def remarks(self) -> list[str]:
        """What a reader must know before trusting the figure."""
        profile, found = self.profile, []
        if not self.fits:
            found.append(
                f"a {profile.terms.block} needs more {min(self._room, key=self._room.__getitem__)} than it has"
            )
        if self._unchecked:
            found.append(f"the range is wider than usual: {self._unchecked}")
        if profile.target and not profile.target_is_modelled:
            found.append(f"only NVIDIA's GPUs are modelled, so this says little of the {profile.target.example}")
        if profile.counts.compiler == "clang":
            found.append("the counts are of clang's code through `ptxas`, and NVIDIA's own compiler may do otherwise")
        return found

    @property
    def reason(self) -> str:
        return f"bound by {_BOUNDS[self.bound].format(t=self.profile.terms)}"

    @property
    def summary(self) -> str:
        low, high = map(rough, self.interval)
        return f"estimated {rough(self.seconds)} on the {self.gpu} ({low} to {high}), {self.reason}"

    @property
    def where(self) -> str:
        return f"estimated for the {self.gpu}; nothing was timed"

    def on_each_gpu(self) -> list["Estimate"]:
        """The estimates for this GPU and for each known one that can run the kernel, the fastest first."""
        others = (self.profile.on(gpu) for gpu in gpus.KNOWN.values() if gpu.name != self.gpu)
        return sorted([self, *(each for each in others if each.fits)], key=lambda each: each.seconds)

    def plot(self) -> "Figure":
        """How busy each part of the GPU would be, beside the times of other GPUs."""
        from workbench.display import estimates

        return estimates.explained(self)

    def __float__(self) -> float:
        return self.seconds

    def __repr__(self) -> str:
        return f"<{self.profile.kernel}: {'; '.join((self.summary, *self.remarks))}>"

    @property
    def _used(self) -> tuple[int, int, int]:
        """The registers of a thread, the shared memory of a block, and the local memory of a thread."""
        dynamic = self.profile.geometry.shared_bytes
        if not self.profile.occupancy:
            return _USUAL_REGISTERS, dynamic, 0
        used = self.profile.occupancy.resources
        return used.registers, used.shared_bytes + dynamic, used.local_bytes

    @cached_property
    def _room(self) -> dict[str, int]:
        return occupancy.limits(self.specification.target, math.prod(self.profile.geometry.block), *self._used[:2])

    @cached_property
    def _unchecked(self) -> str:
        """The reason, if there is one, why the measured errors do not speak for this estimate."""
        profile, gpu = self.profile, self.specification
        if not profile.counts.compiler:
            return "there was no machine code to count"
        if 2 * self.parts["atomics"] > self.seconds:
            return "no measurement has checked the model of atomics"
        if 2 * profile.total.tensor_flops > profile.total.flops:
            return "no measurement has checked the model of tensor cores"
        if self.bound == "launch":
            return "a launch's cost depends on the driver and the host"
        if gpu.target.version != gpus.like(gpu.target).target.version:
            return f"the latencies are the {gpus.like(gpu.target).name}'s"
        return ""


def rough(seconds: float) -> str:
    """A time to two digits, which is all that an estimate has."""
    rounded = float(f"{seconds:.2g}")
    scale, unit = unit_for(rounded)
    return f"{rounded / scale:,.{int(rounded / scale < 10)}f} {unit}"
