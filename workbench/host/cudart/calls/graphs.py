"""Graphs: capturing, building and launching them.

shim/graphs.cpp adds a node by making the usual call on a hidden stream, whose capture then holds just that node.
"""

import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TypeVar

from workbench.host import codes
from workbench.host.cudart.failure import Failure
from workbench.host.cudart.graphs import RELAXED, Callback, Graph, Node
from workbench.host.cudart.state import Calls, State, serves, serves_shim
from workbench.host.server import Int

Handled = TypeVar("Handled")


@dataclass(eq=False)
class _Instance:
    """An executable graph."""

    nodes: dict[Node, Node]
    """Its own nodes in the order in which they run, by the graph's."""
    branches: list[int] = field(default_factory=list)
    """The streams on which its parallel branches are ordered."""


class Graphs(Calls):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._objects: dict[int, object] = {}
        self._handles: dict[object, int] = {}
        self._running: list[Iterator[Callback]] = []

    def _handle(self, thing: object) -> int:
        if thing not in self._handles:
            self._handles[thing] = self.context.new_handle()
            self._objects[self._handles[thing]] = thing
        return self._handles[thing]

    def _find(self, handle: int, type: type[Handled]) -> Handled:
        if not isinstance(found := self._objects.get(handle), type):
            what = {Graph: "graph", Node: "node", _Instance: "executable graph"}[type]
            raise Failure("InvalidValue", f"its {what} was never created, or has been destroyed")
        return found

    def _nodes_at(self, table: int, count: int) -> list[Node]:
        return [self._find(handle, Node) for handle in struct.unpack(f"<{count}Q", self.channel.read(table, 8 * count))]

    @serves("StreamBeginCapture")
    def begin_capture(self, stream: int, mode: Int) -> None:
        self.state.require_stream(stream)
        self.state.captures.begin(stream, mode)

    @serves("StreamEndCapture")
    def end_capture(self, stream: int, out: int) -> None:
        self.channel.put(out, "Q", 0)
        self.channel.put(out, "Q", self._handle(self.state.captures.end(stream)))

    @serves("StreamIsCapturing")
    def capture_status(self, stream: int, out: int) -> None:
        self.state.require_stream(stream)
        self.channel.put(out, "i", self.state.captures.status(stream))

    @serves_shim()
    def is_captured(self, stream: int) -> int:
        return self.state.captures.status(stream) > 0

    @serves_shim()
    def capture_callback(self, stream: int, function: int, argument: int) -> None:
        def work(on: int) -> list[Callback]:
            self.ordering.wait_for_stream(on)
            return [(function, argument)]

        self.state.submit(stream, "Host", work)

    @serves_shim()
    def capture_child(self, stream: int, graph: int) -> None:
        child = _Instance(self._find(graph, Graph).copied())
        self.state.submit(stream, "Graph", lambda on: self._run(child, on))

    @serves_shim()
    def open_hidden_stream(self) -> int:
        self.ordering.non_blocking.add(stream := self.context.create_stream())
        self.state.captures.begin(stream, RELAXED)
        return stream

    def _hidden_node(self, stream: int) -> Node:
        """Ends a hidden stream, and makes one node of what it has captured."""
        captured = self.state.captures.end(stream)
        self.context.destroy_stream(stream)
        if len(captured.nodes) == 1:
            return captured.nodes[0]
        steps = _Instance(captured.copied())  # none, or the layers of a copy
        return self.state.node(captured.nodes[0].kind if captured.nodes else "Empty", lambda on: self._run(steps, on))

    @serves_shim()
    def add_node(self, stream: int, out: int, graph: int, dependencies: int, count: int) -> None:
        node = self._hidden_node(stream)
        node.dependencies = self._nodes_at(dependencies, count)
        self._find(graph, Graph).nodes.append(node)
        self.channel.put(out, "Q", self._handle(node))

    @serves_shim()
    def change_node(self, stream: int, instance: int, handle: int) -> None:
        new, node = self._hidden_node(stream), self._find(handle, Node)
        changed = self._find(instance, _Instance).nodes.get(node) if instance else node
        if not changed or changed.kind != new.kind:
            raise Failure("InvalidValue", "its node is of another type, or of another graph")
        changed.work, changed.stack = new.work, new.stack

    @serves("GraphCreate")
    def create(self, out: int) -> None:
        self.channel.put(out, "Q", self._handle(Graph()))

    @serves("GraphClone")
    def clone(self, out: int, graph: int) -> None:
        self.channel.put(out, "Q", self._handle(Graph(list(self._find(graph, Graph).copied().values()))))

    @serves("GraphAddDependencies")
    def add_dependencies(self, graph: int, sources: int, targets: int, count: int) -> None:
        self._find(graph, Graph)
        for source, target in zip(self._nodes_at(sources, count), self._nodes_at(targets, count), strict=True):
            target.dependencies = [*target.dependencies, source]

    @serves("GraphGetNodes", "GraphGetRootNodes")
    def list_nodes(self, graph: int, table: int, count: int) -> None:
        nodes = self._find(graph, Graph).nodes
        nodes = [node for node in nodes if not node.dependencies] if "Root" in self.state.call else nodes
        if table:
            room = int.from_bytes(self.channel.read(count, 8), "little")
            nodes = nodes[:room]
            self.channel.put(table, f"{room}Q", *map(self._handle, nodes), *[0] * (room - len(nodes)))
        self.channel.put(count, "Q", len(nodes))

    @serves("GraphNodeGetType")
    def node_type(self, node: int, out: int) -> None:
        types = {name: number for number, name in codes.enumeration("cudaGraphNodeType").items()}
        self.channel.put(out, "i", types[f"cudaGraphNodeType{self._find(node, Node).kind}"])

    @serves("GraphDestroy", "GraphExecDestroy")
    def destroy(self, handle: int) -> None:
        del self._handles[self._find(handle, _Instance if "Exec" in self.state.call else Graph)], self._objects[handle]

    @serves("GraphInstantiate", "GraphInstantiateWithFlags")
    def instantiate(self, out: int, graph: int) -> None:
        self.channel.put(out, "Q", self._handle(_Instance(self._find(graph, Graph).copied())))

    @serves("GraphUpload")
    def upload(self, instance: int, stream: int) -> None:
        self._find(instance, _Instance)
        self.state.require_stream(stream)

    @serves_shim()
    def update_graph(self, instance: int, graph: int) -> int:
        """Gives an executable graph the work of a graph of the same shape. Another shape is no mistake."""
        target, new = self._find(instance, _Instance), self._find(graph, Graph).copied()
        if _shape(target.nodes) != _shape(new):
            return codes.of("GraphExecUpdateFailure")
        target.nodes = dict(zip(target.nodes, new.values(), strict=True))
        return 0

    @serves_shim()
    def launch_graph(self, instance: int, stream: int, callback: int) -> None:
        self.state.call, found = "cudaGraphLaunch", self._find(instance, _Instance)
        self.state.require_stream(stream)
        is_captured = self.state.captures.take(stream, self.state.node("Graph", lambda on: self._run(found, on)))
        self._running.append(iter(()) if is_captured else self._run(found, stream))
        self.resume_graph(callback)

    @serves_shim()
    def resume_graph(self, callback: int) -> None:
        """Runs nodes up to the next that is the host's, whose function and argument then go to `callback`."""
        steps = self._running.pop()
        if due := next(steps, None):
            self._running.append(steps)
        self.channel.put(callback, "2Q", *due or (0, 0))

    def _run(self, instance: _Instance, stream: int) -> Iterator[Callback]:
        """Runs the nodes in turn. Each chain is ordered as a stream of its own, so that a missing edge is found."""
        start, tails = self.context.new_handle(), dict[Node, int]()
        self.ordering.record(start, stream)
        chains = 0
        for node in instance.nodes.values():
            followed = next((each for each in node.dependencies if each in tails), None)
            on = tails[node] = tails.pop(followed) if followed else self._branch(instance, chains) if chains else stream
            if not followed:
                chains += 1
                self.ordering.stream_waits_for(on, start)
            for each in node.dependencies:
                self.ordering.stream_waits_for(on, id(each))
            self.state.call, self.server.stack = node.call, node.stack
            if not self.state.fault:
                yield from node.work(on) or ()
            self.ordering.record(id(node), on)
        for node in tails:
            self.ordering.stream_waits_for(stream, id(node))

    def _branch(self, instance: _Instance, number: int) -> int:
        if number > len(instance.branches):
            instance.branches.append(self.context.new_handle())
            self.kernels.has_streams = True
            self.ordering.non_blocking.add(instance.branches[-1])
            self.ordering.branches.add(instance.branches[-1])
        return instance.branches[number - 1]


def _shape(nodes: dict[Node, Node]) -> list[tuple[str, list[int]]]:
    places = {node: place for place, node in enumerate(nodes.values())}
    return [(node.kind, sorted(places[each] for each in node.dependencies)) for node in places]
