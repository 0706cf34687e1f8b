"""Tells a process that something else has ended, as Linux does when memory runs out, from one that has failed."""

import signal

from workbench.errors import WorkbenchError


class Killed(WorkbenchError):
    """A tool was ended from outside. That says nothing of its input, so another try may succeed."""


def raise_if_killed(tool: str, code: int | None) -> None:
    """Raises Killed if a process's return code is that of SIGKILL or SIGTERM."""
    if code in (-signal.SIGKILL, -signal.SIGTERM):
        raise Killed(f"{tool} was killed, perhaps for want of memory; try again")
