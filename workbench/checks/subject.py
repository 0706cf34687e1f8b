"""What a rule is given, and how it points at a node."""

import bisect
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from workbench import match as m
from workbench.checks.calls import CallGraph
from workbench.core.diagnostics import Diagnostic, Severity
from workbench.core.unit import Unit
from workbench.frontend.tree import Node, Tree

CALLS_USERS_FUNCTION = m.refers_to(m.where(lambda function: function.source))
"""Matches a call of a function that the user declared, which may share its name with a library's."""


@dataclass(frozen=True)
class Subject:
    unit: Unit
    tree: Tree
    from_clang: Sequence[Diagnostic]

    @cached_property
    def calls(self) -> CallGraph:
        return CallGraph(self.tree)

    @cached_property
    def whole_functions(self) -> list[Node]:
        """The functions and lambdas without errors, each after those that it calls.

        Clang drops a statement that has an error, and the rest of such a function would mislead.
        """
        errors = sorted((d.file, d.line) for d in self.from_clang if d.severity == "error" and not d.group)

        def is_whole(function: Node) -> bool:
            first = bisect.bisect_left(errors, (function.file, function.span.line))
            return first == bisect.bisect_right(errors, (function.file, function.span.end_line))

        return list(filter(is_whole, self.calls.callees_first))

    @cached_property
    def host_functions(self) -> list[Node]:
        """The whole functions that run on the host, if any of them launches a kernel."""
        if not any(node.kind == "kernel_call" for node in self.tree.all_nodes):
            return []
        return [f for f in self.whole_functions if "host" in f.attributes or not f.attributes & {"global", "device"}]


def at(node: Node, message: str, severity: Severity = "warning", **details: Any) -> Diagnostic:
    """A finding that underlines a declaration's name, a statement's keyword, or all of an expression."""
    line, column, end_line, end_column = node.span
    if node.qualified_name or not node.type or node.kind == "lambda" or (line, column) == (end_line, end_column):
        word = re.match(r"~?\w+|.?", node.source.line(node.line)[node.column - 1 :] if node.source else "")
        line, column = node.line, node.column
        end_line, end_column = line, column + max(len(word[0]) if word else 0, 1)
    return Diagnostic(severity, None, message, node.file, line, column, end_line, end_column, **details)


def note(node: Node, message: str) -> Diagnostic:
    return at(node, message, "note")


def called(function: Node) -> str:
    """A function as a message names it."""
    if function.kind == "lambda" or function.qualified_name.startswith("(lambda"):
        return "a lambda"
    return f"{'the kernel ' if 'global' in function.attributes else ''}`{function.qualified_name}`"
