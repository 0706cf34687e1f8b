// The part of PyTorch's C++ interface that kernels use. NVRTC reads it too, so it needs no standard library.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#define C10_HOST_DEVICE __host__ __device__
#define C10_DEVICE __device__
#define C10_HOST __host__
#define C10_WARP_SIZE 32

namespace c10 {

#define GPUKERNEL_ARITHMETIC(Name, op)                                                                                 \
    C10_HOST_DEVICE inline Name operator op(Name a, Name b) { return float(a) op float(b); }                           \
    C10_HOST_DEVICE inline float operator op(Name a, float b) { return float(a) op b; }                                \
    C10_HOST_DEVICE inline float operator op(float a, Name b) { return a op float(b); }                                \
    C10_HOST_DEVICE inline double operator op(Name a, double b) { return float(a) op b; }                              \
    C10_HOST_DEVICE inline double operator op(double a, Name b) { return a op float(b); }                              \
    C10_HOST_DEVICE inline Name operator op(Name a, int b) { return a op Name(b); }                                    \
    C10_HOST_DEVICE inline Name operator op(int a, Name b) { return Name(a) op b; }                                    \
    C10_HOST_DEVICE inline Name operator op(Name a, int64_t b) { return a op Name(b); }                                \
    C10_HOST_DEVICE inline Name operator op(int64_t a, Name b) { return Name(a) op b; }                                \
    C10_HOST_DEVICE inline Name& operator op## = (Name & a, Name b) { return a = a op b; }                             \
    C10_HOST_DEVICE inline float& operator op## = (float& a, Name b) { return a = a op b; }

// As a template, a comparison of two of them goes before CUDA's own, and takes nothing that needs converting.
#define GPUKERNEL_COMPARISON(op)                                                                                       \
    template <class T, class = typename T::IsSmallFloat>                                                               \
    C10_HOST_DEVICE inline bool operator op(T a, T b) {                                                                \
        return float(a) op float(b);                                                                                   \
    }

#define GPUKERNEL_SMALL_FLOAT(Name, Native, Raw, narrow, widen)                                                        \
    struct alignas(2) Name {                                                                                           \
        typedef void IsSmallFloat;                                                                                     \
        unsigned short x;                                                                                              \
        Name() = default;                                                                                              \
        C10_HOST_DEVICE Name(const Native& value) : x(Raw(value).x) {}                                                 \
        C10_HOST_DEVICE Name(float value) : x(Raw(narrow(value)).x) {}                                                 \
        C10_HOST_DEVICE operator float() const { return widen(native()); }                                             \
        C10_HOST_DEVICE operator Native() const { return native(); }                                                   \
                                                                                                                       \
    private:                                                                                                           \
        C10_HOST_DEVICE Native native() const {                                                                        \
            Raw raw;                                                                                                   \
            raw.x = x;                                                                                                 \
            return raw;                                                                                                \
        }                                                                                                              \
    };                                                                                                                 \
    C10_HOST_DEVICE inline Name operator-(Name a) { return -float(a); }                                                \
    GPUKERNEL_ARITHMETIC(Name, +)                                                                                      \
    GPUKERNEL_ARITHMETIC(Name, -)                                                                                      \
    GPUKERNEL_ARITHMETIC(Name, *)                                                                                      \
    GPUKERNEL_ARITHMETIC(Name, /)

GPUKERNEL_SMALL_FLOAT(Half, __half, __half_raw, __float2half, __half2float)
GPUKERNEL_SMALL_FLOAT(BFloat16, __nv_bfloat16, __nv_bfloat16_raw, __float2bfloat16, __bfloat162float)
// clang-format off
GPUKERNEL_COMPARISON(==) GPUKERNEL_COMPARISON(!=) GPUKERNEL_COMPARISON(<)
GPUKERNEL_COMPARISON(<=) GPUKERNEL_COMPARISON(>) GPUKERNEL_COMPARISON(>=)
// clang-format on
#undef GPUKERNEL_SMALL_FLOAT
#undef GPUKERNEL_COMPARISON
#undef GPUKERNEL_ARITHMETIC

} // namespace c10

namespace at {
using namespace c10;

// The type in which to do a type's arithmetic.
template <class T>
struct OpMathType {
    typedef T type;
};
template <>
struct OpMathType<Half> : OpMathType<float> {};
template <>
struct OpMathType<BFloat16> : OpMathType<float> {};
template <class T>
using opmath_type = typename OpMathType<T>::type;

template <class T>
struct DefaultPtrTraits {
    typedef T* PtrType;
};

template <class T>
struct RestrictPtrTraits {
    typedef T* __restrict__ PtrType;
};

// A tensor's elements by their subscripts. It points to sizes and strides that something else holds.
template <class T, size_t N, template <class> class Traits = DefaultPtrTraits, class Index = int64_t>
class TensorAccessor {
public:
    C10_HOST_DEVICE TensorAccessor(T* data, const Index* sizes, const Index* strides)
        : data_(data), sizes_(sizes), strides_(strides) {}
    C10_HOST_DEVICE Index size(Index dimension) const { return sizes_[dimension]; }
    C10_HOST_DEVICE Index stride(Index dimension) const { return strides_[dimension]; }
    C10_HOST_DEVICE T* data() const { return data_; }

    C10_HOST_DEVICE decltype(auto) operator[](Index i) const {
        if constexpr (N == 1)
            return data_[i * strides_[0]];
        else
            return TensorAccessor<T, N - 1, Traits, Index>(data_ + i * strides_[0], sizes_ + 1, strides_ + 1);
    }

private:
    T* data_;
    const Index *sizes_, *strides_;
};

// The same with sizes and strides of its own, so that it can be a kernel's argument.
template <class T, size_t N, template <class> class Traits = DefaultPtrTraits, class Index = int64_t>
class GenericPackedTensorAccessor {
public:
    C10_HOST_DEVICE GenericPackedTensorAccessor(T* data, const int64_t* sizes, const int64_t* strides) : data_(data) {
        for (size_t i = 0; i < N; ++i) {
            sizes_[i] = sizes[i];
            strides_[i] = strides[i];
        }
    }
    C10_HOST_DEVICE Index size(Index dimension) const { return sizes_[dimension]; }
    C10_HOST_DEVICE Index stride(Index dimension) const { return strides_[dimension]; }
    C10_HOST_DEVICE T* data() const { return data_; }
    C10_HOST_DEVICE decltype(auto) operator[](Index i) const {
        return TensorAccessor<T, N, Traits, Index>(data_, sizes_, strides_)[i];
    }

private:
    T* data_;
    Index sizes_[N], strides_[N];
};

template <class T, size_t N, template <class> class Traits = DefaultPtrTraits, class Index = int64_t>
using PackedTensorAccessor = GenericPackedTensorAccessor<T, N, Traits, Index>;
template <class T, size_t N, template <class> class Traits = DefaultPtrTraits>
using PackedTensorAccessor32 = GenericPackedTensorAccessor<T, N, Traits, int32_t>;
template <class T, size_t N, template <class> class Traits = DefaultPtrTraits>
using PackedTensorAccessor64 = GenericPackedTensorAccessor<T, N, Traits, int64_t>;

} // namespace at

namespace torch {
using namespace at;
}
