"""Says in a few sentences why some elements of an array are wrong: their pattern, and who wrote the first."""

from collections.abc import Iterator

import numpy as np

from workbench.core.text import plural
from workbench.trace.accesses import elements_in_words
from workbench.trace.arrays import Values
from workbench.trace.trace import Coverage, Trace

_FARTHEST_SHIFT = 2
_LEAST_FOR_A_PATTERN = 3  # wrong elements


def sentences(trace: Trace, name: str, wrong: Values, got: Values, wanted: Values) -> Iterator[str]:
    """Yields what can be said, the cheapest first. Raises TraceError where the next lies past a limit."""
    coverage = trace._coverage("write", name, None, None)
    wrong, got, wanted = (each.reshape(coverage.array.shape) for each in (wrong, got, wanted))
    unwritten, thread = wrong & (coverage.counts == 0), coverage.launch.terms.thread
    written = wrong & ~unwritten
    if unwritten.any():
        place = _place(unwritten)
        sentence = (
            f"No {thread} wrote {elements_in_words(name, np.argwhere(unwritten))}{f': {place}' if place else ''}."
        )
        yield sentence + (" Copies, fills and libraries are not traced." if trace._has_host_code else "")
    if written.any():
        if pattern := _of_values(got, wanted, written) or _of_writers(coverage, written):
            yield pattern
        yield str(trace.writes(name, tuple(np.argwhere(written)[0].tolist()) if written.ndim else ()))


def _place(chosen: Values) -> str:
    """The name of the part of an array that some elements fill; empty if it has none."""
    flat, count = chosen.ravel(), int(chosen.sum())
    if count == flat.size:
        return "all of it" if count > 1 else ""
    if chosen.ndim > 1:
        rows, columns = chosen.shape[-2:]
        planes = chosen.reshape(-1, rows, columns)
        inner = np.argwhere(~planes[0])
        if (planes == planes[0]).all() and len(inner):
            (top, left), (bottom, right) = inner.min(axis=0), inner.max(axis=0) + 1
            margins = {"first": (top, left), "last": (rows - bottom, columns - right)}
            if len(inner) == (bottom - top) * (right - left):
                if min(map(min, margins.values())):
                    return "the border"
                return " and ".join(
                    f"the {side} {word if size == 1 else plural(int(size), word)}"
                    for side, sizes in margins.items()
                    for size, word in zip(sizes, ("row", "column"), strict=True)
                    if size
                )
    others = np.flatnonzero(~flat)
    if others[-1] - others[0] + 1 == len(others):
        return "both ends" if flat[0] and flat[-1] else "the tail" if flat[-1] else "the start"
    return ""


def _of_values(got: Values, wanted: Values, wrong: Values) -> str:
    """A sentence if the result is the expected one transposed or shifted; otherwise empty."""
    if wrong.sum() < _LEAST_FOR_A_PATTERN or got.dtype.names or wrong.ndim == 0:
        return ""

    def same(a: Values, b: Values) -> bool:
        return bool(a.size) and bool(np.allclose(a.astype(complex), b.astype(complex), rtol=1e-4, atol=0))

    side = round(got.size**0.5)
    matrix = wanted.reshape(side, side) if got.ndim == 1 and side**2 == got.size else wanted
    if matrix.ndim > 1 and same(got.ravel(), matrix.swapaxes(-1, -2).ravel()):
        return "The result is the transpose of what is expected."
    if matrix.ndim == 2 and same(got.reshape(matrix.shape), matrix.reshape(matrix.shape[::-1]).T):
        return "The result is transposed: it was written by columns, and is expected by rows."
    for shift in range(1, min(_FARTHEST_SHIFT, got.size - _LEAST_FOR_A_PATTERN) + 1):
        for side_name, (a, b) in {"before": (got, wanted), "after": (wanted, got)}.items():
            if len(np.unique(wanted)) > 2 and same(a.ravel()[:-shift], b.ravel()[shift:]):
                return f"Each value lies {plural(shift, 'element')} {side_name} the place where it is expected."
    return ""


def _of_writers(coverage: Coverage, wrong: Values) -> str:
    """A sentence if the wrong elements share their blocks, their place or repeated writes; otherwise empty."""
    launch, blocks = coverage.launch, coverage.last_blocks
    block, is_written = launch.terms.block, coverage.counts > 0
    if (
        (coverage.counts[wrong] > 1).all()
        and (coverage.counts[is_written & ~wrong] == 1).all()
        and (is_written & ~wrong).any()
    ):
        return "The wrong elements are just those that were written more than once."
    if wrong.sum() < _LEAST_FOR_A_PATTERN:
        return ""
    guilty, all_blocks = np.unique(blocks[wrong]), np.unique(blocks[is_written])
    if len(all_blocks) > 2 and np.array_equal(guilty, all_blocks[1:]):
        return f"Every {block} but the first has written wrong elements."
    if len(all_blocks) > 1 and len(guilty) == 1:
        which = "the last" if guilty[0] == all_blocks[-1] else "the first" if guilty[0] == all_blocks[0] else ""
        return f"Only {launch.block_name(int(guilty[0]))}{f', {which},' if which else ''} has written wrong elements."
    place = _place(wrong)
    return f"The wrong elements are {place}." if place and not wrong.all() else ""
