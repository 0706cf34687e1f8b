"""`wb.verify`: a launch on copies, judged by its results and by the sanitizer."""

import contextvars
import functools
import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, Protocol

import numpy as np

from workbench.core import interrupts
from workbench.core.options import Tracking
from workbench.devices import dtypes
from workbench.devices.arrays import Buffer, as_array
from workbench.errors import ArgumentError, KernelError, VerificationError, WorkbenchError, unknown
from workbench.kernels.prepared import Call, Run
from workbench.kernels.values import describe
from workbench.trace import expectations, explanation
from workbench.trace.arrays import Values
from workbench.trace.trace import Trace

_SHOWN = 5
_RETURNED = "return"
_HARMLESS = ("unwritten-copy",)  # an output may be larger than it needs to be

is_grading = contextvars.ContextVar("is_grading", default=False)
"""Whether an exercise is being checked, so that the `-W` flags of the answer's own cell have no say."""

_log = logging.getLogger(__name__)


class Verifiable(Protocol):
    """A launch or a host function's call, with its arguments bound."""

    @property
    def call(self) -> Call: ...
    @property
    def buffers(self) -> tuple[Buffer, ...]: ...
    def frozen(self) -> "Verifiable": ...
    def tracked(self, tracking: Tracking) -> "Verifiable": ...
    def under(self, warnings: tuple[str, ...]) -> "Verifiable": ...
    def run(self) -> Run: ...
    def trace(self) -> Trace: ...


@interrupts.briefly
def verify(
    launch: Any,
    /,
    *arguments: object,
    expected: Mapping[str, object] | None = None,
    rtol: float = expectations.RTOL,
    atol: float = 0,
    sanitize: bool = True,
    **keywords: object,
) -> Run:
    """Makes a launch or a call on copies. Raises an AssertionError if a result differs or the sanitizer finds anything.

    `expected` holds what parameters and module variables should end as, by name, and under `"return"` what a function
    should return. A float may be off by `atol + rtol * abs(wanted)` and an integer by `atol`; NaN equals NaN.
    """
    if not hasattr(type(launch), "_prepare"):
        raise ArgumentError(
            f"`verify` takes a launch such as `kernel[grid, block]`, or a host function, not {launch!r}"
        )
    if not isinstance(expected, Mapping | None):
        raise ArgumentError('`expected` is a dict by the names of parameters, such as `{"y": wanted}`')
    prepared: Verifiable = launch._prepare(arguments, keywords).frozen().tracked("all" if sanitize else "off")
    unit = prepared.call.compiled.unit
    if unit.is_graded or is_grading.get():
        prepared = prepared.under(tuple(flag for flag in unit.options.warnings if flag not in unit.cell_warnings))
    arrays = {name: value for name, value in (expected or {}).items() if name != _RETURNED}
    wanted = {name: expectations.wanted(name, value, _result(prepared, name)) for name, value in arrays.items()}
    try:
        run = prepared.run()
    except KernelError as error:
        raise VerificationError(str(error), error.report) from None
    problems = [
        text
        for name, values in wanted.items()
        for text in _differences(name, _result(prepared, name), values, rtol, atol)
    ]
    if expected and _RETURNED in expected:
        problems += _differences_of_result(_RETURNED, getattr(run, "value", None), expected[_RETURNED], rtol, atol)
    if not problems and all(diagnostic.group in _HARMLESS for diagnostic in run.diagnostics):
        return run
    results = {name: (_result(prepared, name), values) for name, values in wanted.items()}
    if (array := as_array(getattr(run, "value", None))) and expected and _RETURNED in expected:
        with suppress(ArgumentError):  # which is among the problems
            got = expectations.numbers(array)
            results[_RETURNED] = got, expectations.wanted(_RETURNED, expected[_RETURNED], got)
    trace, sentences, plot = _traced(launch._prepare(arguments, keywords), run, results, rtol, atol)
    texts = (*problems[:1], "\n".join(sentences), *problems[1:], run.report.text())
    raise VerificationError("\n\n".join(filter(None, texts)), run.report, trace, plot)


def _traced(
    prepared: Verifiable, run: Run, results: Mapping[str, tuple[Values, Values]], rtol: float, atol: float
) -> tuple[Trace | None, list[str], Callable[[], Any] | None]:
    """The trace, what it says of the first wrong array, and a function that draws that; as far as each can be had."""
    trace, sentences, plot = None, list[str](), None
    try:
        trace = prepared.trace()
        for name, (got, wanted) in results.items():
            if (wrong := expectations.wrong(got, wanted, rtol, atol)).any():
                plot = functools.partial(trace._plot_mistakes, name, wrong)
                if run.device == "cpu" or run.tracked_blocks:  # or else the CPU device might take very long
                    for sentence in explanation.sentences(trace, name, wrong, got, wanted):
                        sentences.append(sentence)
                break
    except WorkbenchError as error:
        _log.info("the wrong result cannot be traced: %s", error)
    if sentences and run.device != "cpu":
        sentences.insert(0, "In the same launch on the CPU device:")
    return trace, sentences, plot


def _result(prepared: Verifiable, name: str) -> Values:
    """The present values of an argument or variable in the launch's copies."""
    buffers, bindings = prepared.buffers, prepared.call.bound.bindings
    types = {variable.name: variable.type for variable in prepared.call.compiled.parse.variables}
    variables = {buffer.name: buffer for buffer in buffers if buffer.symbol and buffer.name in types}
    if name in bindings:
        index, start, array = bindings[name]
        memory = buffers[index].copy().views[0][1].data
        shape, strides, origin = array.layout or (array.data.shape, None, 0)
        values = np.ndarray(shape, array.data.dtype, memory, start + origin, strides)
        return expectations.numbers(replace(array, data=values, gpu=None))
    if name not in variables:
        raise ArgumentError(f"in `expected`, {unknown('array or variable', name, [*bindings, *variables])}")
    return np.asarray(np.frombuffer(variables[name].copy().views[0][1].data, dtypes.dtype_of(types[name]), 1)[0])


def _differences_of_result(name: str, got: Any, wanted: Any, rtol: float, atol: float) -> Iterator[str]:
    if got is None or wanted is None or isinstance(got, str):
        if got is not wanted and not (isinstance(wanted, str) and got == wanted):
            yield f"`{name}` is {describe(got)}, not {describe(wanted)}"
    elif isinstance(got, list | tuple):
        if not hasattr(wanted, "__len__") or len(got) != len(wanted):
            yield f"`{name}` has {len(got)} values, unlike what is expected"
            return
        for index, (each, its) in enumerate(zip(got, wanted, strict=True)):
            yield from _differences_of_result(f"{name}[{index}]", each, its, rtol, atol)
    else:
        result = expectations.numbers(array) if (array := as_array(got)) else np.asarray(got)
        try:
            yield from _differences(name, result, expectations.wanted(name, wanted, result), rtol, atol)
        except ArgumentError as mismatch:  # the shape is the function's doing, and not the caller's
            yield str(mismatch)


def _differences(name: str, got: Values, wanted: Values, rtol: float, atol: float, field: str = "") -> Iterator[str]:
    if got.dtype.names:
        for each in got.dtype.names:
            yield from _differences(name, got[each], wanted[each], rtol, atol, f"{field}.{each}")
        return
    got, wanted = np.atleast_1d(got, wanted)
    if not (places := np.flatnonzero(expectations.wrong(got, wanted, rtol, atol))).size:
        return

    def element(place: int) -> str:
        return f"{name}[{', '.join(map(str, np.unravel_index(place, got.shape)))}]{field}"

    span = f", from {element(places[0])} to {element(places[-1])}" if places.size > _SHOWN else ""
    rows = (f"\n  {element(place)} is {got.flat[place]!s}, not {wanted.flat[place]!s}" for place in places[:_SHOWN])
    yield f"`{name}{field}` differs in {places.size:,} of {got.size:,} elements{span}:{''.join(rows)}"
