// Loads and stores, each checked against the allocation that its address names.
//
// A warp's addresses are examined once for all accesses off one base register (`resolve`), which leaves
// each access a vector instruction or two. Whatever does not fit a pattern goes lane by lane.
#pragma once

#include "warp.h"

constexpr int CHUNKS = WARP / CHUNK;
constexpr Mask CHUNK_LANES = (1u << CHUNK) - 1;

// Constant memory and a kernel's parameters are regions like the global ones.
enum class Space { generic, global, shared, local };

// One access, relative to its base.
struct Access {
    s64 offset;
    Site site;
    u32 size;
};

template <Space space = Space::generic>
INLINE Region& region_of(const Warp& warp, u64 address) {
    u64 slot = address >> SLOT_SHIFT;
    if (space == Space::shared || (space == Space::generic && slot == SHARED_WINDOW >> SLOT_SHIFT))
        return warp.core->shared[u32(address) >> SHARED_SHIFT];
    return warp.core->regions[slot < warp.core->last_region ? slot : warp.core->last_region];
}

INLINE bool is_local(u64 address) { return address >> SLOT_SHIFT == LOCAL_WINDOW >> SLOT_SHIFT; }

INLINE bool fits(u64 offset, u64 size, u64 limit) { return offset < limit && offset + size <= limit; }

[[noreturn, gnu::cold]] void fail_access(Warp& warp, Mask lanes, u64 address, Access access, bool writing);

// Where an address of local memory is in the lanes' stacks, if so many bytes fit there.
constexpr u64 NOT_IN_STACK = ~0ul;
u64 find_in_stack(const Warp& warp, u64 address, u32 size);

// Where an address that names a local array is in the lanes' stacks. Fails for any other.
u64 offset_in_stack(Warp& warp, Mask lanes, u64 address, Access access, bool writing);

// One lane's read from anywhere, for `printf`.
u64 load_lane(Warp& warp, int lane, u64 address, Site site, u32 bytes);

// All active lanes use the same address.
template <Space space>
struct UniformAddress {
    u64 address;
    Mask active;

    INLINE char* locate(Warp& warp, Access access, bool writing) const {
        u64 at = address + access.offset;
        Region& region = region_of<space>(warp, at);
        if (!fits(at - region.start, access.size, writing ? region.writable_size : region.size) || at % access.size)
            fail_access(warp, active, at, access, writing);
        if (writing) region.written = true;
        return region.data + (at - region.start);
    }

    // In local memory, the same address is a row of words: one for each lane.
    INLINE Lanes<u32>* row(Warp& warp, Access access, bool writing) const {
        u64 at = address + access.offset, offset = at - LOCAL_WINDOW - LOCAL_START;
        if (!fits(offset, access.size, warp.local_size) || at % access.size) [[unlikely]]
            offset = offset_in_stack(warp, active, at, access, writing);
        return reinterpret_cast<Lanes<u32>*>(warp.local) + offset / 4;
    }

    INLINE bool in_local_memory() const {
        return space == Space::local || (space == Space::generic && is_local(address));
    }
};

// Gives one lane if the space is known to be the same for all of them, and otherwise 32.
template <class T, int N, Space space>
INLINE auto load(Warp& warp, UniformAddress<space> uniform, Access access) {
    constexpr bool is_same_for_all = space == Space::global || space == Space::shared;
    Parts<Lanes<T, is_same_for_all ? 1 : WARP>, N> values;
    if constexpr (!is_same_for_all) {
        if (uniform.in_local_memory()) {
            const Lanes<u32>* row = uniform.row(warp, access, false);
#pragma unroll
            for (int i = 0; i < N; ++i)
                values.part[i] = get_argument<T>(row, (uniform.address + access.offset) % 4 + i * sizeof(T));
            return values;
        }
    }
    const T* cells = reinterpret_cast<T*>(uniform.locate(warp, access, false));
#pragma unroll
    for (int i = 0; i < N; ++i)
        values.part[i] = cells[i];
    return values;
}

// The highest lane wins, as it does in a scatter.
template <class T, int N>
INLINE void store_highest(char* cells, Mask active, const Parts<Lanes<T>, N>& values) {
#pragma unroll
    for (int i = 0; i < N; ++i)
        reinterpret_cast<T*>(cells)[i] = values.part[i][last_lane(active)];
}

template <class T, int N, Space space>
INLINE void store(Warp& warp, UniformAddress<space> uniform, Access access, const Parts<Lanes<T>, N>& values) {
    if (uniform.in_local_memory()) {
        Lanes<u32>* row = uniform.row(warp, access, true);
#pragma unroll
        for (int i = 0; i < N; ++i)
            set_argument(row, (uniform.address + access.offset) % 4 + i * sizeof(T), uniform.active, values.part[i]);
    } else {
        store_highest(uniform.locate(warp, access, true), uniform.active, values);
    }
}

// Copies a function's parameter into its frame, where it can have an address.
INLINE void spill(Warp& warp, Mask active, Site site, u64 start, const Lanes<u32>* words, u32 bytes) {
    UniformAddress<Space::local> uniform{LOCAL_WINDOW + start, active};
    u32 i = 0;
    for (; start % 4 == 0 && i + 4 <= bytes; i += 4)
        store<u32, 1>(warp, uniform, {i, site, 4}, {words[i / 4]});
    for (; i < bytes; ++i)
        store<u8, 1>(warp, uniform, {i, site, 1}, {get_argument<u8>(words, i)});
}

enum class Pattern : u32 {
    unknown,  // several regions, or a fault: each lane is checked when it gets there
    stacked,  // words in local memory: `data + offsets[lane]`, where the next word is a row further on
    spread,   // within one region: `data + offsets[lane]`
    windowed, // words, and each chunk's are within a vector's length: `window[chunk][picks[lane]]`
    dense,    // each chunk's elements are consecutive from `window[chunk]`; words have picks too
};

// Each lane has an address of its own.
struct AddressGroup {
    Lanes<u64> addresses;
    Lanes<u32> offsets;
    Lanes<u32> picks;
    char* window[CHUNKS];
    char* data;
    Region* region;
    u64 bias;
    Mask active;
    Pattern pattern;
};

// What all accesses to an AddressGroup have in common: they lie in [low, high) from its base, and are `size` long.
struct Extent {
    s64 low, high;
    u32 size;
    bool writing;
};

// The caller has filled in `addresses`, to which `bias` is added: the window of their space.
void resolve(Warp& warp, AddressGroup& group, Mask active, u64 bias, const Extent& extent);

// A whole access at `base + (index << shift)`.
template <class T, class Index>
Lanes<T> load_indexed(Warp& warp, Mask active, u64 base, const Lanes<Index>& index, int shift, Access access);
template <class T, class Index>
void store_indexed(Warp& warp, Mask active, u64 base, const Lanes<Index>& index, int shift, Access access,
                   const Lanes<T>& values);

template <class T, int N>
Parts<Lanes<T>, N> gather(Warp& warp, const AddressGroup& group, Access access);
template <class T, int N>
void scatter(Warp& warp, const AddressGroup& group, Access access, const Parts<Lanes<T>, N>& values);

// A window may reach up to a chunk's length outside its region, so all memory has margins.
template <class T, int N>
INLINE Parts<Lanes<T>, N> load(Warp& warp, const AddressGroup& group, Access access) {
    if constexpr (N == 1) {
        if (group.pattern >= Pattern::windowed) [[likely]] {
            Lanes<T, CHUNK> chunks[CHUNKS];
#pragma unroll
            for (int i = 0; i < CHUNKS; ++i) {
                __builtin_memcpy(&chunks[i], group.window[i] + access.offset, sizeof chunks[i]);
                if constexpr (sizeof(T) == 4)
                    chunks[i] =
                        Lanes<T, CHUNK>(pick(Chunk(chunks[i]), reinterpret_cast<const Chunk*>(&group.picks)[i]));
            }
            return {__builtin_bit_cast(Lanes<T>, chunks)};
        }
    }
    return gather<T, N>(warp, group, access);
}

template <class T, int N>
INLINE void store_chunk(void* cells, Mask lanes, Lanes<T, N> value) {
    using Bits = unsigned _BitInt(N);
    if (!HAS_QUICK_MASKS && Bits(lanes) == Bits(ALL))
        __builtin_memcpy(cells, &value, sizeof value);
    else if (!HAS_QUICK_MASKS && sizeof(T) < 4)
        for (int lane : LanesOf{Bits(lanes)})
            static_cast<T*>(cells)[lane] = elements(value)[lane];
    else if (HAS_QUICK_MASKS || Bits(lanes))
        __builtin_masked_store(__builtin_bit_cast(Lanes<bool, N>, Bits(lanes)), value, static_cast<T*>(cells));
}

template <class T, int PIECES>
INLINE void store_chunks(Parts<char*, PIECES> starts, s64 offset, Mask active, Lanes<T> value) {
    constexpr int COUNT = PIECES > CHUNKS ? PIECES : CHUNKS, WIDTH = WARP / COUNT, PER_PIECE = COUNT / PIECES;
    auto chunks = __builtin_bit_cast(Parts<Lanes<T, WIDTH>, COUNT>, value);
#pragma unroll
    for (int i = 0; i < COUNT; ++i) {
        char* cells = starts.part[i / PER_PIECE] + offset + i % PER_PIECE * WIDTH * sizeof(T);
        store_chunk(cells, active >> i * WIDTH, chunks.part[i]);
    }
}

// Out of line, since it is long where each chunk needs a test of its mask.
template <class T, int PIECES>
OUT_OF_LINE void store_some_chunks(Parts<char*, PIECES> starts, s64 offset, Mask active, Lanes<T> value) {
    store_chunks(starts, offset, active, value);
}

// Stores each equal piece of the warp to consecutive cells.
template <Space space, class T, int PIECES>
INLINE void store_consecutive(Parts<char*, PIECES> starts, s64 offset, Mask active, Lanes<T> value) {
    using Piece = Lanes<T, WARP / PIECES>;
    if (HAS_QUICK_MASKS || active == ALL) {
        store_chunks(starts, offset, active, value);
    } else if constexpr (space == Space::shared) { // which no other core writes, so idle lanes can store too
        auto pieces = __builtin_bit_cast(Parts<Piece, PIECES>, value);
        auto masks = __builtin_bit_cast(Parts<Piece, PIECES>, select(active, Lanes<T>(-1), Lanes<T>(0)));
#pragma unroll
        for (int i = 0; i < PIECES; ++i) {
            char* cells = starts.part[i] + offset;
            char* same = cells;
            asm("" : "+r"(same)); // or the compiler would make a masked store of this
            Piece old;
            __builtin_memcpy(&old, same, sizeof old);
            old = masks.part[i] ? pieces.part[i] : old;
            __builtin_memcpy(cells, &old, sizeof old);
        }
    } else {
        store_some_chunks(starts, offset, active, value);
    }
}

template <class T, int N>
INLINE void store(Warp& warp, const AddressGroup& group, Access access, Parts<Lanes<T>, N> values) {
    if constexpr (N == 1) {
        if (group.pattern == Pattern::dense) [[likely]] {
            auto starts = __builtin_bit_cast(Parts<char*, CHUNKS>, group.window);
            return store_consecutive<Space::generic>(starts, access.offset, group.active, values.part[0]);
        }
    }
    scatter<T, N>(warp, group, access, Parts<Lanes<T>, N>(values));
}

// Fetches what will be wanted if an access goes on as it moved since this warp's turn in the last block.
// Too many instructions lie between two warps' loads for the processor to overlap them itself.
template <s64 low, s64 high, int PIECES>
INLINE void prefetch_ahead(Warp& warp, u32 number, Parts<char*, PIECES> starts) {
    char*& previous = warp.prefetch_state[number % Warp::PREFETCH_SLOTS];
    s64 stride = starts.part[0] - previous;
    previous = starts.part[0];
#pragma unroll
    for (int i = 0; i < PIECES; ++i)
#pragma unroll
        for (s64 offset = low + (high - low - 1) % 64; offset < high; offset += 64)
            __builtin_prefetch(starts.part[i] + stride + offset);
}
