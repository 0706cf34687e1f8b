#include "memory.h"

#include "atomics.h"
#include "cell.h"
#include "findings.h"

namespace {

constexpr u32 ROW = WARP * 4; // from one word of a lane's stack to the next

// The part of local memory that an address names, and how far into it the address is.
struct LocalRange {
    u64 offset;
    LocalArray array;
};

LocalRange local_range(const Warp& warp, u64 address) {
    u64 name = (address - LOCAL_WINDOW) >> LOCAL_SHIFT, offset = address % (1u << LOCAL_SHIFT) - LOCAL_START;
    if (name - 1 < warp.array_count) return {offset, warp.arrays[name - 1]};
    return {offset, {0, name ? 0 : warp.local_size, NO_SITE}};
}

Cell locate(Warp& warp, int lane, u64 address, u32 size, bool writing) {
    if (is_local(address)) {
        auto [offset, array] = local_range(warp, address);
        if (!fits(offset, size, array.size)) return {.fault = Kind::out_of_bounds};
        offset += array.offset;
        if (offset & (size - 1)) return {.fault = Kind::misaligned};
        return {warp.local + offset / 4 * ROW + lane * 4 + offset % 4, ROW};
    }
    Region& region = region_of(warp, address);
    if (!fits(address - region.start, size, region.size)) return {.fault = Kind::out_of_bounds};
    if (address & (size - 1)) return {.fault = Kind::misaligned};
    if (writing && !region.writable_size) return {.fault = Kind::read_only};
    region.written |= writing;
    return {region.data + (address - region.start), 4};
}

Finding fault_at(Warp& warp, u64 address, Access access, bool writing) {
    Kind kind = locate(warp, 0, address, access.size, writing).fault;
    Finding fault{kind, {access.site, .writes = writing}, {NO_SITE}, address, access.size};
    if (is_local(address)) {
        auto [offset, array] = local_range(warp, address);
        fault.other.site = array.site;
        fault.operands[0] = address - offset;
        fault.operands[1] = array.size;
    }
    return fault;
}

u64 address_of(const AddressGroup& group, int lane, Access access) {
    return elements(group.addresses)[lane] + group.bias + access.offset;
}

// Finds where each chunk's elements would start if they were consecutive, and how far they are from that.
INLINE void classify(AddressGroup& group, Lanes<u32> offsets, u32 size) {
    Parts<Lanes<u32, CHUNK>, CHUNKS> starts;
#pragma unroll
    for (int i = 0; i < CHUNKS; ++i) {
        Mask active = group.active >> i * CHUNK & CHUNK_LANES;
        s32 start = offsets[i * CHUNK];
        if (active && !(active & 1)) [[unlikely]]
            start -= first_lane(active) * size - (elements(group.offsets)[i * CHUNK + first_lane(active)] - start);
        group.window[i] = group.data + start;
        starts.part[i] = start;
    }
    Lanes<u32> distances = offsets - __builtin_bit_cast(Lanes<u32>, starts);
    group.picks = distances / 4;
    if (!(where(distances != LANE % CHUNK << __builtin_ctz(size)) & group.active))
        group.pattern = Pattern::dense;
    else if (size == 4 && !(where(distances >= CHUNK * 4) & group.active))
        group.pattern = Pattern::windowed;
}

void resolve_local(Warp& warp, AddressGroup& group, u64 first, const Extent& extent) {
    auto [offset, array] = local_range(warp, first);
    u64 span = extent.high - extent.low;
    if (extent.size != 4 || array.size < span) return;
    Lanes<u64> distances = group.addresses + (group.bias + extent.low - (first - offset));
    Lanes<u32> offsets = to<u32>(distances) + array.offset;
    if ((where(distances > array.size - span) | where(offsets % 4 != 0)) & group.active) return;
    group.offsets = select(group.active, offsets * WARP + LANE * 4, Lanes<u32>(0));
    group.data = warp.local - extent.low * WARP;
    group.pattern = Pattern::stacked;
}

} // namespace

Cell locate_or_fail(Warp& warp, const AddressGroup& group, int lane, Access access, bool writing) {
    u64 address = address_of(group, lane, access);
    if (Cell cell = locate(warp, lane, address, access.size, writing); cell.data) [[likely]]
        return cell;
    Finding fault = fault_at(warp, address, access, writing);
    Mask faulty = 0;
    for (int other : LanesOf{group.active}) {
        u64 at = address_of(group, other, access);
        faulty |= !locate(warp, other, at, access.size, writing).data << other;
        add_neighbour(fault.own, s64(at - address) / access.size, warp.number * WARP + other);
    }
    fail(warp, faulty, fault);
}

void fail_access(Warp& warp, Mask lanes, u64 address, Access access, bool writing) {
    Finding fault = fault_at(warp, address, access, writing);
    if (fault.kind == Kind::none) fault.kind = Kind::out_of_bounds; // an address of another space
    fail(warp, lanes, fault);
}

u64 find_in_stack(const Warp& warp, u64 address, u32 size) {
    auto [offset, array] = local_range(warp, address);
    return is_local(address) && fits(offset, size, array.size) ? array.offset + offset : NOT_IN_STACK;
}

u64 offset_in_stack(Warp& warp, Mask lanes, u64 address, Access access, bool writing) {
    if (!is_local(address) || !locate(warp, 0, address, access.size, writing).data)
        fail_access(warp, lanes, address, access, writing);
    return find_in_stack(warp, address, access.size);
}

u64 load_lane(Warp& warp, int lane, u64 address, Site site, u32 bytes) {
    Cell cell = locate(warp, lane, address, bytes, false);
    if (!cell.data) fail_access(warp, 1u << lane, address, {0, site, bytes}, false);
    events::lane_prints(warp, lane, address, Access{0, site, bytes});
    u64 value = 0;
    for (u32 i = 0; i < bytes; ++i)
        value |= u64(u8(*cell.byte(i))) << 8 * i;
    return value;
}

char* locate_atomic(Warp& warp, const AddressGroup& group, int lane, Access access) {
    u64 address = address_of(group, lane, access);
    if (is_local(address)) fail(warp, group.active, Kind::local_atomic, access.site);
    return locate_or_fail(warp, group, lane, access, true).data;
}

void resolve(Warp& warp, AddressGroup& group, Mask active, u64 bias, const Extent& extent) {
    group.active = active;
    group.bias = bias;
    group.pattern = Pattern::unknown;
    u64 first = elements(group.addresses)[first_lane(active)] + bias + extent.low;
    if (is_local(first)) return resolve_local(warp, group, first, extent);
    Region& region = region_of(warp, first);
    u64 limit = extent.writing ? region.writable_size : region.size, span = extent.high - extent.low;
    if (!fits(first - region.start, span, limit)) return;

    // Offsets are 31 bits wide, so in a larger region they count from a gigabyte below the first lane.
    constexpr u64 reach = 1u << 30;
    u64 origin = first - region.start > reach ? (first - region.start - reach) & -256ul : 0;
    u64 last = minimum(limit - span - origin, 2 * reach - 1);

    Lanes<u64> distances = group.addresses + (bias + extent.low - region.start - origin);
    Lanes<u32> offsets = to<u32>(distances);
    if ((where(distances > last) | where((offsets & (extent.size - 1)) != 0)) & active) return;

    if (extent.writing) region.written = true;
    group.region = &region;
    group.data = region.data + origin - extent.low;
    // Idle lanes get the first lane's offset, so that a gather can read for all.
    if (active != ALL) offsets = select(active, offsets, Lanes<u32>(first - region.start - origin));
    group.offsets = offsets;
    group.pattern = Pattern::spread;
    classify(group, offsets, extent.size);
}
