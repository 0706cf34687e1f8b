#include "tracer.h"

#include "support.h"

namespace {

Watch& watch_of(const Warp& warp) { return *warp.core->launch->watch; }

bool has_room(Watch& watch, u64 bytes) {
    watch.is_cut |= (watch.record_count + 2) * sizeof(TraceRecord) + watch.payload_size + bytes > watch.capacity;
    return !watch.is_cut;
}

// Ends the warp if there is no room, so that even a loop without end can be stepped through.
TraceRecord& add_record(Warp& warp, Mask active, Happening kind, u32 number, u64 payload_bytes = 0) {
    Watch& watch = watch_of(warp);
    if (!has_room(watch, payload_bytes)) fail(warp, warp.lanes, Kind::trap, NO_SITE);
    TraceRecord& record = watch.records[watch.record_count++];
    record = {0, warp.core->block, 0, 0, number, active, u32(watch.payload_size), kind, 0, u8(warp.number)};
    watch.payload_size += payload_bytes;
    return record;
}

// Copies one lane's share of values that are laid out as `Parts`.
void copy_parts(char* to, const void* parts, int lane, const AccessEvent& event) {
    for (u32 at = 0; at < event.access.size; at += event.part_size)
        memcpy(to + at, static_cast<const char*>(parts) + at * WARP + lane * event.part_size, event.part_size);
}

// Leaves out the lanes that are about to fault, and replaces a local array's addresses by those in the stack.
Mask keep_valid(Warp& warp, Mask lanes, u64* addresses, u32 size) {
    for (int lane : LanesOf{lanes}) {
        u64& address = addresses[lane];
        bool is_valid = address % size == 0;
        if (is_local(address)) {
            u64 offset = find_in_stack(warp, address, size);
            is_valid &= offset != NOT_IN_STACK;
            address = LOCAL_WINDOW + offset;
        } else {
            const Region& region = region_of(warp, address);
            is_valid &= fits(address - region.start, size, region.size);
        }
        if (!is_valid) lanes &= ~(1u << lane);
    }
    return lanes;
}

void record_access(Warp& warp, Mask lanes, const u64* addresses, const AccessEvent& event) {
    int first = first_lane(lanes), last = last_lane(lanes);
    s32 stride = first == last ? 0 : s64(addresses[last] - addresses[first]) / (last - first);
    bool is_even = true;
    for (int lane : LanesOf{lanes})
        is_even &= addresses[lane] == addresses[first] + s64(stride) * (lane - first);
    bool is_load = !(event.flags & WRITES) && !event.update;
    bool has_one_value = first == last || (is_load && is_even && !stride);
    u32 size = event.access.size, list_bytes = is_even ? 0 : WARP * sizeof(u64);
    u32 value_bytes = size * (has_one_value ? 1 : WARP);

    TraceRecord& record = add_record(warp, lanes, Happening::access, event.access.site,
                                     list_bytes + value_bytes * (event.update ? 2 : 1));
    record.address = addresses[first] - s64(stride) * first;
    record.time = warp.writes[addresses[first] < LOCAL_WINDOW];
    record.stride = stride;
    record.flags = event.flags;
    record.size = size;
    record.lists_addresses = !is_even;
    record.has_one_value = has_one_value;
    char* payload = watch_of(warp).payload + record.payload;
    memcpy(payload, addresses, list_bytes);
    for (int lane : LanesOf{has_one_value ? 1u << first : lanes}) {
        char* value = payload + list_bytes + (has_one_value ? 0 : lane * size);
        if (event.update) {
            copy_parts(value, event.update->left, lane, event);
            copy_parts(value + value_bytes, event.update->found, lane, event);
        } else if (event.values) {
            copy_parts(value, event.values, lane, event);
        } else if (!is_local(addresses[lane])) {
            const Region& region = region_of(warp, addresses[lane]);
            memcpy(value, region.data + (addresses[lane] - region.start), size);
        }
    }
}

void count_access(Warp& warp, Mask lanes, const u64* addresses, u32 size) {
    Watch& watch = watch_of(warp);
    const u32* block = warp.core->launch->block;
    u64 first_thread = warp.core->block * block[0] * block[1] * block[2] + warp.number * WARP;
    for (int lane : LanesOf{lanes}) {
        u64 from = maximum(addresses[lane], watch.start) - watch.start;
        u64 to = minimum(addresses[lane] + size, watch.end) - watch.start;
        for (u64 unit = from / watch.unit; unit * watch.unit < to; ++unit) {
            watch.counts[unit] += unit * watch.unit >= from;
            watch.last[unit] = first_thread + lane + 1;
        }
    }
}

// Rules most accesses out by their lowest and highest offset.
INLINE bool is_elsewhere(const Watch& watch, const AddressGroup& group, Access access) {
    if (group.pattern < Pattern::spread) return false;
    u64 origin = group.region->start + (group.data - group.region->data) + access.offset;
    return origin + __builtin_reduce_min(group.offsets) >= watch.end ||
           origin + __builtin_reduce_max(group.offsets) + access.size <= watch.start;
}

void trace_access(Warp& warp, Mask active, Lanes<u64> at, const AccessEvent& event, bool is_recorded) {
    Watch& watch = watch_of(warp);
    u32 size = event.access.size;
    bool is_own = is_local(at[first_lane(active)]);
    warp.writes[at[first_lane(active)] < LOCAL_WINDOW] += !is_own && event.flags & WRITES;
    if (is_recorded) {
        if (is_own && !(event.flags & WRITES) && !watch.wants_local_reads) return;
    } else {
        if (watch.warps || !(event.flags & watch.verbs)) return;
        if (watch.block != Watch::ANY_BLOCK && watch.block != warp.core->block) return;
        active &= where(at + (size - 1 - watch.start) < watch.end - watch.start + size - 1);
    }
    if (!active) return;
    u64 addresses[WARP];
    memcpy(addresses, &at, sizeof addresses);
    if (!(active = keep_valid(warp, active, addresses, size))) return;
    if (watch.counts)
        count_access(warp, active, addresses, size);
    else
        record_access(warp, active, addresses, event);
}

} // namespace

void Tracer::block_starts(Core& core) {
    const Watch& watch = *core.launch->watch;
    core.recorded_warps = core.block == watch.block ? watch.warps : 0;
}

void Tracer::barrier_opens(Core& core, Site) {
    Watch& watch = *core.launch->watch;
    if (core.recorded_warps && has_room(watch, 0))
        watch.records[watch.record_count++] = {0, core.block, .kind = Happening::barrier};
}

void Tracer::access(Warp& warp, const AddressGroup& group, const AccessEvent& event) {
    if (!is_recorded(warp) && !(event.flags & WRITES) && is_elsewhere(watch_of(warp), group, event.access)) return;
    trace_access(warp, group.active, group.addresses + (group.bias + event.access.offset), event, is_recorded(warp));
}

void Tracer::uniform_access(Warp& warp, u64 address, Mask active, const AccessEvent& event) {
    trace_access(warp, active, Lanes<u64>(address + event.access.offset), event, is_recorded(warp));
}

void Tracer::record_mark(Warp& warp, Mask active, Happening kind, u32 number, u64 address) {
    add_record(warp, active, kind, number).address = address;
}

void Tracer::record_shuffle(Warp& warp, Mask active, const Lanes<u32>& sources) {
    TraceRecord& record = add_record(warp, active, Happening::exchange, 0, sizeof sources);
    memcpy(watch_of(warp).payload + record.payload, &sources, sizeof sources);
}

void Tracer::record_variable(Warp& warp, Mask active, u32 number, u64 address, u32 size) {
    u64 start = find_in_stack(warp, address, maximum(size, 1u));
    if (start == NOT_IN_STACK) return;
    record_mark(warp, active, Happening::variable, number, LOCAL_WINDOW + start);
    const Lanes<u32>* rows = reinterpret_cast<const Lanes<u32>*>(warp.local);
    for (u64 offset = start & ~3ul; size && offset < start + size; offset += 4) {
        u64 addresses[WARP];
        for (u64& each : addresses)
            each = LOCAL_WINDOW + offset;
        record_access(warp, active, addresses, {{0, NO_SITE, 4}, WRITES, 4, &rows[offset / 4]});
    }
}
