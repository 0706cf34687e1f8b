// What describes a tensor: its element type, its device and its shape.
#pragma once

#include "checks.h"
#include "device.h"

#include <algorithm>
#include <array>
#include <optional>
#include <vector>

// host/functions/tensors.py has the same order.
#define GPUKERNEL_SCALAR_TYPES(X)                                                                                      \
    X(uint8_t, Byte)                                                                                                   \
    X(int8_t, Char)                                                                                                    \
    X(int16_t, Short)                                                                                                  \
    X(int32_t, Int)                                                                                                    \
    X(int64_t, Long)                                                                                                   \
    X(::c10::Half, Half)                                                                                               \
    X(float, Float)                                                                                                    \
    X(double, Double)                                                                                                  \
    X(bool, Bool)                                                                                                      \
    X(::c10::BFloat16, BFloat16)                                                                                       \
    X(uint16_t, UInt16)                                                                                                \
    X(uint32_t, UInt32)                                                                                                \
    X(uint64_t, UInt64)

namespace c10 {

using std::nullopt;
using std::optional;

#define GPUKERNEL_NAME(Type, Name) Name,
enum class ScalarType : int8_t { GPUKERNEL_SCALAR_TYPES(GPUKERNEL_NAME) };
#undef GPUKERNEL_NAME

template <class T>
struct CppTypeToScalarType {
    static_assert(sizeof(T) == 0, "no tensor has this element type; for `half`, write `at::Half` and cast the pointer");
    static constexpr ScalarType value = {};
};
template <class T>
struct CppTypeToScalarType<const T> : CppTypeToScalarType<T> {};
template <ScalarType>
struct ScalarTypeToCppType;

#define GPUKERNEL_DESCRIBE(Type, Name)                                                                                 \
    constexpr ScalarType k##Name = ScalarType::Name;                                                                   \
    template <>                                                                                                        \
    struct CppTypeToScalarType<Type> : std::integral_constant<ScalarType, k##Name> {};                                 \
    template <>                                                                                                        \
    struct ScalarTypeToCppType<k##Name> {                                                                              \
        typedef Type type;                                                                                             \
    };
GPUKERNEL_SCALAR_TYPES(GPUKERNEL_DESCRIBE)
#undef GPUKERNEL_DESCRIBE

inline const char* toString(ScalarType type) {
#define GPUKERNEL_TEXT(Type, Name) #Name,
    const char* names[] = {GPUKERNEL_SCALAR_TYPES(GPUKERNEL_TEXT)};
#undef GPUKERNEL_TEXT
    return names[int(type)];
}

inline size_t elementSize(ScalarType type) {
#define GPUKERNEL_SIZE(Type, Name) sizeof(Type),
    const size_t sizes[] = {GPUKERNEL_SCALAR_TYPES(GPUKERNEL_SIZE)};
#undef GPUKERNEL_SIZE
    return sizes[int(type)];
}

inline bool isFloatingType(ScalarType type) {
    return type == kHalf || type == kBFloat16 || type == kFloat || type == kDouble;
}

inline std::ostream& operator<<(std::ostream& out, ScalarType type) { return out << toString(type); }

// A number of any type.
struct Scalar {
    int64_t is_integer, integer;
    double real;

    template <class T, class = decltype(double(std::declval<T>()))>
    Scalar(T value) : is_integer(std::is_integral<T>::value), integer(0), real(double(value)) {
        if constexpr (std::is_integral<T>::value) integer = value;
    }
    template <class T>
    T to() const {
        return is_integer ? T(integer) : T(real);
    }
    double toDouble() const { return real; }
    float toFloat() const { return real; }
    int toInt() const { return to<int>(); }
    int64_t toLong() const { return to<int64_t>(); }
};

enum class DeviceType : int8_t { CPU, CUDA };
constexpr DeviceType kCPU = DeviceType::CPU, kCUDA = DeviceType::CUDA;
enum class Layout : int8_t { Strided };
constexpr Layout kStrided = Layout::Strided;
typedef int8_t DeviceIndex;

// A call uses one GPU, so a device's index is not kept.
class Device {
public:
    Device(DeviceType type, DeviceIndex = -1) : type_(type) {}
    Device(const std::string& name) : type_(name.compare(0, 4, "cuda") == 0 ? kCUDA : kCPU) {
        TORCH_CHECK(is_cuda() || name == "cpu", "Invalid device string: '", name, "'");
    }
    Device(const char* name) : Device(std::string(name)) {}
    DeviceType type() const { return type_; }
    bool is_cuda() const { return type_ == kCUDA; }
    bool is_cpu() const { return type_ == kCPU; }
    DeviceIndex index() const {
        int current = -1;
        if (is_cuda()) cudaGetDevice(&current);
        return current;
    }
    std::string str() const { return is_cuda() ? "cuda:" + std::to_string(index()) : "cpu"; }
    bool operator==(const Device& other) const { return type_ == other.type_; }
    bool operator!=(const Device& other) const { return type_ != other.type_; }

private:
    DeviceType type_;
};

inline std::ostream& operator<<(std::ostream& out, const Device& device) { return out << device.str(); }

// What is not set is left as another tensor has it, or else is float32 on the CPU.
class TensorOptions {
public:
    TensorOptions() = default;
    TensorOptions(ScalarType type) : type_(type) {}
    TensorOptions(Device device) : device_(device) {}
    TensorOptions(DeviceType device) : device_(device) {}
    TensorOptions(const char* device) : device_(device) {}
    ScalarType dtype() const { return type_.value_or(kFloat); }
    Device device() const { return device_.value_or(kCPU); }
    TensorOptions dtype(ScalarType type) const { return merge_in(type); }
    TensorOptions device(Device device) const { return merge_in(device); }
    TensorOptions device(DeviceType type, DeviceIndex) const { return merge_in(type); }
    TensorOptions layout(Layout) const { return *this; }
    TensorOptions requires_grad(bool wanted) const {
        TORCH_CHECK(!wanted, "the workbench's tensors have no autograd; use a `torch.autograd.Function` in Python");
        return *this;
    }
    bool has_dtype() const { return type_.has_value(); }
    TensorOptions merge_in(TensorOptions other) const {
        if (!other.type_) other.type_ = type_;
        if (!other.device_) other.device_ = device_;
        return other;
    }

private:
    std::optional<ScalarType> type_;
    std::optional<Device> device_;
};

inline TensorOptions dtype(ScalarType type) { return type; }
inline TensorOptions device(Device device) { return device; }

inline std::ostream& operator<<(std::ostream& out, const TensorOptions& options) {
    return out << "TensorOptions(dtype=" << options.dtype() << ", device=" << options.device() << ")";
}

// Sizes or strides. PyTorch's only points to them; this one holds them.
class IntArrayRef : public std::vector<int64_t> {
public:
    IntArrayRef() = default;
    IntArrayRef(std::initializer_list<int64_t> items) : vector(items) {}
    IntArrayRef(std::vector<int64_t> items) : vector(std::move(items)) {}
    IntArrayRef(const int64_t* items, size_t count) : vector(items, items + count) {}
    IntArrayRef(int64_t item) : vector(1, item) {}
    template <size_t N>
    IntArrayRef(const std::array<int64_t, N>& items) : vector(items.begin(), items.end()) {}
    std::vector<int64_t> vec() const { return *this; }
    bool equals(const IntArrayRef& other) const { return vec() == other.vec(); }
    IntArrayRef slice(size_t first) const { return slice(first, size() - first); }
    IntArrayRef slice(size_t first, size_t count) const { return IntArrayRef(data() + first, count); }
};

inline std::ostream& operator<<(std::ostream& out, const std::vector<int64_t>& items) {
    out << "[";
    for (size_t i = 0; i < items.size(); ++i)
        out << (i ? ", " : "") << items[i];
    return out << "]";
}

} // namespace c10

namespace torch {
constexpr ScalarType kUInt8 = kByte, kInt8 = kChar, kInt16 = kShort, kInt32 = kInt, kInt64 = kLong;
constexpr ScalarType kFloat16 = kHalf, kFloat32 = kFloat, kFloat64 = kDouble;
constexpr ScalarType kU8 = kByte, kI8 = kChar, kI16 = kShort, kI32 = kInt, kI64 = kLong;
constexpr ScalarType kF16 = kHalf, kF32 = kFloat, kF64 = kDouble;
typedef ScalarType Dtype;
} // namespace torch
