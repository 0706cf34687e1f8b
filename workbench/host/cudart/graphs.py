"""Graphs of work, and the streams that are being captured into them."""

import graphlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import NoReturn

from workbench.host.channel import Stack
from workbench.host.cudart.failure import Failure
from workbench.host.cudart.ordering import LEGACY, Ordering
from workbench.host.server import Server

Callback = tuple[int, int]
"""A function of the program, and its argument."""
Work = Callable[[int], Iterable[Callback] | None]
"""Does something on a stream. Only a graph's node may yield callbacks, which the program then calls."""

RELAXED = 2  # cudaStreamCaptureModeRelaxed
_NEVER_WHILE_CAPTURING = {"cudaDeviceSynchronize", "cudaThreadSynchronize"}
_ONLY_IF_RELAXED = {"cudaMalloc", "cudaMallocManaged", "cudaMallocPitch", "cudaMallocHost", "cudaHostAlloc"}
_ONLY_IF_RELAXED |= {"cudaFree", "cudaFreeHost"}


@dataclass(eq=False)
class Node:
    kind: str
    """What follows `cudaGraphNodeType` in the name of its type."""
    work: Work
    call: str
    stack: Stack
    dependencies: list["Node"] = field(default_factory=list)


@dataclass(eq=False)
class Graph:
    nodes: list[Node] = field(default_factory=list)

    def copied(self) -> dict[Node, Node]:
        """A copy of each node, by the original, in an order in which they can run."""
        sorter = graphlib.TopologicalSorter({node: node.dependencies for node in self.nodes})
        copies: dict[Node, Node] = {}
        try:
            for node in sorter.static_order():
                copies[node] = replace(node, dependencies=[copies[each] for each in node.dependencies])
        except graphlib.CycleError:
            raise Failure("InvalidValue", "the graph's dependencies form a cycle") from None
        return copies


@dataclass(eq=False)
class _Capture:
    origin: int
    """The stream on which it began."""
    mode: int
    graph: Graph = field(default_factory=Graph)
    spoilt_at: Stack | None = None


class Captures:
    def __init__(self, server: Server, ordering: Ordering) -> None:
        self._server, self._ordering = server, ordering
        # The capture that each is part of, and the nodes that its next work must follow.
        self._streams: dict[int, tuple[_Capture, list[Node]]] = {}
        self._events: dict[int, tuple[_Capture, list[Node]]] = {}

    def begin(self, stream: int, mode: int) -> None:
        if (stream := self._named(stream)) == LEGACY:
            advice = "create a stream, capture that, and launch the work on it"
            raise Failure("StreamCaptureUnsupported", "the default stream cannot be captured", advice)
        if stream in self._streams:
            raise Failure("IllegalState", "its stream is being captured already")
        self._streams[stream] = _Capture(stream, mode), []

    def end(self, stream: int) -> Graph:
        capture, last = self._streams.get(stream := self._named(stream), (None, []))
        if not capture:
            raise Failure("IllegalState", "its stream is not being captured")
        if capture.origin != stream:
            raise Failure("StreamCaptureUnmatched", "the capture began on another stream")
        for table in (self._streams, self._events):
            for handle in [handle for handle, (its, _) in table.items() if its is capture]:
                del table[handle]
        if capture.spoilt_at is not None:
            raise Failure("StreamCaptureInvalidated", "a call has spoilt the capture", spoilt=capture.spoilt_at)
        followed = {each for node in capture.graph.nodes for each in node.dependencies}
        if set(capture.graph.nodes) - followed - set(last):
            advice = "record an event on each other stream, and have this one wait for it"
            raise Failure("StreamCaptureUnjoined", "work on another stream has not been joined to this one", advice)
        return capture.graph

    def status(self, stream: int) -> int:
        """The stream's `cudaStreamCaptureStatus`."""
        capture, _ = self._streams.get(self._named(stream), (None, []))
        return 0 if not capture else 1 if capture.spoilt_at is None else 2

    def take(self, stream: int, node: Node) -> bool:
        """Adds a node to the stream's graph, and returns whether the stream is being captured."""
        if (stream := self._named(stream)) == LEGACY:
            blocking = [its for each, (its, _) in self._streams.items() if each not in self._ordering.non_blocking]
            if blocking:
                reason = "the default stream would have to wait for a stream that is being captured"
                self._spoil(blocking, "StreamCaptureImplicit", reason, "give the call the stream that is captured")
        if stream not in self._streams:
            return False
        capture, node.dependencies = self._streams[stream]
        capture.graph.nodes.append(node)
        self._streams[stream] = capture, [node]
        return True

    def record(self, event: int, stream: int) -> bool:
        """Returns whether the stream is being captured. The event then only stands for its latest nodes."""
        self._events.pop(event, None)
        if found := self._streams.get(self._named(stream)):
            self._events[event] = found
        return bool(found)

    def wait(self, stream: int, event: int) -> bool:
        """Returns whether the event was recorded in a capture, which the stream then joins."""
        if event not in self._events:
            return False
        capture, nodes = self._events[event]
        own, earlier = self._streams.get(stream := self._named(stream), (capture, []))
        if own is not capture:
            self._spoil([own, capture], "StreamCaptureMerge", "its event belongs to another capture")
        self._streams[stream] = capture, list(dict.fromkeys([*earlier, *nodes]))
        return True

    def require_allowed(self, call: str) -> None:
        if call in _NEVER_WHILE_CAPTURING or call in _ONLY_IF_RELAXED:
            captures = (capture for capture, _ in self._streams.values())
            if spoilt := [each for each in captures if call in _NEVER_WHILE_CAPTURING or each.mode != RELAXED]:
                reason = "it is not allowed while a stream is being captured"
                self._spoil(spoilt, "StreamCaptureUnsupported", reason, "make the call before the capture, or after it")

    def require_waitable(self, stream: int | None = None, event: int | None = None) -> None:
        if found := self._events.get(event or 0) if stream is None else self._streams.get(self._named(stream)):
            error = "CapturedEvent" if stream is None else "StreamCaptureUnsupported"
            self._spoil(
                [found[0]], error, "captured work runs only when its graph is launched, so nothing can wait for it"
            )

    def _named(self, stream: int) -> int:
        return stream or self._ordering.default_stream

    def _spoil(self, captures: list[_Capture], error: str, reason: str, advice: str | None = None) -> NoReturn:
        for capture in captures:
            capture.spoilt_at = capture.spoilt_at or self._server.stack
        raise Failure(error, reason, advice)
