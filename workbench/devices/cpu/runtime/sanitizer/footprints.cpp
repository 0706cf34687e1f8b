#include "footprints.h"

#include "../support.h"

namespace {

constexpr u64 MOST_SPANS = 1024; // of a region; a more scattered footprint is cut short, which can only hide a conflict

// The ways in which each byte of a region has been touched, and a flag for each page of those that is in use.
struct Marks {
    u8 *bytes, *pages;
};

List<Marks> marks; // by slot
List<Span> spans;

INLINE Touch touch_of(u8 flags) {
    if (!(flags & (ATOMIC | VOLATILE))) return flags & WRITES ? Touch::write : Touch::read;
    return flags & (READS | COMPARES) && flags & (WRITES | COMPARES) ? Touch::update : Touch::signal;
}

INLINE u64 marked_bytes(const Region& region) { return (region.size + PAGE - 1) & -PAGE; }

[[gnu::noinline]] void allocate_marks(Marks& own, const Region& region) {
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    Lock lock(mutex);
    if (own.bytes) return;
    own.pages = static_cast<u8*>(calloc(marked_bytes(region) / PAGE, 1));
    __atomic_store_n(&own.bytes, reinterpret_cast<u8*>(reserve(marked_bytes(region))), __ATOMIC_RELEASE);
}

// Cores that read the same memory must not keep taking its marks from each other's caches.
template <class T>
INLINE void set_bits(T& word, T bits) {
    if (bits & ~word) word |= bits;
}

INLINE void mark(const Region& region, u64 offset, const AccessEvent& event) {
    Marks& own = marks.items[region.start >> SLOT_SHIFT];
    if (!__atomic_load_n(&own.bytes, __ATOMIC_ACQUIRE)) [[unlikely]]
        allocate_marks(own, region);
    if (!own.pages[offset / PAGE]) own.pages[offset / PAGE] = true;
    u8 bit = u8(touch_of(event.flags));
    if (event.access.size == 4) [[likely]]
        set_bits(*reinterpret_cast<u32*>(own.bytes + offset), bit * 0x01010101u);
    else
        for (u32 i = 0; i < event.access.size; ++i)
            set_bits(own.bytes[offset + i], bit);
}

void list_page(const u8* bytes, u64 address, u64 most_spans) {
    for (u64 start = 0, end; start < PAGE && spans.size < most_spans; start = end) {
        u8 touches = bytes[start];
        end = start + 1;
        if (start == 0 && memcmp(bytes, bytes + 1, PAGE - 1) == 0) end = PAGE;
        while (end < PAGE && bytes[end] == touches)
            ++end;
        if (spans.size && spans.last().end == address + start && spans.last().touches == touches)
            spans.last().end = address + end;
        else if (touches)
            spans.add({address + start, address + end, touches});
    }
}

} // namespace

void Footprints::launch_starts(LaunchState& launch) { marks.grow_to(launch.region_count); }

void Footprints::launch_ends(LaunchState& launch) {
    spans.size = 0;
    for (u32 slot = 0; slot < launch.region_count; ++slot) {
        const Region& region = launch.regions[slot];
        auto [bytes, pages] = marks.items[slot];
        if (!bytes) continue;
        u64 most_spans = spans.size + MOST_SPANS;
        for (u64 offset = 0; offset < region.size; offset += PAGE)
            if (pages[offset / PAGE]) list_page(bytes + offset, region.start + offset, most_spans);
        munmap(bytes, marked_bytes(region));
        free(pages);
    }
    marks.size = 0;
    launch.footprint = spans.items;
    launch.span_count = spans.size;
}

void Footprints::access(Warp& warp, const AddressGroup& group, const AccessEvent& event) {
    if (group.pattern == Pattern::unknown) {
        for (int lane : LanesOf{group.active})
            uniform_access(warp, elements(group.addresses)[lane] + group.bias, 1u << lane, event);
    } else if (group.pattern != Pattern::stacked && group.region->has_footprint) {
        u64 origin = group.data + event.access.offset - group.region->data;
        for (int lane : LanesOf{group.active})
            mark(*group.region, origin + elements(group.offsets)[lane], event);
    }
}

[[gnu::noinline]] void Footprints::uniform_access(Warp& warp, u64 address, Mask, const AccessEvent& event) {
    const Region& region = region_of(warp, address += event.access.offset);
    if (region.has_footprint && fits(address - region.start, event.access.size, region.size))
        mark(region, address - region.start, event);
}
