// The commonest loads and stores, inline and in registers: one element a lane, all in one region.
// Whatever else turns up at run time goes the general way of memory.h.
#pragma once

#include "bounds.h"
#include "integers.h"

using Cells = Parts<Chunk, CHUNKS>;

template <class T>
OUT_OF_LINE Lanes<T> gather_cells(const char* data, Cells cells) {
    const u32* numbers = reinterpret_cast<const u32*>(&cells);
    asm("" : "+r"(numbers) : "m"(cells)); // loading a number is quicker than taking it out of a vector
    Lanes<T> values;
#pragma unroll
    for (int lane = 0; lane < WARP; ++lane)
        values[lane] = reinterpret_cast<const T*>(data)[numbers[lane]];
    return values;
}

template <class T>
OUT_OF_LINE void scatter_cells(char* data, Cells cells, Mask active, Lanes<T> values) {
    for (int lane : LanesOf{active})
        reinterpret_cast<T*>(data)[reinterpret_cast<const u32*>(&cells)[lane]] = elements(values)[lane];
}

// The addresses are `base + index`, or if `scaled`, `base + index * extent.size`.
template <Space space, Extent extent, bool scaled, class Index>
class InlineAddressGroup {
    static constexpr int SHIFT = __builtin_ctz(extent.size);
    // Words that are only read may be in any order within a vector's length. All else must be consecutive.
    static constexpr bool PICKS = extent.size == 4 && !extent.writing;
    using Bits = Unsigned<Index>;

public:
    INLINE InlineAddressGroup(Warp& warp, Mask active, u64 base, Lanes<Index> index)
        : InlineAddressGroup(warp, active, base, index,
                             Bounds(region_of<space>(warp, scaled ? base : base + index[0]))) {}

    INLINE InlineAddressGroup(Warp&, Mask active, u64 base, Lanes<Index> index, const Bounds& region)
        : index(index), base(base), active(active) {
        s64 room = (extent.writing ? region.writable_size : region.size) - (extent.high - extent.low);
        u32 last = minimum<u64>(room, LARGEST<s32>) >> SHIFT;
        u64 start = base + extent.low - region.start;
        Mask strays;
        Lanes<u32> unchecked;
        if constexpr (scaled) {
            unchecked = Lanes<u32>(index) + u32(s64(start) >> SHIFT);
            strays = where(unchecked > last) | (__is_signed(Index) ? 0 : where(Lanes<s32>(index) < 0));
            if (start % extent.size || start + (1u << 30) > LARGEST<s32>) room = -1; // the sum above could wrap
        } else { // a rotation makes a misaligned offset a huge one
            Lanes<Bits> bytes = Lanes<Bits>(index) + Bits(start);
            Lanes<Bits> turned = __builtin_elementwise_fshr(bytes, bytes, Lanes<Bits>(SHIFT));
            unchecked = to<u32>(turned);
            strays = where(turned > last);
        }
        inside = room >= 0 && !(strays & active);
        cells = __builtin_bit_cast(Cells, minimum(unchecked, Lanes<u32>(last)));
        data = region.data - extent.low;
        if (extent.writing) region.region->written = true;

        Cells firsts;
#pragma unroll
        for (int i = 0; i < CHUNKS; ++i)
            firsts.part[i] = cells.part[i][0];
        Lanes<u32> distances = __builtin_bit_cast(Lanes<u32>, cells) - __builtin_bit_cast(Lanes<u32>, firsts);
        picks = __builtin_bit_cast(Cells, distances);
        near = inside && !((PICKS ? where(distances >= CHUNK) : where(distances != LANE % CHUNK)) & active);
    }

    template <class T>
    INLINE Lanes<T> load(Warp& warp, Access access) const {
        Lanes<T, CHUNK> chunks[CHUNKS];
        if (near) [[likely]] {
#pragma unroll
            for (int i = 0; i < CHUNKS; ++i) {
                __builtin_memcpy(&chunks[i], window(i) + access.offset, sizeof chunks[i]);
                if constexpr (PICKS) chunks[i] = Lanes<T, CHUNK>(pick(Chunk(chunks[i]), picks.part[i]));
            }
            return __builtin_bit_cast(Lanes<T>, chunks);
        }
        if (inside) [[likely]] {
            if constexpr (HAS_QUICK_MASKS && sizeof(T) == 4) {
#pragma unroll
                for (int i = 0; i < CHUNKS; ++i)
                    chunks[i] = Lanes<T, CHUNK>(gather_chunk(data + access.offset, cells.part[i], active >> i * CHUNK));
                return __builtin_bit_cast(Lanes<T>, chunks);
            }
            return gather_cells<T>(data + access.offset, cells);
        }
        return load_indexed<T, Index>(warp, active, base, +index, scaled * SHIFT, access);
    }

    template <class T>
    INLINE void store(Warp& warp, Access access, Lanes<T> values) const {
        if (near) [[likely]]
            store_consecutive<space>(windows(), access.offset, active, values);
        else if (inside)
            scatter_cells<T>(data + access.offset, cells, active, values);
        else
            store_indexed<T, Index>(warp, active, base, +index, scaled * SHIFT, access, +values);
    }

    INLINE void prefetch(Warp& warp, u32 number) const { prefetch_ahead<0, 1>(warp, number, windows()); }

private:
    INLINE char* window(int chunk) const { return data + (u64(u32(cells.part[chunk][0])) << SHIFT); }

    INLINE Parts<char*, CHUNKS> windows() const {
        Parts<char*, CHUNKS> starts;
#pragma unroll
        for (int i = 0; i < CHUNKS; ++i)
            starts.part[i] = window(i);
        return starts;
    }

    Lanes<Index> index;
    Cells cells, picks; // elements from the region's start, and from the chunk's first lane
    char* data;
    u64 base;
    Mask active;
    bool inside, near;
};

template <class T, int N, Space space, Extent extent, bool scaled, class Index>
INLINE Parts<Lanes<T>, 1> load(Warp& warp, const InlineAddressGroup<space, extent, scaled, Index>& group,
                               Access access) {
    return {group.template load<T>(warp, access)};
}

template <class T, int N, Space space, Extent extent, bool scaled, class Index>
INLINE void store(Warp& warp, const InlineAddressGroup<space, extent, scaled, Index>& group, Access access,
                  Parts<Lanes<T>, 1> values) {
    group.store(warp, access, values.part[0]);
}
