"""Counts a program's launches, each before it runs and on a private copy of the device's memory."""

import itertools
import logging
import mmap
from collections.abc import Hashable
from dataclasses import replace

from workbench.devices.counts import Counts
from workbench.devices.cpu.context import Context, KernelCall
from workbench.devices.cpu.regions import address_of
from workbench.devices.cpu.translate.variants import Variant
from workbench.devices.wire import MARGIN
from workbench.errors import WorkbenchError
from workbench.host.channel import Channel
from workbench.host.events import Profiled, Profiling
from workbench.measure.profile import Subject
from workbench.system import serving
from workbench.system.machine import MAP_NORESERVE

_MOST_OF_A_SHAPE = 32  # launches with different arguments that are counted; further ones share the last one's profile

_log = logging.getLogger(__name__)


class Profiler:
    def __init__(self, settings: Profiling, context: Context, channel: Channel) -> None:
        self._settings, self._context, self._channel = settings, context, channel
        self._known: dict[Hashable, dict[bytes, int]] = {}
        self._numbers = itertools.count()

    def send(self, call: KernelCall, name: str, subject: Subject) -> None:
        """Tells the notebook's process the profile of the launch that comes next, unless that launch will fail."""
        known = self._known.setdefault((call.module, call.symbol, call.geometry), {})
        arguments = b"".join(call.values)
        if arguments in known or len(known) == _MOST_OF_A_SHAPE:
            serving.notify(Profiled(known.get(arguments, max(known.values())), None))
        elif counts := self._count(call, Variant.TRAFFIC):
            if self._settings.counts_branches and (literal := self._count(call, Variant.BRANCHES)):
                counts = counts.with_branches(literal)
            code = call.module.binary.machine_code
            kernel = code.kernels.get(call.symbol) if code else None
            profile = subject.profile(name, call.geometry, counts, kernel.resources if kernel else None)
            serving.notify(Profiled(known.setdefault(arguments, next(self._numbers)), profile))

    def _count(self, call: KernelCall, variant: Variant) -> Counts | None:
        base, regions = address_of(self._channel.memory), list(self._context.regions.values())
        size = max((region.address + region.size - base for region in regions), default=0) + MARGIN
        # Only the pages that the sample writes are copied.
        with mmap.mmap(self._channel.descriptor, size, mmap.MAP_PRIVATE | MAP_NORESERVE) as private:
            shift = address_of(private) - base
            copies = [replace(region, address=region.address + shift) for region in regions]
            try:
                return self._context.count(call, variant, self._settings.most_blocks, copies).counts
            except WorkbenchError as error:  # the launch itself will say why
                _log.info("a launch cannot be counted: %s", error)
                return None
