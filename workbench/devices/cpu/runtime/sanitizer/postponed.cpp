// Between most barriers, a block only reads its shared memory, and reads alone cannot race. So they are merely
// listed, and go into the shadow only if a write comes before the next barrier.
#include "order.h"

namespace {

constexpr u64 MOST_POSTPONED = 4096;

} // namespace

void record_postponed_reads(BlockHistory& block) {
    block.only_reading = false;
    Time now = block.launch->now;
    for (const BlockHistory::Read& read : block.postponed) {
        AddressGroup group;
        block.launch->now = read.time;
        group.addresses = to<u64>(read.addresses);
        const Access& access = read.access;
        resolve(*read.warp, group, read.active, SHARED_WINDOW,
                {access.offset, access.offset + access.size, access.size});
        RaceChecker::access(*read.warp, group, {access, READS});
    }
    block.launch->now = now;
}

bool RaceChecker::may_postpone(const Warp& warp) { return warp.core->history->only_reading; }

void RaceChecker::postpone(Warp& warp, const Lanes<u32>& addresses, Mask active, Access access) {
    BlockHistory& block = *warp.core->history;
    block.postponed.add({addresses, &warp, block.launch->now, access, active});
    if (block.postponed.size == MOST_POSTPONED) record_postponed_reads(block);
}
