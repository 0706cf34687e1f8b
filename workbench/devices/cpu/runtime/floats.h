// Floating-point instructions: rounding modes, conversions, and 16-bit formats.
#pragma once

#include "integers.h"
#include "processor.h"

// Evaluates an operation in another rounding mode. The empty asm statements pin it between the switches.
template <Rounding mode, class Operation, class... Operands>
OUT_OF_LINE auto rounded(Operation operation, Operands... operands) {
    set_rounding(mode);
    ([](auto& operand) { asm volatile("" : "+m"(operand)); }(operands), ...);
    auto result = operation(operands...);
    asm volatile("" : "+m"(result));
    set_rounding(Rounding::nearest);
    return result;
}

template <class V>
INLINE V absolute(V a) {
    return __builtin_elementwise_abs(a);
}

template <class V>
INLINE V fused(V a, V b, V c) {
    return __builtin_elementwise_fma(a, b, c);
}

template <class T>
constexpr T SMALLEST_NORMAL = sizeof(T) == 4 ? __FLT_MIN__ : __DBL_MIN__;

template <class T, int N>
INLINE Mask is_subnormal(Lanes<T, N> a) {
    return where(absolute(a) < SMALLEST_NORMAL<T>) & where(a != 0);
}

template <class T, int N>
INLINE Mask is_finite(Lanes<T, N> a) {
    return where(absolute(a) < T(__builtin_inf()));
}

template <class T, int N>
INLINE Lanes<T, N> flush(Lanes<T, N> a) {
    Lanes<T, N> zero = __builtin_elementwise_copysign(Lanes<T, N>(0), a);
    return select(where(absolute(a) < SMALLEST_NORMAL<T>), zero, a);
}

// Into [0, 1]; NaN becomes 0.
template <class T, int N>
INLINE Lanes<T, N> saturate(Lanes<T, N> a) {
    return select(where(a > 0), select(where(a < 1), a, Lanes<T, N>(1)), Lanes<T, N>(0));
}

// Truncates, and clamps to the integer's range.
template <class To, class From, int N>
INLINE Lanes<To, N> to_integer(Lanes<From, N> a) {
    using V = Lanes<To, N>;
    constexpr To for_nan = sizeof(From) == 8 || sizeof(To) == 8 ? To(1ul << (BITS<To> - 1)) : 0;
    Mask above = where(a >= From(LARGEST<To>)), within = where(a > From(SMALLEST<To>)) & ~above;
    V outside = select(above, V(LARGEST<To>), select(where(a == a), V(SMALLEST<To>), V(for_nan)));
    return select(within, to<To>(select(within, a, Lanes<From, N>(0))), outside);
}

// The 16-bit formats are kept as bits. Their arithmetic is done in a wider type and rounded once.

struct f16 {
    template <int N>
    static INLINE Lanes<f32, N> widen(Lanes<u16, N> bits) {
        using U = Lanes<u32, N>;
        U word = to<u32>(bits), moved = (word & 0x7fff) << 13;
        U finite = U(Lanes<f32, N>(moved) * 0x1p112f);
        return Lanes<f32, N>(select(where(moved >= 0x7c00 << 13), moved | 0x7f800000, finite) | word >> 15 << 31);
    }

    template <int N>
    static INLINE Lanes<u16, N> nearest(Lanes<f32, N> magnitude) {
        using U = Lanes<u32, N>;
        using V = Lanes<f32, N>;
        V limited = select(where(magnitude < 0x1p16f), magnitude, V(0x1p16f));
        // Adding a number that is 2^13 times as large leaves just the 11 bits that a half has.
        V large = V(maximum(U(limited) & 0x7f800000, U(V(0x1p-14f)))) * 0x1p13f;
        return to<u16>(U((limited + large - large) * 0x1p-112f) >> 13);
    }
};

struct bf16 {
    template <int N>
    static INLINE Lanes<f32, N> widen(Lanes<u16, N> bits) {
        return Lanes<f32, N>(to<u32>(bits) << 16);
    }

    template <int N>
    static INLINE Lanes<u16, N> nearest(Lanes<f32, N> magnitude) {
        Lanes<u32, N> bits = Lanes<u32, N>(magnitude);
        return to<u16>((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
    }
};

template <class Format, Rounding mode, int N>
OUT_OF_LINE Lanes<u16, N> narrow(Lanes<f32, N> a) {
    using H = Lanes<u16, N>;
    Lanes<f32, N> magnitude = absolute(a);
    Mask negative = where(Lanes<s32, N>(a) < 0);
    H bits = Format::nearest(magnitude);
    if constexpr (mode != Rounding::nearest) {
        Mask outwards = mode == Rounding::up ? ~negative : mode == Rounding::down ? negative : 0;
        Lanes<f32, N> reached = Format::widen(bits);
        bits = select(outwards & where(reached < magnitude), bits + 1, bits);
        bits = select(~outwards & where(reached > magnitude), bits - 1, bits);
    }
    return select(where(a == a), select(negative, bits | 0x8000, bits), H(0x7fff));
}

// Goes through a float that is rounded to odd, which makes the second rounding as good as a single one.
template <class Format, Rounding mode, int N>
OUT_OF_LINE Lanes<u16, N> narrow(Lanes<f64, N> a) {
    using U = Lanes<u32, N>;
    Lanes<f32, N> nearest = to<f32>(a);
    U truncated = select(where(absolute(to<f64>(nearest)) > absolute(a)), U(nearest) - 1, U(nearest));
    return narrow<Format, mode>(Lanes<f32, N>(select(where(to<f64>(nearest) != a), truncated | 1, truncated)));
}
