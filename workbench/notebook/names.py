"""Gives a cell's kernels and exported functions their names in Python."""

import builtins
import keyword
from typing import Any

from workbench.display import objects
from workbench.host.functions.module import HostFunction, HostModule
from workbench.kernels.module import Kernel
from workbench.notebook import hosts


def export(module: HostModule, namespace: dict[str, Any]) -> None:
    """A kernel replaces whatever had its name. A host function replaces only what the workbench made."""
    for qualified in sorted([*module.exported, *module], key=len, reverse=True):  # of two `k`, that at file scope wins
        name, callee = qualified.rpartition("::")[2], module[qualified]
        is_taken = name in namespace and not isinstance(namespace[name], Kernel | HostFunction)
        is_built_in = name not in namespace and hasattr(builtins, name)
        kind = "kernel" if isinstance(callee, Kernel) else "function"
        other_way = f'with `--result r` as `r.module["{qualified}"]`'
        if keyword.iskeyword(name):
            _notice(f"`{name}` is a keyword in Python; reach the {kind} {other_way}")
            continue
        if isinstance(callee, HostFunction) and (is_taken or is_built_in):
            _notice(f"Python has a `{name}` already, which stays; reach the function {other_way}")
            continue
        if is_taken:
            _notice(f"the kernel `{name}` replaces the {type(namespace[name]).__name__} of that name")
        elif is_built_in:
            _notice(f"the kernel `{name}` hides Python's own `{name}`; `del {name}` brings that back")
        namespace[name] = callee


def _notice(text: str) -> None:
    hosts.show(objects.remark(text), text)
