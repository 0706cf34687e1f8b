"""Gives a cell's kernels and exported functions their names in Python, and takes them back when the cell breaks."""

import builtins
import keyword
from collections.abc import Iterable
from typing import Any, NoReturn

from workbench.core.diagnostics import Report
from workbench.errors import CompileError
from workbench.host.functions.module import HostFunction, HostModule
from workbench.kernels.module import Kernel
from workbench.notebook import hosts


class Broken:
    """Stands for a kernel or function whose cell has errors, so that nobody goes on with its earlier version."""

    def __init__(self, name: str, report: Report) -> None:
        self._name, self._report = name, report

    def __call__(self, *arguments: object, **keywords: object) -> NoReturn:
        raise CompileError(self._report)

    __getitem__ = _prepare = __call__

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(name) if name.startswith("_") else CompileError(self._report)

    def __repr__(self) -> str:
        return f"<{self._name}, whose cell has {self._report.summary}>"


_OURS = Kernel | HostFunction | Broken


def export(module: HostModule, namespace: dict[str, Any]) -> list[str]:
    """Gives a module's kernels and exported functions their Python names, and returns those.

    A kernel replaces whatever had its name. A host function replaces only what the workbench made.
    """
    given = []
    for qualified in sorted([*module._exported, *module], key=len, reverse=True):  # of two `k`, that at file scope wins
        name, callee = qualified.rpartition("::")[2], module[qualified]
        is_taken = name in namespace and not isinstance(namespace[name], _OURS)
        is_built_in = name not in namespace and hasattr(builtins, name)
        kind = "kernel" if isinstance(callee, Kernel) else "function"
        other_way = f'with `--result r` as `r.module["{qualified}"]`'
        if keyword.iskeyword(name):
            hosts.notice(f"`{name}` is a keyword in Python; reach the {kind} {other_way}")
            continue
        if isinstance(callee, HostFunction) and (is_taken or is_built_in):
            hosts.notice(f"Python has a `{name}` already, which stays; reach the function {other_way}")
            continue
        if is_taken:
            hosts.notice(f"the kernel `{name}` replaces the {type(namespace[name]).__name__} of that name")
        elif is_built_in:
            hosts.notice(f"the kernel `{name}` hides Python's own `{name}`; `del {name}` brings that back")
        namespace[name] = callee
        given.append(name)
    return given


def invalidate(names: Iterable[str], report: Report, namespace: dict[str, Any]) -> None:
    """Makes each name raise the report's errors, if it still holds something that the workbench has made."""
    for name in (each.rpartition("::")[2] for each in names):
        if isinstance(namespace.get(name), _OURS):
            namespace[name] = Broken(name, report)
