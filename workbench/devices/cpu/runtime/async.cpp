#include "async.h"

#include "observed.h"
#include "support.h"

struct Copies {
    struct Copy {
        Lanes<u64> destinations;
        Parts<Lanes<u32>, 4> words;
        Lanes<u32> group;
        Mask lanes;
        Site site;
        int word_count;
        Taint taints[4];
    };

    Lanes<u32> committed; // each thread counts its own groups
    List<Copy> started;
};

namespace {

Copies& copies_of(Warp& warp) {
    if (!warp.copies) warp.copies = new (aligned_alloc(alignof(Copies), sizeof(Copies))) Copies{};
    return *warp.copies;
}

template <int N>
void land(Warp& warp, Mask lanes, const Copies::Copy& copy) {
    memcpy(warp.stored, copy.taints, N * sizeof(Taint));
    write<u32, N>(warp, lanes, copy.site, copy.destinations, reinterpret_cast<const Parts<Lanes<u32>, N>&>(copy.words));
}

// Completes the groups before the one that is `ahead` of the next to be committed.
void land_groups(Warp& warp, Mask active, s32 ahead) {
    Copies& copies = copies_of(warp);
    u64 kept = 0;
    for (Copies::Copy& copy : copies.started) {
        if (Mask due = copy.lanes & active & where(Lanes<s32>(copy.group - copies.committed) < ahead)) {
            (copy.word_count == 1 ? land<1> : copy.word_count == 2 ? land<2> : land<4>)(warp, due, copy);
            copy.lanes &= ~due;
        }
        if (copy.lanes) copies.started.items[kept++] = copy;
    }
    copies.started.size = kept;
}

} // namespace

template <int N>
void start_copy(Warp& warp, Mask active, Site site, const Lanes<u64>& destinations, const Lanes<u64>& sources,
                const Lanes<u32>& present) {
    Copies& copies = copies_of(warp);
    Copies::Copy copy{destinations, {}, copies.committed, active, site, N};
    Mask whole = active & where(present >= 4 * N);
    if (whole) {
        auto words = read<u32, N>(warp, whole, site, sources);
        for (int i = 0; i < N; ++i) {
            copy.words.part[i] = select(whole, words.part[i], Lanes<u32>(0));
            copy.taints[i] = take(warp.loaded[i]);
        }
    }
    for (u32 byte = 0; Mask lanes = active & ~whole & where(present > byte); ++byte) {
        Lanes<u32> value = to<u32>(read<u8>(warp, lanes, site, sources + byte).part[0]);
        copy.words.part[byte / 4] |= select(lanes, value << byte % 4 * 8, Lanes<u32>(0));
        copy.taints[byte / 4] = joined(copy.taints[byte / 4], moved(take(warp.loaded[0]), 1, byte % 4));
    }
    events::copy_starts(warp, active, destinations, u32(4 * N));
    copies.started.add(copy);
}

template void start_copy<1>(Warp&, Mask, Site, const Lanes<u64>&, const Lanes<u64>&, const Lanes<u32>&);
template void start_copy<2>(Warp&, Mask, Site, const Lanes<u64>&, const Lanes<u64>&, const Lanes<u32>&);
template void start_copy<4>(Warp&, Mask, Site, const Lanes<u64>&, const Lanes<u64>&, const Lanes<u32>&);

void commit_copies(Warp& warp, Mask active) {
    Lanes<u32>& committed = copies_of(warp).committed;
    committed = select(active, committed + 1, committed);
}

void await_copies(Warp& warp, Mask active, u32 pending) { land_groups(warp, active, -s32(pending)); }

void land_all_copies(Warp& warp, Mask active) { land_groups(warp, active, 1); }

void drop_copies(Warp& warp) {
    warp.copies->started.release();
    free(warp.copies);
    warp.copies = nullptr;
}
