"""A `double` literal or call turns `float` arithmetic in a kernel into FP64. A warning, with `-Wall`.

## Why

`0.9` is a `double`, so `x * 0.9` widens `x`, multiplies in double precision and narrows the result. Most
GPUs do that 32 or 64 times more slowly than in `float`. Arithmetic whose result is kept as a `double` is
taken to be meant so.

## Example

```cuda
%%gpukernel --check-only -Wall
__global__ void damp(float* x) { x[threadIdx.x] *= 0.9; }
```

## Instead

```cuda
%%gpukernel --check-only -Wall
__global__ void damp(float* x) { x[threadIdx.x] *= 0.9f; }
```
"""

import re
import struct
from collections.abc import Iterator

from workbench import match as m
from workbench.checks import flow
from workbench.checks.subject import CALLS_USERS_FUNCTION, Subject, at
from workbench.core.diagnostics import Diagnostic, Group
from workbench.frontend.tree import Node

GROUP = Group("fp64-promotion", enabled_by="all")

_LIBRARY_CALL = m.call(m.has_type("double"), ~CALLS_USERS_FUNCTION)
_DOUBLE_LITERAL = m.literal(m.has_type("double"))


def find(subject: Subject) -> Iterator[Diagnostic]:
    helpers = (f for f in subject.calls.functions if "device" in f.attributes and "host" not in f.attributes)
    for function in subject.calls.search([*subject.calls.kernels, *helpers]):
        kept: set[Node] = set()  # the expressions whose value ends up in a double
        for node, entering in subject.calls.steps(function):
            if not entering or not node.parent:
                continue
            if node.is_double and (node.parent in kept or _stores_double(node.parent, function)):
                kept.add(node)
            elif node.kind in ("binary", "call") and (cause := _cause(node)):
                yield _finding(cause)


def _stores_double(node: Node, function: Node) -> bool:
    if node.kind == "return":
        return function.is_double
    return node.is_double and (node.kind in ("variable", "cast") or flow.is_assignment(node))


def _cause(node: Node) -> Node | None:
    """The operand that turns an operation on a float into one on doubles."""
    operands = node.arguments if node.kind == "call" else node.children
    floats = [each for each in operands if each.unconverted.plain_type == "float"]
    if not floats or (node.kind == "call" and not _LIBRARY_CALL(node)) or node.name in ("=", ",", "&&", "||"):
        return None
    for operand in operands:
        if operand in floats or not operand.is_double:
            continue
        # The compiler compares in float where that gives the same answer.
        if node.name in flow.COMPARISONS and operand.value is not None and _is_float(operand.value):
            return None
        if operand.value is not None:
            return next(iter(_DOUBLE_LITERAL.filter(operand.walk())), operand if operand.kind != "conversion" else None)
        if _LIBRARY_CALL(operand) and not _cause(operand):
            return operand
    return node if node.kind == "call" else None


def _is_float(value: float) -> bool:
    return abs(value) < 1e38 and struct.unpack("f", struct.pack("f", value))[0] == value


def _finding(cause: Node) -> Diagnostic:
    if cause.kind == "call":
        advice = f"give `{cause.name}` only floats, or call its float form, such as `{cause.name}f`"
        return at(cause, f"`{cause.name}` works in `double` here, amid `float` arithmetic", help=advice)
    advice = f"write `{cause.text}f`" if re.fullmatch(r"[\d.eE+-]+", cause.text) else f"write `(float){cause.text}`"
    return at(cause, f"`{cause.text}` is a `double`, so this `float` arithmetic is done in FP64", help=advice)
