"""The program's end, and its accesses to the pages that watch.py protects."""

from workbench.devices.cpu.abi import Touch
from workbench.host.cudart.memory import Kind
from workbench.host.cudart.state import Calls, serves_shim

_NOT_WATCHED = 8  # as shim/watch.cpp has it


class Host(Calls):
    @serves_shim()
    def exit(self) -> None:
        state = self.state
        state.flush()
        state.wait_for_device()
        if state.unflushed and not state.fault:
            kernel, self.server.stack = state.unflushed
            state.checker.unflushed(kernel)

    @serves_shim()
    def host_access(self, address: int, way: int, instruction: int, may_step: int) -> int:
        """Returns the protection that the page is to have after the access."""
        if not self.state.checker.is_protectable_page(address):
            return _NOT_WATCHED
        self.server.stack = tuple(frame + (frame == instruction) for frame in self.server.stack)  # it follows no call
        self.state.checker.host_touches(address, address + 1, Touch(way))
        return self.state.checker.watch.after_harmless_access(address, bool(may_step))

    @serves_shim()
    def host_maps(self, address: int) -> bool:
        """Returns whether the address is in a tensor that the host had not used yet, and now can."""
        block = self.memory.find(address)
        if not block or block.kind is not Kind.MANAGED or block.is_mapped or block.freed is not None:
            return False
        block.used_by_host = self.server.stack
        self.memory.map(block)
        return True

    @serves_shim()
    def host_transfer(self, address: int, size: int, way: int) -> None:
        self.state.checker.host_touches(address, address + size, Touch(way))
        self.state.checker.watch.open(address, address + size)
