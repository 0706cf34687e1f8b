"""A progress bar that appears only once a launch has taken a while, and leaves nothing behind."""

import math
import time
from collections.abc import Callable
from typing import Self

from workbench.core import session

DELAY = 2.0
_WIDTH = 30


class Progress:
    def __init__(self, label: str, clock: Callable[[], float] = time.monotonic, delay: float | None = None) -> None:
        self._label, self._clock, self._delay = label, clock, delay
        self._start = clock()
        self._first: tuple[float, float] | None = None  # when the share was first seen, and what it was
        self._line: Callable[[str], None] | None = None
        self._shown = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._shown:
            self._show("")

    def restart(self) -> None:
        """Starts again from nothing, for the next of several steps."""
        self.__exit__()
        self._start, self._first, self._shown = self._clock(), None, False

    def show(self, label: str, share: float | None) -> None:
        self._label = label
        self.update(share)

    def update(self, share: float | None) -> None:
        now = self._clock()
        if share is not None and (self._first is None or share < self._first[1]):
            self._first = now, share
        if now - self._start < (DELAY if self._delay is None else self._delay):
            return
        if not share or not self._first or share == self._first[1]:
            self._show(f"{self._label}  {'░' * _WIDTH}  running for {_duration(now - self._start)}")
            return
        left = (now - self._first[0]) * (1 - share) / (share - self._first[1])
        bar = ("█" * round(share * _WIDTH)).ljust(_WIDTH, "░")
        self._show(f"{self._label}  {bar}  {math.floor(share * 100)}%, about {_duration(left)} remaining")

    def _show(self, text: str) -> None:
        self._shown = True
        self._line = self._line or session.current.status_line()
        self._line(text)


def _duration(seconds: float) -> str:
    if seconds < 100:
        return f"{math.ceil(seconds)} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"
