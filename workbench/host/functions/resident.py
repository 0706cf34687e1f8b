"""In the helper: calls host functions on the CPU device. shim/resident.cpp is the other end."""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

from workbench.core.diagnostics import Diagnostic
from workbench.devices.cpu.abi import Touch
from workbench.host.channel import ApiCall, Channel, Order, SharedMemory, Stack
from workbench.host.cudart.api import Runtime
from workbench.host.cudart.failure import Failure
from workbench.host.cudart.footprints import Footprint
from workbench.host.cudart.memory import Block, Kind
from workbench.host.events import Plan
from workbench.host.functions.wire import TENSOR_VIEW, CallOutcome, CallRequest, Reader, Returned, TensorView
from workbench.host.process import Process
from workbench.system import serving

_MOST_RESIDENTS = 4
_SIGNALLED = 128  # shim/resident.cpp exits with this plus the signal that ended a call


class Residents:
    """The programs that wait for a call, the one that was used longest ago first."""

    def __init__(self) -> None:
        self._processes: dict[Hashable, Process] = {}

    def call(self, plan: Plan, memory: SharedMemory, request: CallRequest) -> CallOutcome:
        key = plan.executable, plan.folder, tuple(plan.environment.items())
        process = self._processes.pop(key, None)
        if process and not process.reader.is_alive():
            process.close()
            process = None
        process = process or Process(plan, memory)
        try:
            runtime = _serve(process, plan, request)
        except BaseException:
            process.close()
            raise
        if runtime.outcome is None:
            code = process.close()
            if (signal := -code if code < 0 else code - _SIGNALLED) > 0:
                serving.notify(runtime.crash(signal, process.reader.stderr_tail))
            else:
                serving.notify(Diagnostic("error", "crash", f"{runtime.subject} ended the process that ran it"))
            return CallOutcome()
        self._processes[key] = process
        if len(self._processes) > _MOST_RESIDENTS:
            self._processes.pop(next(iter(self._processes))).close()
        return runtime.outcome


def _serve(process: Process, plan: Plan, request: CallRequest) -> "_CallRuntime":
    """Answers one call's requests. The runtime that it returns has no outcome if the process has ended."""
    process.channel.first_free = request.arena_size
    runtime = _CallRuntime(plan, process.channel, request)
    process.begin(runtime)
    with suppress(ConnectionError):
        while runtime.outcome is None:
            process.answer(runtime)
    process.reader.drain()
    return runtime


class _CallRuntime(Runtime):
    """The runtime of one call. Its own methods answer shim/functions.cpp, even after a fault."""

    def __init__(self, plan: Plan, channel: Channel, request: CallRequest) -> None:
        super().__init__(plan, channel)
        self.subject, self._request, self._memory = f"`{request.name}`", request, self.state.kernels.memory
        self.outcome: CallOutcome | None = None
        self._has_begun, self._thrown_at = False, Stack()
        self._arrays = [self._memory.adopt(extent.size, extent.offset) for extent in request.extents]
        self._tensors = [self._arrays[index] for index in request.tensors]
        for block, extent in zip(self._arrays, request.extents, strict=True):
            block.name, block.element_size, block.writable = extent.name, extent.element_size, extent.writable

    def answer(self, request: ApiCall) -> int:
        result = super().answer(request)
        if request.name.endswith("_tensor"):
            self.state.checker.protect()
        return result

    def ready(self) -> int:
        self._has_begun = True
        return self._request.size

    def ended(self, exit_code: int) -> None:
        if self._has_begun:  # or else it is the end of the call before
            self.outcome = CallOutcome(exit_code=exit_code)

    def arguments(self, address: int) -> None:
        for block in self._arrays:
            if block not in self._tensors:
                self._memory.map(block)
        self.channel.write(address, self._request.stream([block.start for block in self._arrays]))

    def throwing(self) -> None:
        self._thrown_at = self.stack

    def raised(self, text: int, length: int) -> None:
        message = self.channel.read(text, length).decode(errors="replace")
        for place in self.lines.note("", self._thrown_at):
            source = next(each for each in self.plan.sources.values() if each.name == place.file)
            message += f" (line {place.line + source.first_line - 1} of {place.file})"
        self.outcome = CallOutcome(exception=message)

    def returned(self, address: int, size: int, error: int, nanoseconds: int) -> None:
        results, tensors = self.channel.read(address, size), list[Returned]()
        Reader(results, lambda *_: None, lambda view: tensors.append(self._located(view)._replace(view=view))).value(
            self._request.result
        )
        for block in self._tensors:
            if block.used_by_host is not None and block.was_passed:
                self.stack = block.used_by_host
                self.report(
                    "warning",
                    "api-error",
                    "host code uses the memory of a tensor that a kernel is given too",
                    label="with a GPU a tensor is on one side, and the other crashes",
                    help="read a CUDA tensor with `.item<T>()` or `.cpu()`",
                )
        seconds, has_used_a_library = max(nanoseconds * 1e-9 - self.state.translating, 0), self.state.has_used_a_library
        self.outcome = CallOutcome(seconds, results, tensors, has_used_a_library=has_used_a_library)

    def _located(self, view: TensorView) -> Returned:
        from workbench.host.numbers import Strides  # NumPy is slow to load

        place, block = Strides(*view[:4]), self._memory.find(view.address)
        if not place.size:
            return Returned(None, 0)
        if not block:
            block = self._memory.allocate(Kind.DEVICE, place.size, ())
            self.channel.order(Order.COPY_OUT, view.address, block.offset, place.size)
            return Returned(None, block.offset)
        start = view.address - block.start
        if block.freed is not None or not 0 <= start <= block.size - place.size:
            self.report("error", "out-of-bounds", f"{self.subject} returns a tensor that lies outside its memory")
        elif block.is_argument:
            return Returned(self._arrays.index(block), start)
        elif block.defined and self.state.copier.reports_unwritten and not self.state.fault:
            self._check_written(
                place._replace(type=f"uint{8 * place.dtype.itemsize}").over(block.defined, start), block
            )
        return Returned(None, block.offset + start)

    def _check_written(self, flags: Any, block: Block) -> None:
        if count := int((flags == 0).sum()):
            first = [int(axis[0]) for axis in (flags.reshape(flags.shape or 1) == 0).nonzero()]
            self.stack = block.allocated
            self.report(
                "warning",
                "unwritten-copy",
                f"{self.subject} returns this tensor with elements that nothing has written",
                label=f"{count:,} of {flags.size:,}, the first at {first}; a GPU gives whatever was there",
                help="check that the grid covers all elements, or start from `zeros`",
            )

    # Tensors

    def allocate_tensor(self, size: int) -> int:
        try:
            block = self._memory.allocate(Kind.MANAGED, size, self.stack, is_mapped=False)
        except Failure:
            return 0
        self._tensors.append(block)
        return block.start

    def free_tensor(self, address: int) -> None:
        """Frees a tensor without waiting, since PyTorch gives its memory only to later work on the same stream."""
        if (block := self._memory.find(address)) and block.freed is None:
            self.state.checker.issue(
                "the end of a tensor", 0, Footprint.of([(address, address + block.size, Touch.WRITE)])
            )
            self.state.checker.ordering.forget(range(address, address + block.size))
            self._memory.free(block, self.stack)

    def copy_tensor(self, to: int, source: int) -> None:
        from workbench.host.functions import tensors

        views = self._view_at(to), self._view_at(source)
        with self._operating("a tensor's copy") as opened:
            tensors.copy(opened, *views)
        if not all(view.is_cuda for view in views):
            self.state.checker.ordering.wait_for_stream(0)
            self.state.flush()

    def fill_tensor(self, to: int, how: int, scalars: int) -> None:
        from workbench.host.functions import tensors

        with self._operating("a tensor's fill") as opened:
            tensors.fill(opened, self._view_at(to), how, self.channel.read(scalars, tensors.SCALARS.size))

    def _view_at(self, address: int) -> TensorView:
        view = TensorView.unpack(self.channel.read(address, TENSOR_VIEW.size))
        assert view
        return view

    @contextmanager
    def _operating(self, what: str) -> Iterator[Any]:
        """Gives the function that opens the tensors of one operation on the current stream."""
        from workbench.host.cudart.operands import Operands
        from workbench.host.numbers import Strides

        @contextmanager
        def opened(view: TensorView, is_written: bool) -> Iterator[Any]:
            place = Strides(*view[:4])
            if view.is_cuda:
                yield operands.write("the tensor", place) if is_written else operands.read("the source", place, True)
                return
            yield place.over(memory := bytearray(self.channel.read(view.address, place.size)))
            if is_written:
                self.channel.write(view.address, bytes(memory))

        self.state.call = what
        with Operands(self.state, 0) as operands:
            yield opened

    def bad_access(self, addresses: tuple[int, ...]) -> Diagnostic | None:
        found = super().bad_access(addresses)
        return found and replace(found, message=found.message.replace("host code", self.subject))
