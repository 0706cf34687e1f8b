"""What differs between the languages, outside the compilers."""

import re
from dataclasses import dataclass
from pathlib import Path

from workbench.core.source import Source


@dataclass(frozen=True)
class Terms:
    """A language's words, which messages take as arguments. The defaults are CUDA's, and each plural adds an `s`."""

    thread: str = "thread"
    block: str = "block"
    warp: str = "warp"
    grid: str = "grid"
    shared: str = "shared"
    """The memory that a block's threads share."""
    static_shared: str = "static shared"
    local: str = "local"
    """The memory that is a thread's own."""
    barrier: str = "`__syncthreads()`"
    warp_barrier: str = "`__syncwarp()`"
    atomic_add: str = "`atomicAdd`"
    thread_index: str = "`threadIdx.x`"
    int64: str = "`long long`"
    launch_bounds: str = "`__launch_bounds__`"


_OPENCL_TERMS = Terms(
    thread="work-item",
    block="work-group",
    warp="sub-group",
    grid="range",
    shared="local",
    static_shared="local",
    local="private",
    barrier="`barrier`",
    warp_barrier="`sub_group_barrier`",
    atomic_add="`atomic_add`",
    thread_index="`get_local_id(0)`",
    int64="`long`",
    launch_bounds="attributes",
)


@dataclass(frozen=True)
class Language:
    name: str
    default_target: str
    suffix: str
    pattern: str
    """A regular expression that only its sources match. A parser cannot detect the language: it must be told."""
    terms: Terms = Terms()
    most_along_an_axis: int | None = None
    """The most threads that a whole grid may have along one axis."""


LANGUAGES = {
    language.name: language
    for language in (  # in the order in which their patterns are tried
        Language(
            "hip", "gfx90a", ".hip", r"#\s*include\s*[<\"]hip/|\bhip(?:Launch\w+|Malloc\w*|(?:Thread|Block)Idx_[xyz])\b"
        ),
        Language("cuda", "sm_75", "", r"\b__(?:global|device|host|shared|constant)__\b|<<<"),
        Language(
            "opencl",
            "opencl",
            ".cl",
            r"\b__(?:kernel|global|local|constant)\b|\bkernel\s+(?:void|__attribute__)\b"
            r"|\bget_(?:global|local|group)_id\b|#\s*pragma\s+OPENCL\b|\b(?:read|write)_only\s+(?:pipe|image)",
            _OPENCL_TERMS,
            most_along_an_axis=1 << 32,
        ),
    )
}


def of(source: Source) -> str:
    """The name of a source's language: by its file's suffix, or else by its text."""
    suffix = Path(source.name).suffix
    by_suffix = (each.name for each in LANGUAGES.values() if suffix and each.suffix == suffix)
    by_text = (each.name for each in LANGUAGES.values() if re.search(each.pattern, source.code))
    return next(by_suffix, None) or next(by_text, "cuda")
