#include "findings.h"

#include "support.h"

namespace {

constexpr u64 COUNTED_THREADS = 1 << 20;
constexpr u32 RECENT_WARNINGS = 256;

struct FaultCount {
    Kind kind;
    Site site;
    u64 block;
    u32 threads;
};

pthread_mutex_t fault_lock = PTHREAD_MUTEX_INITIALIZER;
List<FaultCount> fault_counts;
List<Finding> warnings;
u32 recent_warnings[RECENT_WARNINGS]; // indices into `warnings`, by a hash of the sites

Finding* find_warning(Kind kind, Site site, Site other_site) {
    auto matches = [&](u32 index) {
        const Finding& known = warnings.items[index];
        return known.own.site == site && known.other.site == other_site && known.kind == kind;
    };
    u32& recent = recent_warnings[(site * 31 + other_site) % RECENT_WARNINGS];
    if (recent < warnings.size && matches(recent)) return &warnings.items[recent];
    for (recent = 0; recent < warnings.size; ++recent)
        if (matches(recent)) return &warnings.items[recent];
    return nullptr;
}

} // namespace

void clear_findings(LaunchState& launch) {
    launch.fault = {.own = {.block = ~0ul}};
    launch.warning_count = 0;
    fault_counts.size = warnings.size = 0;
}

void record_fault(const Warp& warp, Mask lanes, Finding fault) {
    LaunchState& launch = *warp.core->launch;
    fault.own.thread = warp.number * WARP + first_lane(lanes);
    fault.own.block = warp.core->block;
    Lock lock(fault_lock);
    launch.work_left = minimum(launch.work_left, WORK_AFTER_A_FAULT);
    fault_counts.add({fault.kind, fault.own.site, fault.own.block, u32(lane_count(lanes))});
    if (fault.own.block < launch.fault.own.block) launch.fault = fault;
}

u64 last_counted_block(const LaunchState& launch) {
    if (!has_faulted(launch)) return ~0ul;
    u64 blocks = COUNTED_THREADS / (launch.block[0] * launch.block[1] * launch.block[2]);
    return __atomic_load_n(&launch.fault.own.block, __ATOMIC_RELAXED) + blocks - 1;
}

// Another core may have run blocks beyond the limit before the lowest fault was known.
void count_faulting_threads(LaunchState& launch) {
    Finding& fault = launch.fault;
    for (const FaultCount& count : fault_counts)
        if (count.kind == fault.kind && count.site == fault.own.site && count.block <= last_counted_block(launch))
            fault.count += count.threads;
}

Finding* record_warning(const Warp& warp, Mask lanes, Kind kind, Site site, Site other_site) {
    if (warp.core->launch->is_speculative) {
        __atomic_store_n(&warp.core->launch->is_in_doubt, true, __ATOMIC_RELAXED);
        return nullptr;
    }
    if (Finding* known = find_warning(kind, site, other_site)) {
        known->count += lane_count(lanes);
        return nullptr;
    }
    Witness own{site, warp.number * WARP + first_lane(lanes), warp.core->block};
    Finding& added = warnings.add({kind, own, {other_site}, .count = u64(lane_count(lanes))});
    warp.core->launch->warnings = warnings.items;
    warp.core->launch->warning_count = warnings.size;
    return &added;
}
