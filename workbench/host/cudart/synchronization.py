"""Finds `missing-synchronization`: between streams, between the host and the device, and at a program's exit."""

import mmap

from workbench import ptx
from workbench.devices.cpu.abi import Touch
from workbench.host.channel import Stack
from workbench.host.cudart.footprints import WRITING, Conflict, Footprint, Interval
from workbench.host.cudart.kernels import Kernels
from workbench.host.cudart.memory import Kind
from workbench.host.cudart.ordering import LEGACY, Operation, Ordering
from workbench.host.cudart.watch import PageGuard, pages_around
from workbench.host.server import Server

GROUP = "missing-synchronization"


class SynchronizationChecker:
    def __init__(self, server: Server, kernels: Kernels) -> None:
        self._server, self._kernels, self._prefix = server, kernels, server.plan.spelling
        self._is_on = server.plan.work > 0
        self.ordering = Ordering(server.plan.has_per_thread_streams)
        self.watch = PageGuard(server.channel, self._protectable)

    def issue(self, what: str, stream: int, footprint: Footprint) -> None:
        """Queues the call that is being answered on a stream, and reports a conflict with another."""
        operation = Operation(what, stream, self._server.stack, footprint if self._is_on else Footprint())
        if not (found := self.ordering.issue(operation)):
            return None
        earlier, conflict = found
        if self.ordering.branches & {earlier.stream, operation.stream}:
            advice = "nothing in the graph orders the two; make one node depend on the other"
            return self._report(what, earlier, conflict, f"{earlier.what}, on another branch,", advice)
        advice = (
            f"put both on one stream, or call `{self._prefix}EventRecord` after the first "
            f"and `{self._prefix}StreamWaitEvent` before the second"
        )
        if LEGACY in (earlier.stream, operation.stream):
            advice = f"a non-blocking stream and the default stream do not wait for each other; {advice}"
        return self._report(what, earlier, conflict, f"{earlier.what}, on another stream,", advice)

    def protect(self) -> None:
        """Brings the host's protected pages up to date, before it goes on."""
        self.watch.follow(self.ordering.pending)

    def is_protectable_page(self, address: int) -> bool:
        """Whether a fault at an address can be the watch's doing."""
        mirrors = (mirror.host.start for mirror in self._kernels.mirrors)
        return any(pages[0] <= address < pages[1] for pages in map(self._protectable, (address, *mirrors)) if pages)

    def host_touches(self, start: int, end: int, way: Touch) -> None:
        """Checks an access by the host. Work that it conflicts with is reported once, and then no longer watched."""
        access, flag = Footprint.of([(start, end, way)]), Footprint.of([(start, end, Touch.UPDATE)])
        watched = list(filter(self.watch.follows, reversed(self.ordering.pending)))
        for earlier in watched:  # a host that polls a flag, or shares atomics, orders itself by hand
            if earlier.footprint.signals_to(flag) or earlier.footprint.signals_to(access):
                self.ordering.wait_for_stream(earlier.stream)
                return self.protect()
        found = [(each, conflict) for each in watched if (conflict := each.footprint.conflict_with(access))]
        for earlier, _ in found:
            self.watch.ignore(earlier)
        if found:
            earlier, conflict = found[0]
            is_default = earlier.stream == self.ordering.default_stream
            wait = "DeviceSynchronize()` first" if is_default else "StreamSynchronize` on that stream first"
            advice = f"the host does not wait for it; call `{self._prefix}{wait}"
            self._report("the host", earlier, conflict, earlier.what, advice)
            self.protect()
        return None

    def require_event(self, event: int, recorded: Stack) -> None:
        """Reports that the time of an event is asked for before the host has waited for it."""
        if self._is_on and not self.ordering.has_happened(event):
            self._server.report(
                "warning",
                GROUP,
                f"`{self._prefix}EventElapsedTime` is given an event that may not have happened yet",
                label=f"on a GPU this can return {self._prefix}ErrorNotReady, and no time",
                notes=self._server.lines.note("it was recorded here", recorded),
                help=f"call `{self._prefix}EventSynchronize` on it first",
            )

    def unflushed(self, kernel: str) -> None:
        """Reports, at the launch, that the program has ended with a kernel's output still on the device."""
        if self._is_on:
            self._server.report(
                "warning",
                GROUP,
                f"the program ends without waiting for what {kernel} prints",
                label="on a GPU this output may never appear",
                help=f"call `{self._prefix}DeviceSynchronize()` before `main` returns",
            )

    def _report(self, subject: str, earlier: Operation, conflict: Conflict, other: str, advice: str) -> None:
        verb = "writes" if conflict.later in WRITING else "reads"
        earlier_verb = "writing" if conflict.earlier in WRITING else "reading"
        block = self._kernels.memory.find(conflict.address)
        kind = block.kind if block and block.kind in (Kind.MANAGED, Kind.PINNED) else None
        memory = f"{kind.name.lower()} memory" if kind else f"`{block.name}`" if block and block.variable else "memory"
        self._server.report(
            "warning",
            GROUP,
            f"{subject} {verb} {memory} that {other} may still be {earlier_verb}",
            label=block and f"at byte {conflict.address - block.start:,} of {block.size:,}",
            notes=self._server.lines.note(f"{earlier.what} was queued here", earlier.stack),
            help=advice,
        )

    def _protectable(self, address: int) -> Interval | None:
        block, size = self._kernels.memory.find(address), mmap.PAGESIZE
        if block and block.kind in (Kind.MANAGED, Kind.PINNED) and block.freed is None:
            return pages_around(block.start, block.start + block.size)
        if not (mirror := self._kernels.mirror_at(address)):
            return None
        start, end = mirror.host.start, mirror.host.stop
        if mirror.block.variable:  # managed variables have pages of their own
            return pages_around(start, end)
        return ptx.align(start, size), end - end % size
