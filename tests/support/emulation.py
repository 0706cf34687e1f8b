"""Under .ci/arm: starts Arm's programs through qemu, as the kernel cannot. They are NVIDIA's tools and our builds."""

import os
import subprocess
from pathlib import Path

from tests.support import children

AARCH64 = (183).to_bytes(2, "little")  # in an ELF header


def is_for_arm(program):
    if not Path(program).is_file():
        return False
    with open(program, "rb") as file:
        header = file.read(20)
    return header.startswith(b"\x7fELF") and header[18:] == AARCH64


def allow_for_emulation(frontend):
    """libclang is over ten times slower under qemu."""
    for name in ("DEADLINE", "DEADLINE_WITH_HEADERS", "_PREAMBLE_DEADLINE"):
        setattr(frontend, name, 10 * getattr(frontend, name))


def install():
    children.after_import("workbench.frontend", allow_for_emulation)
    spawn, start, qemu = os.posix_spawn, subprocess.Popen.__init__, os.environ["QEMU"]

    def spawn_through_qemu(path, arguments, environment, **details):
        if is_for_arm(path):
            path, arguments = qemu, [qemu, "-0", arguments[0], path, *arguments[1:]]
        return spawn(path, arguments, environment, **details)

    def start_through_qemu(self, args, *more, **details):
        if not isinstance(args, str) and is_for_arm(Path(details.get("cwd") or "", args[0])):
            args = [qemu, *args]
        start(self, args, *more, **details)

    os.posix_spawn, subprocess.Popen.__init__ = spawn_through_qemu, start_through_qemu
