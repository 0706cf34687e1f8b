"""The magic's line: `name<<<grid, block[, shared_bytes]>>>(arguments)` or `name(arguments)`, among options."""

import ast
import numbers
import re
import shlex
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from workbench.core import options
from workbench.core.text import pasted
from workbench.errors import OptionError, nearest

MAGIC = re.compile(r"\s*(?:(?:%%\w|#).*\n\s*)*?%%(?:gpukernel|cuda|cu|cuda_group_save)\b(.*)(?:\n|\Z)")
"""The start of a cell, up to its source. Comments, and other magics such as `%%time`, may come first."""

_WORD = re.compile(r"""\s*((?:[^\s'"\\]|\\.|'[^']*'|"(?:\\.|[^"\\])*")+)""")
_KERNEL = re.compile(r"(?:::)?[^\W\d]\w*(?:::[^\W\d]\w*)*\s*(?:<.*>)?")
_TAKE_PYTHON = ("--match", "--set", "--stdin")
_FORM = "name<<<grid, block>>>(arguments)"


@dataclass(frozen=True)
class LaunchLine:
    kernel: str
    configuration: ast.Tuple | None
    """What stands between `<<<` and `>>>`; None for the call of a host function."""
    call: ast.Call

    def kernel_name(self, namespace: Mapping[str, Any]) -> str:
        """The kernel's full name. Among template arguments, the name of a Python integer gives its value."""

        def value(name: re.Match[str]) -> str:
            known = namespace.get(name[0])
            return str(known).lower() if isinstance(known, numbers.Integral) else name[0]

        name, bracket, arguments = self.kernel.partition("<")
        return name + bracket + re.sub(r"(?<![\w:])[^\W\d]\w*(?![\w:])", value, arguments)

    def evaluate(self, namespace: dict[str, Any]) -> tuple[tuple[Any, ...], tuple[Any, ...], dict[str, Any]]:
        """The configuration, and the arguments by position and by name. Each expression runs once."""
        configuration = _evaluate(self.configuration, namespace) if self.configuration else ()
        positional = _evaluate(ast.Tuple(self.call.args, ast.Load()), namespace)
        keys: list[ast.expr | None] = [ast.Constant(k.arg) if k.arg else None for k in self.call.keywords]
        return configuration, positional, _evaluate(ast.Dict(keys, [k.value for k in self.call.keywords]), namespace)


def split(line: str) -> tuple[list[str], LaunchLine | None]:
    """The words of the options, and the launch if there is one. Nothing is evaluated."""
    words: list[str] = []
    position, wants_value = 0, False
    while (rest := line[position:].strip()) and (wants_value or rest.startswith("-")):
        if wants_value and words[-1] in _TAKE_PYTHON and (expression := _expression(rest, words[-1])):
            words.append(expression)
            position, wants_value = line.index(expression, position) + len(expression), False
            continue
        found = _WORD.match(line, position)
        if not found or line[found.end() : found.end() + 1].strip():
            raise OptionError(f"a quotation is not closed in `{rest}`")
        words += shlex.split(found[1])[:1] or [""]
        position, wants_value = found.end(), not wants_value and options.takes_value(words[-1])
    if not rest or rest.startswith("#"):
        return words, None
    for end in re.finditer(r"\)\s*;?\s+(?=--?[A-Za-z])", rest):
        try:
            launch = _launch(rest[: end.end()].strip())
        except OptionError:  # that was a subtraction
            continue
        if "#" not in rest[: end.start()].rpartition(")")[2]:
            later, second = split(rest[end.end() :])
            if second:
                raise OptionError("the magic's line has two launches, and a cell makes one")
            return words + later, launch
    return words, _launch(rest)


def _expression(text: str, option: str) -> str | None:
    """The longest start of the text that is an option's Python, so that this needs no quotation marks around it."""
    if text[0] in "'\"" and option != "--stdin":
        return None
    longest = None
    for end in re.finditer(r"\s+|$", text):
        with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
            ast.parse(text[: end.start()].partition("=")[2] if option == "--set" else text[: end.start()], mode="eval")
            longest = text[: end.start()]
            if re.match(r"--?[A-Za-z]|#", text[end.end() :]):
                break
    return longest


def _launch(text: str) -> LaunchLine:
    word = text.split()[0]
    option = "--" + word.lstrip("\N{EN DASH}\N{EM DASH}-")  # as a word processor leaves it, or with no dashes
    if option in options.names() and not re.match(r"\S+\s*<", text):
        raise OptionError(f"`{word}` is neither an option nor a launch; did you mean `{option}`?")
    if cause := pasted(word.partition("<<<")[0]):
        raise OptionError(f"`{word}` is neither an option nor a launch: {cause}")
    kernel, opening, rest = (part.strip() for part in text.partition("<<<"))
    if not opening:
        starts = (found.start() for found in re.finditer(r"\(", text))
        if start := next((start for start in starts if _KERNEL.fullmatch(text[:start].strip())), None):
            return LaunchLine(text[:start].strip(), None, _call(text[start:]))
        raise lacking_brackets(text)
    if not _KERNEL.fullmatch(kernel):
        raise OptionError(
            f"`{kernel}` is not a kernel's name; a launch is written `{_FORM}`"
            if kernel
            else f"the launch lacks its kernel's name; write `{_FORM}`"
        )
    problems = []
    for configuration, arguments in _divisions(rest):
        try:
            return LaunchLine(kernel, _configuration(configuration), _call(arguments))
        except OptionError as problem:
            problems.append(problem)
    raise problems[0] if problems else OptionError(f"the launch lacks `>>>`; write `{_FORM}`")


def lacking_brackets(text: str) -> OptionError:
    return OptionError(f"`{text}` lacks `<<<`; a launch is written `{_FORM}`")


def _divisions(text: str) -> Iterator[tuple[str, str]]:
    for found in re.finditer(r">>>(?!>)", text):  # one may be in a string
        yield text[: found.start()].strip(), text[found.end() :].strip()


def _configuration(text: str) -> ast.Tuple:
    parsed = _python(f"({text},)" if text else "()", text)
    if not isinstance(parsed, ast.Tuple) or not (
        len(parsed.elts) in (2, 3) or any(isinstance(e, ast.Starred) for e in parsed.elts)
    ):
        raise OptionError(f"`<<<{text}>>>` must hold a grid and a block, and may add bytes of shared memory")
    return parsed


def _call(text: str) -> ast.Call:
    if not text.startswith("("):
        raise OptionError("the launch lacks its arguments; write them in parentheses after `>>>`, or `()` for none")
    parsed = _python("kernel" + re.sub(r";\s*(#[^'\"]*|//.*)?$", "", text), text)
    if not isinstance(parsed, ast.Call) or not isinstance(parsed.func, ast.Name):
        raise OptionError(f"something follows the arguments in `{text}`")
    return parsed


def _python(code: str, written: str) -> ast.expr:
    try:
        return ast.parse(code, mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        if "invalid character" in str(error) and (cause := pasted(written)):
            raise OptionError(f"`{written}` on the launch line is not Python: {cause}") from None
        if suffixed := re.search(r"(?<![\w.])(\d+\.\d*|\.\d+|\d+)([fF]|[uUlL]+)\b", written):
            raise OptionError(f"the launch line is Python, so write `{suffixed[1]}` for `{suffixed[0]}`") from None
        raise OptionError(f"`{written}` on the launch line is not Python: {getattr(error, 'msg', error)}") from None


def evaluate(expression: str, namespace: dict[str, Any]) -> Any:
    """The value of an option's Python expression. Raises OptionError."""
    return _evaluate(_python(expression.strip(), expression), namespace)


def _evaluate(expression: ast.expr, namespace: dict[str, Any]) -> Any:
    expression = ast.fix_missing_locations(expression)
    try:
        return eval(
            compile(ast.Expression(expression), "<launch line>", "eval"),
            namespace,
            {} if "dim3" in namespace else {"dim3": _dim3},
        )
    except NameError as error:
        suggestion = nearest(error.name or "", (name for name in namespace if not name.startswith("_")))
        advice = f"did you mean `{suggestion}`?" if suggestion else "run the cell that defines it first"
        raise OptionError(f"the launch line uses `{error.name}`, which is not defined in Python; {advice}") from None
    except Exception as error:
        raise OptionError(f"the launch line raised {type(error).__name__}: {error}") from error


def _dim3(x: int = 1, y: int = 1, z: int = 1) -> tuple[int, int, int]:
    return x, y, z
