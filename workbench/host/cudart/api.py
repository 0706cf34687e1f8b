"""The CUDA runtime of a program on the CPU device. It hands each call to a family in calls/, and reports failures."""

from dataclasses import replace
from typing import TypeVar, cast

from workbench.core.diagnostics import Diagnostic
from workbench.host.channel import ApiCall, BadPointer, Channel
from workbench.host.cudart import calls  # noqa: F401
from workbench.host.cudart.failure import Failure
from workbench.host.cudart.memory import Kind
from workbench.host.cudart.state import ANSWERS, Calls, State
from workbench.host.events import Advancing, Plan
from workbench.host.server import Server, bare_name, words_for

FORWARDED = [name for name, answer in ANSWERS.items() if answer.is_forwarded]
"""The calls that shim/forwarded.cpp defines."""

# A kernel's fault and output reach the host at the next of these.
_WAITING = {"cudaDeviceSynchronize", "cudaThreadSynchronize", "cudaStreamSynchronize", "cudaStreamQuery"}
_WAITING |= {"cudaEventSynchronize", "cudaEventQuery", "cudaMemcpy", "cudaMemcpy2D", "cudaFree", "cudaDeviceReset"}
_WAITING |= {"cudaMemcpyToSymbol", "cudaMemcpyFromSymbol", "cudaFreeHost"}
_EVEN_AFTER_A_FAULT = {"error_text", "last_error", "memory_type", "register", "exit", "host_access", "host_transfer"}
_EVEN_AFTER_A_FAULT |= {"host_maps", "cudaDeviceReset", "allocate_tensor"}

Family = TypeVar("Family", bound=Calls)


class Runtime(Server):
    def __init__(self, plan: Plan, channel: Channel) -> None:
        super().__init__(plan, channel)
        self.state = State(self)
        self._families: dict[type[Calls], Calls] = {}

    def family(self, type: type[Family]) -> Family:
        if type not in self._families:
            self._families[type] = type(self.state)
        return cast(Family, self._families[type])

    def answer(self, request: ApiCall) -> int:
        state, answer = self.state, ANSWERS.get(request.name)
        if not answer:
            return super().answer(request)
        if request.name in _WAITING:
            state.flush()
            state.sticky, state.unflushed = state.fault, None
        if state.sticky and request.name not in _EVEN_AFTER_A_FAULT:
            state.wait_for_device()
            return state.sticky
        state.call = request.name
        method = getattr(self.family(answer.family), answer.method)
        try:
            state.captures.require_allowed(request.name)
            return method(*words_for(method, request.words)) or 0
        except BadPointer:
            return self._failed(request, Failure("InvalidValue", "it was given a pointer that it cannot use"))
        except Failure as failure:
            return self._failed(request, failure)
        finally:
            if not request.name.startswith("host_"):
                state.checker.protect()

    def _failed(self, request: ApiCall, failure: Failure) -> int:
        state = self.state
        state.copier.reports_unwritten = False  # what this call was to write is a consequence, not a second mistake
        what = state.call_name if state.call.startswith("cu") else "a call"
        if request.name == "launch" and (kernel := state.kernels.by_stub.get(request.words[0])):
            what = f"the launch of `{bare_name(kernel.symbol)}`"
        code, name = failure.status
        notes = tuple(note for verb, stack in failure.places.items() for note in self.lines.note(f"{verb} here", stack))
        label = f"returns {name.replace('cuda', self.plan.spelling)}, and does nothing"
        self.report(
            "warning", "api-error", f"{what} fails: {failure.reason}", label=label, notes=notes, help=failure.advice
        )
        return code

    def finish(self) -> None:
        self.state.flush()

    def progress(self) -> Advancing | None:
        return self.state.kernels.progress()

    def bad_access(self, addresses: tuple[int, ...]) -> Diagnostic | None:
        for block in filter(None, map(self.state.kernels.memory.find, addresses)):
            spelling, error = self.plan.spelling, Diagnostic("error", "crash", "", notes=block.notes())
            if block.kind in (Kind.DEVICE, Kind.VARIABLE):
                advice = f"copy it back with `{spelling}Memcpy` first, or allocate it with `{spelling}MallocManaged`"
                return replace(error, message="host code uses a device pointer", help=advice)
            what = "outside an allocation" if block.freed is None else "that has been freed"
            return replace(error, message=f"host code uses memory {what}")
        return None
