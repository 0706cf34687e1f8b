// The functions that make tensors.
#pragma once

#include "tensor.h"

namespace at {

inline Tensor empty_strided(IntArrayRef sizes, IntArrayRef strides, TensorOptions options = {}) {
    int64_t last = 0;
    for (size_t i = 0; i < sizes.size(); ++i) {
        TORCH_CHECK(sizes[i] >= 0, "Trying to create tensor with negative dimension ", sizes[i], ": ", sizes);
        last += (sizes[i] - 1) * strides[i];
    }
    if (!Tensor::product(sizes)) return Tensor(nullptr, sizes, strides, options);
    size_t bytes = (last + 1) * elementSize(options.dtype());
    bool is_cuda = options.device().is_cuda();
    void* data = is_cuda ? gpukernel::allocate_tensor(bytes) : malloc(bytes);
    TORCH_CHECK(data, "out of memory: a tensor of size ", sizes, " needs ", bytes, " bytes");
    auto release = [is_cuda](void* data) { is_cuda ? gpukernel::free_tensor(data) : free(data); };
    return Tensor(data, sizes, strides, options, std::shared_ptr<void>(data, release));
}

inline Tensor empty(IntArrayRef sizes, TensorOptions options) {
    return empty_strided(sizes, Tensor::dense_strides(sizes), options);
}

// As in PyTorch, the dimensions keep their order in memory: the like of a transposed matrix is transposed.
inline Tensor empty_like(const Tensor& like, TensorOptions changes) {
    TORCH_CHECK(like.defined(), "Expected a proper Tensor but got None");
    IntArrayRef strides = like.strides(), order;
    for (int64_t i = like.dim() - 1; i >= 0; --i)
        order.push_back(i);
    // A dimension that is broadcast says nothing of the order, and keeps its place.
    for (size_t a = 0; a < order.size(); ++a)
        for (size_t b = a + 1; b < order.size(); ++b)
            if (strides[order[b]] && strides[order[b]] < strides[order[a]]) std::swap(order[a], order[b]);
    int64_t step = 1;
    for (int64_t i : order) {
        strides[i] = step;
        step *= std::max<int64_t>(like.size(i), 1);
    }
    return empty_strided(like.sizes(), strides, like.options().merge_in(changes));
}

#define GPUKERNEL_FACTORY(name, how, first, second)                                                                    \
    inline Tensor name(IntArrayRef sizes, TensorOptions options = {}) {                                                \
        return empty(sizes, options).filled(gpukernel::Filling::how, first, second);                                   \
    }                                                                                                                  \
    inline Tensor name##_like(const Tensor& like, TensorOptions changes = {}) {                                        \
        return empty_like(like, changes).filled(gpukernel::Filling::how, first, second);                               \
    }
GPUKERNEL_FACTORY(zeros, constant, 0, 0)
GPUKERNEL_FACTORY(ones, constant, 1, 0)
GPUKERNEL_FACTORY(rand, uniform, 0, 1)
GPUKERNEL_FACTORY(randn, normal, 0, 1)
#undef GPUKERNEL_FACTORY

inline Tensor full(IntArrayRef sizes, Scalar value, TensorOptions options = {}) {
    return empty(sizes, dtype(value.is_integer ? kLong : kFloat).merge_in(options)).fill_(value);
}
inline Tensor full_like(const Tensor& like, Scalar value, TensorOptions changes = {}) {
    return empty_like(like, changes).fill_(value);
}

inline Tensor arange(Scalar start, Scalar end, Scalar step, TensorOptions options = {}) {
    double count = std::ceil((end.real - start.real) / step.real);
    TORCH_CHECK(step.real && count >= 0, "upper bound and lower bound inconsistent with step sign");
    ScalarType type = start.is_integer && end.is_integer && step.is_integer ? kLong : kFloat;
    return empty(int64_t(count), dtype(type).merge_in(options)).filled(gpukernel::Filling::range, start, step);
}
inline Tensor arange(Scalar start, Scalar end, TensorOptions options = {}) { return arange(start, end, 1, options); }
inline Tensor arange(Scalar end, TensorOptions options = {}) { return arange(0, end, 1, options); }

inline Tensor eye(int64_t n, TensorOptions options = {}) {
    Tensor matrix = zeros({n, n}, options);
    matrix.as_strided(n, n + 1).fill_(1);
    return matrix;
}

inline Tensor from_blob(void* data, IntArrayRef sizes, TensorOptions options = {}) {
    return Tensor(data, sizes, Tensor::dense_strides(sizes), options);
}

// As in `torch::tensor`, whole numbers become int64 and others float32.
template <class T>
Tensor tensor(std::vector<T> values, TensorOptions options = {}) {
    Tensor given = from_blob(values.data(), int64_t(values.size()), CppTypeToScalarType<T>::value);
    return empty(given.sizes(), dtype(std::is_integral<T>::value ? kLong : kFloat).merge_in(options)).copy_(given);
}
template <class T>
Tensor tensor(std::initializer_list<T> values, TensorOptions options = {}) {
    return tensor(std::vector<T>(values), options);
}
inline Tensor tensor(Scalar value, TensorOptions options = {}) { return full({}, value, options); }

} // namespace at
