#include "heap.h"

#include "observed.h"
#include "support.h"

namespace {

constexpr u32 SMALLEST_CLASS = 4;      // a block takes 2 to the power of its class, in bytes
constexpr u32 REMEMBERED_FREES = 4096; // a slot is used again only after so many others were freed
constexpr u32 OUT_OF_MEMORY = 2;       // cudaErrorMemoryAllocation
constexpr u64 SOME_HANDLE = 0x10;

List<char> children;

u32 class_of(u64 size) { return size <= 1u << SMALLEST_CLASS ? SMALLEST_CLASS : 64 - __builtin_clzl(size - 1); }
u64 charge_for(u64 size) { return size + 15 & -16ul; }

// A freed block's memory holds the offset of the next spare one of its class. No block has the offset 0.
u64 take_memory(Heap& heap, u32 size_class) {
    u64 offset = heap.spare[size_class];
    if (offset) {
        memcpy(&heap.spare[size_class], heap.memory + offset, sizeof offset);
    } else if (heap.end + (1ul << size_class) <= heap.capacity) {
        offset = heap.end;
        heap.end += 1ul << size_class;
    }
    return offset;
}

u32 take_slot(Heap& heap) {
    if (heap.freed_count <= REMEMBERED_FREES && heap.block_count < HEAP_SLOTS) return heap.block_count++;
    u32 index = heap.first_freed;
    heap.first_freed = heap.blocks[index].next_freed;
    --heap.freed_count;
    return index;
}

// Returns a null pointer if there is no room. The runtime's own blocks take none of the user's.
u64 new_block(Warp& warp, u64 size, bool is_users) {
    Heap& heap = *warp.core->launch->heap;
    if (is_users && (size > heap.limit || heap.used + charge_for(size) > heap.limit)) return 0;
    if (heap.block_count == HEAP_SLOTS && !heap.freed_count) return 0;
    u64 offset = take_memory(heap, class_of(size));
    if (!offset) return 0;
    u32 index = take_slot(heap);
    u64 slot = FIRST_HEAP_SLOT + index;
    heap.blocks[index] = {.size = size, .offset = offset, .is_users = is_users};
    heap.used += is_users ? charge_for(size) : 0;
    Region& region = warp.core->regions[slot] = {slot_start(slot), size, size, heap.memory + offset, .watched = true};
    if (is_users && warp.core->values) region.defined = static_cast<u8*>(memset(heap.defined + offset, 0, size));
    events::region_renewed(warp, region);
    return region.start;
}

HeapBlock& free_block(Warp& warp, int lane, Site site, u64 address) {
    Heap* heap = warp.core->launch->heap;
    u64 slot = address >> SLOT_SHIFT, index = slot - FIRST_HEAP_SLOT;
    if (!heap || index >= heap->block_count || address != slot_start(slot) || heap->blocks[index].is_freed)
        fail(warp, 1u << lane, {Kind::bad_free, {site}, {NO_SITE}, address});
    HeapBlock& block = heap->blocks[index];
    block.is_freed = true;
    heap->used -= block.is_users ? charge_for(block.size) : 0;
    warp.core->regions[slot] = {address};
    memcpy(heap->memory + block.offset, &heap->spare[class_of(block.size)], sizeof block.offset);
    heap->spare[class_of(block.size)] = block.offset;
    (heap->freed_count++ ? heap->blocks[heap->last_freed].next_freed : heap->first_freed) = index;
    heap->last_freed = index;
    return block;
}

Lanes<u64> new_blocks(Warp& warp, Mask active, const Lanes<u32>* size, bool is_users) {
    Lanes<u64> sizes = get_argument<u64>(size, 0), addresses = 0;
    for (int lane : LanesOf{active})
        addresses[lane] = new_block(warp, elements(sizes)[lane], is_users);
    return addresses;
}

void append(const void* bytes, u64 size) {
    for (u64 i = 0; i < size; ++i)
        children.add(static_cast<const char*>(bytes)[i]);
}

} // namespace

void allocate(Warp& warp, Mask active, Site, Lanes<u32>* result, Lanes<u32>* size) {
    set_argument(result, 0, active, new_blocks(warp, active, size, true));
}

void deallocate(Warp& warp, Mask active, Site site, Lanes<u32>* address) {
    Lanes<u64> addresses = get_argument<u64>(address, 0);
    for (int lane : LanesOf{active & where(addresses != 0)})
        free_block(warp, lane, site, elements(addresses)[lane]);
}

void parameter_buffer(Warp& warp, Mask active, Site, Lanes<u32>* result, Lanes<u32>*, Lanes<u32>* size) {
    set_argument(result, 0, active, new_blocks(warp, active, size, false));
}

void launch_child(Warp& warp, Mask active, Site site, Lanes<u32>* result, Lanes<u32>* kernel, Lanes<u32>* buffer,
                  Lanes<u32>* grid, Lanes<u32>* block, Lanes<u32>* shared_bytes, Lanes<u32>* stream) {
    for (int lane : LanesOf{active}) {
        auto wide = [&](const Lanes<u32>* words) {
            return elements(words[0])[lane] | u64(elements(words[1])[lane]) << 32;
        };
        const Region& parameters = region_of(warp, wide(buffer));
        ChildLaunch child = {wide(kernel),         wide(stream), {}, {}, elements(*shared_bytes)[lane],
                             u32(parameters.size), site};
        for (int axis = 0; axis < 3; ++axis) {
            child.grid[axis] = elements(grid[axis])[lane];
            child.block[axis] = elements(block[axis])[lane];
        }
        append(&child, sizeof child);
        append(parameters.data, parameters.size);
        if (wide(buffer)) free_block(warp, lane, site, wide(buffer));
    }
    succeed(warp, active, site, result);
}

void allocate_into(Warp& warp, Mask active, Site site, Lanes<u32>* result, Lanes<u32>* out, Lanes<u32>* size) {
    Lanes<u64> addresses = new_blocks(warp, active, size, true);
    write<u64>(warp, active, site, get_argument<u64>(out, 0), {addresses});
    set_argument(result, 0, active, select(where(addresses == 0), Lanes<u32>(OUT_OF_MEMORY), Lanes<u32>(0)));
}

void deallocate_with_status(Warp& warp, Mask active, Site site, Lanes<u32>* result, Lanes<u32>* address) {
    deallocate(warp, active, site, address);
    succeed(warp, active, site, result);
}

void create_handle(Warp& warp, Mask active, Site site, Lanes<u32>* result, Lanes<u32>* out) {
    write<u64>(warp, active, site, get_argument<u64>(out, 0), {Lanes<u64>(SOME_HANDLE)});
    succeed(warp, active, site, result);
}

// The launch's regions join the heap's in one table, which all its blocks share.
void open_heap(LaunchState& launch) {
    Heap& heap = *launch.heap;
    memset(heap.regions, 0, heap.other_region_count * sizeof(Region));
    memcpy(heap.regions, launch.regions, (heap.other_region_count = launch.region_count) * sizeof(Region));
    for (u32 slot = 0; slot < launch.region_count; ++slot)
        heap.regions[slot].written = false;
    children.size = 0;
}

// What has run unobserved may have written any block.
void close_heap(LaunchState& launch) {
    Heap& heap = *launch.heap;
    for (u32 slot = 0; slot < launch.region_count; ++slot)
        launch.regions[slot].written |= heap.regions[slot].written;
    if (!(launch.observers & Observers::bit<ValueChecker>()) || launch.is_out_of_work)
        for (u32 index = 0; index < heap.block_count; ++index)
            heap.regions[FIRST_HEAP_SLOT + index].defined = nullptr;
    launch.children = children.items;
    launch.children_size = children.size;
}
