// PyTorch's exception, and the macros that throw it.
#pragma once

#include <sstream>
#include <stdexcept>
#include <string>

namespace gpukernel {
void note_throw(); // so that the error can name the user's line
}

namespace c10 {

struct Error : std::runtime_error {
    explicit Error(const std::string& message) : std::runtime_error(message) { gpukernel::note_throw(); }
};

template <class... Parts>
std::string str(const Parts&... parts) {
    std::ostringstream text;
    (void)(text << ... << parts);
    return text.str();
}

template <class... Parts>
[[noreturn]] void fail(const Parts&... parts) {
    throw Error(str(parts...));
}

template <class... Parts>
[[noreturn]] void fail_check(const char* condition, const Parts&... parts) {
    if (sizeof...(parts)) fail(parts...);
    fail("Expected ", condition, " to be true, but got false.");
}

inline void check_cuda(cudaError_t error) {
    if (error != cudaSuccess) fail("CUDA error: ", cudaGetErrorString(error));
}

} // namespace c10

#define TORCH_CHECK(condition, ...)                                                                                    \
    if (!(condition)) {                                                                                                \
        ::c10::fail_check(#condition, ##__VA_ARGS__);                                                                  \
    }
#define TORCH_INTERNAL_ASSERT TORCH_CHECK
#define TORCH_CHECK_INDEX TORCH_CHECK
#define TORCH_CHECK_TYPE TORCH_CHECK
#define TORCH_CHECK_VALUE TORCH_CHECK
#define AT_ASSERT TORCH_CHECK
#define AT_ASSERTM TORCH_CHECK
#define AT_ERROR(...) ::c10::fail(__VA_ARGS__)
#define TORCH_WARN(...) (void)fprintf(stderr, "Warning: %s\n", ::c10::str(__VA_ARGS__).c_str())

#define GPUKERNEL_CHECK_THAT(a, op, b)                                                                                 \
    TORCH_CHECK((a)op(b), "Check failed: " #a " " #op " " #b " (", a, " vs. ", b, ")")
#define TORCH_CHECK_EQ(a, b) GPUKERNEL_CHECK_THAT(a, ==, b)
#define TORCH_CHECK_NE(a, b) GPUKERNEL_CHECK_THAT(a, !=, b)
#define TORCH_CHECK_LT(a, b) GPUKERNEL_CHECK_THAT(a, <, b)
#define TORCH_CHECK_LE(a, b) GPUKERNEL_CHECK_THAT(a, <=, b)
#define TORCH_CHECK_GT(a, b) GPUKERNEL_CHECK_THAT(a, >, b)
#define TORCH_CHECK_GE(a, b) GPUKERNEL_CHECK_THAT(a, >=, b)

#define C10_CUDA_CHECK(call) ::c10::check_cuda(call)
#define AT_CUDA_CHECK C10_CUDA_CHECK
#define C10_CUDA_KERNEL_LAUNCH_CHECK() C10_CUDA_CHECK(cudaGetLastError())
