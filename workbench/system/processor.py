"""All that differs between x86-64 and 64-bit Arm. runtime/processor.h and shim/processor.h have the same for C++."""

import functools
import platform
import sys
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from workbench.errors import WorkbenchError


class Architecture(NamedTuple):
    triple: str
    zig_name: str
    """Its name among the folders of zig's C headers."""
    cuda_targets: tuple[str, ...]
    """The folders that a CUDA toolkit may have for it."""
    loader: str
    address_bits: int
    """No address of a process has more."""
    return_address_bytes: int
    """What a call leaves on the stack."""
    flags: tuple[str, ...]
    """Clang's flags for all native code."""
    host_flags: tuple[str, ...]
    """Further ones for a user's host code."""
    described_by: tuple[str, ...]
    """The fields of /proc/cpuinfo that decide which instructions it has."""


_ARCHITECTURES = {
    "x86_64": Architecture(
        triple="x86_64-linux-gnu",
        zig_name="x86",
        cuda_targets=("x86_64-linux",),
        loader="/lib64/ld-linux-x86-64.so.2",
        address_bits=47,
        return_address_bytes=8,
        flags=(),
        host_flags=(),
        described_by=("vendor_id", "cpu family", "model", "model name", "flags"),
    ),
    "aarch64": Architecture(
        triple="aarch64-linux-gnu",
        zig_name="aarch64",
        cuda_targets=("sbsa-linux", "aarch64-linux"),
        loader="/lib/ld-linux-aarch64.so.1",
        address_bits=48,
        return_address_bytes=0,
        flags=("-mno-outline-atomics",),  # those are in a static library of gcc's
        host_flags=(  # a division by zero would give 0; a trap with a reason would lose its line
            "-fsanitize=integer-divide-by-zero",
            "-fsanitize-trap=integer-divide-by-zero",
            "-fno-sanitize-debug-trap-reasons",
        ),
        described_by=("CPU implementer", "CPU part", "Features"),
    ),
}

CURRENT = _ARCHITECTURES.get(platform.machine(), _ARCHITECTURES["x86_64"])
"""Nothing is compiled for it before `require_support` has passed."""
TARGET = ("-target", CURRENT.triple, *CURRENT.flags)
"""Clang's arguments for code that runs on this machine."""


def require_support() -> None:
    if sys.platform != "linux" or platform.machine() not in _ARCHITECTURES:
        raise WorkbenchError(
            f"the workbench runs on Linux for x86-64 or 64-bit Arm (WSL2, containers and Colab too), not on "
            f"{platform.system()} for {platform.machine()}"
        )


@functools.cache
def facts() -> dict[str, str]:
    """The fields that describe the first core."""
    text = ""
    with suppress(OSError):
        text = Path("/proc/cpuinfo").read_text()
    pairs = (line.partition(":") for line in text.partition("\n\n")[0].splitlines())
    return {key.strip(): value.strip() for key, _, value in pairs if key.strip() in CURRENT.described_by}


def name() -> str:
    return facts().get("model name", f"an {platform.machine()} processor")


def flags_for(model: str) -> list[str]:
    """Clang's flags for the CPU device's code. `model` is "native", or a name that `-march` takes."""
    if CURRENT is _ARCHITECTURES["x86_64"]:
        return [f"-march={model}", "-mprefer-vector-width=512"]
    # NEON is the same on all, and the cores of one chip may differ in the rest.
    native = "armv8-a+lse" if "atomics" in facts().get("Features", "").split() else "armv8-a"
    return [f"-march={native if model == 'native' else model}"]
