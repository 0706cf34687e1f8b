// What a register knows of undefined values. Beside each that may hold one, a sanitized kernel keeps a taint, and
// computes it along with the value (translate/taints.py). sanitizer/value_checker.h does the same for memory.
#pragma once

#include "launch.h"

// From the top: the origin, whether arithmetic has been done on the value, its undefined bytes, and the lanes in
// which they are undefined. Without lanes it is clean, whatever its bytes say. A warp's lanes share one origin.
using Taint = u64;
constexpr int BYTES_SHIFT = 32, ORIGIN_SHIFT = 41;
constexpr Taint ALL_BYTES = 0xfful << BYTES_SHIFT, COMPUTED = 1ul << 40, ORIGIN_BITS = ~0ul << ORIGIN_SHIFT;

// How a value came to matter.
enum class Use : u32 { store, branch, address, print, product, sample };

INLINE Mask lanes_of(Taint taint) { return taint; }
INLINE u32 bytes_of(Taint taint) { return u8(taint >> BYTES_SHIFT); }

// An origin is an instruction and the warp that ran it.
INLINE Taint undefined_from(Site site, u32 warp, Mask lanes) {
    return Taint(u16(site) * WARP + warp) << ORIGIN_SHIFT | ALL_BYTES | lanes;
}

INLINE Taint in_lanes(Taint taint, Mask lanes) { return taint & lanes ? taint & (~0ul << 32 | lanes) : 0; }

// The taint of a value that is put together from two, without arithmetic.
INLINE Taint joined(Taint a, Taint b) {
    a = in_lanes(a, ALL);
    b = in_lanes(b, ALL);
    return (maximum(a, b) & ORIGIN_BITS) | ((a | b) & ~ORIGIN_BITS);
}

INLINE Taint computed(Taint a, Taint b = 0) { return maximum(a, b) | lanes_of(a | b) | ALL_BYTES | COMPUTED; }

// As `select` does for values. It is out of line since a kernel has many, and they are slow to compile.
[[gnu::const]] Taint blended(Mask mask, Taint chosen, Taint otherwise);

// Keeps some of the bytes, and moves them up by `shift` bytes, or down if that is negative.
[[gnu::const]] Taint moved(Taint taint, u32 bytes, int shift);

// The taint of `a & b`, or of `a | b` for predicates: a defined operand that decides the result hides the other.
[[gnu::const]] Taint unless_decided(Taint a, Mask a_decides, Taint b, Mask b_decides);

INLINE Taint take(Taint& taint) {
    Taint taken = taint;
    taint = 0;
    return taken;
}

// A call's argument has a taint for each of its words.

INLINE Taint argument_taint(const Taint* words, u32 offset, u32 size) {
    if (size == 8) return joined(words[offset / 4], moved(words[offset / 4 + 1], 0xf, 4));
    return moved(words[offset / 4], (1 << size) - 1 << offset % 4, -int(offset % 4));
}

INLINE void set_argument_taint(Taint* words, u32 offset, u32 size, Mask active, Taint taint) {
    if (size == 8) set_argument_taint(words, offset + 4, 4, active, moved(taint, 0xf0, -4));
    u32 bytes = (1 << minimum(size, 4u)) - 1;
    Taint& word = words[offset / 4];
    word = blended(active, joined(moved(word, ~(bytes << offset % 4), 0), moved(taint, bytes, offset % 4)), word);
}
