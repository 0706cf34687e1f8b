// `cp.async`. A copy lands as late as it may, when its thread waits for it, so that a missing wait shows.
#pragma once

#include "warp.h"

// Copies `present` bytes, and fills the rest of N words with zeros.
template <int N>
void start_copy(Warp& warp, Mask active, Site site, const Lanes<u64>& destinations, const Lanes<u64>& sources,
                const Lanes<u32>& present);

void commit_copies(Warp& warp, Mask active);

// Completes all committed groups but the latest `pending`.
void await_copies(Warp& warp, Mask active, u32 pending);

// Completes all, whether or not they have been committed.
void land_all_copies(Warp& warp, Mask active);

void drop_copies(Warp& warp);
