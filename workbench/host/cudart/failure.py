"""How a runtime call fails."""

from workbench.host import codes
from workbench.host.channel import Stack


class Failure(Exception):
    def __init__(self, error: str | tuple[int, str], reason: str, advice: str | None = None, **places: Stack) -> None:
        """Makes the failure of a call.

        `error` is what follows `cudaError` in the code's name, or else a library's code and its name. `places` are by
        what happened there.
        """
        self.status = (codes.of(error), f"cudaError{error}") if isinstance(error, str) else error
        self.reason, self.advice, self.places = reason, advice, places
