"""The names of the kernels and functions that a cell defines, or would define if it had no errors."""

import re

from workbench.core.source import Source
from workbench.frontend.result import Parse

_QUALIFIED = re.compile(r"\b(?:__global__|(?:__)?kernel(?=\s)|extern\s*\"C\")|^\s*(?:void|int|float)\b", re.MULTILINE)
_NAME_OF_A_FUNCTION = re.compile(r"\b(?!__\w+__\b|reqd_work_group_size\b)([^\W\d]\w*)\s*\(")


def names(source: Source, parse: Parse | None) -> list[str]:
    """The parse decides. Only where errors may have hidden a definition from it does the text count too."""
    found = [each.name for each in parse.kernels] if parse else []
    found += (each.name for each in (parse.functions if parse else ()) if each.is_callable)
    if parse is None or any(diagnostic.severity == "error" for diagnostic in parse.diagnostics):
        found += guessed(source)
    return list(dict.fromkeys(found))


def guessed(source: Source) -> list[str]:
    """The functions that a text seems to define, other than those for the device alone."""
    found = []
    for start in _QUALIFIED.finditer(source.code.replace("extern    ", 'extern "C"')):
        header = re.match(r"[^;{}=]*", source.code[start.start() :])
        assert header
        end = start.start() + header.end()
        is_declaration = source.code.startswith(";", end) and header[0].rstrip().endswith(")")
        if (name := _NAME_OF_A_FUNCTION.search(header[0])) and not is_declaration and "__device__" not in header[0]:
            found.append(name[1])
    return found
