#include "mbarrier.h"

#include "atomics.h"

namespace {

struct BarrierState {
    u64 pending : 20, expected : 20, bytes : 23, parity : 1;
};

u64 updated(u64 word, u32 arrivals, u32 bytes, bool drops) {
    BarrierState state = __builtin_bit_cast(BarrierState, word);
    state.bytes += bytes;
    state.pending -= arrivals;
    state.expected -= drops ? arrivals : 0;
    if (!state.pending && !state.bytes) state = {state.expected, state.expected, 0, !state.parity};
    return __builtin_bit_cast(u64, state);
}

} // namespace

void initialize_barrier(Warp& warp, Mask active, Site site, const Lanes<u64>& addresses, const Lanes<u32>& counts) {
    write<u64>(warp, active, site, addresses, {to<u64>(counts) | to<u64>(counts) << 20});
}

// An arrival is a fence and an atomic to the sanitizer. It passes on what came before, and learns nothing itself.
Lanes<u64> update_barrier(Warp& warp, Mask active, Site site, const Lanes<u64>& addresses,
                          const BarrierUpdate& update) {
    events::fence(warp, active, true);
    auto change = [drops = update.drops](auto word, auto arrivals, auto bytes) {
        return Lanes<u64, 1>(updated(word[0], arrivals[0], bytes[0], drops));
    };
    return atomically<u64>(warp, {addresses, 0, active, ATOMIC | WRITES}, {0, site, 8}, to<u64>(update.arrivals),
                           to<u64>(update.expected_bytes), change);
}

Mask is_past_phase(Warp& warp, Mask active, Site site, const Lanes<u64>& addresses, const Lanes<u32>& parities) {
    Lanes<u64> states = load<u64, 1>(warp, ObservedLanes{addresses, 0, active, ATOMIC | READS}, {0, site, 8}).part[0];
    use_value(warp, active, site, take(warp.loaded[0]), Use::branch);
    return where(parity_of(states) != (parities & 1));
}

void copy_in_bulk(Warp& warp, Mask active, Site site, const Lanes<u64>& destinations, const Lanes<u64>& sources,
                  const Lanes<u32>& sizes, const Lanes<u64>& barriers) {
    for (u32 done = 0; Mask lanes = active & where(sizes > done); done += 16) {
        auto words = read<u32, 4>(warp, lanes, site, sources + done);
        for (int i = 0; i < 4; ++i)
            warp.stored[i] = take(warp.loaded[i]);
        write<u32, 4>(warp, lanes, site, destinations + done, words);
    }
    update_barrier(warp, active, site, barriers, {0, -sizes});
}
