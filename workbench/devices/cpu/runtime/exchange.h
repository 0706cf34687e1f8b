// Instructions by which the lanes of a warp talk to each other: shuffles, votes, matches and reductions.
#pragma once

#include "warp.h"

// Lanes on different paths run one after the other here, so they cannot meet in an exchange as they can
// on a GPU. Naming lanes that never come is common, and harmless; two paths that name each other are not.
OUT_OF_LINE void note_partial_arrival(Warp& warp, Mask active, Site site, Lanes<u32> members) {
    Mask absent = __builtin_reduce_or(select(active, members, Lanes<u32>(0))) & warp.lanes & ~active;
    PartialArrival& earlier = warp.at_exchange;
    if (absent & earlier.present && active & earlier.absent && !(active & earlier.present))
        fail(warp, active, Kind::warp_divergence, site, earlier.site);
    earlier = {active, absent, site};
}

INLINE void meet(Warp& warp, Mask active, Site site, Lanes<u32> members) {
    if (active == warp.lanes) [[likely]]
        warp.at_exchange.absent = 0;
    else
        note_partial_arrival(warp, active, site, members);
}

enum class Shuffle { up, down, bfly, idx };

struct Shuffled {
    Lanes<u32> value;
    Mask in_range;
    Lanes<u32> sources;
};

// `bounds` holds the mask of a segment's lane bits above bit 8, and the last lane that may be read below.
// PTX leaves open what an idle lane gives. It is 0 here, as programs that rely on it expect.
template <Shuffle mode>
INLINE Shuffled shuffle(Mask active, Lanes<u32> value, Lanes<u32> operand, Lanes<u32> bounds) {
    using S = Lanes<s32>;
    S lane = S(LANE), b = S(operand & 31), segment = S(bounds >> 8 & 31);
    S base = lane & segment, limit = base | (S(bounds & 31) & ~segment);
    S source = mode == Shuffle::up     ? lane - b
               : mode == Shuffle::down ? lane + b
               : mode == Shuffle::bfly ? lane ^ b
                                       : base | (b & ~segment);
    Mask in_range = mode == Shuffle::up ? where(source >= limit) : where(source <= limit);
    Lanes<u32> sources = Lanes<u32>(select(in_range, source, lane));
    return {from_lanes(select(active, value, Lanes<u32>(0)), sources), in_range, sources};
}

// For each lane, the members that hold the same value.
template <class T>
OUT_OF_LINE Lanes<u32> match(Lanes<T> value, Lanes<u32> members) {
    return each([&](T own, u32 among) { return where(value == own) & among; }, value, members);
}

template <class T, class Operation>
OUT_OF_LINE Lanes<T> reduce(Mask active, Lanes<T> value, Lanes<u32> members, Operation operation) {
    Lanes<T> result = 0;
    for (Mask rest = active; rest;) {
        int first = first_lane(rest);
        Mask group = (members[first] & active) | 1u << first;
        Lanes<T, 1> total = value[first];
        for (int lane : LanesOf{group & ~(1u << first)})
            total = operation(total, Lanes<T, 1>(value[lane]));
        result = select(group, Lanes<T>(total[0]), result);
        rest &= ~group;
    }
    return result;
}
