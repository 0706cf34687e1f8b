#include "order.h"

#include "../findings.h"

namespace {

using Fence = LaunchHistory::Fence;
using Turn = LaunchHistory::Turn;

constexpr u64 NO_BLOCK = ~0ul >> 1;

WarpHistory& history_of(const Warp& warp) { return warp.core->history->warps[warp.number]; }

LaunchHistory& launch_of(const Core& core) { return *core.history->launch; }

Time tick(const Core& core) { return ++launch_of(core).now; }

List<LaunchHistory> histories; // by core

// Whether a fence up to `heard` made an access of this turn visible.
bool is_published(const LaunchHistory& launch, Record access, const Turn& turn, bool to_own_block, Time heard) {
    Time time = time_of(access), relayed = ~0ul;
    u32 warp = thread_of(access) / WARP, lane = thread_of(access) % WARP;
    if (turn.is_last && &turn != &launch.turns.last()) heard = minimum(heard, (&turn)[1].time);
    const List<Fence>& fences = launch.fences;
    for (const Fence* fence = fences.after(time); fence != fences.end() && fence->time <= heard; ++fence) {
        if (fence->block != turn.block) continue;
        bool by_warp = fence->warp == warp && (time < fence->synchronized || fence->lanes >> lane & 1);
        if (time >= fence->barrier && !by_warp && fence->heard < relayed) continue;
        if (to_own_block || !fence->within_block) return true;
        relayed = minimum(relayed, fence->time); // a wider fence, by a thread that hears of this one, will do
    }
    return false;
}

// After lanes have met, each knows what any of them knew.
void share_fences(const Core& core, WarpHistory* warps, u32 count, Mask lanes) {
    if (!launch_of(core).fences.size) return;
    Time heard = 0, announced = 0;
    for (WarpHistory* warp = warps; warp < warps + count; ++warp)
        for (int lane : LanesOf{lanes}) {
            heard = maximum(heard, warp->heard[lane]);
            announced = maximum(announced, warp->announced[lane]);
        }
    for (WarpHistory* warp = warps; warp < warps + count; ++warp)
        for (int lane : LanesOf{lanes}) {
            warp->heard[lane] = heard;
            warp->announced[lane] = announced;
        }
}

void meet_partly(WarpHistory& warp, Mask lanes, Time now) {
    Lanes<Time> known = 0, row;
    for (int lane : LanesOf{lanes}) {
        memcpy(&row, warp.met[lane], sizeof row);
        known = maximum(known, row);
    }
    known = select(lanes, Lanes<Time>(warp.partly_synchronized = now), known);
    for (int lane : LanesOf{lanes})
        memcpy(warp.met[lane], &known, sizeof known);
}

void forget_launch() {
    free(histories.items->global);
    for (LaunchHistory& history : histories) {
        history.turns.release();
        history.fences.release();
        history.global = nullptr;
    }
    shadow_pool.reclaim();
}

bool is_grid_counter(const Region& region) { return region.start >> SLOT_SHIFT == GRID_SLOT; }

} // namespace

bool comes_after(const Warp& warp, int lane, Record earlier, bool in_shared) {
    LaunchHistory& launch = launch_of(*warp.core);
    const BlockHistory& block = *warp.core->history;
    const WarpHistory& own = history_of(warp);
    Time time = time_of(earlier);
    bool is_current = time >= launch.turns.last().time;
    if (time < block.start && own.heard[lane] <= time) return false;
    const Turn& turn = is_current ? launch.turns.last() : launch.turn_at(time);
    bool same_block = turn.block == warp.core->block;
    if (same_block) {
        if (time < block.ordered[in_shared] || thread_of(earlier) == warp.number * WARP + lane) return true;
        if (time < own.knows[thread_of(earlier) / WARP]) return true;
        if (thread_of(earlier) / WARP == warp.number) {
            if (time < own.synchronized) return true;
            if (time < own.partly_synchronized && time < own.met[lane][thread_of(earlier) % WARP]) return true;
        }
    }
    return own.heard[lane] > time && is_published(launch, earlier, turn, same_block, own.heard[lane]);
}

// A grid's barrier passes on only whole rounds. A block that is a round ahead would otherwise seem to be heard.
void acquire(Warp& warp, int lane, const Region& region, Shadow& shadow, u64 cell) {
    Time passed_on =
        is_grid_counter(region) ? launch_of(*warp.core).grid_passed : time_of(shadow.get(Shadow::RELEASE, cell));
    if (passed_on < launch_of(*warp.core).start) return;
    WarpHistory& own = history_of(warp);
    own.heard[lane] = maximum(own.heard[lane], passed_on);
    own.announced[lane] = maximum(own.announced[lane], passed_on);
}

void release(Warp& warp, int lane, const Region& region, Shadow& shadow, u64 cell) {
    LaunchHistory& launch = launch_of(*warp.core);
    Time announced = history_of(warp).announced[lane];
    if (is_grid_counter(region)) {
        launch.grid_arriving = maximum(launch.grid_arriving, announced);
        if (++launch.grid_arrivals % grid_size(*warp.core->launch) == 0) launch.grid_passed = launch.grid_arriving;
    } else if (announced) {
        Record& passed_on = shadow.need(Shadow::RELEASE)[cell];
        passed_on = maximum(passed_on, record_at(announced));
    }
}

// A run that does not start at block 0 continues the last. But a fence may be heard of by way of the blocks that ran
// unobserved in between, so after one the earlier blocks are forgotten.
void RaceChecker::launch_starts(LaunchState& launch) {
    histories.grow_to(launch.cores);
    const LaunchHistory& first = *histories.items;
    bool has_gap = launch.first_block != first.end_block;
    if (launch.first_block && !(has_gap && first.fences.size)) return;
    forget_launch();
    Time start = 0;
    for (const LaunchHistory& history : histories)
        start = maximum(start, history.now + 1);
    if (start >> (63 - TIME_SHIFT)) {
        shadow_pool.forget();
        start = 1;
    }
    auto* global = static_cast<Shadow*>(calloc(slot_count(launch), sizeof(Shadow)));
    for (LaunchHistory& history : histories) {
        history = {start, start, .global = global};
        history.turns.add({start, NO_BLOCK}); // which takes another core's early records
    }
}

void RaceChecker::launch_ends(LaunchState& launch) {
    histories.items->end_block = *launch.progress;
    if (has_faulted(launch) || *launch.progress == grid_size(launch)) forget_launch();
}

void RaceChecker::attach(Core& core, u32 warp_count) {
    core.history = static_cast<BlockHistory*>(calloc(1, sizeof(BlockHistory) + warp_count * sizeof(WarpHistory)));
    core.history->warp_count = warp_count;
    core.history->launch = histories.items + core.number;
}

void RaceChecker::detach(Core& core) {
    core.history->postponed.release();
    free(core.history);
    core.history = nullptr;
}

void RaceChecker::block_starts(Core& core) {
    LaunchHistory& launch = launch_of(core);
    BlockHistory& block = *core.history;
    block_resumes(core);
    block.start = launch.now;
    block.ordered[0] = block.ordered[1] = block.barrier = tick(core);
    block.barrier_site = NO_SITE;
    block.only_reading = false;
    if (launch.fences.size) memset(block.named, 0, sizeof block.named);
    for (u32 i = 0; launch.fences.size && i < block.warp_count; ++i) {
        memset(block.warps[i].heard, 0, sizeof(Time[WARP]));
        memset(block.warps[i].announced, 0, sizeof(Time[WARP]));
    }
}

void RaceChecker::block_resumes(Core& core) {
    if (launch_of(core).turns.last().block != core.block) launch_of(core).turns.add({tick(core), core.block});
    core.history->first_new_warning = core.launch->warning_count;
}

void RaceChecker::block_ends(Core& core) { launch_of(core).turns.last().is_last = true; }

void RaceChecker::barrier_opens(Core& core, Site site) {
    BlockHistory& block = *core.history;
    block.barrier = tick(core);
    block.barrier_site = site;
    if (core.fenced & GLOBAL_MEMORY) block.ordered[0] = block.barrier;
    if (core.fenced & SHARED_MEMORY) {
        block.ordered[1] = block.barrier;
        block.only_reading = true;
        block.postponed.size = 0;
    }
    share_fences(core, block.warps, block.warp_count, ALL);
    while (block.first_new_warning < core.launch->warning_count)
        core.launch->warnings[block.first_new_warning++].barrier_after = site;
}

void RaceChecker::named_barrier_reached(Warp& warp, Mask, Site, u32 name) {
    NamedArrivals& arrivals = warp.core->history->named[name];
    const WarpHistory& own = history_of(warp);
    for (int i = 0; i < WARP; ++i) {
        arrivals.knows[i] = maximum(arrivals.knows[i], own.knows[i]);
        arrivals.heard = maximum(arrivals.heard, own.heard[i]);
        arrivals.announced = maximum(arrivals.announced, own.announced[i]);
    }
    arrivals.knows[warp.number] = tick(*warp.core);
}

void RaceChecker::named_barrier_opens(Core& core, u32 name, u32 waiting) {
    NamedArrivals& arrivals = core.history->named[name];
    for (int number : LanesOf{waiting}) {
        WarpHistory& own = core.history->warps[number];
        for (int i = 0; i < WARP; ++i) {
            own.knows[i] = maximum(own.knows[i], arrivals.knows[i]);
            own.heard[i] = maximum(own.heard[i], arrivals.heard);
            own.announced[i] = maximum(own.announced[i], arrivals.announced);
        }
    }
    arrivals = {};
}

// Planes are given back only at the launch's end, so they are kept if they fit.
void RaceChecker::region_renewed(Warp& warp, const Region& region) {
    Shadow& shadow = launch_of(*warp.core).global[region.start >> SLOT_SHIFT];
    if (shadow.cells != region.size >> shadow.shift) shadow = {};
    for (Record* plane : shadow.planes)
        if (plane) memset(plane, 0, shadow.cells * sizeof(Record));
}

// Named lanes that are on another path count as present: each path runs up to its `__syncwarp` first.
void RaceChecker::warp_synchronizes(Warp& warp, Mask active, const Lanes<u32>& members) {
    WarpHistory& own = history_of(warp);
    for (Mask group; active; active &= ~group) {
        group = (elements(members)[first_lane(active)] & warp.lanes) | 1u << first_lane(active);
        if (group == warp.lanes)
            own.synchronized = tick(*warp.core);
        else
            meet_partly(own, group, tick(*warp.core));
        share_fences(*warp.core, &own, 1, group);
    }
}

void RaceChecker::fence(Warp& warp, Mask active, bool within_block) {
    WarpHistory& own = history_of(warp);
    Time barrier = warp.core->history->barrier;
    Fence fence{tick(*warp.core), warp.core->block, barrier, own.synchronized, active, u16(warp.number), within_block};
    for (int lane : LanesOf{active}) {
        own.announced[lane] = fence.time;
        fence.heard = maximum(fence.heard, own.heard[lane]);
        for (int other = 0; own.partly_synchronized > barrier && other < WARP; ++other)
            fence.lanes |= (own.met[lane][other] > barrier) << other;
    }
    launch_of(*warp.core).fences.add(fence);
}
