"""`wb.verify`: a launch on copies, judged by its results and by the sanitizer."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, Protocol

import numpy as np

from workbench.core.options import Tracking
from workbench.devices.arrays import Array, Buffer, as_array
from workbench.errors import ArgumentError, KernelError, VerificationError, unknown
from workbench.kernels import dtypes
from workbench.kernels.prepared import Call, Run
from workbench.kernels.values import describe

Values = np.ndarray[Any, Any]

_SHOWN = 5
_RETURNED = "return"
_HARMLESS = ("unwritten-copy",)  # an output may be larger than it needs to be


class Prepared(Protocol):
    """A launch or a host function's call, with its arguments bound."""

    @property
    def call(self) -> Call: ...
    @property
    def buffers(self) -> tuple[Buffer, ...]: ...
    def frozen(self) -> "Prepared": ...
    def tracked(self, tracking: Tracking) -> "Prepared": ...
    def run(self) -> Run: ...


def verify(
    launch: Any,
    /,
    *arguments: object,
    expected: Mapping[str, object] | None = None,
    rtol: float = 1e-5,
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
    prepared: Prepared = launch._prepare(arguments, keywords).frozen().tracked("all" if sanitize else "off")
    arrays = {name: value for name, value in (expected or {}).items() if name != _RETURNED}
    wanted = {name: _wanted(name, value, _result(prepared, name)) for name, value in arrays.items()}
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
    if problems or any(diagnostic.group not in _HARMLESS for diagnostic in run.diagnostics):
        raise VerificationError("\n\n".join(filter(None, (*problems, run.report.text()))), run.report)
    return run


def _result(prepared: Prepared, name: str) -> Values:
    """The present values of an argument or variable in the launch's copies."""
    buffers, bindings = prepared.buffers, prepared.call.bound.bindings
    types = {variable.name: variable.type for variable in prepared.call.compiled.parse.variables}
    variables = {buffer.name: buffer for buffer in buffers if buffer.symbol and buffer.name in types}
    if name in bindings:
        index, start, array = bindings[name]
        memory = buffers[index].copy().views[0][1].data
        shape, strides, origin = array.layout or (array.data.shape, None, 0)
        values = np.ndarray(shape, array.data.dtype, memory, start + origin, strides)
        return _numbers(replace(array, data=values, gpu=None))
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
        result = _numbers(array) if (array := as_array(got)) else np.asarray(got)
        try:
            yield from _differences(name, result, _wanted(name, wanted, result), rtol, atol)
        except ArgumentError as mismatch:  # the shape is the function's doing, and not the caller's
            yield str(mismatch)


def _numbers(array: Array) -> Values:
    values = array.on_host()
    return (values.view(np.uint16).astype(np.uint32) << 16).view(np.float32) if array.type == "bfloat16" else values


def _wanted(name: str, value: object, result: Values) -> Values:
    """The expected value in the result's shape. One number stands for all elements."""
    array = as_array(value)
    values = _numbers(array) if array else np.array(value, result.dtype if result.dtype.names else None)
    if values.dtype.names != result.dtype.names or values.dtype.kind in "OUS":
        raise ArgumentError(f"`{name}` holds {result.dtype}, which cannot be compared with {values.dtype}")
    if values.ndim == 0:
        return np.broadcast_to(values, result.shape)
    # A flat array may stand for a matrix, but a matrix not for its transpose.
    if values.size != result.size or (values.shape != result.shape and min(values.ndim, result.ndim) > 1):
        raise ArgumentError(f"`{name}` has the shape {result.shape}, but what is expected of it has {values.shape}")
    return values.reshape(result.shape)


def _differences(name: str, got: Values, wanted: Values, rtol: float, atol: float, field: str = "") -> Iterator[str]:
    if got.dtype.names:
        for each in got.dtype.names:
            yield from _differences(name, got[each], wanted[each], rtol, atol, f"{field}.{each}")
        return
    got, wanted = np.atleast_1d(got, wanted)
    if got.dtype.kind in "fc" or atol:
        wide = np.result_type(got, wanted, np.float64)
        relative = rtol * (got.dtype.kind in "fc")
        wrong = ~np.isclose(got.astype(wide), wanted.astype(wide), relative, atol, equal_nan=True)
    else:
        wrong = got != wanted
    if not (places := np.flatnonzero(wrong)).size:
        return

    def element(place: int) -> str:
        return f"{name}[{', '.join(map(str, np.unravel_index(place, got.shape)))}]{field}"

    span = f", from {element(places[0])} to {element(places[-1])}" if places.size > _SHOWN else ""
    rows = (f"\n  {element(place)} is {got.flat[place]!s}, not {wanted.flat[place]!s}" for place in places[:_SHOWN])
    yield f"`{name}{field}` differs in {places.size:,} of {got.size:,} elements{span}:{''.join(rows)}"
