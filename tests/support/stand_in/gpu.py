"""One process's context on the stand-in GPU: its memory, its modules, and launches on the CPU device."""

import ctypes
import io
import math
import mmap
import os
import re
import struct
from dataclasses import dataclass, replace

from elftools.elf.elffile import ELFFile

from tests.support.stand_in import control, hooks
from tests.support.stand_in.streams import Streams
from workbench import ptx
from workbench.core import targets
from workbench.devices import occupancy
from workbench.devices.cpu import layout
from workbench.devices.cpu.context import Context, KernelCall, LoadedModule
from workbench.devices.cpu.regions import Region, address_of
from workbench.devices.wire import Binary, Entry
from workbench.host.cudart.memory import FIRST_DEVICE_SLOT
from workbench.system import cache

INVALID_VALUE, OUT_OF_MEMORY, NO_KERNEL_IMAGE, NOT_FOUND = 1, 2, 209, 500
OUT_OF_RESOURCES, TOO_LARGE = 701, 720
_STATUS_OF_FAULT = {"out-of-bounds": 700, "assert": 710, "misaligned-access": 716}
_LAUNCH_FAILURE = 719

_HOST_SLOT, _HOST_BYTES = layout.LAST_HOST_SLOT, 16 << 30
_FIXED_NOREPLACE, _NO_RESERVE = 0x100000, 0x4000
_REGISTER_COUNT = 0x2F  # EIATTR_REGCOUNT in `.nv.info`
_USUAL_REGISTERS = 32


class Failure(Exception):
    def __init__(self, status):
        self.status = status


class DeviceMemory(Region):
    """An allocation, with a page on either side for the CPU device's vector loads."""

    def __init__(self, start, size, initial=b""):
        self._memory = mmap.mmap(-1, size + 2 * mmap.PAGESIZE)
        super().__init__(start=start, size=size, address=address_of(self._memory) + mmap.PAGESIZE)
        ctypes.memmove(self.address, initial, len(initial))


@dataclass(eq=False)
class Module:
    loaded: LoadedModule
    variables: dict
    symbols: set
    registers: dict

    @property
    def code(self):
        return self.loaded.code


@dataclass(eq=False)
class Function:
    module: Module
    entry: Entry
    most_dynamic_shared: int

    @property
    def registers(self):
        return self.module.registers.get(self.entry.symbol, _USUAL_REGISTERS)

    @property
    def parameters(self):
        return self.module.code.functions[self.entry.symbol].parameters


class GpuContext:
    def __init__(self, model):
        self.model, self.target = model, targets.named(f"sm_{model.version}")
        self.streams = Streams()
        self.sticky = 0
        self.clock = 0.0
        """The seconds that kernels have taken, which is what events record."""
        self._cpu = Context(first_slot=FIRST_DEVICE_SLOT)
        self._blocks, self._spare_slots = self._cpu.regions, []
        self._allocated = {}
        self._host_end = self._host_start = _map_host_memory()
        self._cpu.add(Region(start=self._host_start, size=_HOST_BYTES, address=self._host_start))
        self._host_sizes = {}
        self._printed = ""
        control.publish_context(0)

    @property
    def total_bytes(self):
        return control.settings().get("memory", self.model.memory)

    @property
    def free_bytes(self):
        return max(self.total_bytes - sum(control.contexts().values()), 0)

    def allocate(self, size):
        if size > self.free_bytes:
            raise Failure(OUT_OF_MEMORY)
        slot = self._spare_slots.pop() if self._spare_slots else self._cpu.new_slot()
        block = self._blocks[slot] = DeviceMemory(
            layout.slot_start(slot), size, b"\xa5" * min(size, 1 << 20)
        )  # fresh memory is not zeroed
        self._allocated[block.start] = size
        control.publish_context(sum(self._allocated.values()))
        return block.start

    def free(self, address):
        if address not in self._allocated:
            raise Failure(INVALID_VALUE)
        self.streams.finish_all()
        del self._allocated[address], self._blocks[address >> layout.SLOT_SHIFT]
        self._spare_slots.append(address >> layout.SLOT_SHIFT)
        control.publish_context(sum(self._allocated.values()))

    def allocate_on_host(self, size):
        """Pinned memory, which the host and kernels reach at the same address."""
        start, self._host_end = self._host_end, self._host_end + ptx.align(size + 1, mmap.PAGESIZE)
        self._host_sizes[start] = size
        return start

    def free_on_host(self, address):
        self.streams.finish_all()
        if self._host_sizes.pop(address, None) is None:
            raise Failure(INVALID_VALUE)

    def is_pinned(self, address):
        return self._host_start <= address < self._host_end

    def is_on_device(self, address):
        return address >> layout.SLOT_SHIFT >= FIRST_DEVICE_SLOT

    def real(self, address, size):
        """Where some bytes are in this process."""
        if not self.is_on_device(address):
            return address
        block = self._blocks.get(address >> layout.SLOT_SHIFT)
        if not block or not 0 <= address - block.start <= block.size - size:
            raise Failure(INVALID_VALUE)
        return block.address + address - block.start

    def load(self, image):
        """`image` is a cubin or PTX. A cubin's symbols and registers are its own."""
        symbols, registers = None, {}
        if image.startswith(b"\x7fELF"):
            symbols, registers = _read_cubin(image)
            image = hooks.ptx_file(image).read_bytes()
        text = image.decode()
        version = int(re.search(r"\.target sm_(\d+)", text)[1])
        if version > self.model.version or (symbols and version // 10 != self.model.version // 10):
            raise Failure(NO_KERNEL_IMAGE)
        loaded, variables = self._cpu.load(Binary(cache.digest(text), text, b"", {}, {}, {}, {})), {}
        for slot, variable in loaded.variables.items():
            variables[variable.name] = DeviceMemory(
                layout.slot_start(slot), variable.size, loaded.initial_value(variable)
            )
            self._cpu.add(variables[variable.name])
        return Module(loaded, variables, symbols or {*loaded.code.functions, *variables}, registers)

    def unload(self, module):
        self.streams.finish_all()
        for block in module.variables.values():
            del self._blocks[block.start >> layout.SLOT_SHIFT]

    def function(self, module, symbol):
        if symbol not in module.symbols or symbol not in module.code.functions:
            raise Failure(NOT_FOUND)
        entry = Entry.of(module.code, symbol)
        return Function(module, entry, self.target.static_shared_bytes - entry.static_shared_bytes)

    def resident_blocks(self, function, threads, shared_bytes):
        shared_bytes += function.entry.static_shared_bytes
        return min(occupancy.limits(self.target, threads, function.registers, shared_bytes).values())

    def most_threads(self, function):
        fitting = (threads for threads in range(1024, 0, -32) if self.resident_blocks(function, threads, 0))
        return min(next(fitting), function.entry.most_threads or 1024)

    def launch(self, function, geometry, values, stream):
        threads, target = math.prod(geometry.block), self.target
        sizes, most = (*geometry.grid, *geometry.block, threads), (*target.grid, *target.block, target.block_threads)
        is_allowed = all(0 < size <= limit for size, limit in zip(sizes, most, strict=True))
        if not is_allowed or geometry.shared_bytes > function.most_dynamic_shared:
            raise Failure(INVALID_VALUE)
        if threads > self.most_threads(function):
            raise Failure(OUT_OF_RESOURCES)
        room = self.model.multiprocessors * self.resident_blocks(function, threads, geometry.shared_bytes)
        if geometry.cooperative and geometry.blocks > room:
            raise Failure(TOO_LARGE)
        work = self.streams.queue(stream, lambda: self._run(function, geometry, values))
        if os.environ.get("CUDA_LAUNCH_BLOCKING") == "1" or control.settings().get("blocking"):
            self.wait(work)

    def wait(self, *work):
        """Without arguments, waits for everything. What kernels have printed appears only now."""
        self.streams.finish(*work) if work else self.streams.finish_all()
        printed, self._printed = self._printed, ""
        os.write(1, printed.encode())
        if self.sticky:
            raise Failure(self.sticky)

    def _run(self, function, geometry, values):
        if self.sticky:
            return
        module = self._at_clock_rate(function.module.loaded)
        outcome = self._cpu.launch(KernelCall(module, function.entry.symbol, geometry, values))
        self.clock += outcome.samples[0]
        self._printed += outcome.stdout
        if outcome.fault:
            self.sticky = _STATUS_OF_FAULT.get(outcome.fault.group, _LAUNCH_FAILURE)

    def _at_clock_rate(self, module):
        """The module with a `clock64` that counts this GPU's cycles. The CPU device's counts nanoseconds."""
        megahertz = round(self.model.kilohertz / 1000 * control.settings().get("clock_share", 1))
        scaled = rf"\g<0> mul.lo.u64 \1, \1, {megahertz}; div.u64 \1, \1, 1000;"
        text, count = re.subn(r"mov\.u64\s+(%\w+), %clock64;", scaled, module.binary.ptx)
        return replace(module, binary=replace(module.binary, key=cache.digest(text), ptx=text)) if count else module


def _read_cubin(image):
    """Its symbols, and the registers of each kernel."""
    cubin = ELFFile(io.BytesIO(image))
    names = [symbol.name for symbol in cubin.get_section_by_name(".symtab").iter_symbols()]
    section = cubin.get_section_by_name(".nv.info")
    data, offset, registers = section.data() if section else b"", 0, {}
    while offset < len(data):
        form, attribute, size = struct.unpack_from("<BBH", data, offset)
        if attribute == _REGISTER_COUNT:
            symbol, count = struct.unpack_from("<II", data, offset + 4)
            registers[names[symbol]] = count
        offset += 4 + (size if form == 4 else 0)
    return set(names), registers


def _map_host_memory():
    start, map_at = layout.slot_start(_HOST_SLOT), ctypes.CDLL(None).mmap
    map_at.restype = ctypes.c_void_p
    flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | _FIXED_NOREPLACE | _NO_RESERVE
    first, size = start - mmap.PAGESIZE, _HOST_BYTES + 2 * mmap.PAGESIZE
    mapped = map_at(ctypes.c_void_p(first), ctypes.c_size_t(size), 3, flags, -1, ctypes.c_long(0))
    assert mapped == first
    return start
