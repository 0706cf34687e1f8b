// Runs one block at a time. It owns the stacks and the shared and local memory, and schedules the warps.
#pragma once

#include "warp.h"

class BlockRunner : Core {
public:
    static constexpr u32 MOST_WARPS = 1024 / WARP;

    static BlockRunner& create(u32 core_number);
    void destroy();

    void begin(LaunchState& launch);
    void end();

    // Each returns whether the block is over. If not, it is polling memory that only another block can change.
    bool start(u64 block);
    bool resume();

private:
    friend void fail(Warp&, Mask, Finding);
    friend void run_out_of_work(Warp&);
    friend void doubt(Warp&);
    friend const FiberContext* arrive(Warp&, Mask, Site, Mask);
    friend BarrierCount named_barrier(Warp&, Mask, Site, u32, u32, bool, Mask);
    friend void pause(Warp&, Mask, Site);

    using Warps = u32; // a bit for each

    struct NamedBarrier {
        u32 expected, arrived; // in threads, of which each warp has 32
        BarrierCount gathering;
        Warps waiting;
    };

    static BlockRunner& of(Warp& warp) { return *static_cast<BlockRunner*>(warp.core); }
    static void run_warps(FiberContext*, FiberContext* own);
    [[noreturn]] void abandon(Warp& warp);
    void detach_observers();
    bool take_turns(u32 patience);
    const FiberContext* next();
    void open_if_complete(u32 name);
    void end_named_waits();
    void suspend(Warp& warp) { switch_fiber(&warp.context, next()); }

    Warp warps[MOST_WARPS];
    FiberContext scheduler;
    Mask polling[MOST_WARPS]; // the lanes that last paused
    u32 warp_count, started, finished;
    Warps ready, paused, at_barrier, at_named_barriers;
    NamedBarrier named[NAMED_BARRIERS];
    Site barrier_site;
    BarrierCount gathering;
    bool failed, progressed, has_used_names;
    s64 own_work;
    u64 observed_blocks;
    Region* own_regions;
    char *stacks, *locals, *shared_memory;
};
