"""Turns a profile's worst counts into sentences.

Each adviser says what work its change would save, and the model says what that would gain on the profile's GPU.
"""

import itertools
import math
import statistics
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from workbench.core.languages import Terms
from workbench.core.text import plural
from workbench.devices.counts import BANKS, LINE, SECTOR, Accesses, SourceLine, WorstRequest
from workbench.measure import model
from workbench.measure.model import Demand

if TYPE_CHECKING:
    from workbench.measure.profile import Profile

_MOST = 4
_LEAST_GAIN = 1.05
_WASTEFUL = 1.5  # times the least that would do
_REUSE = 4  # the uses of one load that a small tile of registers gives
_SHORTEST_WARP = 50  # instructions; work is not worth spreading thinner


@dataclass(frozen=True)
class Advice:
    topic: str
    file: str
    line: int
    message: str
    help: str
    cycles: float
    """The GPU's cycles that following it should save."""
    accesses: Accesses | None = None
    """The accesses that the advice is about, if their worst request is worth a drawing."""
    gain: float = 1
    """How many times as fast the launch should then be."""
    gpu: str = ""

    @property
    def expectation(self) -> str:
        if self.gain < _LEAST_GAIN:
            return f"little gain on the {self.gpu} at this size, where launching takes most of the time"
        return f"about {float(f'{self.gain:.2g}'):,g} times as fast on the {self.gpu}"


def of(profile: "Profile") -> list[Advice]:
    advisers = (
        *(_coalescing, _conflicts, _constants, _rereading, _reloading, _contention, _local),
        *(_idle_threads, _small_grid, _divergence, _division, _barriers, _fp64),
    )
    found = sorted((each for adviser in advisers for each in adviser(profile)), key=lambda advice: -advice.cycles)
    least = (1 - 1 / _LEAST_GAIN) * (profile.cost - model.LAUNCH_SECONDS) * profile.gpu.hertz
    distinct: dict[object, Advice] = {}
    for advice in found:
        distinct.setdefault((advice.topic, advice.file, advice.line), advice)
    return [advice for advice in distinct.values() if advice.cycles >= least][:_MOST]


def _at(
    profile: "Profile",
    topic: str,
    place: SourceLine,
    what: str,
    help: str,
    improved: Demand,
    drawn: Accesses | None = None,
) -> Advice:
    """Advice whose message starts with its line, under the number that the editor's gutter shows."""
    source = next((source for source in profile.sources if source.name == place[0]), None)
    where = f"line {place[1] + source.first_line - 1}" if source else "a library's code"
    if source not in (None, profile.sources[0]):
        where += f" of {place[0]}"
    return _advice(profile, topic, place, f"{where} {what}", help, improved, drawn)


def _advice(
    profile: "Profile",
    topic: str,
    place: SourceLine,
    message: str,
    help: str,
    improved: Demand,
    drawn: Accesses | None = None,
) -> Advice:
    before, after, gpu = profile.cost, improved.seconds, profile.gpu
    return Advice(topic, *place, message, help, (before - after) * gpu.hertz, drawn, before / after, gpu.name)


def _demand(profile: "Profile") -> Demand:
    return profile.estimate().demand


def _busiest(profile: "Profile", counter: str) -> SourceLine:
    return max(profile.places, key=lambda place: getattr(profile.places[place], counter), default=("", 0))


def _l1_share(profile: "Profile", accesses: Iterable[Accesses], wavefronts: float = 0) -> float:
    """The share of L1's work that goes if some accesses go, or if they take only so many `wavefronts`."""
    saved = 0.0
    for each in accesses:
        left = each._replace(wavefronts=round(wavefronts), requests=each.requests if wavefronts else 0)
        saved += model.l1_cycles(each, profile.gpu) - model.l1_cycles(left, profile.gpu)
    return saved / max(_demand(profile).busy["L1"], 1)


def _is_wasteful(accesses: Accesses) -> bool:
    """Whether the accesses move far more than they use. A warp that asks for only a few values does not count."""
    return (
        bool(accesses.worst) and accesses.units >= _WASTEFUL * accesses.ideal and accesses.cells > 2 * accesses.requests
    )


def _merged(profile: "Profile", space: str, wasteful: bool = False) -> Iterator[Accesses]:
    """Yields the accesses merged by line and verb, each with the worst request of the most wasteful."""
    groups: defaultdict[object, list[Accesses]] = defaultdict(list)
    for each in profile.counts.accesses:
        if each.space == space and (not wasteful or _is_wasteful(each)):
            groups[each.place, each.verb].append(each)
    for group in groups.values():
        names = ("requests", "lanes", "units", "ideal", "cells", "bytes", "wavefronts", "turns", "first_reads", "lines")
        worst = max(group, key=lambda each: each.units - each.ideal)
        sums: dict[str, Any] = {name: sum(getattr(each, name) for each in group) for name in names}
        yield worst._replace(**sums)


def _spacing(witness: WorstRequest, t: Terms) -> str:
    """A clause that says how the addresses of a request lie in their array."""
    pairs = itertools.pairwise(sorted(witness.offsets.items()))
    steps = [(after - before) / (second - first) for (first, before), (second, after) in pairs]
    moving = [step for step in steps if step]
    if not moving or moving.count(step := statistics.mode(moving)) < 0.6 * len(moving):
        return f"a {t.warp}'s {t.thread}s are scattered over {witness.array}"
    count, rest = divmod(abs(step), witness.element_size)
    distance = f"{abs(step):,.0f} bytes" if rest or count == 1 else f"{count:,.0f} elements"
    if abs(step) <= witness.size:
        return f"a {t.warp}'s {t.thread}s fall into separate runs of {witness.array}"
    return f"neighbouring {t.thread}s are {distance} apart in {witness.array}"


def _coalescing(profile: "Profile") -> Iterator[Advice]:
    t, demand = profile.terms, _demand(profile)
    wasteful = list(_merged(profile, "global", wasteful=True))
    needed = SECTOR * sum(each.ideal for each in profile.counts.accesses if each.space == "global")
    unused_share = 1 - needed / max(demand.misses.memory_bytes, 1)
    for each in wasteful:
        assert each.worst
        what = (
            f"uses {each.bytes / each.units:.2g} of every {SECTOR} bytes that it {each.verb}: {_spacing(each.worst, t)}"
        )
        help = f"let neighbouring {t.thread}s take neighbouring elements, or reorder the data through {t.shared} memory"
        from_l2 = each.first_reads if each.verb == "loads" else each.lines * LINE // SECTOR
        improved = demand.less(
            L1=_l1_share(profile, [each], max(each.ideal / 4, each.requests)),
            L2=SECTOR * (from_l2 - each.ideal) / max(demand.misses.l2_bytes, 1),
            memory=unused_share * each.units / sum(other.units for other in wasteful),
        )
        yield _at(profile, "coalescing", each.place, what, help, improved, each)


def _conflicts(profile: "Profile") -> Iterator[Advice]:
    t = profile.terms
    for each in _merged(profile, "shared", wasteful=True):
        assert each.worst
        takes = f"{each.units / each.requests:.3g} wavefronts where {each.ideal / each.requests:.2g} would do"
        what = f"has bank conflicts, and takes {takes}: {_spacing(each.worst, t)}"
        help = f"there are {BANKS} banks of 4 bytes; pad each row by one element, or index by {t.thread_index} directly"
        improved = _demand(profile).less(L1=_l1_share(profile, [each], each.ideal))
        yield _at(profile, "bank conflicts", each.place, what, help, improved, each)


def _constants(profile: "Profile") -> Iterator[Advice]:
    t = profile.terms
    for each in _merged(profile, "constant", wasteful=True):
        what = f"reads constant memory at {each.cells / each.requests:.0f} addresses in a {t.warp}, one after another"
        help = f"constant memory suits a value that all {t.thread}s read; keep this table in {t.shared} memory"
        improved = _demand(profile).less(L1=_l1_share(profile, [each], each.ideal))
        yield _at(profile, "constant memory", each.place, what, help, improved)


def _with_fewer_loads(profile: "Profile", loads: list[Accesses], **shares: float) -> Demand:
    """The demand if each of some loads served several uses. What conflicts add to them is another advice's."""
    gone = 1 - 1 / _REUSE
    instructions = gone * sum(each.requests for each in loads) / max(profile.total.instructions, 1)
    plain = (each._replace(wavefronts=each.ideal if each.space == "shared" else each.requests) for each in loads)
    return _demand(profile).less(
        L1=gone * _l1_share(profile, plain), instructions=instructions, own=instructions, **shares
    )


def _rereading(profile: "Profile") -> Iterator[Advice]:
    t, missed = profile.terms, _demand(profile).misses
    loads = [each for each in _merged(profile, "global") if each.verb == "loads"]
    times = SECTOR * sum(each.ideal for each in loads) / max(profile.counts.read_bytes, 1)
    if times >= _REUSE and profile.total.shared_requests < profile.total.global_requests:  # it has no tiles yet
        fetches = SECTOR * sum(each.units for each in loads) / max(profile.counts.read_bytes, 1)
        what = f"loads the same data again and again: {t.warp}s fetch each sector of the input {fetches:,.0f} times"
        help = f"load a tile into {t.shared} memory or registers once, and let each {t.thread} compute several results"
        gone, total = 1 - 1 / _REUSE, profile.total
        improved = _with_fewer_loads(
            profile,
            loads,
            waiting=gone * total.global_requests / (total.global_requests + total.local_requests),
            L2=gone * (1 - (profile.bytes + missed.local_l2_bytes) / max(missed.l2_bytes, 1)),
            memory=gone * (1 - (profile.bytes + missed.local_memory_bytes) / max(missed.memory_bytes, 1)),
        )
        yield _at(profile, "reuse", max(loads, key=lambda each: each.ideal).place, what, help, improved)


def _reloading(profile: "Profile") -> Iterator[Advice]:
    """Yields advice on a tile in shared memory that is loaded anew for nearly every operation."""
    t, shared = profile.terms, list(_merged(profile, "shared"))
    loads = [each for each in shared if each.verb == "loads"]
    lanes, stored = (sum(each.lanes for each in shared if each.verb == verb) for verb in ("loads", "stores"))
    if profile.flops and lanes >= _REUSE * stored > 0 and (ratio := lanes / (profile.flops / 2)) >= 0.5:
        what = f"makes {ratio:.2g} loads from {t.shared} memory for each multiply-add, which take longer than it does"
        help = f"let each {t.thread} compute several results, such as 4 by 4, from values that it keeps in registers"
        place = max(loads, key=lambda each: each.requests).place
        yield _at(profile, "register reuse", place, what, help, _with_fewer_loads(profile, loads))


def _contention(profile: "Profile") -> Iterator[Advice]:
    t, turns = profile.terms, max(profile.total.atomic_turns, 1)
    for each in (*_merged(profile, "global"), *_merged(profile, "shared")):
        if each.verb != "updates":
            continue
        if each.lanes >= 4 * each.cells and each.turns >= 4 * each.requests:
            what = (
                f"has {each.lanes / each.cells:.0f} {t.thread}s of a {t.warp} update one address, and they take turns"
            )
        elif each.space == "global" and profile.counts.hottest_sector >= max(profile.warps, each.requests / 2):
            what = f"makes {each.turns:,} atomic updates of a few addresses, and they take turns"
        else:
            continue
        help = f"combine their values first, by shuffles or in {t.shared} memory, and let one {t.thread} do the atomic"
        yield _at(
            profile, "atomics", each.place, what, help, _demand(profile).less(atomics=31 / 32 * each.turns / turns)
        )


def _local(profile: "Profile") -> Iterator[Advice]:
    t, demand, accesses = profile.terms, _demand(profile), list(_merged(profile, "local"))
    if not accesses:
        return
    worst = max(accesses, key=lambda each: each.units)
    what = f"uses {t.local} memory, which is as far away as global memory"
    help = "an array stays in registers only if all its indices are constants; `#pragma unroll` can make them so"
    if worst.verb in ("spills", "reloads"):
        what = f"spills registers to {t.local} memory"
        help = "keep fewer values alive at once, or allow more registers with `__launch_bounds__`"
    requests = profile.total.local_requests
    instructions = requests / max(profile.total.instructions, 1)
    improved = demand.less(
        L1=_l1_share(profile, accesses),
        L2=demand.misses.local_l2_bytes / max(demand.misses.l2_bytes, 1),
        memory=demand.misses.local_memory_bytes / max(demand.misses.memory_bytes, 1),
        waiting=requests / (requests + profile.total.global_requests),
        instructions=instructions,
        own=instructions,
    )
    yield _at(profile, "local memory", worst.place, what, help, improved)


def _without_idle_lanes(profile: "Profile", active: float) -> Demand:
    idle = 1 - active / 32
    return _demand(profile).less(instructions=idle, arithmetic=idle, own=idle, waiting=idle, L1=idle)


def _idle_threads(profile: "Profile") -> Iterator[Advice]:
    t, demand, place = profile.terms, _demand(profile), _busiest(profile, "instructions")
    threads, warps = math.prod(profile.geometry.block), demand.residents.warps_each
    active = profile.total.thread_instructions / max(profile.total.instructions, 1)
    if (excess := demand.longest_share * profile.warps) >= 8:
        what = f"leaves most {t.thread}s idle: one {t.warp} does {excess:,.0f} times the work of the average"
        help = f"give each {t.thread} an equal part of the work, as by indexing with {t.thread_index}"
        improved = replace(_without_idle_lanes(profile, active), longest_share=1 / profile.warps)
        yield _at(profile, "idle threads", place, what, help, improved)
    elif (fill := threads / warps / 32) <= 0.75:
        message = f"a {t.block} of {plural(threads, t.thread)} leaves {1 - fill:.0%} of its lanes idle"
        improved = replace(_without_idle_lanes(profile, 32 * fill), blocks=math.ceil(demand.blocks * fill))
        if improved.blocks < demand.blocks:
            improved = replace(improved, longest_share=demand.longest_share * demand.blocks / improved.blocks)
            help = f"a {t.warp} has 32 {t.thread}s, so make a {t.block} a multiple of that, such as 256"
            yield _advice(profile, "idle threads", place, message, help, improved)


def _small_grid(profile: "Profile") -> Iterator[Advice]:
    t, gpu, geometry = profile.terms, profile.gpu, profile.geometry
    room = profile.estimate().most_resident_blocks * gpu.multiprocessors
    blocks = min(room, geometry.blocks * profile.total.instructions // (_SHORTEST_WARP * profile.warps))
    if blocks < 2 * geometry.blocks:
        return
    spread = _demand(replace(profile, geometry=geometry._replace(grid=(blocks, 1, 1))))
    improved = replace(spread, longest_share=spread.longest_share * geometry.blocks / blocks)
    grid = f"a {t.grid} of {plural(geometry.blocks, t.block)}"
    message = f"{grid} is too small for the {gpu.name}, whose {gpu.multiprocessors} multiprocessors hold {room:,}"
    help = f"launch more {t.block}s, and give each {t.thread} less to do"
    yield _advice(profile, "small grid", _busiest(profile, "instructions"), message, help, improved)


def _divergence(profile: "Profile") -> Iterator[Advice]:
    t, total, place = profile.terms, profile.total, _busiest(profile, "divergent_branches")
    line, active = profile.places.get(place, total), total.thread_instructions / max(total.instructions, 1)
    if line.divergent_branches >= 0.2 * line.branches > 0 and active < 28:
        what = f"splits a {t.warp} {line.divergent_branches / line.branches:.0%} of the time"
        what += f", and the kernel's average instruction has {active:.0f} of 32 {t.thread}s active"
        help = f"let neighbouring {t.thread}s take the same path, so that whole {t.warp}s work or rest"
        idle = 1 - active / 32
        improved = _demand(profile).less(instructions=idle, arithmetic=idle, own=idle, L1=idle)
        yield _at(profile, "divergence", place, what, help, improved)


def _division(profile: "Profile") -> Iterator[Advice]:
    for place, line in profile.places.items():
        if (share := line.division_instructions / max(profile.total.instructions, 1)) >= 0.2:
            what = f"divides integers by a variable, which takes about {share:.0%} of the kernel's instructions"
            help = "use a constant, a mask or a shift, or index so that no division is needed"
            improved = _demand(profile).less(instructions=share, arithmetic=share, own=share)
            yield _at(profile, "division", place, what, help, improved)


def _barriers(profile: "Profile") -> Iterator[Advice]:
    t, total = profile.terms, profile.total
    if total.barriers >= 4 * profile.warps and total.instructions < 20 * total.barriers:
        what = f"has each {t.warp} wait at a barrier every {total.instructions / total.barriers:.0f} instructions"
        help = f"give each {t.thread} more work between barriers; within a {t.warp}, shuffles need none"
        # The gain is that of twice the work between two barriers.
        improved = _demand(profile).less(instructions=0.5, arithmetic=0.5, own=0.5, L1=0.5)
        yield _at(profile, "barriers", _busiest(profile, "barriers"), what, help, improved)


def _fp64(profile: "Profile") -> Iterator[Advice]:
    gpu = profile.gpu
    if (
        profile.total.fp64_flops
        and profile.target_is_modelled
        and (slower := gpu.peaks["FP32"] / gpu.peaks["FP64"]) > 4
    ):
        what = f"computes in `double`, which on the {gpu.name} is {slower:.0f} times as slow as `float`"
        help, improved = "if `float` will do, write its literals as `0.5f`", _demand(profile).less(arithmetic=1)
        yield _at(profile, "FP64", _busiest(profile, "fp64_flops"), what, help, improved)
