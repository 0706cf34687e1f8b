"""Rewrites a unit's sources so that only device code is left, since NVRTC has none of the host's libraries."""

import itertools
import re
from collections.abc import Iterator

from clang import cindex

from workbench.core.device_code import LIBRARY_PREFIX, DeviceCode
from workbench.core.source import Source, Span
from workbench.core.unit import Unit
from workbench.frontend.libclang import api
from workbench.frontend.libclang.api import Kind, TypeKind
from workbench.frontend.libclang.places import Places
from workbench.frontend.libclang.reach import Declaration, Reach

_DIRECTIVE = re.compile(r"^[ \t]*#(?:\\\n|/\*.*?\*/|[^\n])*", re.MULTILINE | re.DOTALL)
_PIECE = re.compile(r"[^;{}]*(?:[;{}]|\Z)")


def extract(unit: Unit, parsed: cindex.TranslationUnit, places: Places, instances: tuple[str, ...]) -> DeviceCode:
    """Blanks out what device code does not reach. `parsed` must have the preprocessor's records."""
    reach = Reach(parsed, places, " ".join((unit.instance or "", *instances)))
    paths = {source: path for path, source in unit.virtual_files.items()}
    texts = {unit.source: _Text(unit.source)}
    includes: list[str] = []
    pre_includes: list[str] = []
    for cursor in parsed.cursor.get_children():
        if cursor.kind != Kind.INCLUSION_DIRECTIVE or not (name := api.included_file(cursor)):
            continue
        file, line, _ = places.of(cursor.location)
        if not (file.is_users if file else cursor.spelling in unit.options.pre_includes):
            continue
        included = places.file(name)
        if included.is_users:
            texts.setdefault(included.source, _Text(included.source))
            path = paths.setdefault(included.source, included.source.name)
        else:
            includes.append(cursor.spelling)
            path = LIBRARY_PREFIX + cursor.spelling
        if file:
            texts.setdefault(file.source, _Text(file.source)).includes[line] = path
        else:
            pre_includes.append(path)
    for source, text in texts.items():
        skipped = [places.span(extent, places.of(extent.start)) for extent in api.skipped(parsed, paths[source])]
        declarations = [declaration for declaration in reach.declarations if declaration.source == source]
        namespaces = [namespace.span for namespace in reach.namespaces if namespace.source == source]
        text.reduce(declarations, namespaces, skipped)
    rewritten = {paths[source]: str(text) for source, text in texts.items()}
    rewritten[unit.path] += "\n" + "".join(_layout_checks(reach.declarations))
    return DeviceCode(
        texts=rewritten,
        includes=tuple(dict.fromkeys(includes)),
        library_names=reach.needed.library_names,
        variable_names=frozenset(reach.needed.variable_names),
        pre_includes=tuple(pre_includes),
    )


def _layout_checks(declarations: list[Declaration]) -> Iterator[str]:
    """Yields assertions that each class has the checker's layout, so that another one is refused and not miscompiled.

    NVRTC ignores an attribute after a class's closing brace, and losing a host constructor can change the padding.
    """
    for declaration in declarations:
        cursor = declaration.cursor
        is_class = declaration.kind == "record" and cursor.is_definition() and cursor.specialized_template is None
        if not declaration.is_kept or not (is_class or cursor.kind == Kind.TYPEDEF_DECL):
            continue
        name, type = api.qualified_name(cursor), cursor.type
        if type.get_canonical().kind == TypeKind.RECORD and type.get_size() > 0 and re.fullmatch(r"[\w:]+", name):
            same = f"sizeof(::{name}) == {type.get_size()} && alignof(::{name}) == {type.get_align()}"
            yield f'static_assert({same}, "{name} has another layout in NVRTC than in nvcc");\n'


class _Text:
    """The text of one source, in which stretches can be replaced by spaces."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._line_starts = [0, *itertools.accumulate(len(line) + 1 for line in source.lines)]
        self._dropped = bytearray(len(source.text))
        self.includes: dict[int, str] = {}
        """The path that each `#include` is to name, by its line."""

    def reduce(self, declarations: list[Declaration], namespaces: list[Span], skipped: list[Span]) -> None:
        """Drops what is not kept. Directives stay, and so does what `#if` hid between the declarations."""
        if not declarations:  # it may be included in the middle of one, as a table of numbers is
            return
        code = self._source.code
        directives = [
            found.span() for found in _DIRECTIVE.finditer(self._source.text) if "#" in code[slice(*found.span())]
        ]
        hidden = [*directives, *map(self._offsets, skipped)]
        visible = list(code)
        for start, end in hidden:
            visible[start:end] = " " * (end - start)
        self._drop_between(declarations, namespaces, "".join(visible))
        for start, end in hidden:
            self._mark(start, end, dropped=False)
        self._drop_declarations(declarations)
        for line in self.includes:
            if self._dropped[self._line_starts[line - 1]]:  # it stands inside a declaration
                self.includes[line] = ""
        for start, end in directives:
            self._mark(start, end, dropped=False)

    def _drop_declarations(self, declarations: list[Declaration]) -> None:
        for declaration in sorted(declarations, key=lambda each: each.is_kept):
            self._mark(*self._offsets(declaration.span), dropped=not declaration.is_kept)
        for declaration in declarations:
            if declaration.is_kept:
                members = [member for member in declaration.members if member.source == self._source]
                self._drop_declarations([member for member in members if member.span != declaration.span])

    def _drop_between(self, declarations: list[Declaration], namespaces: list[Span], code: str) -> None:
        """Keeps or drops the text that libclang assigns to no declaration.

        Attributes and `extern "C"` go with their neighbour. A whole statement is an explicit instantiation, and goes.
        """
        braces = [self._offsets(span) for span in namespaces]
        # A macro may open or close a namespace, and `extern "C"` without braces is a namespace too.
        ends = {self._offsets(declaration.span)[1] for declaration in declarations}
        fixed = {offset for start, end in braces if end not in ends for offset in (start, end - 1)}
        ordered = sorted(declarations, key=lambda declaration: declaration.span)
        position, previous = 0, None
        for following in [*ordered, None]:
            stop, next_position = self._offsets(following.span) if following else (len(code), len(code))
            for piece in _PIECE.finditer(code, position, max(stop, position)):
                if not piece[0].strip() or piece[0][-1] in "{}" or not fixed.isdisjoint(range(*piece.span())):
                    continue
                owner = following if piece[0][-1] != ";" else None
                if piece[0][-1] == ";" and piece.start() == position and previous and not previous.has_body:
                    owner = previous
                if owner or piece[0][-1] == ";":
                    start = piece.end() - len(piece[0].lstrip())
                    self._mark(start, piece.end(), dropped=not (owner and owner.is_kept))
            if next_position > position:
                position, previous = next_position, following

    def _offsets(self, span: Span) -> tuple[int, int]:
        starts = self._line_starts
        end = min(starts[span.end_line - 1] + span.end_column - 1, len(self._source.text))
        return starts[span.line - 1] + span.column - 1, end

    def _mark(self, start: int, end: int, dropped: bool) -> None:
        self._dropped[start:end] = bytes([dropped]) * (end - start)

    def __str__(self) -> str:
        pairs = zip(self._source.text, self._dropped, strict=True)
        lines = "".join(" " if dropped and letter != "\n" else letter for letter, dropped in pairs).split("\n")
        for line, path in self.includes.items():
            comment = re.search(r"/\*(?!.*\*/)", lines[line - 1].partition("//")[0])  # one that the next line ends
            lines[line - 1] = (f'#include "{path}"' if path else "") + (" /*" if comment else "")
        return "\n".join(lines)
