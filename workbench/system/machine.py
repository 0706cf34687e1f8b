"""How much memory this machine has, and how much address space."""

import ctypes
import mmap
import os
import resource
from contextlib import suppress
from pathlib import Path

import psutil

MEMORY = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
MAP_NORESERVE = 0x4000
"""The flag for a mapping of which little is ever touched. `mmap` lacks it before Python 3.13."""
_ADDRESS_LIMIT = resource.getrlimit(resource.RLIMIT_AS)[0]


def _has_wide_addresses() -> bool:
    """Whether a process has 47 bits of address. Linux is built with only 39 for some small Arm boards."""
    library, wanted = ctypes.CDLL(None), ctypes.c_void_p(1 << 46)
    library.mmap.restype = ctypes.c_void_p
    found = library.mmap(wanted, ctypes.c_size_t(1), 0, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS, -1, ctypes.c_long(0))
    library.munmap(ctypes.c_void_p(found), ctypes.c_size_t(1))
    return bool(found >= 1 << 46)


HAS_WIDE_ADDRESSES = _has_wide_addresses()
ADDRESS_SPACE = min(1 << (47 if HAS_WIDE_ADDRESSES else 39), _ADDRESS_LIMIT % (1 << 64))  # no limit is -1
"""The bytes that a process may map, which `ulimit -v` limits on many clusters."""


def free_memory() -> int:
    """The bytes that this process can still take without swapping, or being killed for its container's limit."""
    free = psutil.virtual_memory().available
    with suppress(OSError, ValueError):  # there is no control group, or its limit is `max`
        group = Path("/sys/fs/cgroup" + Path("/proc/self/cgroup").read_text().rpartition("0::")[2].strip())
        limit, used = (int((group / f"memory.{name}").read_text()) for name in ("max", "current"))
        usage = dict(line.split() for line in (group / "memory.stat").read_text().splitlines())
        free = min(free, limit - used + int(usage["inactive_file"]))
    return max(int(free), 0)
