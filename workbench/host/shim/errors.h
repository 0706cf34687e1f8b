// Each thread remembers the last error that a call returned to it.
#pragma once

#include "channel.h"

#include <cuda_runtime_api.h>
#include <stdio.h>

namespace gpukernel {

inline thread_local int last_error;

template <class... Arguments>
cudaError_t checked(const char* name, Arguments... arguments) {
    int error = call(name, arguments...);
    if (error) last_error = error;
    return cudaError_t(error);
}

// Fails a call that is wrong by itself, and has that reported.
inline cudaError_t refuse(const char* name, cudaError_t error, const char* reason) {
    char text[256];
    return checked("refuse", error, text, snprintf(text, sizeof text, "%s %s", name, reason));
}

// From textures.cpp: an array as pitched memory, and the bytes of its texel.
cudaPitchedPtr rows_of(cudaArray_const_t array, size_t& texel);

} // namespace gpukernel
