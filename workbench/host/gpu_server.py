"""Listens to a program that runs on a GPU, through shim/timed_launches.cpp."""

from workbench.host import codes
from workbench.host.channel import Channel
from workbench.host.events import LaunchRecord, Plan
from workbench.host.server import Server, bare_name


class GpuServer(Server):
    def __init__(self, plan: Plan, channel: Channel) -> None:
        super().__init__(plan, channel)
        self.names: dict[int, str] = {}
        self.has_faulted = False
        self.advice = "run it with `--device cpu`, which names the line, the thread and the index"

    def register_kernel(self, stub: int, symbol: int, length: int) -> None:
        self.names[stub] = bare_name(self.channel.read(symbol, length).decode())

    def alias_kernel(self, handle: int, stub: int) -> None:
        self.names[handle] = self._name(stub)

    def refused(self, kernel: int, error: int) -> None:
        self.report("warning", "api-error", f"the launch of `{self._name(kernel)}` failed: {codes.spelled(error)}")

    def launched(
        self, kernel: int, error: int, nanoseconds: int, x: int, y: int, z: int, i: int, j: int, k: int
    ) -> None:
        if not error:
            self.tell(LaunchRecord(self._name(kernel), (x, y, z), (i, j, k), nanoseconds * 1e-9))
        self.note_fault(error)

    def note_fault(self, error: int) -> None:
        if error and not self.has_faulted:  # the error sticks, so it shows in whatever is asked afterwards
            self.has_faulted, self.stack = True, ()
            group = "assert" if error == codes.of("Assert") else "crash"
            self.report("error", group, f"a kernel faulted on the GPU: {codes.spelled(error)}", help=self.advice)

    def _name(self, kernel: int) -> str:
        return self.names.get(kernel, "a library's kernel")
