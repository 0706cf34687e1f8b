"""Streams and events."""

import time

from workbench.host.channel import Stack
from workbench.host.cudart.failure import Failure
from workbench.host.cudart.state import NO_SUCH_STREAM, Calls, State, serves
from workbench.host.server import Int

_NON_BLOCKING, _EVENT_WITHOUT_TIMING = 1, 2


class Streams(Calls):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._events: dict[int, tuple[float, Stack] | None] = {}
        self._untimed: set[int] = set()

    @serves("StreamCreate")
    def create_stream(self, out: int) -> None:
        self.create_stream_with(out, Int(0))

    @serves("StreamCreateWithFlags", "StreamCreateWithPriority")
    def create_stream_with(self, out: int, flags: Int) -> None:
        self.channel.put(out, "Q", stream := self.context.create_stream())
        self.kernels.has_streams = True
        if flags & _NON_BLOCKING:
            self.ordering.non_blocking.add(stream)

    @serves("StreamAttachMemAsync", "StreamSetAttribute")
    def require_stream(self, stream: int) -> None:
        self.state.require_stream(stream)

    @serves("StreamGetFlags")
    def stream_flags(self, stream: int, out: int) -> None:
        self.state.require_stream(stream)
        self.channel.put(out, "I", stream in self.ordering.non_blocking)

    @serves("StreamGetPriority")
    def stream_priority(self, stream: int, out: int) -> None:
        self.state.require_stream(stream)
        self.channel.put(out, "i", 0)

    @serves("StreamSynchronize", "StreamQuery")
    def wait_for_stream(self, stream: int) -> None:
        self.state.require_stream(stream)
        self.state.captures.require_waitable(stream=stream)
        self.ordering.wait_for_stream(stream)

    @serves("DeviceSynchronize", "ThreadSynchronize")
    def wait_for_device(self) -> None:
        self.state.wait_for_device()

    @serves("StreamDestroy")
    def destroy_stream(self, stream: int) -> None:
        if not self.context.destroy_stream(stream):
            raise Failure("InvalidResourceHandle", NO_SUCH_STREAM)

    @serves("StreamWaitEvent")
    def make_stream_wait(self, stream: int, event: int) -> None:
        self.state.require_stream(stream)
        self._event(event)
        if not self.state.captures.wait(stream, event):
            self.ordering.stream_waits_for(stream, event)

    @serves("EventCreate")
    def create_event(self, out: int) -> None:
        self.create_event_with(out, Int(0))

    @serves("EventCreateWithFlags")
    def create_event_with(self, out: int, flags: Int) -> None:
        self._events[handle := self.context.new_handle()] = None
        if flags & _EVENT_WITHOUT_TIMING:
            self._untimed.add(handle)
        self.channel.put(out, "Q", handle)

    @serves("EventSynchronize", "EventQuery")
    def wait_for_event(self, event: int) -> None:
        self._event(event)
        self.state.captures.require_waitable(event=event)
        self.ordering.wait_for_event(event)

    def _event(self, event: int) -> None:
        if event not in self._events:
            raise Failure("InvalidResourceHandle", "its event was never created, or has been destroyed")

    @serves("EventRecord", "EventRecordWithFlags")
    def record_event(self, event: int, stream: int) -> None:
        self.state.require_stream(stream)
        self._event(event)
        if self.state.captures.record(event, stream):
            self._events[event] = None
        else:
            self._events[event] = time.perf_counter() - self.state.translating, self.server.stack
            self.ordering.record(event, stream)

    @serves("EventDestroy")
    def destroy_event(self, event: int) -> None:
        self._event(event)
        del self._events[event]

    @serves("EventElapsedTime", "EventElapsedTime_v2")
    def elapsed_time(self, out: int, first: int, second: int) -> None:
        start, end = self._events.get(first), self._events.get(second)
        if start is None or end is None or self._untimed & {first, second}:
            raise Failure("InvalidResourceHandle", "one of its events has not been recorded with a time")
        self.state.checker.require_event(second, end[1])
        self.channel.put(out, "f", (end[0] - start[0]) * 1000)
