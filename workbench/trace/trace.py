"""`Trace`: the questions that users ask."""

import math
import numbers
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from workbench.core.diagnostics import Diagnostic
from workbench.core.source import Source, find_line
from workbench.core.text import plural, triple
from workbench.devices import limits
from workbench.devices.wire import Recent, Triple
from workbench.errors import TraceError, unknown
from workbench.trace import expectations
from workbench.trace.accesses import Accesses, Part
from workbench.trace.arrays import TracedArray, Values, spelled
from workbench.trace.launch import TOO_LONG, Tally, TracedLaunch, Verb
from workbench.trace.scenes import Scenes

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Block = int | Sequence[int] | None


class Position(NamedTuple):
    """A place in the stepper."""

    launch: int
    block: int
    step: int


class Coverage(NamedTuple):
    """What all the launches do to each element of an array."""

    array: TracedArray
    counts: Values
    last_blocks: Values
    last_threads: Values
    """The numbers of the last block and thread to touch it, or -1."""
    values: Values | None
    launch: TracedLaunch
    """The last launch that touches any element."""


@dataclass(frozen=True, repr=False, eq=False)
class Trace:
    """What each thread of a launch, or of a host function's launches, did. In a notebook it shows as the stepper.

    It holds copies of the arguments, and answers each question by running on those again. A `block` is an integer or a
    tuple, and `launch` is a position among a host function's launches.
    """

    _name: str
    _launches: Sequence[TracedLaunch]
    _has_host_code: bool = False
    _start: Position | None = None
    _scenes: Recent[tuple[int, int], Scenes] = field(default_factory=lambda: Recent(limit=2))

    def writes(self, array: str, index: object = (), block: Block = None, launch: int | None = None) -> Accesses:
        """The writes to one element, in order. An integer index is flat. Shared memory is a `block`'s."""
        return self._accesses("write", array, index, block, launch)

    def reads(self, array: str, index: object = (), block: Block = None, launch: int | None = None) -> Accesses:
        """The reads of one element, in order."""
        return self._accesses("read", array, index, block, launch)

    def write_counts(self, array: str, block: Block = None, launch: int | None = None) -> Values:
        """How often each element is written, in the array's shape."""
        return self._coverage("write", array, block, launch).counts

    def read_counts(self, array: str, block: Block = None, launch: int | None = None) -> Values:
        """How often each element is read, in the array's shape."""
        return self._coverage("read", array, block, launch).counts

    def writers(self, array: str, block: Block = None, launch: int | None = None) -> tuple[Values, Values]:
        """The flat numbers of the block and of the thread that last wrote each element, or -1."""
        coverage = self._coverage("write", array, block, launch)
        return coverage.last_blocks, coverage.last_threads

    def per_thread(self, array: str, reads: bool = False, block: Block = None, launch: int | None = None) -> Values:
        """How many elements each thread was the last to write, or to read: a row for each block."""
        coverage = self._coverage("read" if reads else "write", array, block, launch)
        threads, touched = max(each.threads for each in self._chosen(launch)), coverage.last_blocks >= 0
        blocks = max(each.job.geometry.blocks for each in self._chosen(launch))
        numbers = coverage.last_blocks[touched] * threads + coverage.last_threads[touched]
        return np.bincount(numbers, minlength=blocks * threads).reshape(blocks, threads)

    def values(
        self, name: str, line: int | str, block: Block = 0, launch: int | None = None
    ) -> dict[Triple, list[Any]]:
        """A variable's value each time that a thread of one block has finished a line, by thread.

        The line is its number or a piece of its text. `name` may go on into a struct or an array, as `p.x` and `a[2]`
        do. A struct is a dict, an array a list, and a value that was never set is None.
        """
        source, number, chosen = self._line(line, launch)
        variable, *path = name.replace("]", "").replace("[", ".").split(".")
        known = [e.name for e in chosen.locals if number in e.lines and chosen.source_at(e.path) == source]
        if variable not in known:
            if variable in chosen.arrays:
                raise TraceError(f"`{variable}` is no thread's own; ask for its `writes`, or look at it in the stepper")
            raise TraceError(f"on line {number}, {unknown('variable', variable, dict.fromkeys(known))}")
        scenes = self._scenes_of(chosen.number, _block_number(chosen, block or 0))
        if scenes.timeline.is_cut:
            raise TraceError(f"that block does {TOO_LONG}; trace a smaller launch")
        found = scenes.variables.after_line(variable, source, number)
        shape = chosen.job.geometry.block
        return {triple(thread, shape): [_member(v, path, name) for v in values] for thread, values in found.items()}

    def plot(
        self,
        array: str,
        by: Literal["block", "thread", "writes", "reads"] | None = None,
        expected: object = None,
        block: Block = None,
        launch: int | None = None,
    ) -> "Figure":
        """A map of an array in its own shape: who last wrote each element, or how often it is written or read.

        With `expected`, the map shows which elements are wrong, unwritten or written more than once.
        """
        from workbench.display import array_maps

        if by not in (None, *array_maps.KINDS):
            raise TraceError(f"for `by`, {unknown('choice', str(by), array_maps.KINDS)}")
        coverage = self._coverage("read" if by == "reads" else "write", array, block, launch)
        if expected is None:
            is_one_block = coverage.array.is_shared or block is not None or coverage.launch.job.geometry.blocks == 1
            return array_maps.of(coverage, by or ("thread" if is_one_block else "block"))
        if coverage.values is None:
            raise TraceError(f"`{array}` is gone when its block ends, so nothing can be expected of it")
        wanted = expectations.wanted(array, expected, coverage.values)
        return array_maps.of_mistakes(coverage, expectations.wrong(coverage.values, wanted))

    def at(self, line: int | str | None = None, block: Block = 0, launch: int | None = None, time: int = 0) -> "Trace":
        """The same trace with its stepper at a line. `time` counts the steps on that line, from the end if negative."""
        if line is None:
            chosen = self._chosen(launch)[0]
            return replace(self, _start=Position(chosen.number, _block_number(chosen, block or 0), 0))
        source, number, chosen = self._line(line, launch)
        scenes = self._scenes_of(chosen.number, _block_number(chosen, block or 0))
        steps = [at for at, step in enumerate(scenes.timeline.steps) if (step.source, step.line) == (source, number)]
        if not -len(steps) <= time < len(steps):
            raise TraceError(f"{chosen.block_name(scenes.block)} has {plural(len(steps), 'step')} on line {number}")
        return replace(self, _start=Position(chosen.number, scenes.block, steps[time]))

    @property
    def arrays(self) -> list[str]:
        """The names of the arrays that can be asked about."""
        return list(dict.fromkeys(name for launch in self._launches for name in launch.arrays))

    @property
    def fault(self) -> Diagnostic | None:
        """The error at which the trace ends, if there is one."""
        last = self._launches[-1]
        return last.fault and replace(last.fault, message=f"`{last.kernel}` {last.fault.message}")

    def __repr__(self) -> str:
        if self._has_host_code:
            return f"<trace of {self._name}(), with {plural(len(self._launches), 'launch', 'es')}>"
        return f"<trace of {self._name}{limits.as_written(self._launches[0].job.geometry)}>"

    def _repr_html_(self) -> str:
        from workbench.display import steps

        launch, block, step = self._first_position()
        return steps.as_html(self._scenes_of(launch, block), step)

    def _plot_mistakes(self, array: str, wrong: Values) -> "Figure":
        from workbench.display import array_maps

        return array_maps.of_mistakes(self._coverage("write", array, None, None), wrong)

    def _first_position(self) -> Position:
        """The place that `at` has chosen, or else the first finding's, or else the start."""
        if self._start:
            return self._start
        for launch in self._launches:
            for finding in (each for each in launch.findings.diagnostics if each.culprits):
                return self._position_of(launch, finding)
        return Position(0, 0, 0)

    def _position_of(self, launch: TracedLaunch, finding: Diagnostic) -> Position:
        scenes = self._scenes_of(launch.number, finding.culprits[0].block)
        return Position(launch.number, scenes.block, next((at for each, at in scenes.findings if each == finding), 0))

    def _scenes_of(self, launch: int, block: int) -> Scenes:
        known = self._scenes.find((launch, block))
        return self._scenes.keep((launch, block), Scenes(self._launches[launch], block)) if known is None else known

    def _chosen(self, launch: int | None) -> Sequence[TracedLaunch]:
        if launch is None:
            return self._launches
        if not isinstance(launch, numbers.Integral) or not -len(self._launches) <= launch < len(self._launches):
            raise TraceError(
                f"`{self._name}` makes {plural(len(self._launches), 'launch', 'es')}, so none is {launch!r}"
            )
        return [self._launches[launch]]

    def _line(self, line: int | str, launch: int | None) -> tuple[Source, int, TracedLaunch]:
        """A line's source and number, and the first of the chosen launches whose kernel may run it."""
        launches = self._chosen(launch)
        own = (source for each in launches for source, _ in each.lines)
        sources = list(dict.fromkeys((*own, *launches[0].sources.values())))
        source, number = find_line(sources, line, TraceError)
        for each in launches:
            if (source, number) in each.lines:
                return source, number, each
        known = [at for each in launches for own, at in each.lines if own == source]
        if not known:
            raise TraceError(f"no kernel of the trace runs a line of {source.name}")
        nearest = min(known, key=lambda at: (abs(at - number), at))
        advice = f"the nearest is {nearest}, `{source.line(nearest).strip()}`"
        raise TraceError(f"no statement of a traced kernel begins on line {number}; {advice}")

    def _arrays(self, name: str, launch: int | None) -> list[tuple[TracedLaunch, TracedArray]]:
        """The array in each chosen launch that can reach it. A global one is what its name means in the first."""
        launches = self._chosen(launch)
        first = next((each.arrays[name] for each in launches if name in each.arrays), None)
        if not first:
            raise TraceError(unknown("array", str(name), dict.fromkeys(n for each in launches for n in each.arrays)))
        if not first.is_shared:
            return [(each, first) for each in launches]
        found = ((each, each.arrays.get(name)) for each in launches)
        return [(each, array) for each, array in found if array and array.is_shared and array.shape == first.shape]

    def _accesses(self, verb: Verb, name: str, given: object, block: Block, launch: int | None) -> Accesses:
        arrays = self._arrays(name, launch)
        index = arrays[0][1].index(given)
        parts = [
            Part(each, array, each.accesses(array.element(index), verb, number))
            for each, array, number in _with_blocks(arrays, block)
        ]
        return Accesses(spelled(name, index), index, verb == "write", parts)

    def _coverage(self, verb: Verb, name: str, block: Block, launch: int | None) -> Coverage:
        arrays = _with_blocks(self._arrays(name, launch), block)
        last, array, _ = arrays[0]
        counts, blocks, threads = (
            np.zeros(array.shape, np.int64),
            np.full(array.shape, -1),
            np.full(array.shape, -1, np.int16),
        )
        for each, array, number in arrays:
            tally: Tally = each.tally(array, verb, number)
            counts += tally.counts
            if (touched := tally.last_threads >= 0).any():
                blocks[touched], threads[touched] = np.divmod(tally.last_threads[touched], each.threads)
                last = each
        return Coverage(array, counts, blocks, threads, tally.values, last)


def _with_blocks(
    arrays: list[tuple[TracedLaunch, TracedArray]], block: Block
) -> list[tuple[TracedLaunch, TracedArray, int | None]]:
    """The launches that have the block, each with its number there. Shared memory is block 0's unless one is given."""
    if block is None:
        return [(launch, array, 0 if array.is_shared else None) for launch, array in arrays]
    found, errors = list[tuple[TracedLaunch, TracedArray, int | None]](), []
    for launch, array in arrays:
        try:
            found.append((launch, array, _block_number(launch, block)))
        except TraceError as error:
            errors.append(error)
    if not found:
        raise errors[0]
    return found


def _block_number(launch: TracedLaunch, block: int | Sequence[int]) -> int:
    """A block's flat number, with x fastest. Raises TraceError if the grid has no such block."""
    grid = launch.job.geometry.grid
    shape, parts = (
        (grid, (*block, 0, 0, 0)[: max(len(block), 3)])
        if isinstance(block, tuple | list)
        else ((math.prod(grid),), (block,))
    )
    fits = len(parts) == len(shape) and all(
        isinstance(p, int | np.integer) and 0 <= p < n for p, n in zip(parts, shape, strict=True)
    )
    if not fits:
        terms = launch.terms
        raise TraceError(f"the {terms.grid} is {limits.spelled(grid)}, so it has no {terms.block} {block!r}")
    return int(np.ravel_multi_index(parts, shape, order="F"))


def _member(value: Any, path: list[str], name: str) -> Any:
    for part in path:
        if isinstance(value, dict) and part not in value:
            raise TraceError(f"in `{name}`, {unknown('member', part, value)}")
        if not isinstance(value, dict) and not (isinstance(value, list) and part.isdigit() and int(part) < len(value)):
            raise TraceError(f"`{name}` asks for a member or an element that the variable does not have")
        value = value[part] if isinstance(value, dict) else value[int(part)]
    return value
