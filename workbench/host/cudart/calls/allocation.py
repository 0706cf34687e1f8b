"""Allocating and freeing."""

from workbench import ptx
from workbench.devices.cpu.abi import Touch
from workbench.host.channel import Order
from workbench.host.cudart.failure import Failure
from workbench.host.cudart.footprints import Footprint
from workbench.host.cudart.kernels import Mirror
from workbench.host.cudart.memory import CAPACITY, Block, Kind
from workbench.host.cudart.state import Calls, serves, serves_shim

_MEMORY_TYPES = {Kind.PINNED: 1, Kind.DEVICE: 2, Kind.VARIABLE: 2, Kind.MANAGED: 3}
_PITCH = 512


class Allocation(Calls):
    def _allocate(self, kind: Kind, out: int, size: int, rows: tuple[int, int] | None = None) -> None:
        self.channel.put(out, "Q", 0)
        if size:
            block = self.memory.allocate(kind, size, self.server.stack)
            block.rows = rows
            self.channel.put(out, "Q", block.start)

    @serves("Malloc", "MallocAsync")
    def allocate(self, out: int, size: int) -> None:
        self._allocate(Kind.DEVICE, out, size)

    @serves("MallocManaged")
    def allocate_managed(self, out: int, size: int) -> None:
        self._allocate(Kind.MANAGED, out, size)

    @serves("MallocHost", "HostAlloc")
    def allocate_pinned(self, out: int, size: int) -> None:
        self._allocate(Kind.PINNED, out, size)

    @serves("MallocPitch")
    def allocate_rows(self, out: int, pitch: int, width: int, rows: int) -> None:
        self.channel.put(pitch, "Q", ptx.align(width, _PITCH) % (1 << 64))
        self._allocate(Kind.DEVICE, out, ptx.align(width, _PITCH) * rows, (width, ptx.align(width, _PITCH)))

    def _freeable(self, address: int, *kinds: Kind) -> Block:
        block, spelling = self.memory.find(address), self.plan.spelling
        if block is None or block.kind is Kind.VARIABLE:
            advice = "memory from `malloc` goes back with `free`, and that from `new` with `delete`"
            raise Failure("InvalidValue", f"the pointer is not from `{spelling}{kinds[0].value}`", advice)
        if block.is_argument:
            raise Failure("InvalidValue", f"`{block.name}` belongs to the caller")
        if block.freed is not None:
            raise Failure("InvalidValue", "the memory has been freed already", freed=block.freed)
        if block.kind not in kinds:
            advice = f"free it with `{spelling}Free{'Host' if block.kind is Kind.PINNED else ''}`"
            raise Failure("InvalidValue", f"the pointer is from `{spelling}{block.kind.value}`", advice)
        if address != block.start:
            raise Failure("InvalidValue", "the pointer is not the start of its allocation", allocated=block.allocated)
        return block

    @serves("Free", "DestroyTextureObject", "DestroySurfaceObject")
    def free(self, address: int) -> None:
        if address:
            self.state.wait_for_device()
            self.memory.free(self._freeable(address, Kind.DEVICE, Kind.MANAGED), self.server.stack)

    @serves("FreeAsync")
    def free_on(self, address: int, stream: int) -> None:
        self.state.require_stream(stream)
        if address and not self.state.captures.status(stream):  # a graph uses its allocations at each launch
            block = self._freeable(address, Kind.DEVICE, Kind.MANAGED)
            self.state.checker.issue(
                self.state.call_name, stream, Footprint.of([(address, address + block.size, Touch.WRITE)])
            )
            self.ordering.forget(range(address, address + block.size))
            self.memory.free(block, self.server.stack)

    @serves("FreeHost")
    def free_pinned(self, address: int) -> None:
        if address:
            self.state.wait_for_device()
            self.memory.free(self._freeable(address, Kind.PINNED), self.server.stack)

    @serves("HostRegister")
    def register_host(self, address: int, size: int) -> None:
        self.kernels.mirrors.append(Mirror(range(address, address + size), self.memory.mirror(size)))

    @serves("HostUnregister")
    def unregister_host(self, address: int) -> None:
        if not (mirror := self.kernels.mirror_at(address)) or mirror.block.variable:
            raise Failure("HostMemoryNotRegistered", "the memory is not registered")
        self.state.wait_for_device()
        self.kernels.mirrors.remove(mirror)
        self.memory.free(mirror.block, self.server.stack)

    @serves("HostGetDevicePointer")
    def device_pointer(self, out: int, address: int) -> None:
        if not self.memory.find(address := self.kernels.device_address(address)):
            raise Failure("InvalidValue", "the memory is neither pinned nor registered")
        self.channel.put(out, "Q", address)

    @serves_shim()
    def memory_type(self, address: int) -> int:
        block = self.memory.find(address)
        return _MEMORY_TYPES[block.kind] if block and block.freed is None else bool(self.kernels.mirror_at(address))

    @serves("MemGetInfo")
    def memory_left(self, free: int, total: int) -> None:
        self.channel.put(free, "Q", CAPACITY - self.memory.used)
        self.channel.put(total, "Q", CAPACITY)

    @serves_shim()
    def store_object(self, out: int, source: int, size: int) -> None:
        """Puts a texture's or surface's description on the device. Its address there is its handle."""
        block = self.memory.allocate(Kind.DEVICE, size, self.server.stack)
        block.name, block.defined = "a texture or surface object", None
        self.channel.order(Order.COPY_OUT, source, block.offset, size)
        self.channel.put(out, "Q", block.start)
