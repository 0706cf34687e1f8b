// What HIP gives a kernel and CUDA does not.
#pragma once

#define __AMDGCN_WAVEFRONT_SIZE 32
#define __AMDGCN_WAVEFRONT_SIZE__ 32

// Macros, since some architectures have functions of these names and others do not.
#include "maskless.h"

#define unsafeAtomicAdd atomicAdd
#define safeAtomicAdd atomicAdd
#define wall_clock64 clock64

__device__ inline unsigned __lane_id() {
    return ((threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x) % warpSize;
}
__device__ inline unsigned long long __lanemask_eq() { return 1ull << __lane_id(); }
__device__ inline unsigned long long __lanemask_lt() { return __lanemask_eq() - 1; }
__device__ inline unsigned long long __lanemask_gt() { return ~1u << __lane_id(); }

__device__ inline unsigned __bitextract_u32(unsigned word, unsigned start, unsigned length) {
    return word >> start % 32 & ((1u << length % 32) - 1);
}

#define GPUKERNEL_EXTREME(name, T, Bits, comparison)                                                                   \
    __device__ inline T name(T* address, T value) {                                                                    \
        union {                                                                                                        \
            T number;                                                                                                  \
            Bits bits;                                                                                                 \
        } old = {*address}, wanted = {value};                                                                          \
        while (value comparison old.number) {                                                                          \
            Bits seen = old.bits;                                                                                      \
            old.bits = atomicCAS((Bits*)address, seen, wanted.bits);                                                   \
            if (old.bits == seen) break;                                                                               \
        }                                                                                                              \
        return old.number;                                                                                             \
    }
GPUKERNEL_EXTREME(atomicMin, float, unsigned, <)
GPUKERNEL_EXTREME(atomicMax, float, unsigned, >)
GPUKERNEL_EXTREME(atomicMin, double, unsigned long long, <)
GPUKERNEL_EXTREME(atomicMax, double, unsigned long long, >)
#undef GPUKERNEL_EXTREME

__device__ inline float atomicSub(float* address, float value) { return atomicAdd(address, -value); }
__device__ inline unsigned long atomicAdd(unsigned long* address, unsigned long value) {
    return atomicAdd((unsigned long long*)address, value);
}
