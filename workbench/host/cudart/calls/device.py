"""The device, its limits and its errors."""

from functools import cached_property

from workbench.host import codes
from workbench.host.cudart import attributes
from workbench.host.cudart.failure import Failure
from workbench.host.cudart.state import Calls, State, serves, serves_shim
from workbench.host.server import Int
from workbench.toolchain import headers

_STACK, _PRINTF_BUFFER, _HEAP = range(3)  # as `cudaLimit` has them


class Device(Calls):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._limits = {_STACK: 1024, _PRINTF_BUFFER: 1 << 20, _HEAP: self.context.heap_limit}

    @cached_property
    def _attributes(self) -> dict[str, int]:
        return attributes.of(self.plan.target)

    @serves_shim()
    def last_error(self, error: int) -> int:
        return self.state.sticky or error

    @serves_shim()
    def error_text(self, out: int, error: Int, is_name: int) -> None:
        text = codes.name(error).replace("cuda", self.plan.spelling) if is_name else codes.text(error)
        self.channel.write(out, text.encode() + b"\0")

    @serves_shim()
    def refuse(self, error: Int, text: int, length: int) -> None:
        """Fails a call that the shim itself has found wrong. The text is the call's name, a space and the reason."""
        self.state.call, _, reason = self.channel.read(text, length).decode().partition(" ")
        raise Failure((error, codes.name(error)), reason)

    @serves("SetDevice", "InitDevice")
    def _device(self, device: Int) -> None:
        if device:
            raise Failure("InvalidDevice", f"there is no device {device}; the CPU device is the only one, number 0")

    @serves("GetDeviceCount")
    def count_devices(self, out: int) -> None:
        self.channel.put(out, "i", 1)

    @serves("GetDevice", "ChooseDevice", "GetDeviceFlags", "DeviceGetCacheConfig", "DeviceCanAccessPeer")
    def zero(self, out: int) -> None:
        self.channel.put(out, "i", 0)

    @serves("DeviceGetStreamPriorityRange")
    def priorities(self, least: int, greatest: int) -> None:
        for out in filter(None, (least, greatest)):
            self.zero(out)

    @serves("RuntimeGetVersion", "DriverGetVersion")
    def version(self, out: int) -> None:
        major, minor = headers.cuda_version(headers.cuda())
        self.channel.put(out, "i", 1000 * major + 10 * minor)

    @serves_shim()
    def device_name(self, out: int, device: Int) -> None:
        self._device(device)
        self.channel.write(out, f"CPU device, as {self.plan.target.name}".encode())

    @serves("DeviceGetAttribute")
    def attribute(self, out: int, which: Int, device: Int) -> None:
        self._device(device)
        if not (name := codes.enumeration("cudaDeviceAttr").get(which)):
            raise Failure("InvalidValue", f"there is no attribute {which}")
        self.channel.put(out, "i", self._attributes.get(name.removeprefix("cudaDevAttr"), 0))

    @serves("DeviceSetLimit")
    def set_limit(self, which: Int, value: int) -> None:
        if which == _HEAP:
            if self.context.heap:
                raise Failure("InvalidValue", "the heap's size is fixed once a kernel that allocates has been launched")
            self.context.heap_limit = value
        self._limits[which] = value

    @serves("DeviceGetLimit")
    def limit(self, out: int, which: Int) -> None:
        self.channel.put(out, "Q", self._limits.get(which, 0))

    @serves("DeviceGetDefaultMemPool", "DeviceGetMemPool")
    def pool(self, out: int) -> None:
        self.channel.put(out, "Q", 1)

    @serves("DeviceReset", "ThreadExit")
    def reset(self) -> None:
        self.state.wait_for_device()
        for block in list(self.memory.blocks.values()):
            if block.allocated and block.freed is None and not block.is_argument:
                self.memory.free(block, self.server.stack)
        self.kernels.reset_variables()
        self.context.heap = None
        self.state.fault = self.state.sticky = 0

    @serves(
        *("SetDeviceFlags", "ProfilerStart", "ProfilerStop"),
        *("MemPrefetchAsync", "MemPrefetchAsync_v2", "MemAdvise", "MemAdvise_v2", "MemPoolSetAttribute"),
        *("FuncSetCacheConfig", "FuncSetSharedMemConfig", "DeviceSetCacheConfig", "DeviceSetSharedMemConfig"),
        *("MemPoolTrimTo", "CtxResetPersistingL2Cache"),
    )
    def hint(self) -> None:
        """Does nothing: these calls change only how fast a GPU is."""
