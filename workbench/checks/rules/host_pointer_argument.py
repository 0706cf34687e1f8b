"""A launch is given memory from `malloc`, `new`, the stack or a `std::vector`. A warning.

## Why

That memory is the host's. On most systems the kernel faults at its first access, and the program learns of it
only from a later call. Memory that `cudaHostRegister` has mapped, a class with its own `operator new` and a
vector with its own allocator are left alone.

## Example

```cuda
%%gpukernel --check-only
__global__ void clear(float* x) { x[threadIdx.x] = 0; }

int main() {
    float* x = (float*)malloc(32 * sizeof(float));
    clear<<<1, 32>>>(x);
}
```

## Instead

Allocate with `cudaMalloc` and copy with `cudaMemcpy`, or use `cudaMallocManaged`, which both sides can reach.

```cuda
%%gpukernel --check-only
__global__ void clear(float* x) { x[threadIdx.x] = 0; }

int main() {
    float* x;
    cudaMallocManaged(&x, 32 * sizeof(float));
    clear<<<1, 32>>>(x);
}
```
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from workbench import match as m
from workbench.checks import flow
from workbench.checks.subject import Subject, at, note
from workbench.core.diagnostics import Diagnostic, Group
from workbench.frontend.tree import Node

GROUP = Group("host-pointer-argument")

_ALLOCATORS = ("malloc", "calloc", "realloc", "aligned_alloc", "alloca")
_MAPPING = m.call(m.matches_name(r"^(cuda|hip)(HostRegister|MemPrefetchAsync|MemAdvise)"))
_OWN_NEW = m.function(m.matches_name("^operator new"))


class _Memory(NamedTuple):
    origin: Node
    """The node that allocates or declares the memory. For a parameter, the callers decide."""
    what: str


def find(subject: Subject) -> Iterator[Diagnostic]:
    if subject.host_functions:
        tracker = _Tracker(subject)
        for function in subject.host_functions:
            yield from tracker.findings(function)


class _Tracker:
    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        self._mappings = set(_MAPPING.filter(subject.tree.all_nodes))
        self._has_own_new = bool(_OWN_NEW.filter(subject.tree.nodes))
        self._launched: dict[Node, Node] = {}  # the parameters that their function hands to a launch, and that launch
        self._mapped: set[Node] = set()
        self._pointers: dict[Node, tuple[_Memory, Node | None]] = {}  # each with the block in which that is certain
        self._open: set[Node | None] = {None}

    def findings(self, function: Node) -> Iterator[Diagnostic]:
        self._pointers = {parameter: (_Memory(parameter, ""), None) for parameter in function.parameters}
        for node, entering in self._subject.calls.steps(function):
            if node.kind == "block":
                if entering:
                    self._open.add(node)
                else:
                    self._open.discard(node)
            elif entering:
                continue
            elif node.kind in ("kernel_call", "call"):
                yield from self._call(node)
            elif node.kind == "variable" and node.children and node.plain_type.endswith("*"):
                self._assign(node, node.children[-1], None)
            elif node.kind == "binary" and node.name == "=" and (variable := flow.variable(node.children[0])):
                self._assign(variable, node.children[1], node.parent)
            for variable in () if entering else flow.escaping(node):
                self._pointers.pop(variable, None)

    def _assign(self, variable: Node, value: Node, block: Node | None) -> None:
        memory = self._memory(value)
        self._pointers.pop(variable, None)
        if memory:
            self._pointers[variable] = memory, block

    def _call(self, call: Node) -> Iterator[Diagnostic]:
        parameters = call.target.parameters if call.target else []
        is_users = call.kind == "call" and call.target is not None and call.target.source is not None
        for index, argument in enumerate(call.arguments):
            memory = self._memory(argument)
            if memory is None or memory.origin in self._mapped:
                continue
            parameter = parameters[index] if index < len(parameters) else None
            launch = call if call.kind == "kernel_call" else self._launched.get(parameter) if parameter else None
            if launch and not memory.what:
                if launch is not call or call.parent is memory.origin.parent.children[-1]:  # type: ignore[union-attr]
                    self._launched[memory.origin] = launch
            elif launch and (parameter is None or parameter.plain_type.endswith(("*", "]"))):
                yield self._finding(argument, memory, launch, call)
            elif call in self._mappings or (is_users and self._mappings):
                self._mapped.add(memory.origin)
        if is_users:  # it may change a global pointer, or one that it captured
            captures = call.name == "operator()"
            for variable in [v for v in self._pointers if captures or "static" in v.attributes]:
                del self._pointers[variable]

    def _finding(self, argument: Node, memory: _Memory, launch: Node, call: Node) -> Diagnostic:
        notes = [note(launch, "the launch is here")] if launch is not call else []
        if memory.origin.line != argument.line:
            notes.insert(0, note(memory.origin, "the memory comes from here"))
        api = self._subject.unit.lang
        advice = f"allocate with `{api}Malloc` and copy with `{api}Memcpy`, or use `{api}MallocManaged`"
        return at(argument, f"`{launch.name}` is given host memory: {memory.what}", notes=tuple(notes), help=advice)

    def _memory(self, node: Node) -> _Memory | None:
        """The memory that a pointer points into, if that is certain to be the host's."""
        while node.children and (node.kind in ("cast", "conversion") or (node.kind == "binary" and node.name in "+-")):
            node = node.children[0 if node.kind == "binary" else -1]
        if "[" in node.type and "(" not in node.type and node.kind != "literal":
            return self._holding(node) or self._pointed_to(node)
        if node.kind == "unary" and node.name == "&":
            return self._holding(node.children[0])
        if node.kind == "new" and not self._has_own_new and not re.match(r"(::)?new\s*\(", node.text):
            return _Memory(node, "it comes from `new`")
        if node.kind == "literal" and node.type.endswith("]"):
            return _Memory(node, "it is a string literal")
        if node.kind == "call" and node.target and not node.target.source:
            if node.name in _ALLOCATORS:
                return _Memory(node, f"it comes from `{node.name}`")
            if node.name in ("data", "c_str") and node.children and node.children[0].children:
                return self._container(node.children[0].children[0])
        return self._pointed_to(node)

    def _pointed_to(self, node: Node) -> _Memory | None:
        variable = flow.variable(node)
        memory, block = self._pointers.get(variable, (None, None)) if variable else (None, None)
        return memory if block in self._open else None

    def _holding(self, node: Node) -> _Memory | None:
        """The memory that an object is in."""
        while node.kind == "member" and node.children and not node.children[0].plain_type.endswith("*"):
            node = node.children[0]
        if node.kind in ("subscript", "member") and node.children:
            return self._memory(node.children[0])
        if node.kind == "call" and node.name == "operator[]":
            return self._container(node.children[0])
        variable = flow.variable(node)
        if not variable or variable.attributes & {"device", "constant", "shared"} or variable.type.endswith("&"):
            return None
        if not variable.source or (variable.kind == "parameter" and "[" in variable.type):
            return None
        return _Memory(
            variable, f"`{variable.name}` is {'a host variable' if 'static' in variable.attributes else 'on the stack'}"
        )

    def _container(self, node: Node) -> _Memory | None:
        type, variable = node.unconverted.plain_type, flow.variable(node)
        if type.startswith("std::array<"):
            return self._holding(node.unconverted)
        found = re.match(r"(std::vector|std::basic_string|thrust::host_vector)<", type)
        has_allocator = "," in re.sub(r"<[^<>]*>", "", type.partition("<")[2])
        return _Memory(variable or node, f"it belongs to a `{found[1]}`") if found and not has_allocator else None
