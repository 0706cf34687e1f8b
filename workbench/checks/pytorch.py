"""Names what the workbench's own `torch::Tensor` lacks, in place of the errors that clang makes of it."""

import re
from dataclasses import replace

from workbench.core.diagnostics import Diagnostic, Report

_OURS = r"'(?:const )?(?:torch|at|c10|pybind11|py)(?:::[\w:]+)?'"
_LACKING = (
    rf"no (?:member|type|template) named '(\w+)' in (?:namespace )?{_OURS}",
    r"'((?:torch|ATen|c10|pybind11)/[^']*|Python\.h)' file not found",
    r"use of undeclared identifier '((?:TORCH|AT|C10)_[A-Z_0-9]+)'",
)
_ARITHMETIC = re.compile(r"invalid (?:operands to binary|argument type).*(?:'|::)Tensor'")
_UNDECLARED = re.compile(r"use of undeclared identifier '(?:torch|at|c10)'")
_ADVICE = "do that step in Python, or build the extension with `torch.utils.cpp_extension`"


def explained(report: Report) -> Report:
    """The report with one error for each thing that is lacking, if anything is. Other errors follow from it."""
    causes: dict[str, Diagnostic] = {}
    for diagnostic in (each for each in report.diagnostics if each.severity == "error"):
        found = next(filter(None, (re.match(pattern, diagnostic.message) for pattern in _LACKING)), None)
        if _UNDECLARED.match(diagnostic.message):
            message, advice = "PyTorch's names need its header", "start with `#include <torch/extension.h>`"
            return replace(
                report, diagnostics=(replace(diagnostic, message=message, notes=(), help=advice),), silenced=()
            )
        if found or _ARITHMETIC.match(diagnostic.message):
            what = f"`{found[1]}`" if found else "arithmetic on whole tensors"
            suggestion = re.search(r"; did you mean .*", diagnostic.message)
            message = f"the workbench's part of PyTorch lacks {what}{suggestion[0] if suggestion else ''}"
            causes.setdefault(what, replace(diagnostic, message=message, notes=(), help=_ADVICE))
    return replace(report, diagnostics=tuple(causes.values()), silenced=()) if causes else report
