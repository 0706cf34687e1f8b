// `mbarrier`, on which `cuda::barrier` and `cuda::pipeline` are built: a word of shared memory, updated atomically.
#pragma once

#include "warp.h"

// What each lane does to its barrier.
struct BarrierUpdate {
    Lanes<u32> arrivals;
    Lanes<u32> expected_bytes; // of transfers; less than 0 for those that are complete
    bool drops;                // whether later phases expect fewer arrivals
};

void initialize_barrier(Warp& warp, Mask active, Site site, const Lanes<u64>& addresses, const Lanes<u32>& counts);

// Returns the state that each lane found, which is its token.
Lanes<u64> update_barrier(Warp& warp, Mask active, Site site, const Lanes<u64>& addresses, const BarrierUpdate& update);

// The lanes whose barrier has left the phase of that parity.
Mask is_past_phase(Warp& warp, Mask active, Site site, const Lanes<u64>& addresses, const Lanes<u32>& parities);

INLINE Lanes<u32> parity_of(const Lanes<u64>& tokens) { return to<u32>(tokens >> 63); }
INLINE Lanes<u32> pending_in(const Lanes<u64>& tokens) { return to<u32>(tokens) & 0xfffff; }

// `cp.async.bulk` to shared memory. It is done at once, and then tells the barrier.
void copy_in_bulk(Warp& warp, Mask active, Site site, const Lanes<u64>& destinations, const Lanes<u64>& sources,
                  const Lanes<u32>& sizes, const Lanes<u64>& barriers);
