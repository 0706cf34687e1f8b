// What every CUDA source starts with: clang's wrapper around NVIDIA's headers, and what nvcc has beyond it.
#pragma once

// Clang's own threadIdx and its kin cannot be copied, which rejects `auto t = threadIdx`. These take their
// place; the wrapper defines the two conversions.
#define __CUDA_BUILTIN_VARS_H
struct uint3;
struct dim3;

#define GPUKERNEL_AXIS(reg, axis)                                                                                      \
    __declspec(property(get = __get_##axis)) unsigned int axis;                                                        \
    static __attribute__((device, always_inline)) unsigned int __get_##axis() {                                        \
        return __nvvm_read_ptx_sreg_##reg##_##axis();                                                                  \
    }
#define GPUKERNEL_COORDINATES(name, reg)                                                                               \
    struct __cuda_builtin_##name##_t {                                                                                 \
        GPUKERNEL_AXIS(reg, x)                                                                                         \
        GPUKERNEL_AXIS(reg, y)                                                                                         \
        GPUKERNEL_AXIS(reg, z)                                                                                         \
        __attribute__((device)) operator dim3() const;                                                                 \
        __attribute__((device)) operator uint3() const;                                                                \
    };                                                                                                                 \
    extern const __attribute__((device, weak)) __cuda_builtin_##name##_t name;

GPUKERNEL_COORDINATES(threadIdx, tid)
GPUKERNEL_COORDINATES(blockIdx, ctaid)
GPUKERNEL_COORDINATES(blockDim, ntid)
GPUKERNEL_COORDINATES(gridDim, nctaid)

// In nvcc it is no constant expression, and the checker says so. HIP's is one, and `--force` may compile it as one.
#if defined(GPUKERNEL_COMPILES) || defined(GPUKERNEL_HIP_NAMES)
__attribute__((device)) const int warpSize = 32;
#else
extern const __attribute__((device)) int warpSize;
#endif

#undef GPUKERNEL_AXIS
#undef GPUKERNEL_COORDINATES

// Clang would swap the whole word around a short, and so touch its neighbour or what lies past the array.
static __attribute__((device, always_inline)) unsigned short
__gpukernel_swap(unsigned short* cell, unsigned short expected, unsigned short value) {
    asm volatile("atom.cas.b16 %0, [%1], %2, %0;" : "+h"(value) : "l"(cell), "h"(expected) : "memory");
    return value;
}
#define __nvvm_atom_cas_gen_us __gpukernel_swap

// From sm_70 the back end crashes on an exchange without a mask, which `--force` lets through.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 700
#define __nvvm_shfl_idx_i32(...) __nvvm_shfl_sync_idx_i32(__nvvm_activemask(), __VA_ARGS__)
#define __nvvm_shfl_idx_f32(...) __nvvm_shfl_sync_idx_f32(__nvvm_activemask(), __VA_ARGS__)
#define __nvvm_shfl_up_i32(...) __nvvm_shfl_sync_up_i32(__nvvm_activemask(), __VA_ARGS__)
#define __nvvm_shfl_up_f32(...) __nvvm_shfl_sync_up_f32(__nvvm_activemask(), __VA_ARGS__)
#define __nvvm_shfl_down_i32(...) __nvvm_shfl_sync_down_i32(__nvvm_activemask(), __VA_ARGS__)
#define __nvvm_shfl_down_f32(...) __nvvm_shfl_sync_down_f32(__nvvm_activemask(), __VA_ARGS__)
#define __nvvm_shfl_bfly_i32(...) __nvvm_shfl_sync_bfly_i32(__nvvm_activemask(), __VA_ARGS__)
#define __nvvm_shfl_bfly_f32(...) __nvvm_shfl_sync_bfly_f32(__nvvm_activemask(), __VA_ARGS__)
#endif

// Clang's texture and surface instructions are over a quarter of all this to parse. Code in which the call below turns
// up is compiled again with them.
#ifndef GPUKERNEL_TEXTURES
#define __CLANG_CUDA_TEXTURE_INTRINSICS_H__
#define __nv_tex_surf_handler(...) __gpukernel_texture_access()
extern "C" __attribute__((device)) void __gpukernel_texture_access();
#endif

#include <__clang_cuda_runtime_wrapper.h>

#include <assert.h>
#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#if __has_include(<__algorithm/max.h>) // libstdc++'s <cmath> has brought these two
#include <__algorithm/max.h>
#include <__algorithm/min.h>
#endif
#include <type_traits>

#include "gpukernel/functions.h"

// CCCL must have seen that this is clang, before a source is told that it is nvcc.
#if __has_include(<cuda/std/__cccl/compiler.h>)
#include <cuda/std/__cccl/compiler.h>
#endif
#define CCCL_DISABLE_NVTX // no profiler reads its ranges here
#define __NVCC__ 1
#define __CUDACC_VER_MAJOR__ GPUKERNEL_CUDA_MAJOR
#define __CUDACC_VER_MINOR__ GPUKERNEL_CUDA_MINOR
#define __CUDACC_VER_BUILD__ 0

// Clang knows the attribute only in HIP. To a kernel, a managed variable is a device variable.
// The annotation is for the parse, which tells a program's runtime that the host shares it.
// The host's copy goes in a section of its own, whose pages that runtime can protect.
#undef __managed__
#ifdef __CUDA_ARCH__
#define __managed__ __device__ __attribute__((annotate("managed")))
#else
#define __managed__ __device__ __attribute__((annotate("managed"), section(".sbss")))
#endif

// A launch's stub stays a function, by which host/lines.py tells the kernel's line from the launch's.
#if defined(GPUKERNEL_COMPILES) && !defined(__CUDA_ARCH__)
#undef __global__
#define __global__ __attribute__((global, noinline))
#endif

// Cache hints change no result, so the loads and stores that clang lacks are plain ones.
#define GPUKERNEL_LOAD(name)                                                                                           \
    template <class T>                                                                                                 \
    __device__ inline T name(const T* address) {                                                                       \
        return *address;                                                                                               \
    }
#define GPUKERNEL_STORE(name)                                                                                          \
    template <class T>                                                                                                 \
    __device__ inline void name(T* address, decltype(T()) value) {                                                     \
        *address = value;                                                                                              \
    }
GPUKERNEL_LOAD(__ldca)
GPUKERNEL_LOAD(__ldcg)
GPUKERNEL_LOAD(__ldcs)
GPUKERNEL_LOAD(__ldlu)
GPUKERNEL_STORE(__stcg)
GPUKERNEL_STORE(__stcs)
GPUKERNEL_STORE(__stwb)
GPUKERNEL_STORE(__stwt)
#undef GPUKERNEL_LOAD
#undef GPUKERNEL_STORE

// Clang declares these two, and leaves them undefined.
static __device__ inline double nan(const char*) { return __builtin_nan(""); }
static __device__ inline float nanf(const char*) { return __builtin_nanf(""); }

__device__ inline float __tanhf(float x) { return tanhf(x); }

// nvcc gives host code these too. As templates, they give way to a source's own and to those of `std`.
#define GPUKERNEL_ON_HOST(name, comparison)                                                                            \
    template <class A, class B, class = typename std::enable_if<__is_arithmetic(A) && __is_arithmetic(B)>::type>       \
    __host__ inline auto name(A a, B b) -> decltype(a + b) {                                                           \
        decltype(a + b) x = a, y = b;                                                                                  \
        return x comparison y || y != y ? x : y;                                                                       \
    }
GPUKERNEL_ON_HOST(min, <)
GPUKERNEL_ON_HOST(max, >)
#undef GPUKERNEL_ON_HOST

template <class T>
__host__ inline float rsqrtf(T x) {
    return 1 / sqrtf(x);
}
template <class T>
__host__ inline auto rsqrt(T x) -> decltype(std::sqrt(x)) {
    return 1 / std::sqrt(x);
}
