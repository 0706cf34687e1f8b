// The observer that checks who takes part: in a `_sync` intrinsic, and in what OpenCL asks of a whole work-group.
#pragma once

#include "../events.h"

struct MeetingChecker : Observer {
    static constexpr bool NEEDS_BLOCKS_IN_ORDER = true;

    static void attach(Core& core, u32 warp_count);
    static void detach(Core& core);
    static void block_starts(Core& core);
    static void block_ends(Core& core);
    static void barrier_reached(Warp& warp, Mask active, Site site);
    static void named_barrier_reached(Warp& warp, Mask active, Site site, u32) { barrier_reached(warp, active, site); }
    static void barrier_opens(Core& core, Site site);
    static void lanes_meet(Warp& warp, Mask active, Site site, const Lanes<u32>& members);
    static void work_group_call(Warp& warp, Mask active, Site site);
};
