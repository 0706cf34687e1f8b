// Values as a warp holds them. A register is a vector of 32 lanes, or of one where all lanes are known to
// agree, or of 2 or 4 that each stand for a row (rows.h). One template serves all. A predicate is a mask with a bit
// for each lane.
#pragma once

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long;
using s8 = signed char;
using s16 = short;
using s32 = int;
using s64 = long;
using f32 = float;
using f64 = double;

#define INLINE inline __attribute__((always_inline))
#define OUT_OF_LINE inline __attribute__((noinline))

constexpr int WARP = 32;

template <class T, int N = WARP>
using Lanes = T __attribute__((ext_vector_type(N)));

using Mask = u32;
constexpr Mask ALL = ~0u;

constexpr Lanes<u32> LANE = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
                             16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31};

template <class T>
constexpr u32 BITS = 8 * sizeof(T);

template <class T>
using Unsigned = __make_unsigned(T);

// Converts by value. A cast between vectors keeps the bits instead.
template <class To, class From, int N>
INLINE Lanes<To, N> to(Lanes<From, N> value) {
    return __builtin_convertvector(value, Lanes<To, N>);
}

constexpr int MOST_ROWS = 4;

template <int ROWS>
INLINE Lanes<Mask, ROWS> row_masks() {
    if constexpr (ROWS == 2)
        return {0xffff, 0xffff0000};
    else
        return {0xff, 0xff00, 0xff0000, 0xff000000};
}

// The lanes in which a comparison holds. One that is made once holds for all lanes or for none.
template <class T, int N>
INLINE Mask where(Lanes<T, N> comparison) {
    if constexpr (N == 1)
        return comparison[0] ? ALL : 0;
    else if constexpr (N <= MOST_ROWS)
        return __builtin_reduce_or(to<u32>(comparison) & row_masks<N>());
    else
        return __builtin_bit_cast(unsigned _BitInt(N), __builtin_convertvector(comparison, Lanes<bool, N>));
}

template <class T, int N>
INLINE Lanes<T, N> select(Mask mask, Lanes<T, N> chosen, Lanes<T, N> otherwise) {
    if constexpr (N == 1)
        return mask ? chosen : otherwise;
    else if constexpr (N <= MOST_ROWS)
        return __builtin_convertvector(row_masks<N>() & mask, Lanes<bool, N>) ? chosen : otherwise;
    else
        return __builtin_bit_cast(Lanes<bool>, mask) ? chosen : otherwise;
}

INLINE Mask select(Mask mask, Mask chosen, Mask otherwise) { return (mask & chosen) | (~mask & otherwise); }

template <class V>
INLINE V minimum(V a, V b) {
    return __builtin_elementwise_min(a, b);
}

template <class V>
INLINE V maximum(V a, V b) {
    return __builtin_elementwise_max(a, b);
}

INLINE int first_lane(Mask mask) { return __builtin_ctz(mask); }
INLINE int last_lane(Mask mask) { return WARP - 1 - __builtin_clz(mask); }
INLINE int lane_count(Mask mask) { return __builtin_popcount(mask); }

// A vector in memory, lane by lane. A subscript that is not constant would first copy all of it.
template <class T, int N>
INLINE const T* elements(const Lanes<T, N>& value) {
    return reinterpret_cast<const T*>(&value);
}

INLINE u32 of_first_lane(Mask mask, const Lanes<u32>& value) { return elements(value)[first_lane(mask)]; }

// The registers of a vector type such as float4.
template <class V, int N>
struct Parts {
    V part[N];
};

// `for (int lane : LanesOf{mask})` visits the lanes of a mask in order.
struct LanesOf {
    Mask rest;
    INLINE LanesOf begin() const { return *this; }
    INLINE Mask end() const { return 0; }
    INLINE bool operator!=(Mask) const { return rest != 0; }
    INLINE int operator*() const { return first_lane(rest); }
    INLINE void operator++() { rest &= rest - 1; }
};

// Applies a scalar function to each lane, for what is too rare to deserve a vector form.
template <class Function, class T, int N, class... More>
OUT_OF_LINE auto each(Function function, Lanes<T, N> first, More... more) {
    Lanes<decltype(function(first[0], more[0]...)), N> result;
    for (int lane = 0; lane < N; ++lane)
        result[lane] = function(first[lane], more[lane]...);
    return result;
}
