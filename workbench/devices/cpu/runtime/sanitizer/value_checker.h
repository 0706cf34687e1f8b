// The observer that follows undefined values through memory and shuffles, and reports those that are used.
// As in MemorySanitizer, copying one is harmless.
#pragma once

#include "../events.h"

struct ValueChecker : Observer {
    static constexpr bool NEEDS_BLOCKS_IN_ORDER = true;

    static void attach(Core& core, u32 warp_count);
    static void detach(Core& core);
    static void block_starts(Core& core);
    static void frame_opens(Warp& warp, u64 start);

    // A load leaves its taints in `warp.loaded`, and a store takes its own from `warp.stored`.
    static void access(Warp& warp, const AddressGroup& group, const AccessEvent& event);
    static void uniform_access(Warp& warp, u64 address, Mask active, const AccessEvent& event);
    static void local_access(Warp& warp, u64 address, Mask active, const AccessEvent& event);
    static void lane_prints(Warp& warp, int lane, u64 address, Access access);
    static void copy_starts(Warp& warp, Mask active, const Lanes<u64>& destinations, u32 size);

    // Whether the only undefined bytes in the block's shared memory are those that still hold their first value.
    static bool is_shared_memory_plain(const Core& core);
};

// What a sanitized kernel calls itself.

[[gnu::cold]] void report_use(Warp& warp, Mask active, Site site, Taint taint, Use use);
INLINE void use_value(Warp& warp, Mask active, Site site, Taint taint, Use use) {
    if (taint & active) [[unlikely]]
        report_use(warp, active, site, taint, use);
}

// A variable in local memory has come into scope.
void unset_variable(Warp& warp, Mask active, Site site, u64 address, u32 size);

// The taint of a shuffle's result. What comes from a lane that takes no part is undefined.
Taint shuffled_taint(Warp& warp, Mask active, Site site, Taint taint, const Lanes<u32>& sources,
                     const Lanes<u32>& members);
