"""Clang's diagnostics, as ours."""

import re
from dataclasses import replace

from clang import cindex

from workbench.core.diagnostics import UNGROUPED, Diagnostic, Severity
from workbench.frontend.libclang.places import Places

_TOKEN = re.compile(r"\w+|\"(?:\\.|[^\"\\])*\"|<[\w./]+>|.?")
_LAMBDA = re.compile(r"\((lambda|unnamed \w+|anonymous \w+) at .*?:\d+:\d+\)")
_NOISE = ("in file included from", "(skipping ")


def convert(found: cindex.Diagnostic, places: Places) -> Diagnostic:
    severity: Severity = "error" if found.severity >= cindex.Diagnostic.Error else "warning"
    group = found.option.removeprefix("-W") if found.option.startswith("-W") else None
    if severity == "warning" and not group:
        group = UNGROUPED.name
    main = _located(found, places, severity, group)
    children = [child for child in found.children if not child.spelling.startswith(_NOISE)]
    users = [_located(child, places, "note") for child in children if places.is_users(child.location)]
    if not places.is_users(found.location):
        return _at_users_line(main, users, in_library=found.location.is_in_system_header)
    # Of a library's notes only the reasons against candidates help: the rest explain macros such as `__shared__`.
    library = [
        Diagnostic("note", None, _without_paths(child.spelling))
        for child in children
        if not places.is_users(child.location) and child.spelling.startswith("candidate") and ":" in child.spelling
    ]
    return replace(main, notes=(*users, *library[:4]))


def _at_users_line(diagnostic: Diagnostic, notes: list[Diagnostic], in_library: bool) -> Diagnostic:
    """Moves a diagnostic from inside a library to the user's line that led there."""
    if not notes:
        return diagnostic if in_library else Diagnostic(diagnostic.severity, diagnostic.group, diagnostic.message)
    first, *others = notes
    if in_library:
        others.append(replace(diagnostic, severity="note", group=None, message="raised inside a library", help=None))
    return replace(
        first,
        severity=diagnostic.severity,
        group=diagnostic.group,
        message=diagnostic.message,
        label=first.message,
        notes=tuple(others),
    )


def _located(found: cindex.Diagnostic, places: Places, severity: Severity, group: str | None = None) -> Diagnostic:
    message = _without_paths(found.spelling)
    place = places.of(found.location)
    if place.file is None:
        return Diagnostic(severity, group, message)
    source, caret = place.file.source, place[1:]
    ranges = [places.span(extent, place) for extent in found.ranges]
    token = _TOKEN.match(source.line(place.line), place.column - 1)
    end = (place.line, place.column + max(len(token[0]) if token else 0, 1))
    end = max([end, *(span[2:] for span in ranges if span[:2] <= caret <= span[2:])])
    edits = [(places.span(fix.range, place), fix.value) for fix in found.fixits if places.is_users(found.location)]
    advice = " and ".join(filter(None, (_edit_in_words(source.excerpt(span), new) for span, new in edits))) or None
    located = Diagnostic(severity, group, message, source.name, *caret, *end, help=advice, ranges=tuple(ranges))
    return replace(located, fixes=tuple(edits))


def _edit_in_words(old: str, new: str) -> str | None:
    old, new = old.strip(), new.strip()
    if old and new:
        return f"replace `{old}` with `{new}`"
    return f"insert `{new}`" if new else f"remove `{old}`" if old else None


def _without_paths(message: str) -> str:
    """Clang's message without the path and line that it names a lambda by: a notebook shows other line numbers."""
    return _LAMBDA.sub(r"(\1)", message)
