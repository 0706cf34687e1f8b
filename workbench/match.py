"""Matchers: conditions on the nodes of a syntax tree, for `wb.find`, `@wb.rule` and `--match`.

    m.call(m.has_name("atomicAdd")) & m.has_ancestor(m.has_cuda_global_attr())

They combine with `&`, `|` and `~`. Where a function here takes matchers, all of them must hold.
"""

import functools
import operator
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NoReturn

from workbench.errors import OptionError
from workbench.frontend.tree import Node

__all__ = [
    "Matcher", "Node", "anything", "asm", "binary_operator", "call", "cast", "conditional_operator",
    "cuda_kernel_call", "delete_expression", "field", "function", "goto_statement", "has_ancestor",
    "has_argument", "has_child", "has_cuda_constant_attr", "has_cuda_device_attr", "has_cuda_global_attr",
    "has_cuda_host_attr", "has_cuda_shared_attr", "has_descendant", "has_name", "has_parent", "has_type",
    "has_value", "if_statement", "is_definition", "is_extern", "is_template", "lambda_expression", "literal",
    "loop", "matches_name", "member", "new_expression", "parameter", "record", "reference", "refers_to",
    "return_statement", "subscript", "switch_statement", "unary_operator", "variable", "where",
]  # fmt: skip

Test = Callable[[Node], object]


@dataclass(frozen=True, repr=False)
class Matcher:
    _text: str
    _begin: Callable[[], Test]
    """Makes the test for one search. The test may memoise, which keeps the search linear in the size of the tree."""

    def filter(self, nodes: Iterable[Node]) -> list[Node]:
        """The nodes that match."""
        return list(filter(self._begin(), nodes))

    def __call__(self, node: Node) -> bool:
        return bool(self._begin()(node))

    def __and__(self, other: "Matcher") -> "Matcher":
        return _derived(f"{self!r} & {other!r}", lambda a, b: lambda node: a(node) and b(node), self, other)

    def __or__(self, other: "Matcher") -> "Matcher":
        return _derived(f"({self!r} | {other!r})", lambda a, b: lambda node: a(node) or b(node), self, other)

    def __invert__(self) -> "Matcher":
        text = f"~({self!r})" if " & " in self._text else f"~{self!r}"
        return _derived(text, lambda test: lambda node: not test(node), self)

    def __bool__(self) -> NoReturn:
        raise OptionError("matchers combine with `&`, `|` and `~`, not with `and`, `or` and `not`")

    def __repr__(self) -> str:
        return self._text


def required(value: object) -> Matcher:
    """Returns the value if it is a matcher, and otherwise raises OptionError."""
    if isinstance(value, Matcher):
        return value
    name = getattr(value, "__name__", "")
    example = f"{name}()" if name in __all__ else f"has_name({value!r})" if isinstance(value, str) else "call()"
    raise OptionError(f"expected a matcher, such as `m.{example}`, but got {type(value).__name__}")


def _simple(text: str, test: Test) -> Matcher:
    return Matcher(text, lambda: test)


def _derived(text: str, combine: Callable[..., Test], *parts: Matcher) -> Matcher:
    beginnings = [required(part)._begin for part in parts]
    return Matcher(text, lambda: combine(*(begin() for begin in beginnings)))


def _over(name: str, inner: tuple[Matcher, ...], combine: Callable[[Test], Test]) -> Matcher:
    together = functools.reduce(operator.and_, map(required, inner)) if inner else anything()
    return _derived(_spelled(name, inner), combine, together)


def _spelled(name: str, arguments: Iterable[object]) -> str:
    return f"{name}({', '.join(map(repr, arguments))})"


# What a node is


def _is_written(call: Node) -> bool:
    """Whether the user wrote a call. The call that configures a launch and a converting constructor are implicit."""
    if call.parent and call.parent.kind == "kernel_call" and call is call.parent.children[1]:
        return False
    constructs = call.target is not None and call.target.qualified_name.endswith(f"{call.name}::{call.name}")
    return not (constructs and call.children and call.children[0].span == call.span)


def _kind(name: str, kinds: str, doc: str, also: Test = lambda node: True) -> Callable[..., Matcher]:
    wanted = frozenset(kinds.split())

    def matcher(*inner: Matcher) -> Matcher:
        return _over(name, inner, lambda test: lambda node: node.kind in wanted and test(node) and also(node))

    matcher.__name__, matcher.__qualname__, matcher.__doc__ = name, name, doc
    return matcher


function = _kind("function", "function", "A function, kernel or method, or a template of one.")
variable = _kind("variable", "variable", "The declaration of a variable.")
parameter = _kind("parameter", "parameter", "A function's parameter.")
field = _kind("field", "field", "A data member.")
record = _kind("record", "record", "A struct, class or union.")
call = _kind(
    "call", "call", "A call of a function, method, constructor or overloaded operator; not a launch.", _is_written
)
cuda_kernel_call = _kind("cuda_kernel_call", "kernel_call", "A launch. Its name is its kernel's.")
reference = _kind("reference", "reference", "A use of a variable's or function's name.")
member = _kind("member", "member", "`a.b` or `a->b`. Its name is the member's.")
subscript = _kind("subscript", "subscript", "`a[i]` on an array or pointer.")
unary_operator = _kind("unary_operator", "unary", "A built-in operator with one operand. Its name is its symbol.")
binary_operator = _kind("binary_operator", "binary", "A built-in operator with two operands, or an assignment.")
conditional_operator = _kind("conditional_operator", "conditional", "`a ? b : c`.")
cast = _kind("cast", "cast", "A conversion that is written out.")
literal = _kind("literal", "literal", "A number, character, string, `true`, `false` or `nullptr`.")
lambda_expression = _kind("lambda_expression", "lambda", "A lambda.")
new_expression = _kind("new_expression", "new", "`new`.")
delete_expression = _kind("delete_expression", "delete", "`delete`.")
loop = _kind("loop", "for while do", "A `for`, `while` or `do` loop.")
if_statement = _kind("if_statement", "if", "An `if`, with its `else`.")
switch_statement = _kind("switch_statement", "switch", "A `switch`.")
return_statement = _kind("return_statement", "return", "A `return`.")
goto_statement = _kind("goto_statement", "goto", "A `goto`.")
asm = _kind("asm", "asm", "An `asm` statement.")


def anything() -> Matcher:
    """Matches every node."""
    return _simple("anything()", lambda node: True)


# What it has


def _attribute(name: str, attribute: str, doc: str) -> Callable[[], Matcher]:
    def matcher() -> Matcher:
        return _simple(f"{name}()", lambda node: attribute in node.attributes)

    matcher.__name__, matcher.__qualname__, matcher.__doc__ = name, name, doc
    return matcher


has_cuda_global_attr = _attribute("has_cuda_global_attr", "global", "`__global__`, or OpenCL's `kernel`.")
has_cuda_device_attr = _attribute("has_cuda_device_attr", "device", "`__device__`; in OpenCL, any other function.")
has_cuda_host_attr = _attribute("has_cuda_host_attr", "host", "`__host__`, where it is written out.")
has_cuda_shared_attr = _attribute("has_cuda_shared_attr", "shared", "`__shared__`, or OpenCL's `local`.")
has_cuda_constant_attr = _attribute("has_cuda_constant_attr", "constant", "`__constant__`, or OpenCL's `constant`.")
is_definition = _attribute("is_definition", "definition", "A function with its body.")
is_template = _attribute("is_template", "template", "A template of a function or class.")
is_extern = _attribute("is_extern", "extern", "An `extern` variable.")


def has_name(*names: str) -> Matcher:
    """Matches a node that declares, calls or refers to one of the names, such as `sync` or `thread_block::sync`."""
    if not names or not all(isinstance(name, str) for name in names):
        raise OptionError('`has_name` takes one or more strings, as in `has_name("atomicAdd")`')
    plain, endings = frozenset(names), tuple(f"::{name.removeprefix('::')}" for name in names if "::" in name)

    def test(node: Node) -> bool:
        if node.name in plain or not endings:
            return node.name in plain
        return f"::{node.qualified_name or (node.target or node).qualified_name}".endswith(endings)

    return _simple(_spelled("has_name", names), test)


def matches_name(pattern: str) -> Matcher:
    """Matches a node whose name holds a match of the regular expression."""
    try:
        expression = re.compile(pattern)
    except re.error as error:
        raise OptionError(f"`{pattern}` is not a regular expression: {error}") from None
    return _simple(_spelled("matches_name", [pattern]), lambda node: expression.search(node.name))


def has_type(type: str) -> Matcher:
    """Matches a node of this type, with typedefs resolved and whatever its qualifiers.

    A function has its return type.
    """
    return _simple(_spelled("has_type", [type]), lambda node: node.plain_type == Node.plain(type))


def has_value(value: float) -> Matcher:
    """Matches a literal with this value."""
    return _simple(_spelled("has_value", [value]), lambda node: node.kind == "literal" and node.value == value)


def where(test: Test) -> Matcher:
    """Matches a node for which the function returns true."""
    if not callable(test):
        raise OptionError(f"`where` takes a function of a node, not {type(test).__name__}")
    return _simple(f"where({getattr(test, '__name__', '...')})", test)


# How it stands to other nodes


def has_parent(*inner: Matcher) -> Matcher:
    """Matches a node whose parent matches."""
    return _over("has_parent", inner, lambda test: lambda node: node.parent and test(node.parent))


def has_child(*inner: Matcher) -> Matcher:
    """Matches a node with a child that matches."""
    return _over("has_child", inner, lambda test: lambda node: any(map(test, node.children)))


def has_argument(*inner: Matcher) -> Matcher:
    """Matches a call or launch with an argument that matches, implicit conversions aside."""
    return _over("has_argument", inner, lambda test: lambda node: any(test(a.unconverted) for a in node.arguments))


def refers_to(*inner: Matcher) -> Matcher:
    """Matches a node that calls or names a declaration that matches."""
    return _over("refers_to", inner, lambda test: lambda node: node.target and test(node.target))


def has_ancestor(*inner: Matcher) -> Matcher:
    """Matches a node that is inside one that matches, at any depth."""

    def combine(test: Test) -> Test:
        within: dict[Node | None, bool] = {None: False}  # whether a node matches, or is inside one that does

        def has(node: Node) -> bool:
            path, above = [], node.parent
            while above and above not in within:
                path.append(above)
                above = above.parent
            for each in reversed(path):
                within[each] = within[each.parent] or bool(test(each))
            return within[node.parent]

        return has

    return _over("has_ancestor", inner, combine)


def has_descendant(*inner: Matcher) -> Matcher:
    """Matches a node that contains one that matches, at any depth."""

    def combine(test: Test) -> Test:
        holds: dict[Node, bool] = {}

        def has(node: Node) -> bool:
            if node not in holds:
                for each in reversed(list(node.walk())):
                    holds[each] = any(holds[child] or test(child) for child in each.children)
            return holds[node]

        return has

    return _over("has_descendant", inner, combine)
