"""Source text, and where it came from."""

import difflib
import numbers
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

_COMMENT_OR_STRING = re.compile(
    r"""//[^\n]* | /\*.*?(?:\*/|\Z)
    | R"(?P<delimiter>[^\s()\\"]*)\(.*?\)(?P=delimiter)"
    | (?<!include[ ])"(?:\\.|[^"\\\n])*"
    | '(?:\\.|[^'\\\n])'
    """,
    re.DOTALL | re.VERBOSE,
)


@dataclass(frozen=True)
class Source:
    """One file or cell. Its text has no byte order mark, and its lines end in a bare newline."""

    name: str
    text: str
    first_line: int = 1
    """The number that the editor's gutter shows beside line 1. Only displays use it."""

    @classmethod
    def of(cls, text: str, name: str = "cell", first_line: int = 1) -> "Source":
        text = text.encode(errors="replace").decode("utf-8-sig")
        return cls(name, text.replace("\r\n", "\n").replace("\r", "\n"), first_line)

    @classmethod
    def read(cls, path: Path) -> "Source":
        # A compiler lets any byte pass in a comment, so a stray one is no reason to refuse a file.
        return cls.of(path.read_text(encoding="utf-8", errors="replace"), str(path))

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def code(self) -> str:
        """The text with spaces in place of its comments and strings."""
        return _COMMENT_OR_STRING.sub(lambda found: re.sub(r"[^\n]", " ", found[0]), self.text)

    def span(self, start: int, end: int) -> "Span":
        """The line and columns of a stretch of `text` that lies within one line."""
        line, column = self.text.count("\n", 0, start) + 1, start - self.text.rfind("\n", 0, start)
        return Span(line, column, line, column + end - start)

    def line(self, number: int) -> str:
        """The text of a line, counted from 1; empty if there is no such line."""
        return self.lines[number - 1] if 1 <= number <= len(self.lines) else ""

    def excerpt(self, span: "Span") -> str:
        lines = self.lines[span.line - 1 : span.end_line]
        if not lines:
            return ""
        lines[-1] = lines[-1][: span.end_column - 1]
        return "\n".join(lines)[span.column - 1 :]


class Span(NamedTuple):
    """A stretch of source. All count from 1, columns in characters, and the end is just past the last."""

    line: int
    column: int
    end_line: int
    end_column: int


def find_line(sources: Sequence[Source], line: object, error: Callable[[str], Exception]) -> tuple[Source, int]:
    """The line that a piece of text stands on, or the one with a number in the first source. Raises `error`."""
    if isinstance(line, numbers.Integral):
        if not 1 <= int(line) <= len(sources[0].lines):
            raise error(f"there is no line {line}; the source has {len(sources[0].lines)}, counted from its first")
        return sources[0], int(line)
    if not isinstance(line, str) or not line.strip():
        raise error(f"a line is given by its number or by a piece of its text, not {line!r}")
    lines = [(source, number, text) for source in sources for number, text in enumerate(source.lines, 1)]
    found = [each for each in lines if line in each[2]]
    found = found or [each for each in lines if "".join(line.split()) in "".join(each[2].split())]
    if len(found) == 1:
        return found[0][:2]
    if found:
        quoted = "".join(f"\n  {number}: {text.strip()}" for _, number, text in found[:5])
        raise error(f"`{line}` is on {len(found)} lines; give more of one:{quoted}")
    nearest = max(lines, key=lambda each: difflib.SequenceMatcher(None, line, each[2].strip()).ratio())
    raise error(f"no line has `{line}`; the nearest is {nearest[1]}, `{nearest[2].strip()}`")
