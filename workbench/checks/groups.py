"""Our own warning groups: the rules in `rules/`, those that users define, and the pages that explain them."""

import functools
import importlib
import pkgutil
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from workbench import match
from workbench.checks.subject import Subject, at
from workbench.core.diagnostics import Diagnostic, Group
from workbench.errors import OptionError
from workbench.frontend.tree import Node

_HERE = Path(__file__).parent
_RESERVED = ("all", "default", "error", "everything", "extra")


@dataclass(frozen=True)
class Rule:
    group: Group
    find: Callable[[Subject], Iterable[Diagnostic]]
    page: str


@dataclass(frozen=True, repr=False)
class UserRule:
    """A rule that `@wb.rule` made from a function. It can still be called as that function."""

    name: str
    matcher: match.Matcher
    judge: Callable[[Node], str | None]

    def __call__(self, node: Node) -> str | None:
        return self.judge(node)

    def remove(self) -> None:
        """Ends the rule, unless another of its name has replaced it."""
        if _users.get(self.name) is self:
            del _users[self.name]

    def __repr__(self) -> str:
        return f"<rule {self.name}: {self.matcher!r}{'' if _users.get(self.name) is self else ', removed'}>"

    def _find(self, subject: Subject) -> Iterator[Diagnostic]:
        for node in self.matcher.filter(subject.tree.nodes):
            try:
                message = self.judge(node)
            except Exception as error:
                error.add_note(f"raised by the rule `{self.name}` on {node!r}")
                raise
            if message and not isinstance(message, str):
                raise OptionError(f"the rule `{self.name}` must return a message or None, not {message!r}")
            if message:
                yield at(node, message)


_users: dict[str, UserRule] = {}


def define(name: str, matcher: match.Matcher) -> Callable[[Callable[[Node], str | None]], UserRule]:
    if not isinstance(name, str) or not re.fullmatch(r"\w[\w-]*", name):
        raise OptionError(f"a rule's name follows `-W`, so it is made of letters, digits and hyphens, unlike {name!r}")
    if name in _RESERVED or name in built_in_pages():
        raise OptionError(f"`{name}` already has a meaning after `-W`; give the rule another name")
    match.required(matcher)

    def register(judge: Callable[[Node], str | None]) -> UserRule:
        _users[name] = UserRule(name, matcher, judge)
        return _users[name]

    return register


@functools.cache
def _built_in() -> list[Rule]:
    names = (module.name for module in pkgutil.iter_modules([str(_HERE / "rules")]))
    modules = (importlib.import_module(f"{__package__}.rules.{name}") for name in names)
    return [Rule(module.GROUP, module.find, module.__doc__ or "") for module in modules]


def rules() -> list[Rule]:
    users = (
        Rule(Group(rule.name), rule._find, rule.judge.__doc__ or f"A rule of your own on `{rule.matcher!r}`.")
        for rule in list(_users.values())
    )
    return [*_built_in(), *users]


@functools.cache
def built_in_pages() -> dict[str, str]:
    """Each group's page, in Markdown.

    The groups that no rule finds, such as those of a run, have theirs in `pages/`.
    """
    others = {path.stem: path.read_text(encoding="utf-8") for path in sorted((_HERE / "pages").glob("*.md"))}
    return {rule.group.name: rule.page for rule in _built_in()} | others


def pages() -> dict[str, str]:
    return built_in_pages() | {rule.group.name: rule.page for rule in rules()}


def is_ours(flag: str) -> bool:
    """Whether a `-W` flag names a group that clang does not know."""
    name = flag.removeprefix("-W")
    named = {name, name.removeprefix("no-"), name.removeprefix("no-").removeprefix("error=")}
    ours = pages().keys() - {"gpu-maybe-wrong-side"}  # that one has a page here, but is clang's
    return bool(named & ours)
