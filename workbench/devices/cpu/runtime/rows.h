// Ramps: values that rise by a constant stride along each row of a warp, as `threadIdx.x` and most addresses do.
// A register holds only each row's first (translate/ramps.py), so its arithmetic and its bounds checks are scalar.
#pragma once

#include "bounds.h"
#include "integers.h"

template <class, int... numbers>
struct Numbers {};

template <class T, int ROWS, int... lane>
INLINE Lanes<T> along_rows(Lanes<T, ROWS> values, Numbers<int, lane...>) {
    return Lanes<T>(__builtin_shufflevector(values, values, (lane * ROWS / WARP)...));
}

template <int ROWS>
INLINE Lanes<u32, ROWS> row_firsts(const Lanes<u32>& value) {
    Lanes<u32, ROWS> firsts;
#pragma unroll
    for (int row = 0; row < ROWS; ++row)
        firsts[row] = elements(value)[row * WARP / ROWS];
    return firsts;
}

template <s64 stride, class T, int ROWS>
INLINE Lanes<T> ramp(Lanes<T, ROWS> firsts) {
    return along_rows(firsts, __make_integer_seq<Numbers, int, WARP>{}) + to<T>(LANE % (WARP / ROWS)) * T(stride);
}

// A ramp that was widened from 32 bits has a jump before the lanes in which the narrow value had wrapped around.
template <s64 stride, s64 jump, int ROWS>
INLINE Lanes<u64> ramp(Lanes<u64, ROWS> firsts, Mask wrapped) {
    Lanes<u64> values = ramp<stride>(firsts);
    if (wrapped) [[unlikely]]
        values += select(wrapped, Lanes<u64>(jump), Lanes<u64>(0));
    return values;
}

template <s64 stride, class T, int ROWS>
[[gnu::const, gnu::cold]] OUT_OF_LINE Mask find_wrapped(Lanes<T, ROWS> firsts) {
    return where(stride > 0 ? ramp<stride>(firsts) < ramp<0>(firsts) : ramp<stride>(firsts) > ramp<0>(firsts));
}

template <s64 stride, class T, int ROWS>
INLINE Mask wrapped_lanes(Lanes<T, ROWS> firsts) {
    constexpr s64 rise = stride * (WARP / ROWS - 1);
    if (where(stride > 0 ? firsts > T(LARGEST<T> - rise) : firsts < T(SMALLEST<T> - rise))) [[unlikely]]
        return find_wrapped<stride>(firsts);
    return 0;
}

// Accesses at a ramp of addresses. If each row is within bounds as a whole, no lane needs a check of its own.
template <Space space, Extent extent, s64 stride, s64 jump, int ROWS>
class RowGroup {
    static constexpr int WIDTH = WARP / ROWS;
    static constexpr s64 RISE = stride * (WIDTH - 1);
    static constexpr s64 LOW = extent.low + (RISE < 0 ? RISE : 0), HIGH = extent.high + (RISE > 0 ? RISE : 0);
    using Rows = Parts<char*, ROWS>;

public:
    INLINE RowGroup(Mask active, Lanes<u64, ROWS> firsts, Mask wrapped, const Bounds& bounds)
        : firsts(firsts), active(active), wrapped(wrapped), inside(!wrapped) {
#pragma unroll
        for (int row = 0; row < ROWS; ++row) {
            u64 offset = firsts[row] - bounds.start;
            inside &= bounds.admits<extent.size>(offset + LOW, HIGH - LOW, extent.writing);
            rows.part[row] = bounds.data + offset;
        }
        if (extent.writing) bounds.region->written = true;
    }

    template <class T, int N>
    INLINE Parts<Lanes<T>, N> load(Warp& warp, Access access) const {
        if (!inside) [[unlikely]]
            return load_each<T, N>(warp, firsts, active, wrapped, access);
        if constexpr (stride == 0) {
            Parts<Lanes<T>, N> values;
#pragma unroll
            for (int i = 0; i < N; ++i) {
                Lanes<T, WIDTH> pieces[ROWS];
#pragma unroll
                for (int row = 0; row < ROWS; ++row)
                    pieces[row] = reinterpret_cast<T*>(rows.part[row] + access.offset)[i];
                values.part[i] = __builtin_bit_cast(Lanes<T>, pieces);
            }
            return values;
        } else if constexpr (stride == sizeof(T)) {
            Lanes<T, WIDTH> pieces[ROWS];
#pragma unroll
            for (int row = 0; row < ROWS; ++row)
                __builtin_memcpy(&pieces[row], rows.part[row] + access.offset, sizeof pieces[row]);
            return {__builtin_bit_cast(Lanes<T>, pieces)};
        } else {
            return load_spaced<T, N>(rows, access.offset);
        }
    }

    template <class T, int N>
    INLINE void store(Warp& warp, Access access, Parts<Lanes<T>, N> values) const {
        if (!inside) [[unlikely]]
            return store_each<T, N>(warp, firsts, active, wrapped, access, values);
        if constexpr (stride == sizeof(T))
            store_consecutive<space>(rows, access.offset, active, values.part[0]);
        else
            store_spaced<T, N>(rows, access.offset, active, values);
    }

    // Counted from a row's last byte: a stencil's halo reaches into a line that the next block is the first to need.
    INLINE void prefetch(Warp& warp, u32 number) const {
        if constexpr (0 < stride && stride <= 16)
            prefetch_ahead<HIGH - stride * WIDTH, HIGH>(warp, number, rows);
        else
            prefetch_ahead<extent.low, extent.low + 1>(warp, number, rows);
    }

private:
    template <class T>
    static INLINE T* cells_of(const Rows& rows, s64 offset, int lane) {
        return reinterpret_cast<T*>(rows.part[lane / WIDTH] + offset + lane % WIDTH * stride);
    }

    template <class T, int N>
    static OUT_OF_LINE Parts<Lanes<T>, N> load_spaced(Rows rows, s64 offset) {
        if constexpr (stride != N * sizeof(T) && sizeof(T) >= 4) { // too far apart for whole vectors to be loaded
            Parts<Lanes<T>, N> values;
#pragma unroll
            for (int lane = 0; lane < WARP; ++lane)
#pragma unroll
                for (int i = 0; i < N; ++i)
                    values.part[i][lane] = cells_of<T>(rows, offset, lane)[i];
            return values;
        }
        alignas(Lanes<T>) T values[N][WARP];
        for (int row = 0; row < ROWS; ++row) {
#pragma clang loop vectorize_width(8) vectorize(assume_safety)
            for (int lane = 0; lane < WIDTH; ++lane)
#pragma unroll
                for (int i = 0; i < N; ++i)
                    values[i][row * WIDTH + lane] = reinterpret_cast<T*>(rows.part[row] + offset + lane * stride)[i];
        }
        return __builtin_bit_cast(Parts<Lanes<T>, N>, values);
    }

    template <class T, int N>
    static OUT_OF_LINE void store_spaced(Rows rows, s64 offset, Mask active, Parts<Lanes<T>, N> values) {
        if constexpr (stride == N * sizeof(T)) { // vector types side by side
            for (int row = 0; active == ALL && row < ROWS; ++row) {
#pragma clang loop vectorize_width(8) vectorize(assume_safety)
                for (int lane = 0; lane < WIDTH; ++lane)
#pragma unroll
                    for (int i = 0; i < N; ++i)
                        reinterpret_cast<T*>(rows.part[row] + offset)[lane * N + i] =
                            elements(values.part[i])[row * WIDTH + lane];
            }
            if (active == ALL) return;
        }
        for (int lane : LanesOf{active}) {
            T* cells = cells_of<T>(rows, offset, lane);
#pragma unroll
            for (int i = 0; i < N; ++i)
                cells[i] = elements(values.part[i])[lane];
        }
    }

    static INLINE void resolve_each(Warp& warp, AddressGroup& group, Lanes<u64, ROWS> firsts, Mask active, Mask wrapped,
                                    Access access, bool writing) {
        group.addresses = ramp<stride, jump>(firsts, wrapped);
        resolve(warp, group, active, 0, {access.offset, access.offset + access.size, access.size, writing});
    }

    template <class T, int N>
    static OUT_OF_LINE Parts<Lanes<T>, N> load_each(Warp& warp, Lanes<u64, ROWS> firsts, Mask active, Mask wrapped,
                                                    Access access) {
        AddressGroup group;
        resolve_each(warp, group, firsts, active, wrapped, access, false);
        return gather<T, N>(warp, group, access);
    }

    template <class T, int N>
    static OUT_OF_LINE void store_each(Warp& warp, Lanes<u64, ROWS> firsts, Mask active, Mask wrapped, Access access,
                                       Parts<Lanes<T>, N> values) {
        AddressGroup group;
        resolve_each(warp, group, firsts, active, wrapped, access, true);
        scatter<T, N>(warp, group, access, values);
    }

    Lanes<u64, ROWS> firsts;
    Rows rows;
    Mask active, wrapped;
    bool inside;
};

template <class T, int N, Space space, Extent extent, s64 stride, s64 jump, int ROWS>
INLINE Parts<Lanes<T>, N> load(Warp& warp, const RowGroup<space, extent, stride, jump, ROWS>& group, Access access) {
    return group.template load<T, N>(warp, access);
}

template <class T, int N, Space space, Extent extent, s64 stride, s64 jump, int ROWS>
INLINE void store(Warp& warp, const RowGroup<space, extent, stride, jump, ROWS>& group, Access access,
                  Parts<Lanes<T>, N> values) {
    group.template store<T, N>(warp, access, values);
}
