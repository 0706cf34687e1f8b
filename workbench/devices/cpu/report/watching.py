"""Attaches a watch to a launch, and collects what it has seen."""

import ctypes
import mmap

from workbench.devices.cpu import abi
from workbench.devices.cpu.launch import NativeLaunch
from workbench.devices.cpu.regions import address_of
from workbench.devices.watching import LOG_BYTES, Log, Place, Watch


class Watching:
    def __init__(self, launch: NativeLaunch, watch: Watch) -> None:
        self._launch, self._watch = launch, watch
        units = -(-len(watch.addresses) // watch.unit) if watch.unit else 0
        self._counts, self._last = (ctypes.c_uint32 * units)(), (ctypes.c_uint64 * units)()
        self._records, self._payload = mmap.mmap(-1, LOG_BYTES), mmap.mmap(-1, LOG_BYTES)
        self._state = abi.Watch(
            block=-1 if watch.block is None else watch.block,
            start=watch.addresses.start,
            end=watch.addresses.stop,
            warps=watch.warps,
            wants_local_reads=not watch.steps,
            verbs=abi.AccessFlags.WRITES if watch.verb == "write" else abi.AccessFlags.READS,
            unit=watch.unit,
            counts=ctypes.addressof(self._counts) if units else None,
            last=ctypes.addressof(self._last),
            records=address_of(self._records),
            payload=address_of(self._payload),
            capacity=LOG_BYTES,
        )
        launch.state.watch = ctypes.pointer(self._state)

    def log(self) -> Log:
        kernel, state = self._launch.kernel, self._state
        positions = map(kernel.sites.position, kernel.sites.instructions)
        return Log(
            places=[Place(each.start, each.size, each.name, each.symbol) for each in self._launch.allocations],
            lines=[(position[0].name, position[1]) if position else ("", 0) for position in positions],
            segments=kernel.segments.moves if self._watch.warps else (),
            records=self._records[: state.record_count * ctypes.sizeof(abi.TraceRecord)],
            payload=self._payload[: state.payload_size],
            is_cut=state.is_cut,
            counts=bytes(self._counts),
            last_threads=bytes(self._last),
            contents=self._launch.contents(self._watch.addresses) if self._watch.unit else b"",
        )
