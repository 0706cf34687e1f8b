"""The purposes for which a kernel is translated, and what each needs."""

import enum

from workbench.devices.cpu.abi import AccessFlags, Observers
from workbench.devices.cpu.translate.steps import Access


class Variant(enum.Enum):
    """The purpose of a translation, which decides its PTX and the events that it sends."""

    PLAIN = enum.auto()
    """Optimised code, with bounds checks and no events."""
    SCALAR = enum.auto()
    """The same for one lane at a time. It takes the place of the plain variant where `lane_by_lane` says so."""
    SANITIZED = enum.auto()
    """The code as it is written, for the sanitizer's observers."""
    TRAFFIC = enum.auto()
    """As much of NVIDIA's optimised code as it takes to count its accesses and instructions."""
    BRANCHES = enum.auto()
    """The code as it is written, to count its branches."""
    TRACED = enum.auto()
    """The code as it is written, with its accesses and the segments through which values pass."""
    WRITES = enum.auto()
    """The code as it is written, with only its writes to global memory. It is several times as quick."""
    READS = enum.auto()
    """The same with only its reads of global memory."""
    STEPPED = enum.auto()
    """The code as it is written, with its accesses, lines and variables."""

    @property
    def observers(self) -> Observers:
        match self:
            case Variant.PLAIN | Variant.SCALAR:
                return Observers(0)
            case Variant.SANITIZED:
                return Observers.RACE_CHECKER | Observers.VALUE_CHECKER | Observers.MEETING_CHECKER
            case Variant.TRAFFIC | Variant.BRANCHES:
                return Observers.COUNTERS
        return Observers.TRACER

    @property
    def has_ramps(self) -> bool:
        """Whether it is translated anew for each number of rows in a warp."""
        return self in (Variant.PLAIN, Variant.WRITES, Variant.READS)

    def observes(self, access: Access) -> bool:
        if self in (Variant.WRITES, Variant.READS):
            return AccessFlags[self.name] in access.flags and access.space in ("global", "generic")
        return self in (Variant.SANITIZED, Variant.TRACED, Variant.STEPPED)
