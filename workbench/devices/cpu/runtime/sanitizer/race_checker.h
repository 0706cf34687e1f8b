// The observer that finds data races.
#pragma once

#include "../events.h"

struct RaceChecker : Observer {
    // Findings then repeat.
    static constexpr bool NEEDS_BLOCKS_IN_ORDER = true;

    // order.cpp
    static void launch_starts(LaunchState& launch);
    static void launch_ends(LaunchState& launch);
    static void attach(Core& core, u32 warp_count);
    static void detach(Core& core);
    static void block_starts(Core& core);
    static void block_resumes(Core& core);
    static void block_ends(Core& core);
    static void barrier_opens(Core& core, Site site);
    static void named_barrier_reached(Warp& warp, Mask active, Site site, u32 name);
    static void named_barrier_opens(Core& core, u32 name, u32 waiting);
    static void region_renewed(Warp& warp, const Region& region);
    static void warp_synchronizes(Warp& warp, Mask active, const Lanes<u32>& members);
    static void fence(Warp& warp, Mask active, bool within_block);

    // races.cpp
    static void access(Warp& warp, const AddressGroup& group, const AccessEvent& event);
    static void uniform_access(Warp& warp, u64 address, Mask active, const AccessEvent& event);

    // postponed.cpp. A plain read of shared memory that has a value concerns no other of the sanitizer's
    // observers. It can go here, which costs less than an `access` event.
    static bool may_postpone(const Warp& warp);
    static void postpone(Warp& warp, const Lanes<u32>& addresses, Mask active, Access access);
};
