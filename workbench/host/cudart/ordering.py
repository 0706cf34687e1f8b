"""The order that CUDA promises between a program's operations, kept as vector clocks.

Every call runs at once here. This tells which of them a GPU might not have finished.
"""

from collections import defaultdict
from dataclasses import dataclass

from workbench.host.channel import Stack
from workbench.host.cudart.footprints import Conflict, Footprint

LEGACY, PER_THREAD = 1, 2  # the handles cudaStreamLegacy and cudaStreamPerThread
_MOST_PENDING = 256

Clock = dict[int, int]
"""For each stream, how many of its operations are known to be over."""


@dataclass(eq=False)
class Operation:
    """A launch, a copy or a fill."""

    what: str
    stream: int
    stack: Stack
    footprint: Footprint
    number: int = 0
    """Its place in its stream, from 1."""

    def is_over_at(self, clock: Clock) -> bool:
        return self.number <= clock.get(self.stream, 0)


class Ordering:
    """The clocks of the host, the streams and the events.

    The program's threads share one clock and one per-thread stream, which can only hide a conflict.
    """

    def __init__(self, has_per_thread_streams: bool) -> None:
        self.default_stream = PER_THREAD if has_per_thread_streams else LEGACY
        self.pending: list[Operation] = []
        """The latest operations that the host has not waited for, oldest first."""
        self.non_blocking: set[int] = set()
        self.branches: set[int] = set()
        """The streams that stand for a graph's parallel branches."""
        self._host: Clock = {}
        self._streams: defaultdict[int, Clock] = defaultdict(dict)
        self._events: dict[int, Clock] = {}

    def issue(self, operation: Operation) -> tuple[Operation, Conflict] | None:
        """Queues an operation. Returns the latest earlier one that it conflicts with and does not wait for."""
        stream = operation.stream = operation.stream or self.default_stream
        clock = self._advanced(stream)
        operation.number, footprint = clock[stream], operation.footprint
        if not footprint:
            return None
        found = None
        for earlier in reversed(self.pending):
            if earlier.is_over_at(clock):
                continue
            if earlier.footprint.signals_to(footprint):
                _join(clock, self._streams[earlier.stream])
            elif not found and (conflict := earlier.footprint.conflict_with(footprint)):
                found = earlier, conflict
        others = [each for each in self.pending if (each.stream, each.footprint) != (stream, footprint)]
        self.pending = [*others[1 - _MOST_PENDING :], operation]
        return found

    def record(self, event: int, stream: int) -> None:
        self._events[event] = dict(self._advanced(stream or self.default_stream))

    def stream_waits_for(self, stream: int, event: int) -> None:
        _join(self._caught_up(stream or self.default_stream), self._events.get(event, {}))

    def has_happened(self, event: int) -> bool:
        return all(count <= self._host.get(stream, 0) for stream, count in self._events.get(event, {}).items())

    def wait_for_event(self, event: int) -> None:
        self._wait_for(self._events.get(event, {}))

    def wait_for_stream(self, stream: int) -> None:
        self._wait_for(self._caught_up(stream or self.default_stream))

    def wait_for_device(self) -> None:
        self._wait_for(*self._streams.values())
        self._streams.clear()  # each starts again from the host's clock, and destroyed ones are gone

    def forget(self, addresses: range) -> None:
        """Drops an allocation from all footprints, since its addresses may be given out again."""
        for operation in self.pending:
            operation.footprint = operation.footprint.without(addresses)

    def _wait_for(self, *clocks: Clock) -> None:
        for clock in clocks:
            _join(self._host, clock)
        self.pending = [each for each in self.pending if not each.is_over_at(self._host)]

    def _advanced(self, stream: int) -> Clock:
        clock = self._caught_up(stream)
        clock[stream] = clock.get(stream, 0) + 1
        return clock

    def _caught_up(self, stream: int) -> Clock:
        """A stream's clock, with all that its next operation waits for.

        The legacy stream and the blocking streams wait for each other.
        """
        clock = self._streams[stream]
        _join(clock, self._host)
        if stream == LEGACY:
            for other in self._streams.keys() - self.non_blocking:
                _join(clock, self._streams[other])
        elif stream not in self.non_blocking:
            _join(clock, self._streams[LEGACY])
        return clock


def _join(clock: Clock, other: Clock) -> None:
    for stream, count in other.items():
        if count > clock.get(stream, 0):
            clock[stream] = count
