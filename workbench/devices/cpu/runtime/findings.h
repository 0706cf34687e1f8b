// Where faults and warnings are kept for Python. Repeats of one only add to its count.
#pragma once

#include "warp.h"

void clear_findings(LaunchState& launch);

// The first of the lanes is the witness.
void record_fault(const Warp& warp, Mask lanes, Finding fault);

inline bool has_faulted(const LaunchState& launch) {
    return __atomic_load_n(&launch.fault.own.block, __ATOMIC_RELAXED) != ~0ul;
}

inline bool is_given_up(const LaunchState& launch) {
    return launch.is_speculative && __atomic_load_n(&launch.is_in_doubt, __ATOMIC_RELAXED);
}

// After a fault, later blocks run on so that their faulting threads can be counted: up to this block, and in a
// sanitized launch for this much work. Neither limit is a time, so the count is the same on every run.
u64 last_counted_block(const LaunchState& launch);
constexpr s64 WORK_AFTER_A_FAULT = 200'000'000;

// Fills in the fault's count, once all cores have stopped.
void count_faulting_threads(LaunchState& launch);

// Returns the finding for the caller to complete if it is the first of its kind at these sites, and else null.
// A speculative run records none.
Finding* record_warning(const Warp& warp, Mask lanes, Kind kind, Site site, Site other_site = NO_SITE);

// Notes a thread beside a witness, if it touches a cell nearby.
inline void add_neighbour(Witness& witness, s64 cells_away, u32 thread) {
    if (u64(cells_away + Witness::REACH) > 2 * Witness::REACH) return;
    if (u16& place = witness.neighbours[cells_away + Witness::REACH]; !place) place = thread + 1;
}
