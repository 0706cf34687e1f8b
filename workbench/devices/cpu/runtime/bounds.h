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

    // Whether `length` bytes may be accessed in pieces of `unit`. A rotation makes a misaligned offset a huge one.
    template <u32 unit>
    INLINE bool admits(u64 offset, u64 length, bool writing) const {
        u64 places = maximum<s64>((writing ? writable_size : size) - length + unit, 0) / unit;
        return __builtin_rotateright64(offset, __builtin_ctz(unit)) < places;
    }
};

template <Space space>
[[gnu::cold]] OUT_OF_LINE char* locate_anywhere(Warp& warp, u64 address, Mask active, Access access, bool writing) {
    return UniformAddress<space>{address, active}.locate(warp, access, writing);
}

// All active lanes use the same address, in global or shared memory.
template <Space space>
struct GuessedAddress {
    u64 address;
    Mask active;
    const Bounds& bounds;

    template <u32 size>
    INLINE char* locate(Warp& warp, Access access, bool writing) const {
        u64 offset = address + access.offset - bounds.start;
        if (!bounds.admits<size>(offset, size, writing)) [[unlikely]]
            return locate_anywhere<space>(warp, address, active, access, writing);
        if (writing) bounds.region->written = true;
        return bounds.data + offset;
    }
};

template <class T, int N, Space space>
INLINE Parts<Lanes<T, 1>, N> load(Warp& warp, GuessedAddress<space> at, Access access) {
    Parts<Lanes<T, 1>, N> values;
    __builtin_memcpy(&values, at.template locate<N * sizeof(T)>(warp, access, false), sizeof values);
    return values;
}

template <class T, int N, Space space>
INLINE void store(Warp& warp, GuessedAddress<space> at, Access access, const Parts<Lanes<T>, N>& values) {
    store_highest(at.template locate<N * sizeof(T)>(warp, access, true), at.active, values);
}
