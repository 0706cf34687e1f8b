#include "block.h"

#include "async.h"
#include "findings.h"
#include "observers.h"
#include "support.h"

namespace {

constexpr u64 STACK_BYTES = 8 << 20;
constexpr u64 STACK_RESERVE = 2 << 20; // for the frame that finds the limit reached, and the runtime's own
constexpr u64 SHARED_BYTES = 256 << 10;
constexpr u64 ALL_STACKS = BlockRunner::MOST_WARPS * STACK_BYTES;
constexpr u64 ALL_LOCALS = u64(BlockRunner::MOST_WARPS) * WARP * LOCAL_BYTES;
constexpr u64 RUNNER_BYTES = PAGE + ALL_STACKS + ALL_LOCALS + SHARED_BYTES + 2 * PAGE + sizeof(BlockRunner);

// Rounds of fruitless polling before a block gives way to another: many at first, since that costs memory.
constexpr u32 FIRST_PATIENCE = 256, LATER_PATIENCE = 4;

constexpr s64 SHARE_OF_WORK = 1 << 20; // that a core takes at a time, which is also when it hears of a doubt

// The lower bits of a grid's counter are 0 between rounds. A round that is open after a block has ended cannot close.
bool is_grid_stuck(const Core& core) {
    if (!__atomic_load_n(&core.launch->has_finished_block, __ATOMIC_ACQUIRE)) return false;
    const u32* workspace = reinterpret_cast<const u32*>(core.regions[GRID_SLOT].data);
    return __atomic_load_n(&workspace[1], __ATOMIC_RELAXED) << 1;
}

} // namespace

// One mapping, since thousands of blocks may be waiting for each other, and a process may have only 65,530.
BlockRunner& BlockRunner::create(u32 core_number) {
    char* memory = reserve(RUNNER_BYTES);
    mprotect(memory, PAGE, PROT_NONE);
    BlockRunner& runner = *new (memory + RUNNER_BYTES - sizeof(BlockRunner)) BlockRunner;
    runner.number = core_number;
    runner.stacks = memory + PAGE;
    runner.locals = runner.stacks + ALL_STACKS;
    runner.shared_memory = runner.locals + ALL_LOCALS + PAGE;
    return runner;
}

void BlockRunner::destroy() {
    free(own_regions);
    munmap(stacks - PAGE, RUNNER_BYTES);
}

void BlockRunner::begin(LaunchState& next) {
    launch = &next;
    last_region = slot_count(next) - 1;
    own_regions = static_cast<Region*>(realloc(own_regions, next.region_count * sizeof(Region)));
    for (u32 i = 0; i < next.region_count; ++i) {
        own_regions[i] = next.regions[i];
        own_regions[i].written = false;
    }
    regions = next.heap ? next.heap->regions : own_regions;
    memset(shared, 0, sizeof shared);
    for (u32 i = 0; i < next.shared_count; ++i) {
        shared[i + 1] = next.shared[i];
        shared[i + 1].data = shared_memory + reinterpret_cast<u64>(next.shared[i].data);
    }
    u32 threads = next.block[0] * next.block[1] * next.block[2];
    warp_count = (threads + WARP - 1) / WARP;
    for (u32 i = 0; i < warp_count; ++i) {
        Warp& warp = warps[i];
        warp.core = this;
        warp.number = i;
        warp.local = locals + u64(i) * WARP * LOCAL_BYTES;
        Lanes<u32> thread = LANE + i * WARP, row = to<u32>(to<f32>(thread) / f32(next.block[0]));
        Lanes<u32> layer = to<u32>(to<f32>(row) / f32(next.block[1]));
        warp.thread_index[0] = thread - row * next.block[0];
        warp.thread_index[1] = row - layer * next.block[1];
        warp.thread_index[2] = layer;
        warp.lanes = where(thread < threads);
        memset(warp.loaded, 0, sizeof warp.loaded);
        memset(warp.stored, 0, sizeof warp.stored);
    }
    own_work = observed_blocks = 0;
    work_left = next.is_speculative ? &own_work : &next.work_left;
    observers = next.observers;
    events::attach(*this, warp_count);
}

void BlockRunner::detach_observers() {
    events::detach(*this);
    observers = 0;
}

void BlockRunner::end() {
    __atomic_fetch_add(&launch->work_left, own_work, __ATOMIC_RELAXED);
    __atomic_fetch_add(&launch->observed_blocks, observed_blocks, __ATOMIC_RELAXED);
    for (u32 i = 0; i < launch->region_count; ++i)
        if (regions[i].written) __atomic_store_n(&launch->regions[i].written, true, __ATOMIC_RELAXED);
    for (u32 i = 0; i < warp_count; ++i)
        if (warps[i].copies) drop_copies(warps[i]);
    detach_observers();
}

// A fiber takes one warp after another until one of them has to wait, so a kernel without barriers
// needs a single stack.
void BlockRunner::run_warps(FiberContext*, FiberContext* own) {
    BlockRunner& self = *static_cast<BlockRunner*>(own->frame);
    const char* limit = self.stacks + self.started * STACK_BYTES + STACK_RESERVE;
    while (self.started < self.warp_count) {
        Warp& warp = self.warps[self.started++];
        warp.stack_limit = limit;
        warp.local_size = warp.array_count = warp.length = warp.loads = warp.writes[0] = warp.writes[1] = 0;
        warp.at_barrier.absent = warp.at_exchange.absent = 0;
        if (warp.copies) drop_copies(warp);
        self.launch->kernel(warp, warp.waiting_lanes ?: warp.lanes, self.launch->parameters);
        self.progressed = true;
        ++self.finished;
    }
    FiberContext nowhere;
    switch_fiber(&nowhere, self.next());
}

bool BlockRunner::start(u64 index) {
    block = index;
    if (index < launch->grid[0]) {
        block_index[0] = index;
        block_index[1] = block_index[2] = 0;
    } else {
        u64 row = index / launch->grid[0];
        block_index[0] = index % launch->grid[0];
        block_index[1] = row % launch->grid[1];
        block_index[2] = row / launch->grid[1];
    }
    // A GPU leaves rubbish here. Zeros would let a kernel that relies on them pass; these read as NaN or -1.
    if (launch->shared_bytes) memset(shared_memory, 0xff, launch->shared_bytes);
    if (launch->zeroed_shared_bytes) memset(shared_memory, 0, launch->zeroed_shared_bytes);
    started = finished = ready = paused = at_barrier = at_named_barriers = 0;
    if (has_used_names) memset(named, 0, sizeof named);
    has_used_names = false;
    failed = false;
    gathering = {};
    fenced = SHARED_MEMORY | GLOBAL_MEMORY;
    // After a fault, the remaining blocks run only to be counted.
    if (launch->is_out_of_work || has_faulted(*launch)) detach_observers();
    events::block_starts(*this);

    return take_turns(FIRST_PATIENCE);
}

bool BlockRunner::resume() {
    if (launch->is_out_of_work) detach_observers();
    events::block_resumes(*this);
    return take_turns(LATER_PATIENCE);
}

bool BlockRunner::take_turns(u32 patience) {
    for (u32 fruitless = 0; finished < warp_count && !failed;) {
        ready = paused;
        paused = 0;
        progressed = false;
        switch_fiber(&scheduler, next());
        fruitless = progressed ? 0 : fruitless + 1;
        if (fruitless == patience && !failed) return false;
    }
    events::block_ends(*this);
    if (regions[GRID_SLOT].size && !failed) __atomic_store_n(&launch->has_finished_block, true, __ATOMIC_RELEASE);
    if (Observers::need_blocks_in_order(observers)) ++observed_blocks;
    return true;
}

// Warps hand over to each other directly. The scheduler gets a turn only when none can go on.
INLINE const FiberContext* BlockRunner::next() {
    if (started < warp_count) [[unlikely]] {
        // Staggered, or the tops of all stacks would compete for the same cache lines.
        char* top = stacks + (started + 1) * STACK_BYTES - started * 1088;
        return &(warps[started].context = new_fiber(top, run_warps, this));
    }
    if (!ready && at_named_barriers && !paused && !failed) [[unlikely]]
        end_named_waits();
    if (!ready) {
        if (paused || failed || !at_barrier) return &scheduler;
        ready = at_barrier;
        at_barrier = 0;
        released = gathering;
        gathering = {};
        events::barrier_opens(*this, barrier_site);
        fenced = SHARED_MEMORY | GLOBAL_MEMORY;
    }
    const FiberContext* context = &warps[first_lane(ready)].context;
    ready &= ready - 1;
    return context;
}

void BlockRunner::open_if_complete(u32 name) {
    NamedBarrier& barrier = named[name];
    if (!barrier.arrived || barrier.arrived < (barrier.expected ?: (warp_count - finished) * WARP)) return;
    for (int number : LanesOf{barrier.waiting})
        warps[number].released = barrier.gathering;
    events::named_barrier_opens(*this, name, barrier.waiting);
    ready |= barrier.waiting;
    at_named_barriers &= ~barrier.waiting;
    barrier = {};
}

// No warp can go on. A barrier may have been waiting only for some that have exited; if none was, a waiter is woken to
// fail.
void BlockRunner::end_named_waits() {
    for (u32 name = 0; name < NAMED_BARRIERS; ++name)
        open_if_complete(name);
    if (!ready) ready = at_named_barriers & -at_named_barriers;
}

void BlockRunner::abandon(Warp& warp) {
    failed = true;
    if (warp.waiting_lanes) --started;
    FiberContext nowhere;
    switch_fiber(&nowhere, next());
    __builtin_unreachable();
}

void run_out_of_work(Warp& warp) {
    BlockRunner& runner = BlockRunner::of(warp);
    LaunchState& launch = *runner.launch;
    if (launch.is_speculative) {
        runner.own_work += SHARE_OF_WORK;
        s64 left = __atomic_sub_fetch(&launch.work_left, SHARE_OF_WORK, __ATOMIC_RELAXED);
        if (is_given_up(launch) || left + launch.cores * SHARE_OF_WORK < launch.work_kept) doubt(warp);
        return;
    }
    launch.is_out_of_work = true;
    launch.work_left = WORK_AFTER_A_FAULT; // so that this is called again, in case one follows
    runner.detach_observers();
    if (has_faulted(launch)) runner.abandon(warp);
}

void doubt(Warp& warp) {
    __atomic_store_n(&warp.core->launch->is_in_doubt, true, __ATOMIC_RELAXED);
    if (warp.core->launch->is_speculative) BlockRunner::of(warp).abandon(warp);
}

void fail(Warp& warp, Mask lanes, Finding fault) {
    if (warp.core->launch->is_speculative) doubt(warp);
    record_fault(warp, lanes, fault);
    BlockRunner::of(warp).abandon(warp);
}

void fail(Warp& warp, Mask lanes, Kind kind, Site site, Site other_site) {
    fail(warp, lanes, {kind, {site}, {other_site}});
}

// Lanes that are absent are taken to be on their way out of the kernel. If one comes to a barrier after
// all, then on a GPU it would have been waiting there while the others waited at this one.
static INLINE void note_arrival(Warp& warp, Mask active, Site site) {
    if (Mask late = active & warp.at_barrier.absent)
        fail(warp, late, Kind::barrier_divergence, site, warp.at_barrier.site);
    if (Mask absent = warp.lanes & ~active; absent != warp.at_barrier.absent) warp.at_barrier = {active, absent, site};
}

const FiberContext* arrive(Warp& warp, Mask active, Site site, Mask votes) {
    note_arrival(warp, active, site);
    BlockRunner& runner = BlockRunner::of(warp);
    if (runner.at_barrier && runner.barrier_site != site && !runner.launch->lets_warps_meet)
        fail(warp, active, Kind::barrier_divergence, site, runner.barrier_site);
    events::barrier_reached(warp, active, site);
    runner.at_barrier |= 1u << warp.number;
    runner.barrier_site = site;
    runner.gathering.threads += lane_count(active);
    runner.gathering.votes += lane_count(active & votes);
    return runner.next();
}

BarrierCount named_barrier(Warp& warp, Mask active, Site site, u32 name, u32 threads, bool waits, Mask votes) {
    if (!name && !threads) return barrier(warp, active, site, votes);
    note_arrival(warp, active, site);
    Finding stuck = {Kind::stuck_barrier,
                     {site},
                     {NO_SITE},
                     .operands = {name, threads
                                            ?: warp.core->launch->block[0] * warp.core->launch->block[1] *
                                                   warp.core->launch->block[2]}};
    if (name >= NAMED_BARRIERS || threads % WARP) fail(warp, active, stuck);
    BlockRunner& runner = BlockRunner::of(warp);
    BlockRunner::NamedBarrier& own = runner.named[name];
    Mask bit = Mask(waits) << warp.number;
    events::named_barrier_reached(warp, active, site, name);
    own = {threads,
           own.arrived + WARP,
           {own.gathering.threads + lane_count(active), own.gathering.votes + lane_count(active & votes)},
           own.waiting | bit};
    runner.has_used_names = true;
    runner.at_named_barriers |= bit;
    runner.open_if_complete(name);
    if (waits) runner.suspend(warp);
    stuck.size = own.arrived;
    if (runner.at_named_barriers & bit) fail(warp, active, stuck);
    return warp.released;
}

void pause(Warp& warp, Mask active, Site site) {
    BlockRunner& runner = BlockRunner::of(warp);
    if (is_grid_stuck(runner)) fail(warp, active, Kind::grid_divergence, site);
    runner.paused |= 1u << warp.number;
    runner.progressed |= active != runner.polling[warp.number];
    runner.polling[warp.number] = active;
    runner.suspend(warp);
}
