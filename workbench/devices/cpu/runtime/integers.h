// Integer instructions. PTX defines what C++ leaves open: long shifts, and division that cannot trap.
#pragma once

#include "lanes.h"

template <class T>
struct Widening;
template <>
struct Widening<u16> {
    using type = u32;
};
template <>
struct Widening<s16> {
    using type = s32;
};
template <>
struct Widening<u32> {
    using type = u64;
};
template <>
struct Widening<s32> {
    using type = s64;
};
template <>
struct Widening<u64> {
    using type = unsigned __int128;
};
template <>
struct Widening<s64> {
    using type = __int128;
};

template <class T>
using Wide = typename Widening<T>::type;

template <class T>
constexpr T LARGEST = T(Unsigned<T>(-1) >> __is_signed(T));

template <class T>
constexpr T SMALLEST = T(~LARGEST<T>);

template <class T, int N>
INLINE Lanes<Wide<T>, N> multiply_wide(Lanes<T, N> a, Lanes<T, N> b) {
    return to<Wide<T>>(a) * to<Wide<T>>(b);
}

template <class T, int N>
INLINE Lanes<T, N> multiply_high(Lanes<T, N> a, Lanes<T, N> b) {
    if constexpr (sizeof(T) == 8)
        return each([](T x, T y) { return T(Wide<T>(x) * y >> 64); }, a, b);
    else
        return to<T>(multiply_wide(a, b) >> BITS<T>);
}

// The 48-bit product of the low 24 bits of each factor, from bit `shift` on.
template <class T, int N>
INLINE Lanes<T, N> multiply_24(Lanes<T, N> a, Lanes<T, N> b, int shift) {
    return to<T>(multiply_wide(a << 8 >> 8, b << 8 >> 8) >> shift);
}

// Division by zero gives all ones, and its remainder is the dividend. PTX leaves both to the machine.
template <class T, int N>
INLINE Lanes<T, N> divide(Lanes<T, N> a, Lanes<T, N> b) {
    using V = Lanes<T, N>;
    Mask by_zero = where(b == 0);
    Mask overflows = __is_signed(T) ? where(a == SMALLEST<T>) & where(b == T(-1)) : 0;
    V divisor = select(by_zero | overflows, V(1), b);
    if constexpr (N > 1 && sizeof(T) <= 4) // no processor has a vector division of integers, and this one is exact
        return select(by_zero, V(-1), to<T>(to<f64>(a) / to<f64>(divisor)));
    else
        return select(by_zero, V(-1), a / divisor);
}

template <class T, int N>
INLINE Lanes<T, N> shift_left(Lanes<T, N> a, Lanes<u32, N> count) {
    return select(where(count < BITS<T>), a << to<T>(count & (BITS<T> - 1)), Lanes<T, N>(0));
}

template <class T, int N>
INLINE Lanes<T, N> shift_right(Lanes<T, N> a, Lanes<u32, N> count) {
    Lanes<T, N> shifted = a >> to<T>(minimum(count, Lanes<u32, N>(BITS<T> - 1)));
    return __is_signed(T) ? shifted : select(where(count < BITS<T>), shifted, Lanes<T, N>(0));
}

template <class T, int N>
INLINE Lanes<Wide<T>, N> join(Lanes<T, N> low, Lanes<T, N> high) {
    return to<Wide<T>>(low) | to<Wide<T>>(high) << BITS<T>;
}

template <int N>
INLINE Lanes<u32, N> funnel_left(Lanes<u32, N> low, Lanes<u32, N> high, Lanes<u32, N> count) {
    return select(where(count < 32), __builtin_elementwise_fshl(high, low, count), low);
}

template <int N>
INLINE Lanes<u32, N> funnel_right(Lanes<u32, N> low, Lanes<u32, N> high, Lanes<u32, N> count) {
    return select(where(count < 32), __builtin_elementwise_fshr(high, low, count), high);
}

template <class T, int N>
INLINE Lanes<T, N> low_bits(Lanes<u32, N> count) {
    return ~shift_left(Lanes<T, N>(-1), count);
}

template <class T, int N>
INLINE Lanes<T, N> extract_field(Lanes<T, N> a, Lanes<u32, N> start, Lanes<u32, N> length) {
    start &= 255;
    length &= 255;
    Lanes<T, N> kept = low_bits<T>(length), field = shift_right(a, start) & kept;
    if constexpr (!__is_signed(T)) return field;
    Mask negative = where(length != 0) & where((shift_right(a, start + length - 1) & 1) != 0);
    return select(negative, field | ~kept, field);
}

template <class T, int N>
INLINE Lanes<T, N> insert_field(Lanes<T, N> field, Lanes<T, N> into, Lanes<u32, N> start, Lanes<u32, N> length) {
    Lanes<T, N> place = shift_left(low_bits<T>(length & 255), start & 255);
    return (into & ~place) | (shift_left(field, start & 255) & place);
}

template <class T, int N>
INLINE Lanes<u32, N> leading_zeros(Lanes<T, N> a) {
    using V = Lanes<Unsigned<T>, N>;
    return to<u32>(__builtin_elementwise_clzg(V(a), V(BITS<T>)));
}

// The position of the highest bit that is not a sign bit, or the shift that brings it to the top.
template <class T, int N>
INLINE Lanes<u32, N> highest_bit(Lanes<T, N> a, bool as_shift) {
    Lanes<u32, N> zeros = leading_zeros(select(where(a < 0), ~a, a));
    return select(where(zeros == BITS<T>), Lanes<u32, N>(~0u), as_shift ? zeros : BITS<T> - 1 - zeros);
}

// The position of the `nth` set bit, counting up from `base` if positive and down if negative.
inline u32 nth_set_bit(u32 mask, u32 base, s32 nth) {
    if (nth == 0) return base < 32 && mask >> base & 1 ? base : ~0u;
    for (int step = nth > 0 ? 1 : -1; base < 32; base += step)
        if (mask >> base & 1 && (nth -= step) == 0) return base;
    return ~0u;
}

// Each nibble of `selector` picks one of the eight bytes; its top bit asks for that byte's sign instead.
template <int N>
INLINE Lanes<u32, N> permute_bytes(Lanes<u32, N> low, Lanes<u32, N> high, Lanes<u32, N> selector) {
    Lanes<u32, N> result = 0;
#pragma unroll
    for (int i = 0; i < 4; ++i, selector >>= 4) {
        Lanes<u32, N> byte = select(where((selector & 4) != 0), high, low) >> (selector & 3) * 8 & 255;
        result |= select(where((selector & 8) != 0), (byte >> 7) * 255, byte) << 8 * i;
    }
    return result;
}

// Any function of three bits, given as its truth table.
template <class V>
INLINE V logic(V a, V b, V c, u32 table) {
    V result = 0;
#pragma unroll
    for (int row = 0; row < 8; ++row)
        if (table >> row & 1) result |= (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
    return result;
}

// The dot product of the parts of `a`, of type A, with as many low bytes of `b`, of type B.
template <class A, class B, int N>
INLINE Lanes<u32, N> dot_product(Lanes<u32, N> a, Lanes<u32, N> b) {
    Lanes<s32, N> sum = 0;
#pragma unroll
    for (u32 i = 0; i < 4 / sizeof(A); ++i)
        sum += to<s32>(to<A>(a >> BITS<A> * i)) * to<s32>(to<B>(b >> 8 * i));
    return to<u32>(sum);
}

template <class To, class From, int N>
INLINE Lanes<To, N> clamp_to(Lanes<From, N> a) {
    using V = Lanes<From, N>;
    if constexpr (__is_signed(From) && (!__is_signed(To) || sizeof(To) < sizeof(From))) a = maximum(a, V(SMALLEST<To>));
    if constexpr (u64(LARGEST<To>) < u64(LARGEST<From>)) a = minimum(a, V(LARGEST<To>));
    return to<To>(a);
}

// An operation on each byte or half of two words. The results are packed, or summed and added to `c`.
template <class D, class A, class B, bool saturates, bool sums, int N, class Operation>
INLINE Lanes<u32, N> part_by_part(Lanes<u32, N> a, Lanes<u32, N> b, Lanes<u32, N> c, Operation operation) {
    Lanes<u32, N> result = sums ? c : Lanes<u32, N>(0);
#pragma unroll
    for (u32 shift = 0; shift < 32; shift += BITS<A>) {
        Lanes<s32, N> part = operation(to<s32>(to<A>(a >> shift)), to<s32>(to<B>(b >> shift)));
        if (saturates) part = to<s32>(clamp_to<D>(part));
        result += sums ? to<u32>(part) : to<u32>(to<Unsigned<D>>(part)) << shift;
    }
    return result;
}
