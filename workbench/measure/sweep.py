"""`wb.sweep`: one measurement for each combination of some parameters."""

import csv
import itertools
import numbers
import os
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, as_completed
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from workbench.core.progress import Progress
from workbench.core.text import aligned, plural
from workbench.errors import ArgumentError, LaunchError, WorkbenchError, unknown
from workbench.measure.comparison import speedup, value_of
from workbench.measure.estimate import rough
from workbench.measure.profile import Profile
from workbench.measure.timing import Timing, duration
from workbench.measure.trials import Row, Trial

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FINALISTS, _ROUNDS = 4, 3
_SHOWN_ROWS = 40


def sweep(
    measure: Callable[..., object],
    /,
    where: Callable[..., object] | None = None,
    executor: Executor | None = None,
    **parameters: object,
) -> "Sweep":
    """Measures every combination of the parameters.

    `measure` takes the parameters by name, and returns a `bench` or a `profile`. `where` can skip some. A configuration
    that cannot compile or launch, or fails `wb.verify`, is a row with its reason.
    """
    trial, axes = Trial(measure), axes_of(parameters)
    combinations = (dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values()))
    configurations = [each for each in combinations if where is None or where(**each)]
    rows: dict[int, Row] = {}
    try:
        with Progress("sweep", delay=0) as progress:
            progress.show(f"sweep: 0 of {len(configurations)}", 0)
            for index, row in _measured(trial, configurations, executor):
                rows[index] = row
                progress.show(f"sweep: {len(rows)} of {len(configurations)}", len(rows) / len(configurations))
    except KeyboardInterrupt:
        print(f"The sweep was interrupted, and keeps {len(rows)} of its {len(configurations)} rows.")
    return Sweep([rows[index] for index in sorted(rows)], axes, len(rows) < len(configurations), trial, executor)


def axes_of(parameters: Mapping[str, object]) -> dict[str, list[Any]]:
    axes = {
        name: list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]
        for name, values in parameters.items()
    }
    if not axes or not all(axes.values()):
        raise ArgumentError("each parameter needs some values, as in `block=[64, 128, 256]`")
    return axes


def _measured(
    trial: Trial, configurations: Sequence[Mapping[str, Any]], executor: Executor | None
) -> Iterator[tuple[int, Row]]:
    if executor is None:
        yield from enumerate(map(trial, configurations))
        return
    if hasattr(executor, "get_executor"):  # a Dask client
        executor = executor.get_executor()
    futures = {executor.submit(_caught, trial, each, uuid.uuid4()): index for index, each in enumerate(configurations)}
    try:
        for future in as_completed(futures):
            index = futures[future]
            if lost := "it was cancelled" if future.cancelled() else future.exception():
                yield index, Row(configurations[index], reason=f"the executor lost it: {lost}")
            elif isinstance(row := future.result(), Exception):
                raise row
            else:
                yield index, row
    finally:
        for future in futures:
            future.cancel()


def _caught(trial: Trial, parameters: Mapping[str, Any], ticket: object) -> Row | Exception:
    """Runs a trial and returns its exception, so that a mistake is told from a worker's death.

    The ticket stops Dask reusing a result.
    """
    try:
        return trial(parameters)
    except Exception as error:
        return error


@dataclass(frozen=True, repr=False)
class Sweep:
    rows: list[Row]
    parameters: Mapping[str, list[Any]]
    interrupted: bool
    _trial: Trial
    _executor: Executor | None
    _best: dict[str, Row] = field(default_factory=dict)

    def best(self, **fixed: object) -> Row:
        """The fastest row with these values. The finalists are timed again, since the least time may be luck."""
        for name in fixed.keys() - self.parameters.keys():
            raise ArgumentError(unknown("parameter", name, self.parameters))
        rows = [row for row in self.rows if all(row.parameters[name] == value for name, value in fixed.items())]
        ranked = sorted(((row.result, row) for row in rows if row.result), key=lambda pair: value_of(pair[0]))
        if not ranked:
            raise LaunchError("no configuration has a result" + "".join(f"; {row!r}" for row in rows[:1]))
        close = [row for result, row in ranked if speedup(result, ranked[0][0]).is_tie]
        finalists = close[:_FINALISTS] if len(close) > 1 else [row for _, row in ranked[:2]]
        if not finalists[0].timing:  # counts would only repeat themselves
            return finalists[0]
        if (key := repr(sorted(fixed.items()))) not in self._best:
            self._best[key] = self._final(finalists)
        return self._best[key]

    def _final(self, finalists: list[Row]) -> Row:
        """The best of the finalists. They take turns, so that a change in the machine's speed meets them all."""
        with Progress("measuring the finalists again") as progress:
            again = {}
            for index, row in _measured(self._trial, [row.parameters for row in finalists] * _ROUNDS, self._executor):
                again[index] = row
                progress.update(len(again) / (len(finalists) * _ROUNDS))
        pooled: list[tuple[float, Row]] = []
        for first in range(len(finalists)):
            timings = [again[index].timing for index in range(first, len(again), len(finalists))]
            if timings[0] and all(timings):
                timing = replace(timings[0], samples=tuple(x for each in timings if each for x in each.samples))
                pooled.append((timing.median, replace(again[first], result=timing)))
        if not pooled:
            raise LaunchError(f"no finalist could be measured again; {next(r for r in again.values() if r.reason)!r}")
        return min(pooled, key=lambda pair: pair[0])[1]

    def plot(self, x: str | None = None, kind: str | None = None) -> "Figure":
        """Plots the sweep. `x` names the parameter along the bottom. `kind` is `lines` or `heat`."""
        from workbench.display import sweeps

        if x not in (None, *self.parameters):
            raise ArgumentError(unknown("parameter", str(x), self.parameters))
        if kind not in (None, "lines", "heat"):
            raise ArgumentError(unknown("kind of plot", str(kind), ("lines", "heat")))
        if not any(row.result for row in self.rows):
            raise LaunchError("no configuration has a result to plot" + "".join(f"; {row!r}" for row in self.rows[:1]))
        return sweeps.plot(self.rows, self.parameters, x, kind)

    def to_dataframe(self) -> Any:
        try:
            import pandas
        except ImportError:
            raise WorkbenchError("a DataFrame needs pandas; `to_csv` and `rows` do not") from None
        return pandas.DataFrame(map(dict, self.rows), columns=self._columns)

    def to_csv(self, path: str | os.PathLike[str]) -> None:
        """Writes the rows, with times in seconds. Text that a spreadsheet would run starts with an apostrophe."""
        with open(path, "w", newline="", encoding="utf-8") as file:
            table: list[list[Any]] = [self._columns, *([row.get(name) for name in self._columns] for row in self.rows)]
            csv.writer(file).writerows(map(_as_cell, row) for row in table)

    @property
    def _columns(self) -> list[str]:
        return list(dict.fromkeys(itertools.chain(self.parameters, *sorted(self.rows, key=len, reverse=True))))

    def _lines(self) -> list[str]:
        results = [row.result for row in self.rows if row.result]
        table = [[*self.parameters, "median" if any(row.timing for row in self.rows) else "estimate", ""]]
        for row in self.rows[:_SHOWN_ROWS]:
            figures = ["", row.reason or ""]
            if timing := row.timing:
                figures = [duration(timing.median), "{} to {}".format(*map(duration, timing.interval))]
            elif isinstance(row.result, Profile):
                figures = [rough(row.result.cost), row.result.estimate().reason]
            table.append([*map(str, row.parameters.values()), *figures])
        remarks = [f"and {len(self.rows) - _SHOWN_ROWS} more in `rows`"] if len(self.rows) > _SHOWN_ROWS else []
        remarks += dict.fromkeys((r if isinstance(r, Timing) else r.estimate()).where for r in results)
        return [*aligned(table, last_is_text=True), *remarks]

    @property
    def _heading(self) -> str:
        return f"Sweep of {plural(len(self.rows), 'configuration')}" + (", interrupted" if self.interrupted else "")

    def __repr__(self) -> str:
        return "\n".join([self._heading, *self._lines()])

    def _repr_html_(self) -> str:
        from workbench.display import objects

        return objects.listing(self._heading, self._lines())


def _as_cell(value: object) -> object:
    if value is None or isinstance(value, numbers.Real):
        return value
    text = str(value)
    return ("'" if text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r")) else "") + text
