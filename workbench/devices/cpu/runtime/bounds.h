// Accesses whose allocation the translator has guessed (translate/provenance.py), so that it is looked up only once.
// A wrong guess fails the comparison, and then costs only time.
#pragma once

#include "memory.h"

// A copy of a region's extent, which the compiler can keep in registers.
struct Bounds {
    Region* region;
    u64 start, size, writable_size;
    char* data;

    INLINE explicit Bounds(Region& region)
        : region(&region), start(region.start), size(region.size), writable_size(region.writable_size),
          data(region.data) {}

    // Of a static shared variable, whose extent is known to the compiler.
    INLINE Bounds(const Warp& warp, u64 start, u64 size)
        : region(&region_of<Space::shared>(warp, start)), start(SHARED_WINDOW + start), size(size), writable_size(size),
          data(region->data) {}

    // Whether `length` bytes may be accessed in pieces of `unit`, at `offset + index * unit`. The index has 32 bits.
    // A rotation makes a misaligned offset a huge one.
    template <u32 unit>
    INLINE bool admits(u64 offset, u64 length, bool writing, s64 index = 0) const {
        u64 places = maximum<s64>((writing ? writable_size : size) - length + unit, 0) / unit;
        u64 first = __builtin_rotateright64(offset, __builtin_ctz(unit));
        // For the usual index, which is not negative, a loop then has one comparison and one value to keep.
        if (!__builtin_constant_p(index) && u64(index) < __builtin_elementwise_sub_sat(places, first)) [[likely]]
            return true;
        return first + index < places;
    }
};

struct Planned {
    Access access;
    bool writing;
};

// Looks the allocation up after all, and fails for the first of the accesses that may not happen. Otherwise returns the
// index that leads from `array` to their memory. It keeps the general registers, so that a loop need not keep its
// values in memory for the sake of this call.
template <Space space, int count>
[[gnu::cold, clang::preserve_most]] OUT_OF_LINE s64 locate_anywhere(Warp& warp, const Region& guess, char* array,
                                                                    s64 index, Mask active,
                                                                    const Planned (&plan)[count]) {
    s64 size = plan[0].access.size;
    UniformAddress<space> uniform{guess.start + (array - guess.data) + index * size, active};
    char* data = nullptr;
    for (auto [access, writing] : plan)
        data = uniform.locate(warp, access, writing) - access.offset;
    return (data - array) / size; // exactly, since each region's memory is aligned as its addresses are
}

// Where `array + index * extent.size` is, which all active lanes agree on, in global or shared memory. All accesses off
// it are checked before the first, and what concerns only the array can leave a loop.
struct CheckedAddress {
    char* data;
    Mask active;

    template <Space space, Extent extent, int count>
    static INLINE CheckedAddress of(Warp& warp, Mask active, u64 array, s64 index, const Bounds& bounds,
                                    const Planned (&plan)[count]) {
        u64 offset = array - bounds.start;
        char* first = bounds.data + offset;
        if (!bounds.admits<extent.size>(offset + extent.low, extent.high - extent.low, extent.writing, index))
            [[unlikely]]
            index = locate_anywhere<space>(warp, *bounds.region, first, index, active, plan);
        if (extent.writing) bounds.region->written = true;
        return {first + index * extent.size, active};
    }
};

template <class T, int N>
INLINE Parts<Lanes<T, 1>, N> load(Warp&, CheckedAddress at, Access access) {
    Parts<Lanes<T, 1>, N> values;
    __builtin_memcpy(&values, at.data + access.offset, sizeof values);
    return values;
}

template <class T, int N>
INLINE void store(Warp&, CheckedAddress at, Access access, const Parts<Lanes<T>, N>& values) {
    store_highest(at.data + access.offset, at.active, values);
}
