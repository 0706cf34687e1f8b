// All of the runtime that differs between processors: x86-64 with AVX-512, AVX2 or neither, and 64-bit Arm with NEON.
#pragma once

#include "lanes.h"

// Vectors

// The lanes that one native vector of words holds, or two of NEON's.
#ifdef __AVX512F__
constexpr int CHUNK = 16;
#else
constexpr int CHUNK = 8;
#endif
using Chunk = Lanes<s32, CHUNK>;

// Elsewhere a masked store or a gather is missing, or on some processors takes longer than its lanes one by one.
constexpr bool HAS_QUICK_MASKS = CHUNK == 16;

// Each lane gets the word of the window that it picks.
INLINE Chunk pick(Chunk window, Chunk picks) {
#if defined(__AVX512F__)
    return __builtin_ia32_permvarsi512(window, picks);
#elif defined(__AVX2__)
    return __builtin_ia32_permvarsi256(window, picks);
#elif defined(__aarch64__)
    using Bytes = s8 __attribute__((vector_size(16)));
    constexpr int UNSIGNED_BYTES = 48; // the builtin's code for its type
    Chunk places = picks * 0x04040404 + 0x03020100, words;
    words.lo =
        Lanes<s32, 4>(__builtin_neon_vqtbl2q_v(Bytes(window.lo), Bytes(window.hi), Bytes(places.lo), UNSIGNED_BYTES));
    words.hi =
        Lanes<s32, 4>(__builtin_neon_vqtbl2q_v(Bytes(window.lo), Bytes(window.hi), Bytes(places.hi), UNSIGNED_BYTES));
    return words;
#else
    return __builtin_shufflevector(window, picks);
#endif
}

// The same across a whole warp.
INLINE Lanes<u32> from_lanes(Lanes<u32> value, Lanes<u32> source) {
#ifdef __AVX512F__
    Lanes<s32> result;
    result.lo = __builtin_ia32_vpermi2vard512(Chunk(value.lo), Chunk(source.lo), Chunk(value.hi));
    result.hi = __builtin_ia32_vpermi2vard512(Chunk(value.lo), Chunk(source.hi), Chunk(value.hi));
    return Lanes<u32>(result);
#else
    return each([&](u32 lane) { return value[lane]; }, source);
#endif
}

#ifdef __AVX512F__
INLINE Chunk gather_chunk(const char* data, Chunk cells, Mask lanes) {
    return __builtin_ia32_gathersiv16si(Chunk(0), data, cells, lanes, 4);
}
#else
Chunk gather_chunk(const char* data, Chunk cells, Mask lanes); // never called, since it needs HAS_QUICK_MASKS
#endif

// Rounding

enum class Rounding : u32 { nearest, down, up, zero };

INLINE void set_rounding(Rounding mode) {
#ifdef __aarch64__
    constexpr u64 codes[] = {0, 2, 1, 3};
    asm volatile("msr fpcr, %0" : : "r"(codes[u32(mode)] << 22));
#else
    constexpr u32 usual = 0x1f80;
    __builtin_ia32_ldmxcsr(usual | u32(mode) << 13);
#endif
}

// Fibers: stacks that take turns on one thread

// Where a fiber that is not running goes on. The compiler has put its live registers on its stack.
struct FiberContext {
    void *stack, *frame, *resume;
};

#define EIGHT_REGISTERS(prefix, a, b, c, d, e, f, g, h)                                                                \
    prefix #a, prefix #b, prefix #c, prefix #d, prefix #e, prefix #f, prefix #g, prefix #h
#define LOWER_SIXTEEN(prefix)                                                                                          \
    EIGHT_REGISTERS(prefix, 0, 1, 2, 3, 4, 5, 6, 7), EIGHT_REGISTERS(prefix, 8, 9, 10, 11, 12, 13, 14, 15)
#define UPPER_SIXTEEN(prefix)                                                                                          \
    EIGHT_REGISTERS(prefix, 16, 17, 18, 19, 20, 21, 22, 23), EIGHT_REGISTERS(prefix, 24, 25, 26, 27, 28, 29, 30, 31)

// An inline jump. A call that returned on another stack would make the processor mispredict every return after it.
INLINE void switch_fiber(FiberContext* from, const FiberContext* to) {
#ifdef __aarch64__
    register FiberContext* first asm("x0") = from;
    register const FiberContext* second asm("x1") = to;
    asm volatile("adr x2, 1f; mov x3, sp; stp x3, x29, [%0]; str x2, [%0, 16];"
                 "ldp x3, x29, [%1]; mov sp, x3; ldr x2, [%1, 16]; br x2; 1:"
                 : "+r"(first), "+r"(second)
                 :
                 : LOWER_SIXTEEN("v"), UPPER_SIXTEEN("v"), EIGHT_REGISTERS("x", 2, 3, 4, 5, 6, 7, 8, 9),
                   EIGHT_REGISTERS("x", 10, 11, 12, 13, 14, 15, 16, 17),
                   EIGHT_REGISTERS("x", 18, 19, 20, 21, 22, 23, 24, 25), "x26", "x27", "x28", "lr", "cc", "memory");
#else
    asm volatile("lea 1f(%%rip), %%rax; mov %%rsp, (%0); mov %%rbp, 8(%0); mov %%rax, 16(%0);"
                 "mov (%1), %%rsp; mov 8(%1), %%rbp; jmp *16(%1); 1:"
                 : "+D"(from), "+S"(to)
                 :
                 :
#ifdef __AVX512F__
                 UPPER_SIXTEEN("xmm"), EIGHT_REGISTERS("k", 0, 1, 2, 3, 4, 5, 6, 7),
#endif
                 LOWER_SIXTEEN("xmm"), EIGHT_REGISTERS("r", 8, 9, 10, 11, 12, 13, 14, 15), "rax", "rbx", "rcx", "rdx",
                 "cc", "memory");
#endif
}

// The function finds its argument in `own->frame`, and must never return. `top` is 16-byte aligned.
inline FiberContext new_fiber(char* top, void (*function)(FiberContext* from, FiberContext* own), void* argument) {
#ifdef __x86_64__
    top -= sizeof(void*); // as if a call had left its return address there
#endif
    return {top, argument, reinterpret_cast<void*>(function)};
}
