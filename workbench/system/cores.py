"""How many cores a launch may use."""

import math
import os
from pathlib import Path

from workbench.system import machine

_ADDRESSES_PER_CORE = 3 << 30  # a core maps 768 MiB of stacks and local memory, and the arrays need the rest


def available(root: Path = Path("/")) -> int:
    """The cores that this process may run on, or fewer if a container's CPU quota or `ulimit -v` allows no more."""
    limits = (len(os.sched_getaffinity(0)), machine.ADDRESS_SPACE // _ADDRESSES_PER_CORE, *_quotas(root))
    return max(1, math.floor(min(limits)))


def _quotas(root: Path) -> list[float]:
    """The CPU quotas, in cores, of the process's control group and of the groups around it."""
    quotas = []
    for membership in _read(root / "proc/self/cgroup").splitlines():
        _, controllers, path = membership.split(":", 2)
        if controllers and "cpu" not in controllers.split(","):
            continue
        mount, group = root / "sys/fs/cgroup" / controllers, Path(path.lstrip("/"))
        for folder in (mount / each for each in (group, *group.parents)):
            files = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)
            words = " ".join(_read(folder / name) for name in files).split()
            if len(words) == 2 and all(word.isdigit() for word in words):  # no limit is "max", or -1
                quotas.append(int(words[0]) / int(words[1]))
    return quotas


def _read(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""
