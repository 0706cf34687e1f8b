"""Lets clang compile a `__shared__` object whose class has a constructor or a destructor, as `cuda::barrier` has.

nvcc only warns of one, and runs neither. Clang refuses it, so the variable becomes a reference to a union's member.
"""

import re
from collections.abc import Mapping
from pathlib import Path

from workbench.core.source import Source

REFUSAL = "initialization is not supported for __shared__ variables"
DECLARATOR = re.compile(r"(\w+)(\s*(?:\[[^]]*\]\s*)*)(?=[;,])")
"""A name and its dimensions, with no initializer after them."""
MACRO = (
    "-DGPUKERNEL_STORAGE(name)=*({ typedef __remove_reference_t(decltype(name)) Stored;"
    " union Storage { Stored value; __device__ Storage() {} __device__ ~Storage() {} };"
    " __shared__ Storage name; &name.value; })"
)


def rewritten(log: str, texts: Mapping[str, str]) -> dict[str, str]:
    """The new text of each file in which clang's log refuses such objects. Every line keeps its number."""
    places: dict[str, set[tuple[int, int]]] = {}
    for path, line, column in re.findall(rf"(?m)^(.+):(\d+):(\d+): error: {REFUSAL}", log):
        places.setdefault(path, set()).add((int(line), int(column)))
    return {path: _with_references(texts.get(path) or Source.read(Path(path)).text, places[path]) for path in places}


def _with_references(text: str, places: set[tuple[int, int]]) -> str:
    lines, code = text.split("\n"), Source.of(text).code
    refused = {
        sum(len(each) + 1 for each in lines[: line - 1]) + len(lines[line - 1].encode()[: column - 1].decode())
        for line, column in places
    }
    for statement in reversed(list(re.finditer(r"(?:\bstatic\s+)?\b__shared__\b[^;]*;", code))):
        starts = sorted(start for start in refused if start in range(*statement.span()))
        names = [found for start in starts if (found := DECLARATOR.match(code, start))]
        if not names or code[names[0].start() : statement.end()].count(",") != len(names) - 1:
            continue  # one of its variables is of another kind, and must stay shared
        start, first, end = statement.start(), names[0].start(), statement.end() - 1
        type = re.sub(r"\b(__shared__|static)\b", lambda word: " " * len(word[0]), text[start:first])
        references = ", ".join(f"(&{name[1]}){name[2]} = GPUKERNEL_STORAGE({name[1]})" for name in names)
        breaks = "\n" * (text.count("\n", first, end) - references.count("\n"))
        text = text[:start] + type + references + breaks + text[end:]
    return text
