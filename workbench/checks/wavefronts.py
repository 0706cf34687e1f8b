"""HIP code that takes a wavefront to have 64 lanes, about to run where a warp has 32."""

from collections.abc import Iterator

from workbench import match as m
from workbench.checks import flow
from workbench.checks.subject import Subject, at
from workbench.core.diagnostics import Diagnostic, Group
from workbench.frontend.tree import Node

GROUP = Group("wavefront-size")

_SHUFFLE = m.call(m.matches_name(r"^__shfl"))
_ACROSS_LANES = _SHUFFLE | m.call(m.matches_name(r"^__(ballot|any|all|activemask|match_)"))
_THREAD = m.has_descendant(m.reference(m.has_name("threadIdx")))
_BY_WAVEFRONT = {"%": 64, "/": 64, "&": 63, ">>": 6}


def find(subject: Subject) -> Iterator[Diagnostic]:
    if not _ACROSS_LANES.filter(subject.tree.nodes):
        return
    for call in _SHUFFLE.filter(subject.tree.nodes):
        lane_and_width = call.arguments[2:] if call.name.endswith("_sync") else call.arguments[1:]
        for argument, most in zip(lane_and_width, (31, 32), strict=False):
            if most < (_first_value(argument) or 0) <= 64:
                yield _finding(argument)
    of_thread = set(_THREAD.filter(subject.tree.nodes))
    for node in m.binary_operator(m.has_name(*_BY_WAVEFRONT)).filter(subject.tree.nodes):
        left, right = node.children
        if (left in of_thread or flow.variable(left) in of_thread) and _first_value(right) == _BY_WAVEFRONT[node.name]:
            yield _finding(node)


def _first_value(expression: Node, depth: int = 8) -> float | None:
    """The value of a constant, or the initial value of a variable such as a loop's counter."""
    node = expression.unconverted
    if node.value is not None or not depth:
        return node.value
    if node.kind == "reference" and node.target and node.target.kind == "variable" and node.target.children:
        return _first_value(node.target.children[-1], depth - 1)
    if node.kind == "binary" and node.name in ("/", "-", ">>"):
        left, right = (_first_value(child, depth - 1) for child in node.children)
        if left and right and right > 0:
            return left - right if node.name == "-" else left // (right if node.name == "/" else 2 ** min(right, 64))
    return None


def _finding(node: Node) -> Diagnostic:
    message = "this takes a wavefront to have 64 lanes, and here it runs in warps of 32"
    return at(node, message, help="write `warpSize`, which is right on every GPU")
