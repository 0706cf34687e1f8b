// The host's API: CUDA's under HIP's names (see hip_names.py), and then what only HIP has.
#pragma once

#ifndef __CUDACC_RTC__
#include <cuda_runtime.h>
#include <stdio.h>

#include GPUKERNEL_HIP_NAMES
#undef hipDeviceProp_t
#undef hipGetDeviceProperties

#include "../../hip/hip/host_constants.h"

struct hipDeviceProp_t : cudaDeviceProp {
    char gcnArchName[256];
    size_t maxSharedMemoryPerMultiProcessor;
    int clockInstructionRate, isLargeBar, asicRevision;
};

inline hipError_t hipGetDeviceProperties(hipDeviceProp_t* properties, int device) {
    *properties = hipDeviceProp_t();
    hipError_t error = cudaGetDeviceProperties(properties, device);
    snprintf(properties->gcnArchName, sizeof properties->gcnArchName, "sm_%d%d", properties->major, properties->minor);
    properties->maxSharedMemoryPerMultiProcessor = properties->sharedMemPerMultiprocessor;
    return error;
}

template <class T>
hipError_t hipHostMalloc(T** pointer, size_t bytes, unsigned flags = 0) {
    return cudaHostAlloc((void**)pointer, bytes, flags & 7);
}

inline hipError_t hipInit(unsigned) { return hipSuccess; }
inline hipError_t hipDeviceGet(hipDevice_t* device, int ordinal) {
    *device = ordinal;
    return hipSuccess;
}

#define hipHostFree cudaFreeHost
#define hipMemcpyHtoD(to, from, bytes) cudaMemcpy(to, from, bytes, cudaMemcpyHostToDevice)
#define hipMemcpyDtoH(to, from, bytes) cudaMemcpy(to, from, bytes, cudaMemcpyDeviceToHost)
#define hipMemcpyDtoD(to, from, bytes) cudaMemcpy(to, from, bytes, cudaMemcpyDeviceToDevice)
#define hipMemcpyHtoDAsync(to, from, bytes, stream) cudaMemcpyAsync(to, from, bytes, cudaMemcpyHostToDevice, stream)
#define hipMemcpyDtoHAsync(to, from, bytes, stream) cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToHost, stream)
#define hipMemcpyDtoDAsync(to, from, bytes, stream) cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, stream)
#define hipMemsetD8 cudaMemset

inline hipError_t hipMemcpyWithStream(void* to, const void* from, size_t bytes, hipMemcpyKind kind,
                                      hipStream_t stream) {
    hipError_t error = cudaMemcpyAsync(to, from, bytes, kind, stream);
    return error ? error : cudaStreamSynchronize(stream);
}
#endif
