"""Under .ci/arm: starts the programs that the workbench builds through qemu, as the kernel cannot."""

import os


def install():
    spawn, qemu = os.posix_spawn, os.environ["QEMU"]

    def through_qemu(path, arguments, environment, **details):
        return spawn(qemu, [qemu, "-0", arguments[0], path, *arguments[1:]], environment, **details)

    os.posix_spawn = through_qemu
