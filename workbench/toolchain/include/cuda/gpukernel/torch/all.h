// The part of PyTorch's C++ interface that extensions use. Each of PyTorch's usual headers stands for this one.
#pragma once

#if __cplusplus < 201703L
#error "PyTorch's tensors need C++17 or later"
#endif

#include <cuda_runtime.h>

#include "bindings.h"
#include "dispatch.h"
#include "factories.h"
#include "streams.h"

// Sources count on PyTorch's headers for these.
#include <cassert>
#include <cmath>
#include <functional>
#include <iostream>
#include <limits>
#include <tuple>
