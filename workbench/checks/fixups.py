"""Corrects and completes those of clang's diagnostics that are wrong for a cell, or say too little."""

import re
from dataclasses import replace

from workbench.checks import groups, pytorch
from workbench.checks.subject import note
from workbench.core.diagnostics import UNGROUPED, Diagnostic, Report
from workbench.core.options import macro_name
from workbench.core.text import pasted
from workbench.core.unit import Unit
from workbench.errors import nearest
from workbench.frontend.tree import Tree
from workbench.toolchain import headers, shared_objects

_DROPPED = "zero-length arrays are not permitted in HIP device code"  # allowed after clang 22
_HELP = {
    "capture host side class data member by this pointer": (
        "copy the member to a local variable and capture that, capture `[*this]`, or keep the object in managed memory"
    ),
    "capture host variable": "capture it by value, with `[=]`; the device cannot reach the host's stack",
    "__shared__ variable '.*' cannot be 'extern'": "dynamic shared memory is an array with no length: `name[]`",
    "call to global function '.*' not configured": "launch it with `<<<grid, block>>>` before its arguments",
}
_THREAD_ON_HOST = re.compile(r"reference to __device__ function '__get_[xyz]' in __host__ function")
_OF_A_HOST_FUNCTION = re.compile(r"in __host__ functions?$|^cannot find suitable getter|^no matching function for call")
_UNKNOWN_WARP_SIZE = "initializer of 'warpSize' is unknown"
_REDEFINED, _DEFEATED = "macro-redefined", "has no effect, since this line replaces it"
_PIPE = re.compile(r"\bpipe\s+\w+[\w\s]*\s\w+\s*[,)]|\b\w*(?:read|write)_pipe\s*\(|\breserve_id_t\b")


def fixed_up(report: Report, unit: Unit, tree: Tree) -> Report:
    if not report.ok and (cause := _missing_pipes(unit)):
        return replace(report, diagnostics=(cause,), silenced=())
    if not report.ok:
        report = _naming_pasted_characters(_naming_absent_libraries(pytorch.explained(report)))
        report = _naming_missing_global(report, tree)
    shown = [_with_help(_with_nvccs_severity(d, report)) for d in report.diagnostics if d.message != _DROPPED]
    shown = [_with_defeated_define(d, unit) for d in shown]
    report = Report.of(shown, map(_with_help, report.silenced), report.sources, report.target)
    return report if UNGROUPED.severity_under(unit.options.warnings) else report.toggled({UNGROUPED.name: False})


def _naming_absent_libraries(report: Report) -> Report:
    """One error for a library that is not installed. Its header is empty then, so each use would draw its own."""
    for prefix, library in headers.LIBRARIES.items():
        unknown = re.compile(rf"(?:unknown type name|use of undeclared identifier) '{prefix}", re.IGNORECASE)
        first = next((d for d in report.diagnostics if unknown.match(d.message)), None)
        if first and not any((folder / f"{prefix}.h").exists() for folder in headers.libraries()):
            needs = "" if prefix == "curand" else "; calling it needs an NVIDIA GPU too"
            advice = f"`pip install nvidia-{prefix}-cu12` adds it{needs}"
            message = f"this needs {library}, which is not installed"
            if prefix == "cublas":
                name = first.message.split("'")[1]
                message = f"the workbench's part of cuBLAS lacks `{name}`, and NVIDIA's is not installed"
                if any("cublas" in source.text and "cublas_v2.h" not in source.text for source in report.sources[:1]):
                    advice = f"if `<cublas_v2.h>` is not included, include it; otherwise {advice}"
            cause = replace(first, message=message, notes=(), help=advice)
            return replace(report, diagnostics=(cause,), silenced=())
    return report


def _naming_pasted_characters(report: Report) -> Report:
    """A character from a PDF or a web page is its line's one error. Clang skips it, and then misreads the rest."""
    causes: dict[tuple[str, int], Diagnostic] = {}
    for diagnostic in report.diagnostics:
        found = re.match(r"(?:unexpected )?character <U\+(\w+)>", diagnostic.message)
        if found and (cause := pasted(chr(int(found[1], 16)))):
            named = replace(diagnostic, message=cause, help="text from a PDF or a web page often has these; retype it")
            named = replace(named, fixes=())
            causes.setdefault((diagnostic.file, diagnostic.line), named)
    others = (d for d in report.diagnostics if (d.file, d.line) not in causes)
    return Report.of((*causes.values(), *others), report.silenced, report.sources, report.target)


def _naming_missing_global(report: Report, tree: Tree) -> Report:
    """A host function that asks for its thread gets one error, in place of two for each use of `threadIdx`."""
    uses = [d for d in report.diagnostics if _THREAD_ON_HOST.fullmatch(d.message)]
    for function in (node for node in tree.nodes if "definition" in node.attributes) if uses else ():
        lines = range(function.span.line, function.span.end_line + 1)
        inside = [d for d in report.diagnostics if d.file == function.file and d.line in lines]
        first = next((d for d in inside if d in uses), None)
        if not first or function.attributes & {"global", "device"}:
            continue
        launches = [
            d for d in report.diagnostics if d.message == f"kernel call to non-global function '{function.name}'"
        ]
        effects = [*launches, *(d for d in inside if _OF_A_HOST_FUNCTION.search(d.message))]
        advice = "write `__global__` before a kernel, and `__device__` before a function that kernels call"
        message = f"`{function.name}` is a host function, which has no thread or block"
        cause = replace(first, message=message, notes=(note(function, "it is declared here"),), help=advice)
        others = (d for d in report.diagnostics if d not in effects)
        report = Report.of((cause, *others), report.silenced, report.sources, report.target)
    return report


def _with_nvccs_severity(diagnostic: Diagnostic, report: Report) -> Diagnostic:
    """Makes a warning, as nvcc does, of the error for a shared object with a constructor, such as `cuda::barrier`."""
    if diagnostic.message != shared_objects.REFUSAL:
        return diagnostic
    lines = (source.line(diagnostic.line) for source in report.sources if source.name == diagnostic.file)
    if not shared_objects.DECLARATOR.match(next(lines, "")[diagnostic.column - 1 :]):
        return diagnostic
    message = "the constructor of a `__shared__` variable is not run"
    return replace(diagnostic, severity="warning", group=UNGROUPED.name, message=message)


def _with_defeated_define(diagnostic: Diagnostic, unit: Unit) -> Diagnostic:
    if diagnostic.group != _REDEFINED:
        return diagnostic
    name = diagnostic.message.split("'")[1]
    define = next((each for each in unit.options.defines if macro_name(each) == name), None)
    if not define or any(each.line for each in diagnostic.notes):
        return diagnostic
    advice = f"put the `#define` between `#ifndef {name}` and `#endif`"
    return replace(diagnostic, message=f"`-D{define}` {_DEFEATED}", notes=(), help=advice)


def defeated_defines(report: Report) -> Report:
    """The part of a report that says that a `-D` flag has no effect."""
    found = (d for d in report.diagnostics if d.group == _REDEFINED and d.message.endswith(_DEFEATED))
    return Report.of(found, sources=report.sources)


def _with_help(diagnostic: Diagnostic) -> Diagnostic:
    if flag := re.match(r"unknown warning option '(-W(?:no-)?(?:error=)?)(.*?)'", diagnostic.message):
        ours = nearest(flag[2], groups.pages())
        clangs = re.search(r"did you mean '-W(?:no-)?(?:error=)?(.*)'", diagnostic.message)
        if ours and nearest(flag[2], [ours, clangs[1] if clangs else ""]) == ours:
            return replace(diagnostic, message=f"{flag[0]}; did you mean '{flag[1]}{ours}'?")
    if any(_UNKNOWN_WARP_SIZE in each.message for each in diagnostic.notes):
        own = "define a constant of your own, such as `constexpr int WARP = 32;`"
        return replace(diagnostic, message="`warpSize` is not a constant expression in CUDA", notes=(), help=own)
    advice = next((text for start, text in _HELP.items() if re.match(start, diagnostic.message)), None)
    return replace(diagnostic, help=advice, fixes=()) if advice else diagnostic


def _missing_pipes(unit: Unit) -> Diagnostic | None:
    """One error for pipes in an OpenCL version that lacks them.

    Without the keyword, a pipe draws dozens of syntax errors, none of which names the cause.
    """
    standard = unit.options.opencl_standard
    found = _PIPE.search(unit.source.code) if unit.lang == "opencl" and standard < "CL2.0" else None
    if not found:
        return None
    span = unit.source.span(found.start(), found.start() + len(re.split(r"\W", found[0])[0]))
    message = f"pipes need OpenCL C 2.0 or later, and the standard here is {standard}"
    return Diagnostic("error", None, message, unit.source.name, *span, help="use `-cl-std=CL2.0` or `-cl-std=CL3.0`")
