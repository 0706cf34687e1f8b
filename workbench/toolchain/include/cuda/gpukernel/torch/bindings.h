// As much of pybind11 as it takes to name functions. The parse reads their parameters from the same `def` calls.
#pragma once

#include "../functions.h"

#include <string>

namespace pybind11 {

struct arg {
    explicit arg(const char*) {}
    template <class T>
    arg& operator=(const T&) {
        return *this;
    }
};

struct gil_scoped_release {};
template <class...>
struct call_guard {};

struct module_ {
    template <class Function, class... Details>
    module_& def(const char* name, Function function, const Details&...) {
        gpukernel::offer(name, function);
        return *this;
    }
    std::string& doc() { return description; }

    std::string description;
};
typedef module_ module;

} // namespace pybind11
namespace py = pybind11;

namespace torch {

template <class Function>
Function wrap_pybind_function(Function function) {
    return function;
}

// Nothing is registered with PyTorch's dispatcher. The functions themselves can be called as any others can.
struct Library {
    template <class... Details>
    Library& def(const Details&...) {
        return *this;
    }
    template <class... Details>
    Library& impl(const Details&...) {
        return *this;
    }
};

} // namespace torch

#define PYBIND11_MODULE(name, m)                                                                                       \
    static void gpukernel_bind(pybind11::module_&);                                                                    \
    static const int gpukernel_bound = [] {                                                                            \
        pybind11::module_ bound;                                                                                       \
        gpukernel_bind(bound);                                                                                         \
        return 0;                                                                                                      \
    }();                                                                                                               \
    void gpukernel_bind(pybind11::module_& m)

#define TORCH_LIBRARY(name, m) [[maybe_unused]] static void gpukernel_library(torch::Library& m)
#define TORCH_LIBRARY_IMPL(name, key, m) [[maybe_unused]] static void gpukernel_library_##key(torch::Library& m)
