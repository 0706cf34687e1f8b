"""One configuration of a sweep: how it is measured, here or on an executor, and the row that it becomes."""

import os
import pickle
import socket
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cloudpickle

from workbench.core.diagnostics import Report
from workbench.errors import ArgumentError, ReportedError, VerificationError, WorkbenchError
from workbench.measure.comparison import Measurement
from workbench.measure.profile import Profile
from workbench.measure.timing import Timing

_COUNTERS = ("global_sectors", "shared_wavefronts", "divergent_branches", "instructions")


@dataclass(frozen=True, repr=False, eq=False)
class Row(Mapping[str, Any]):
    """One configuration of a sweep. Its parameters and figures are its items, and its attributes too."""

    parameters: Mapping[str, Any]
    result: Measurement | None = None
    reason: str | None = None
    """The reason why there is no result."""
    worker: str = ""

    @property
    def timing(self) -> Timing | None:
        return self.result if isinstance(self.result, Timing) else None

    @property
    def device(self) -> str | None:
        return self.timing.device if self.timing else "cpu" if self.result else None

    @property
    def label(self) -> str:
        return ", ".join(f"{name}={value}" for name, value in self.parameters.items())

    @cached_property
    def _items(self) -> dict[str, Any]:
        figures: dict[str, Any] = {}
        if isinstance(result := self.result, Timing):
            low, high = result.interval
            figures = {"median": result.median, "low": low, "high": high, "samples": len(result.samples)}
            figures["hardware"] = result.hardware
        elif result:
            estimate = result.estimate()
            figures = {"cost": result.cost, **{name: getattr(result.total, name) for name in _COUNTERS}}
            figures |= {"estimate": estimate.seconds, "bound": estimate.bound, "gpu": estimate.gpu}
        figures |= {"device": self.device, "worker": self.worker, "reason": self.reason}
        return {
            **self.parameters,
            **{("measured_" if name in self.parameters else "") + name: x for name, x in figures.items()},
        }

    def __getitem__(self, name: str) -> Any:
        return self._items[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self._items:
            raise AttributeError(name)
        return self._items[name]

    def __repr__(self) -> str:
        return f"<{self.label}: {self.result.summary if self.result else self.reason}>"


class Trial:
    """A measuring function that any executor can take, even if it is a lambda in a notebook."""

    def __init__(self, measure: Callable[..., object]) -> None:
        if not callable(measure):
            raise ArgumentError("the first argument is a function of the parameters, which returns a `bench`")
        self._measure = measure

    def __call__(self, parameters: Mapping[str, Any]) -> Row:
        worker = f"{socket.gethostname()}:{os.getpid()}"
        try:
            if isinstance(self._measure, bytes):
                self._measure = pickle.loads(self._measure)
            result = self._measure(**parameters)
        except (WorkbenchError, AssertionError) as error:
            return Row(parameters, reason=_reason(error), worker=worker)
        if not isinstance(result, Timing | Profile):
            raise ArgumentError(f"the function must return a `bench` or a `profile`, not {type(result).__name__}")
        return Row(parameters, result, worker=worker)

    def __getstate__(self) -> dict[str, bytes]:
        """Packs the trial until it is called, so that Dask's scheduler does not compile the kernels in it."""
        return {"_measure": self._measure if isinstance(self._measure, bytes) else self._packed}

    @cached_property
    def _packed(self) -> bytes:
        return bytes(cloudpickle.dumps(self._measure))


def _reason(error: Exception) -> str:
    """The first error, or else the wrong result, or else the first finding."""
    report = error.report if isinstance(error, ReportedError | VerificationError) else Report()
    own_words = str(error).removesuffix(report.text()).removeprefix(report.summary).strip()
    found = sorted(report.diagnostics, key=lambda each: each.severity != "error")
    parts = [" ".join(own_words.split("\n")[:2]).replace("  ", ""), *(each.message for each in found[:1])]
    return "; ".join(filter(None, reversed(parts))) or "an assertion failed"
