"""Reads what clang, NVRTC and ptxas print into diagnostics."""

import re
from dataclasses import replace

from workbench.core.diagnostics import UNGROUPED, Diagnostic
from workbench.core.unit import Unit

_MESSAGE = re.compile(
    r"^(?:(?P<file>.+?)(?:\((?P<nvidia_line>\d+)\)|:(?P<line>\d+):(?P<column>\d+)): |(?:ptxas|nvrtc|zig)[^\n]*?)?"
    r"(?:catastrophic |fatal )?(?P<severity>error|fatal|warning)(?: in backend)?(?: #[\w-]+)?\s*: (?P<message>.+)$"
    r"(?:\n(?: {4,}.*\n)*?  (?P<quoted>.*)\n  (?P<indent> *)\^$)?",
    re.MULTILINE,
)


def read(log: str, unit: Unit, compiler: str) -> list[Diagnostic]:
    """The errors and warnings in a compiler's log. Each names the compiler, since the checker saw none."""
    sources = {name: source for path, source in unit.virtual_files.items() for name in (path, source.name)}
    diagnostics = []
    for found in _MESSAGE.finditer(log):
        message = f"{found['message'].strip()} (from {compiler})"
        if found["severity"] == "warning":
            diagnostic = Diagnostic("warning", UNGROUPED.name, message)
        else:
            diagnostic = Diagnostic("error", None, message)
        if found["file"]:
            source = sources.get(found["file"])
            line = int(found["line"] or found["nvidia_line"])
            column = int(found["column"] or 1)
            if source and found["quoted"]:  # NVRTC gives no column, but quotes the line with a caret
                start = source.line(line).find(found["quoted"].strip())
                margin = len(found["quoted"]) - len(found["quoted"].lstrip())
                column = start + len(found["indent"]) - margin + 1 if start >= 0 else 1
            file = source.name if source else found["file"]
            diagnostic = replace(diagnostic, file=file, line=line, column=column, end_line=line, end_column=column + 1)
        diagnostics.append(diagnostic)
    return diagnostics


def failure(log: str, unit: Unit, compiler: str) -> list[Diagnostic]:
    """The diagnostics of a compiler that failed. There is an error even if its log follows no known pattern."""
    diagnostics = read(log, unit, compiler)
    if all(d.severity != "error" for d in diagnostics):
        diagnostics.append(Diagnostic("error", None, f"{compiler} failed: {log.strip()}"))
    return diagnostics
