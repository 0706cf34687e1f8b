"""An interrupt as users see it: one line that says what has become of their arrays, without the workbench's frames."""

import functools
from collections.abc import Callable
from typing import ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def briefly(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Decorates a long-running function that users call, so that an interrupt shows one line and no traceback."""

    @functools.wraps(function)
    def call(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        try:
            return function(*arguments, **keywords)
        except KeyboardInterrupt as error:
            message = str(error)
        raise _without_traceback(message or "it was stopped")

    return call


def _without_traceback(message: str) -> KeyboardInterrupt:
    error = KeyboardInterrupt(message)
    error._render_traceback_ = lambda: [f"\x1b[31mKeyboardInterrupt\x1b[0m: {message}"]  # type: ignore[attr-defined]
    return error
