// A tensor: its shape and its views. Python allocates, fills and copies its elements (host/functions/tensors.py).
#pragma once

#include "../functions.h"
#include "options.h"

#include <memory>

namespace gpukernel {

const int MOST_DIMENSIONS = 16;

// A tensor as Python and C++ exchange it. One that is undefined has -1 dimensions.
struct TensorView {
    char* data;
    int64_t type, is_cuda, dimensions, sizes[MOST_DIMENSIONS], strides[MOST_DIMENSIONS];
};

enum class Filling { constant, range, uniform, normal };

// host/shim/functions.cpp has these.
void* allocate_tensor(size_t bytes);
void free_tensor(void* data);
void copy_tensor(const TensorView& to, const TensorView& from);
void fill_tensor(const TensorView& to, Filling how, const void* two_scalars);

} // namespace gpukernel

namespace at {

class Tensor;
inline Tensor empty(IntArrayRef sizes, TensorOptions options = {});
inline Tensor empty_like(const Tensor& like, TensorOptions options = {});

class Tensor {
public:
    Tensor() = default;

    // Without an owner, the memory is someone else's.
    Tensor(void* data, IntArrayRef sizes, IntArrayRef strides, TensorOptions options, std::shared_ptr<void> owner = {})
        : owner_(std::move(owner)), data_(static_cast<char*>(data)), sizes_(std::move(sizes)),
          strides_(std::move(strides)), options_(TensorOptions(options.dtype()).device(options.device())),
          is_defined_(true) {
        TORCH_CHECK(dim() <= gpukernel::MOST_DIMENSIONS, "the workbench's tensors have at most 16 dimensions");
    }

    gpukernel::TensorView as_view() const {
        gpukernel::TensorView view = {data_, int64_t(dtype()), is_cuda(), defined() ? dim() : -1, {}, {}};
        std::copy(sizes_.begin(), sizes_.end(), view.sizes);
        std::copy(strides_.begin(), strides_.end(), view.strides);
        return view;
    }

    // What it is

    bool defined() const { return is_defined_; }
    int64_t dim() const { return sizes_.size(); }
    int64_t ndimension() const { return dim(); }
    const IntArrayRef& sizes() const { return sizes_; }
    const IntArrayRef& strides() const { return strides_; }
    int64_t size(int64_t dimension) const { return sizes_[axis(dimension, dim())]; }
    int64_t stride(int64_t dimension) const { return strides_[axis(dimension, dim())]; }
    int64_t numel() const { return defined() ? product(sizes_) : 0; }
    int64_t element_size() const { return elementSize(dtype()); }
    size_t itemsize() const { return element_size(); }
    size_t nbytes() const { return numel() * itemsize(); }
    TensorOptions options() const { return options_; }
    ScalarType dtype() const { return options_.dtype(); }
    ScalarType scalar_type() const { return dtype(); }
    Layout layout() const { return kStrided; }
    Device device() const { return options_.device(); }
    DeviceIndex get_device() const { return device().index(); }
    bool is_cuda() const { return device().is_cuda(); }
    bool is_cpu() const { return device().is_cpu(); }
    bool is_floating_point() const { return isFloatingType(dtype()); }
    bool is_same_size(const Tensor& other) const { return sizes_.equals(other.sizes_); }

    bool is_contiguous() const {
        IntArrayRef dense = dense_strides(sizes_);
        for (int64_t i = 0; i < dim(); ++i)
            if (sizes_[i] != 1 && strides_[i] != dense[i]) return numel() == 0;
        return true;
    }

    // What older sources ask `type()` for.
    struct Type {
        TensorOptions options;
        bool is_cuda() const { return options.device().is_cuda(); }
        ScalarType scalarType() const { return options.dtype(); }
        operator ScalarType() const { return options.dtype(); }
        operator TensorOptions() const { return options; }
    };
    Type type() const { return {options_}; }

    // Its elements

    template <class T = void>
    T* data_ptr() const {
        TORCH_CHECK(defined(), "Cannot access data pointer of Tensor that doesn't have storage");
        if constexpr (!std::is_void<T>::value) {
            constexpr ScalarType wanted = CppTypeToScalarType<T>::value;
            TORCH_CHECK(dtype() == wanted, "expected scalar type ", wanted, " but found ", dtype());
        }
        return reinterpret_cast<T*>(data_);
    }
    template <class T = void>
    T* mutable_data_ptr() const {
        return data_ptr<T>();
    }
    template <class T = void>
    const T* const_data_ptr() const {
        return data_ptr<T>();
    }
    template <class T>
    T* data() const {
        return data_ptr<T>();
    }

    template <class T, size_t N>
    TensorAccessor<T, N> accessor() const {
        return {elements<T>(N), sizes_.data(), strides_.data()};
    }
    template <class T, size_t N, template <class> class Traits = DefaultPtrTraits, class Index = int64_t>
    GenericPackedTensorAccessor<T, N, Traits, Index> packed_accessor() const {
        return {elements<T>(N), sizes_.data(), strides_.data()};
    }
    template <class T, size_t N, template <class> class Traits = DefaultPtrTraits>
    PackedTensorAccessor32<T, N, Traits> packed_accessor32() const {
        TORCH_CHECK(numel() <= INT32_MAX, "numel needs to be smaller than int32_t max; use packed_accessor64");
        return packed_accessor<T, N, Traits, int32_t>();
    }
    template <class T, size_t N, template <class> class Traits = DefaultPtrTraits>
    PackedTensorAccessor64<T, N, Traits> packed_accessor64() const {
        return packed_accessor<T, N, Traits>();
    }

    template <class T>
    T item() const {
        TORCH_CHECK(numel() == 1, "a Tensor with ", numel(), " elements cannot be converted to Scalar");
        return *to(kCPU, CppTypeToScalarType<T>::value).template data_ptr<T>();
    }
    Scalar item() const { return is_floating_point() ? Scalar(item<double>()) : Scalar(item<int64_t>()); }

    // Views

    Tensor as_strided(IntArrayRef sizes, IntArrayRef strides) const {
        return Tensor(data_, sizes, strides, options_, owner_);
    }
    Tensor detach() const { return *this; }

    Tensor view(IntArrayRef wanted) const {
        IntArrayRef sizes = inferred(wanted);
        std::optional<IntArrayRef> strides = strides_for(sizes);
        TORCH_CHECK(strides,
                    "view size is not compatible with input tensor's size and stride. Use .reshape(...) instead.");
        return as_strided(sizes, *strides);
    }
    Tensor reshape(IntArrayRef sizes) const {
        return (strides_for(inferred(sizes)) ? *this : contiguous()).view(sizes);
    }
    Tensor view_as(const Tensor& other) const { return view(other.sizes_); }
    Tensor reshape_as(const Tensor& other) const { return reshape(other.sizes_); }

    Tensor flatten(int64_t first = 0, int64_t last = -1) const {
        if (!dim()) return view(1);
        first = axis(first, dim());
        last = axis(last, dim());
        IntArrayRef sizes = sizes_;
        sizes[first] = product(sizes_.slice(first, last + 1 - first));
        sizes.erase(sizes.begin() + first + 1, sizes.begin() + last + 1);
        return reshape(sizes);
    }

    Tensor permute(IntArrayRef order) const {
        TORCH_CHECK(int64_t(order.size()) == dim(), "permute: the tensor has ", dim(), " dimensions, not ",
                    order.size());
        Tensor result = *this;
        for (int64_t i = 0; i < dim(); ++i) {
            result.sizes_[i] = size(order[i]);
            result.strides_[i] = stride(order[i]);
        }
        return result;
    }
    Tensor transpose(int64_t a, int64_t b) const {
        Tensor result = *this;
        std::swap(result.sizes_[axis(a, dim())], result.sizes_[axis(b, dim())]);
        std::swap(result.strides_[axis(a, dim())], result.strides_[axis(b, dim())]);
        return result;
    }
    Tensor t() const {
        TORCH_CHECK(dim() <= 2, "t() expects a tensor with <= 2 dimensions, but self is ", dim(), "D");
        return dim() == 2 ? transpose(0, 1) : *this;
    }

    Tensor slice(int64_t dimension = 0, optional<int64_t> start = {}, optional<int64_t> end = {},
                 int64_t step = 1) const {
        TORCH_CHECK(step > 0, "slice step must be positive");
        int64_t at = axis(dimension, dim()), length = sizes_[at];
        auto within = [=](int64_t index) {
            return std::min(std::max<int64_t>(index < 0 ? index + length : index, 0), length);
        };
        int64_t first = within(start.value_or(0)), last = std::max(within(end.value_or(length)), first);
        Tensor result = *this;
        result.data_ += first * strides_[at] * element_size();
        result.sizes_[at] = (last - first + step - 1) / step;
        result.strides_[at] *= step;
        return result;
    }
    Tensor narrow(int64_t dimension, int64_t start, int64_t length) const {
        if (start < 0) start += size(dimension);
        TORCH_CHECK(start >= 0 && length >= 0 && start + length <= size(dimension), "start (", start, ") + length (",
                    length, ") exceeds dimension size (", size(dimension), ").");
        return slice(dimension, start, start + length);
    }
    Tensor select(int64_t dimension, int64_t index) const { return narrow(dimension, index, 1).squeeze(dimension); }
    Tensor operator[](int64_t index) const { return select(0, index); }

    Tensor squeeze(int64_t dimension) const {
        Tensor result = *this;
        if (int64_t at = axis(dimension, dim()); sizes_[at] == 1) {
            result.sizes_.erase(result.sizes_.begin() + at);
            result.strides_.erase(result.strides_.begin() + at);
        }
        return result;
    }
    Tensor squeeze() const {
        Tensor result = *this;
        for (int64_t i = dim() - 1; i >= 0; --i)
            result = result.squeeze(i);
        return result;
    }
    Tensor unsqueeze(int64_t dimension) const {
        int64_t at = axis(dimension, dim() + 1);
        IntArrayRef sizes = sizes_, strides = strides_;
        sizes.insert(sizes.begin() + at, 1);
        strides.insert(strides.begin() + at, at < dim() ? sizes_[at] * strides_[at] : 1);
        return as_strided(sizes, strides);
    }

    Tensor expand(IntArrayRef sizes) const {
        TORCH_CHECK(int64_t(sizes.size()) >= dim(), "a tensor of size ", sizes_, " cannot be expanded to ", sizes);
        IntArrayRef strides = std::vector<int64_t>(sizes.size());
        for (int64_t i = 0, at = sizes.size() - dim(); i < dim(); ++i, ++at) {
            if (sizes[at] == -1) sizes[at] = sizes_[i];
            TORCH_CHECK(sizes[at] == sizes_[i] || sizes_[i] == 1, "a tensor of size ", sizes_,
                        " cannot be expanded to ", sizes);
            strides[at] = sizes[at] == sizes_[i] ? strides_[i] : 0;
        }
        return as_strided(sizes, strides);
    }
    Tensor expand_as(const Tensor& other) const { return expand(other.sizes_); }

    // Copies and fills

    const Tensor& copy_(const Tensor& source, bool = false) const {
        Tensor expanded = source.expand(sizes_);
        if (numel()) gpukernel::copy_tensor(as_view(), expanded.as_view());
        return *this;
    }
    const Tensor& filled(gpukernel::Filling how, Scalar first, Scalar second) const {
        const Scalar scalars[] = {first, second};
        if (numel()) gpukernel::fill_tensor(as_view(), how, scalars);
        return *this;
    }
    const Tensor& fill_(Scalar value) const { return filled(gpukernel::Filling::constant, value, 0); }
    const Tensor& zero_() const { return fill_(0); }

    // Assigning to a view, as in `x[0] = 1`, copies. Assigning to a variable does not.
    Tensor(const Tensor&) = default;
    Tensor& operator=(const Tensor&) & = default;
    const Tensor& operator=(const Tensor& source) && { return copy_(source); }
    const Tensor& operator=(Scalar value) && { return fill_(value); }

    Tensor clone() const { return empty_like(*this).copy_(*this); }
    Tensor contiguous() const { return is_contiguous() ? *this : empty(sizes_, options_).copy_(*this); }
    Tensor to(TensorOptions changes, bool = false) const {
        TensorOptions wanted = options_.merge_in(changes);
        return wanted.dtype() == dtype() && wanted.device() == device() ? *this
                                                                        : empty_like(*this, wanted).copy_(*this);
    }
    Tensor to(Device device, ScalarType type) const { return to(TensorOptions(device).dtype(type)); }
    Tensor toType(ScalarType type) const { return to(type); }
    Tensor type_as(const Tensor& other) const { return to(other.options_); }
    Tensor cuda() const { return to(kCUDA); }
    Tensor cpu() const { return to(kCPU); }

    Tensor new_empty(IntArrayRef sizes, TensorOptions changes = {}) const {
        return empty(sizes, options_.merge_in(changes));
    }
    Tensor new_full(IntArrayRef sizes, Scalar value, TensorOptions changes = {}) const {
        return new_empty(sizes, changes).fill_(value);
    }
    Tensor new_zeros(IntArrayRef sizes, TensorOptions changes = {}) const { return new_full(sizes, 0, changes); }
    Tensor new_ones(IntArrayRef sizes, TensorOptions changes = {}) const { return new_full(sizes, 1, changes); }

    static IntArrayRef dense_strides(const IntArrayRef& sizes) {
        IntArrayRef strides = sizes;
        for (int64_t i = sizes.size() - 1, step = 1; i >= 0; step *= std::max<int64_t>(sizes[i--], 1))
            strides[i] = step;
        return strides;
    }

    static int64_t product(const IntArrayRef& sizes) {
        int64_t count = 1;
        for (int64_t size : sizes)
            count *= size;
        return count;
    }

private:
    static int64_t axis(int64_t dimension, int64_t count) {
        TORCH_CHECK(-count <= dimension && dimension < count, "Dimension out of range (expected to be in range of [",
                    -count, ", ", count - 1, "], but got ", dimension, ")");
        return dimension < 0 ? dimension + count : dimension;
    }

    template <class T>
    T* elements(int64_t dimensions) const {
        TORCH_CHECK(dim() == dimensions, "TensorAccessor expected ", dimensions, " dims but tensor has ", dim());
        return data_ptr<T>();
    }

    // The sizes with a number in place of their -1.
    IntArrayRef inferred(const IntArrayRef& wanted) const {
        IntArrayRef sizes = wanted;
        auto open = std::find(sizes.begin(), sizes.end(), -1);
        if (open != sizes.end() && product(wanted) < 0) *open = numel() / -product(wanted);
        TORCH_CHECK(product(sizes) == numel(), "shape '", wanted, "' is invalid for input of size ", numel());
        return sizes;
    }

    // A new dimension can be cut out of a run of old ones within which the elements are evenly spaced.
    std::optional<IntArrayRef> strides_for(const IntArrayRef& sizes) const {
        IntArrayRef strides = dense_strides(sizes);
        if (is_contiguous()) return strides;
        Tensor old = squeeze();
        int64_t next = old.dim() - 1, left = 1, step = 1;
        for (int64_t i = sizes.size() - 1; i >= 0; --i) {
            if (left == 1 && next >= 0) {
                step = old.strides_[next];
                do
                    left *= old.sizes_[next--];
                while (next >= 0 && old.strides_[next] == left * step);
            }
            if (left % sizes[i]) return std::nullopt;
            strides[i] = step;
            step *= sizes[i];
            left /= sizes[i];
        }
        return strides;
    }

    std::shared_ptr<void> owner_;
    char* data_ = nullptr;
    IntArrayRef sizes_, strides_;
    TensorOptions options_;
    bool is_defined_ = false;
};

inline std::ostream& operator<<(std::ostream& out, const Tensor& tensor) {
    return out << "[ " << (tensor.is_cuda() ? "CUDA" : "CPU") << tensor.dtype() << "Type" << tensor.sizes() << " ]";
}

} // namespace at

template <>
struct gpukernel::Codec<at::Tensor> {
    static at::Tensor take() {
        TensorView view = Codec<TensorView>::take();
        at::IntArrayRef sizes(view.sizes, view.dimensions), strides(view.strides, view.dimensions);
        return at::Tensor(view.data, sizes, strides, at::device(at::kCUDA).dtype(at::ScalarType(view.type)));
    }
    static void give(const at::Tensor& tensor) { Codec<TensorView>::give(tensor.as_view()); }
};
