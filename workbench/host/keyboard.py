"""The standard input of a program that was given none: the user's keyboard, if a notebook has one."""

import fcntl
import os
from collections.abc import Callable

from workbench.core import session
from workbench.system import cache

_NO_INPUT = "the program read its standard input, which was empty; give it some with `--stdin`, or `stdin=` in Python"


class Keyboard:
    """A named pipe, for as long as a `with` block lasts."""

    def __init__(self, remark: Callable[[str], None]) -> None:
        self._folder, self._remark = cache.Scratch(), remark
        self.path = self._folder.path / "keyboard"
        os.mkfifo(self.path)
        self._pipe = open(self.path, "r+b", buffering=0)  # noqa: SIM115

    def __enter__(self) -> "Keyboard":
        return self

    def __exit__(self, *_: object) -> None:
        self._pipe.close()

    def type_a_line(self) -> None:
        """Asks the user for a line. If there is none, the program's input ends."""
        if self._pipe.closed:
            return None
        try:
            line = session.current.ask()
        except EOFError:
            return self._pipe.close()
        if line is None:
            self._remark(_NO_INPUT)
            return self._pipe.close()
        typed = f"{line}\n".encode()
        if len(typed) > fcntl.fcntl(self._pipe, fcntl.F_GETPIPE_SZ):  # the program reads only once this returns
            fcntl.fcntl(self._pipe, fcntl.F_SETPIPE_SZ, len(typed))
        self._pipe.write(typed)
        return None
