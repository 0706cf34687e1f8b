// The macros that run a lambda with `scalar_t` as a tensor's element type.
#pragma once

#include "options.h"

#define AT_DISPATCH_CASE(TYPE, ...)                                                                                    \
    case TYPE: {                                                                                                       \
        using scalar_t [[maybe_unused]] = typename ::c10::ScalarTypeToCppType<TYPE>::type;                             \
        return __VA_ARGS__();                                                                                          \
    }

#define AT_DISPATCH_SWITCH(TYPE, NAME, ...)                                                                            \
    [&] {                                                                                                              \
        ::c10::ScalarType gpukernel_type = TYPE;                                                                       \
        switch (gpukernel_type) {                                                                                      \
            __VA_ARGS__                                                                                                \
        default: ::c10::fail('"', NAME, "\" not implemented for '", gpukernel_type, "'");                              \
        }                                                                                                              \
    }()

#define AT_DISPATCH_CASE_FLOATING_TYPES(...)                                                                           \
    AT_DISPATCH_CASE(::c10::kDouble, __VA_ARGS__) AT_DISPATCH_CASE(::c10::kFloat, __VA_ARGS__)
#define AT_DISPATCH_CASE_REDUCED_FLOATING_TYPES(...)                                                                   \
    AT_DISPATCH_CASE(::c10::kHalf, __VA_ARGS__) AT_DISPATCH_CASE(::c10::kBFloat16, __VA_ARGS__)
#define AT_DISPATCH_CASE_INTEGRAL_TYPES(...)                                                                           \
    AT_DISPATCH_CASE(::c10::kByte, __VA_ARGS__)                                                                        \
    AT_DISPATCH_CASE(::c10::kChar, __VA_ARGS__)                                                                        \
    AT_DISPATCH_CASE(::c10::kShort, __VA_ARGS__)                                                                       \
    AT_DISPATCH_CASE(::c10::kInt, __VA_ARGS__) AT_DISPATCH_CASE(::c10::kLong, __VA_ARGS__)
#define AT_DISPATCH_CASE_ALL_TYPES(...)                                                                                \
    AT_DISPATCH_CASE_INTEGRAL_TYPES(__VA_ARGS__) AT_DISPATCH_CASE_FLOATING_TYPES(__VA_ARGS__)

// A family of types, with none to three others.
#define GPUKERNEL_DISPATCH_0(FAMILY, TYPE, NAME, ...)                                                                  \
    AT_DISPATCH_SWITCH(TYPE, NAME, AT_DISPATCH_CASE_##FAMILY##_TYPES(__VA_ARGS__))
#define GPUKERNEL_DISPATCH_1(FAMILY, A, TYPE, NAME, ...)                                                               \
    AT_DISPATCH_SWITCH(TYPE, NAME, AT_DISPATCH_CASE_##FAMILY##_TYPES(__VA_ARGS__) AT_DISPATCH_CASE(A, __VA_ARGS__))
#define GPUKERNEL_DISPATCH_2(FAMILY, A, B, TYPE, NAME, ...)                                                            \
    AT_DISPATCH_SWITCH(TYPE, NAME,                                                                                     \
                       AT_DISPATCH_CASE_##FAMILY##_TYPES(__VA_ARGS__) AT_DISPATCH_CASE(A, __VA_ARGS__)                 \
                           AT_DISPATCH_CASE(B, __VA_ARGS__))
#define GPUKERNEL_DISPATCH_3(FAMILY, A, B, C, TYPE, NAME, ...)                                                         \
    AT_DISPATCH_SWITCH(TYPE, NAME,                                                                                     \
                       AT_DISPATCH_CASE_##FAMILY##_TYPES(__VA_ARGS__) AT_DISPATCH_CASE(A, __VA_ARGS__)                 \
                           AT_DISPATCH_CASE(B, __VA_ARGS__) AT_DISPATCH_CASE(C, __VA_ARGS__))

#define AT_DISPATCH_FLOATING_TYPES(...) GPUKERNEL_DISPATCH_0(FLOATING, __VA_ARGS__)
#define AT_DISPATCH_FLOATING_TYPES_AND(...) GPUKERNEL_DISPATCH_1(FLOATING, __VA_ARGS__)
#define AT_DISPATCH_FLOATING_TYPES_AND2(...) GPUKERNEL_DISPATCH_2(FLOATING, __VA_ARGS__)
#define AT_DISPATCH_FLOATING_TYPES_AND3(...) GPUKERNEL_DISPATCH_3(FLOATING, __VA_ARGS__)
#define AT_DISPATCH_FLOATING_TYPES_AND_HALF(...) GPUKERNEL_DISPATCH_1(FLOATING, ::c10::kHalf, __VA_ARGS__)
#define AT_DISPATCH_REDUCED_FLOATING_TYPES(...) GPUKERNEL_DISPATCH_0(REDUCED_FLOATING, __VA_ARGS__)
#define AT_DISPATCH_INTEGRAL_TYPES(...) GPUKERNEL_DISPATCH_0(INTEGRAL, __VA_ARGS__)
#define AT_DISPATCH_INTEGRAL_TYPES_AND(...) GPUKERNEL_DISPATCH_1(INTEGRAL, __VA_ARGS__)
#define AT_DISPATCH_ALL_TYPES(...) GPUKERNEL_DISPATCH_0(ALL, __VA_ARGS__)
#define AT_DISPATCH_ALL_TYPES_AND(...) GPUKERNEL_DISPATCH_1(ALL, __VA_ARGS__)
#define AT_DISPATCH_ALL_TYPES_AND2(...) GPUKERNEL_DISPATCH_2(ALL, __VA_ARGS__)
#define AT_DISPATCH_ALL_TYPES_AND3(...) GPUKERNEL_DISPATCH_3(ALL, __VA_ARGS__)
