#include "../findings.h"
#include "../support.h"
#include "value_checker.h"

// What `Region::defined` says of a byte. Global memory has only the first and the last.
enum ByteState : u8 { UNWRITTEN = 0, TAINTED = 1, AWAITED = 2, DEFINED = 0xff };

// Where undefined values came from: the latest time that one warp ran one instruction.
struct Origin {
    Kind kind; // none for a variable's declaration, which needs no record
    Mask lanes;
    u32 size;
    bool is_atomic;
    u64 places[WARP]; // the address that each lane read, or the lane that it shuffled from
};

struct BlockValues {
    List<Origin*> origins;          // by the number in a taint
    u8* states;                     // of shared memory
    u32* taints;                    // for each TAINTED byte of it, the upper half of the taint that was stored there
    bool is_plain;                  // no byte is TAINTED or AWAITED
    List<Taint> local[1024 / WARP]; // for each warp and byte of its stacks; all beyond the end are defined
};

namespace {

Taint originate(const Warp& warp, int lane, Site site, Kind kind, u64 place, u32 size = 0, bool is_atomic = false) {
    Taint taint = undefined_from(site, warp.number, 1u << lane);
    List<Origin*>& origins = warp.core->values->origins;
    origins.grow_to((taint >> ORIGIN_SHIFT) + 1);
    Origin*& origin = origins.items[taint >> ORIGIN_SHIFT];
    if (!origin) origin = static_cast<Origin*>(calloc(1, sizeof(Origin)));
    origin->kind = kind;
    origin->lanes |= 1u << lane;
    origin->size = size;
    origin->is_atomic = is_atomic;
    origin->places[lane] = place;
    return taint;
}

INLINE u32 first_bytes(u32 count) { return (1u << count) - 1; }
INLINE u32 part_count(const AccessEvent& event) { return event.access.size >> __builtin_ctz(event.part_size); }

INLINE bool stores_taint(const Warp& warp, const AccessEvent& event) {
    Mask lanes = 0;
    for (u32 part = 0; part < part_count(event); ++part)
        lanes |= lanes_of(warp.stored[part]);
    return lanes;
}

// Part of a value will do for a load, here and below: a struct's copy reads its padding too.
void follow_in_stack(Warp& warp, u64 offset, Mask lanes, const AccessEvent& event) {
    List<Taint>& stack = warp.core->values->local[warp.number];
    if (event.flags & WRITES && stores_taint(warp, event)) stack.grow_to(offset + event.access.size);
    for (u32 part = 0, size = event.part_size; part < part_count(event) && offset < stack.size; ++part) {
        Taint* bytes = stack.items + offset;
        u32 known = minimum<u64>(size, stack.size - offset);
        if (event.flags & WRITES) {
            Taint stored = in_lanes(warp.stored[part], lanes);
            for (u32 i = 0; i < known; ++i) {
                bytes[i] &= ~Taint(lanes);
                if (bytes_of(stored) >> i & 1) bytes[i] = joined(bytes[i], stored | ALL_BYTES);
            }
        } else {
            Mask undefined = known == size ? lanes : 0;
            for (u32 i = 0; i < known && undefined; ++i)
                undefined &= lanes_of(bytes[i]);
            if (undefined)
                warp.loaded[part] = joined(warp.loaded[part], moved(in_lanes(*bytes, undefined), first_bytes(size), 0));
        }
        offset += size;
    }
}

// One lane's access to one part of a region.
class LaneAccess {
public:
    LaneAccess(Warp& warp, int lane, const Region& region, u64 offset, const AccessEvent& event)
        : warp(warp), lane(lane), event(event), block(*warp.core->values), address(region.start + offset),
          in_shared(region.start < LOCAL_WINDOW), states(region.defined ? region.defined + offset : nullptr) {}

    void follow(u32 part) {
        Taint stored = in_lanes(warp.stored[part], 1u << lane), loaded = event.flags & READS ? load() : 0;
        warp.loaded[part] = joined(warp.loaded[part], loaded);
        bool is_update = event.flags & READS && !(event.flags & COPIES);
        if (event.flags & WRITES) store(is_update ? in_lanes(computed(loaded, stored), ALL) : stored);
    }

private:
    Taint load() const {
        if (!states || memchr(states, DEFINED, event.part_size)) return 0;
        Taint taint = *states == TAINTED ? Taint(block.taints[states - block.states]) << 32 | ALL_BYTES | 1u << lane
                                         : originate(warp, lane, event.access.site,
                                                     *states == AWAITED ? Kind::awaited_copy : Kind::uninitialized,
                                                     address, event.part_size, event.flags & WRITES);
        return moved(taint, first_bytes(event.part_size), 0);
    }

    void store(Taint taint) const {
        u32 all = first_bytes(event.part_size), undefined = bytes_of(taint) & all;
        if (!in_shared && undefined && (taint & COMPUTED || (undefined == all && !(event.flags & COPIES)))) {
            report_use(warp, 1u << lane, event.access.site, taint, Use::store);
            undefined = 0; // once is enough
        }
        for (u32 i = 0; states && i < event.part_size; ++i) {
            states[i] = !(undefined >> i & 1) ? DEFINED : in_shared ? TAINTED : UNWRITTEN;
            if (states[i] != TAINTED) continue;
            block.taints[states + i - block.states] = taint >> 32;
            block.is_plain = false;
        }
    }

    Warp& warp;
    int lane;
    const AccessEvent& event;
    BlockValues& block;
    u64 address;
    bool in_shared;
    u8* states;
};

[[gnu::noinline]] void follow_lane(Warp& warp, int lane, u64 address, const AccessEvent& event) {
    if (is_local(address)) {
        if (u64 offset = find_in_stack(warp, address, event.access.size); offset != NOT_IN_STACK)
            follow_in_stack(warp, offset, 1u << lane, event);
        return;
    }
    const Region& region = region_of(warp, address);
    if (!fits(address - region.start, event.access.size, region.size)) return;
    for (u32 part = 0; part < part_count(event); ++part)
        LaneAccess(warp, lane, region, address - region.start + part * event.part_size, event).follow(part);
}

template <class T>
INLINE void define_each(u8* states, const u32* offsets, u32 lanes) {
    for (u32 lane = 0; lane < lanes; ++lane)
        __builtin_memset(states + offsets[lane], DEFINED, sizeof(T));
}

// Deals with an access that involves nothing undefined, and returns whether it was one. Idle lanes have the offset
// of an active one.
INLINE bool follow_quickly(const Warp& warp, const Region& region, u64 origin, const u32* offsets, u32 lanes,
                           const AccessEvent& event) {
    if (event.flags & WRITES && stores_taint(warp, event)) return false;
    if (!region.defined) return true;
    u8* states = region.defined + origin;
    if (event.flags & READS) {
        u8 all = DEFINED;
        for (u32 at = 0; at < event.access.size; at += event.part_size)
            for (u32 lane = 0; lane < lanes; ++lane)
                all &= states[offsets[lane] + at];
        return all == DEFINED;
    }
    u32 size = event.access.size;
    for (u32 at = 0; at < size; at += 4)
        (size == 1 ? define_each<u8> : size == 2 ? define_each<u16> : define_each<u32>)(states + at, offsets, lanes);
    return true;
}

INLINE void drop_stored(Warp& warp, const AccessEvent& event) {
    for (u32 part = 0; event.flags & WRITES && part < part_count(event); ++part)
        warp.stored[part] = 0;
}

} // namespace

Taint blended(Mask mask, Taint chosen, Taint otherwise) {
    return lanes_of(chosen | otherwise) ? joined(in_lanes(chosen, mask), in_lanes(otherwise, ~mask)) : 0;
}

Taint moved(Taint taint, u32 bytes, int shift) {
    bytes &= bytes_of(taint);
    bytes = u8(shift < 0 ? bytes >> -shift : bytes << shift);
    return lanes_of(taint) && bytes ? (taint & ~ALL_BYTES) | Taint(bytes) << BYTES_SHIFT : 0;
}

Taint unless_decided(Taint a, Mask a_decides, Taint b, Mask b_decides) {
    return in_lanes(computed(a, b), ~(a_decides & ~lanes_of(a)) & ~(b_decides & ~lanes_of(b)));
}

void report_use(Warp& warp, Mask active, Site site, Taint taint, Use use) {
    if (!warp.core->values) return;
    const List<Origin*>& origins = warp.core->values->origins;
    u32 number = taint >> ORIGIN_SHIFT;
    const Origin* origin = number < origins.size ? origins.items[number] : nullptr;
    Mask lanes = lanes_of(taint) & active;
    Finding* finding = record_warning(warp, lanes, origin ? origin->kind : Kind::unset_variable, number / WARP, site);
    if (!finding) return;
    finding->other = finding->own;
    finding->other.site = site;
    finding->operands[0] = u32(use);
    if (!origin) return;
    int lane = first_lane(origin->lanes & lanes ?: origin->lanes);
    finding->own.thread = number % WARP * WARP + lane;
    finding->own.writes = finding->own.atomic = origin->is_atomic;
    finding->address = origin->places[lane];
    finding->size = origin->size;
}

void unset_variable(Warp& warp, Mask active, Site site, u64 address, u32 size) {
    if (!warp.core->values) return;
    u64 offset = find_in_stack(warp, address, size);
    List<Taint>& stack = warp.core->values->local[warp.number];
    stack.grow_to(offset + size);
    Taint fresh = undefined_from(site, warp.number, active);
    for (u64 i = offset; i < offset + size; ++i)
        stack.items[i] = fresh | lanes_of(stack.items[i]);
    *warp.core->work_left -= size / 8;
}

Taint shuffled_taint(Warp& warp, Mask active, Site site, Taint taint, const Lanes<u32>& sources,
                     const Lanes<u32>& members) {
    if (!warp.core->values) return 0;
    Lanes<u32> source_bits = Lanes<u32>(1) << sources;
    // A lane that its own mask leaves out has been reported for that.
    Mask idle = where((source_bits & active) == 0) | (where((source_bits & members) == 0) & where(members >> LANE & 1));
    Taint result = in_lanes(taint | ALL, lanes_of(taint) ? where(source_bits & lanes_of(taint)) & active & ~idle : 0);
    for (int lane : LanesOf{idle & active})
        result = joined(result, originate(warp, lane, site, Kind::idle_lane, elements(sources)[lane]));
    return result;
}

void ValueChecker::attach(Core& core, u32) {
    const LaunchState& launch = *core.launch;
    BlockValues& block = *(core.values = static_cast<BlockValues*>(calloc(1, sizeof(BlockValues))));
    block.states = static_cast<u8*>(malloc(launch.shared_bytes));
    block.taints = static_cast<u32*>(malloc(launch.shared_bytes * sizeof(u32)));
    for (u32 i = 0; i < launch.shared_count; ++i)
        core.shared[i + 1].defined = block.states + reinterpret_cast<u64>(launch.shared[i].data);
}

void ValueChecker::detach(Core& core) {
    for (Origin* origin : core.values->origins)
        free(origin);
    core.values->origins.release();
    for (List<Taint>& stack : core.values->local)
        stack.release();
    free(core.values->states);
    free(core.values->taints);
    free(core.values);
    core.values = nullptr;
}

void ValueChecker::block_starts(Core& core) {
    BlockValues& block = *core.values;
    memset(block.states, UNWRITTEN, core.launch->shared_bytes);
    memset(block.states, DEFINED, core.launch->zeroed_shared_bytes);
    block.is_plain = true;
}

bool ValueChecker::is_shared_memory_plain(const Core& core) { return core.values->is_plain; }

void ValueChecker::frame_opens(Warp& warp, u64 start) {
    List<Taint>& stack = warp.core->values->local[warp.number];
    stack.size = minimum(stack.size, start - LOCAL_START);
}

void ValueChecker::access(Warp& warp, const AddressGroup& group, const AccessEvent& event) {
    bool is_done = false;
    if (group.pattern >= Pattern::spread) {
        u64 origin = group.data + event.access.offset - group.region->data;
        is_done = follow_quickly(warp, *group.region, origin, elements(group.offsets), WARP, event);
    } else if (group.pattern == Pattern::stacked) {
        is_done = !warp.core->values->local[warp.number].size && !stores_taint(warp, event);
    }
    if (is_done) [[likely]]
        return;
    for (int lane : LanesOf{group.active})
        follow_lane(warp, lane, elements(group.addresses)[lane] + group.bias + event.access.offset, event);
    drop_stored(warp, event);
}

[[gnu::noinline]] void ValueChecker::uniform_access(Warp& warp, u64 address, Mask active, const AccessEvent& event) {
    if (is_local(address)) return local_access(warp, address, active, event);
    address += event.access.offset;
    const Region& region = region_of(warp, address);
    constexpr u32 offset = 0;
    if (fits(address - region.start, event.access.size, region.size) &&
        follow_quickly(warp, region, address - region.start, &offset, 1, event)) [[likely]]
        return;
    for (int lane : LanesOf{active})
        follow_lane(warp, lane, address, event);
    drop_stored(warp, event);
}

[[gnu::noinline]] void ValueChecker::local_access(Warp& warp, u64 address, Mask active, const AccessEvent& event) {
    if (u64 offset = find_in_stack(warp, address + event.access.offset, event.access.size); offset != NOT_IN_STACK)
        follow_in_stack(warp, offset, active, event);
    drop_stored(warp, event);
}

void ValueChecker::lane_prints(Warp& warp, int lane, u64 address, Access access) {
    follow_lane(warp, lane, address, {access, READS, u8(access.size)});
    use_value(warp, 1u << lane, access.site, take(warp.loaded[0]), Use::print);
}

void ValueChecker::copy_starts(Warp& warp, Mask active, const Lanes<u64>& destinations, u32 size) {
    warp.core->values->is_plain = false;
    for (int lane : LanesOf{active}) {
        const Region& region = region_of<Space::shared>(warp, elements(destinations)[lane]);
        if (u64 offset = elements(destinations)[lane] - region.start; fits(offset, size, region.size))
            memset(region.defined + offset, AWAITED, size);
    }
}
