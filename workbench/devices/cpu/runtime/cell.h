// One lane's access, for addresses that fit no pattern.
#pragma once

#include "memory.h"

// Where one lane's access is. `data` is null if it may not happen.
struct Cell {
    char* data;
    u32 word_step;
    Kind fault;

    char* byte(u32 offset) const { return data + offset / 4 * word_step + offset % 4; }
};

// If the lane's access may not happen, fails for all lanes of which that is true.
Cell locate_or_fail(Warp& warp, const AddressGroup& group, int lane, Access access, bool writing);
