// The loads and stores that kernels call, for each type and length. They are slow to compile, so words.cpp has the
// usual ones and other_types.cpp the rest.
#pragma once

#include "cell.h"
#include "observed.h"
#include "quick.h"

template <class T, int N>
Parts<Lanes<T>, N> gather(Warp& warp, const AddressGroup& group, Access access) {
    alignas(Lanes<T>) T values[N][WARP];
    if (group.pattern == Pattern::unknown) {
        __builtin_memset(values, 0, sizeof values);
        for (int lane : LanesOf{group.active}) {
            Cell cell = locate_or_fail(warp, group, lane, access, false);
            for (u32 i = 0; i < N; ++i) {
                const char* part = cell.byte(i * sizeof(T));
                if constexpr (sizeof(T) == 8)
                    values[i][lane] = *(u32*)part | u64(*(u32*)(part + cell.word_step)) << 32;
                else
                    values[i][lane] = *(T*)part;
            }
        }
    } else if (group.pattern == Pattern::windowed) { // a word that is read as a vector
        for (int lane : LanesOf{group.active})
            for (int i = 0; i < N; ++i)
                values[i][lane] = ((T*)(group.window[lane / CHUNK] + access.offset + 4 * group.picks[lane]))[i];
    } else if (group.pattern == Pattern::dense) {
        for (int chunk = 0; chunk < CHUNKS; ++chunk) {
            const T* cells = reinterpret_cast<T*>(group.window[chunk] + access.offset);
#pragma clang loop vectorize_width(CHUNK)
            for (int lane = 0; lane < CHUNK; ++lane)
#pragma unroll
                for (int i = 0; i < N; ++i)
                    values[i][chunk * CHUNK + lane] = cells[lane * N + i];
        }
    } else {
        const char* data = group.data + access.offset * (group.pattern == Pattern::stacked ? WARP : 1);
        Parts<Lanes<T>, N> parts;
#pragma unroll
        for (int lane = 0; lane < WARP; ++lane)
#pragma unroll
            for (int i = 0; i < N; ++i)
                parts.part[i][lane] = reinterpret_cast<const T*>(data + elements(group.offsets)[lane])[i];
        return parts;
    }
    return __builtin_bit_cast(Parts<Lanes<T>, N>, values);
}

template <class T, int N>
void scatter(Warp& warp, const AddressGroup& group, Access access, const Parts<Lanes<T>, N>& parts) {
    const T(&__restrict values)[N][WARP] = reinterpret_cast<const T(&)[N][WARP]>(parts);
    auto put = [&](char* cell, int lane) {
#pragma unroll
        for (int i = 0; i < N; ++i)
            reinterpret_cast<T*>(cell)[i] = values[i][lane];
    };
    if (group.pattern == Pattern::unknown) {
        for (int lane : LanesOf{group.active}) {
            Cell cell = locate_or_fail(warp, group, lane, access, true);
            for (u32 i = 0; i < N; ++i) {
                char* part = cell.byte(i * sizeof(T));
                if (sizeof(T) == 8 && cell.word_step != 4) {
                    *(u32*)part = values[i][lane];
                    *(u32*)(part + cell.word_step) = u64(values[i][lane]) >> 32;
                } else
                    *(T*)part = values[i][lane];
            }
        }
    } else if (group.pattern == Pattern::dense && group.active == ALL) {
        for (int chunk = 0; chunk < CHUNKS; ++chunk) {
            char* cells = group.window[chunk] + access.offset;
#pragma clang loop vectorize_width(CHUNK) vectorize(assume_safety)
            for (int lane = 0; lane < CHUNK; ++lane)
#pragma unroll
                for (int i = 0; i < N; ++i)
                    reinterpret_cast<T*>(cells)[lane * N + i] = values[i][chunk * CHUNK + lane];
        }
    } else if (group.pattern == Pattern::dense) {
        for (int lane : LanesOf{group.active})
            put(group.window[lane / CHUNK] + access.offset + lane % CHUNK * N * sizeof(T), lane);
    } else {
        char* data = group.data + access.offset * (group.pattern == Pattern::stacked ? WARP : 1);
        for (int lane : LanesOf{group.active})
            put(data + elements(group.offsets)[lane], lane);
    }
}

template <class T, class Index>
Lanes<T> load_indexed(Warp& warp, Mask active, u64 base, const Lanes<Index>& index, int shift, Access access) {
    AddressGroup group;
    group.addresses = to<u64>(index) << shift;
    resolve(warp, group, active, base, {access.offset, access.offset + access.size, access.size, false});
    return load<T, 1>(warp, group, access).part[0];
}

template <class T, class Index>
void store_indexed(Warp& warp, Mask active, u64 base, const Lanes<Index>& index, int shift, Access access,
                   const Lanes<T>& values) {
    AddressGroup group;
    group.addresses = to<u64>(index) << shift;
    resolve(warp, group, active, base, {access.offset, access.offset + access.size, access.size, true});
    store<T, 1>(warp, group, access, {values});
}

template <class T, int N>
Parts<Lanes<T>, N> load(Warp& warp, const ObservedLanes& lanes, Access access) {
    if constexpr (N == 1) {
        if (lanes.bias == SHARED_WINDOW && lanes.flags == READS && warp.core->history &&
            RaceChecker::may_postpone(warp) && ValueChecker::is_shared_memory_plain(*warp.core)) {
            Lanes<u32> addresses = to<u32>(lanes.addresses);
            InlineAddressGroup<Space::shared, Extent{0, sizeof(T), sizeof(T)}, false, u32> group(
                warp, lanes.active, SHARED_WINDOW + access.offset, addresses);
            Lanes<T> values = group.template load<T>(warp, {0, access.site, access.size});
            // Shared memory starts as all ones, so anything else has been written.
            if (!(where(values == T(-1)) & lanes.active)) {
                RaceChecker::postpone(warp, addresses, lanes.active, access);
                return Parts<Lanes<T>, 1>{values};
            }
        }
    }
    AddressGroup group;
    resolve_and_notify(warp, group, lanes, {access, lanes.flags, sizeof(T)});
    return load<T, N>(warp, group, access);
}

template <class T, int N>
void store(Warp& warp, const ObservedLanes& lanes, Access access, const Parts<Lanes<T>, N>& values) {
    AddressGroup group;
    resolve_and_notify(warp, group, lanes, {access, lanes.flags, sizeof(T), &values});
    store<T, N>(warp, group, access, values);
}

#define INSTANTIATE_INDEXED(T, Index)                                                                                  \
    template Lanes<T> load_indexed<T, Index>(Warp&, Mask, u64, const Lanes<Index>&, int, Access);                      \
    template void store_indexed<T, Index>(Warp&, Mask, u64, const Lanes<Index>&, int, Access, const Lanes<T>&);

#define INSTANTIATE_VECTOR(T, N)                                                                                       \
    template Parts<Lanes<T>, N> gather<T, N>(Warp&, const AddressGroup&, Access);                                      \
    template void scatter<T, N>(Warp&, const AddressGroup&, Access, const Parts<Lanes<T>, N>&);                        \
    template Parts<Lanes<T>, N> load<T, N>(Warp&, const ObservedLanes&, Access);                                       \
    template void store<T, N>(Warp&, const ObservedLanes&, Access, const Parts<Lanes<T>, N>&);

#define INSTANTIATE_SCALAR(T)                                                                                          \
    INSTANTIATE_VECTOR(T, 1) INSTANTIATE_INDEXED(T, s32) INSTANTIATE_INDEXED(T, u32) INSTANTIATE_INDEXED(T, u64)
