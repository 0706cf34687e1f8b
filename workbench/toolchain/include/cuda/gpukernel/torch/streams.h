// The current stream and device. A call waits before and after, so its stream can be the default one.
#pragma once

#include "tensor.h"

namespace c10::cuda {

struct CUDAStream {
    cudaStream_t stream() const { return nullptr; }
    operator cudaStream_t() const { return stream(); }
    void synchronize() const { check_cuda(cudaStreamSynchronize(stream())); }
};

inline CUDAStream getCurrentCUDAStream(DeviceIndex = -1) { return {}; }
inline CUDAStream getDefaultCUDAStream(DeviceIndex = -1) { return {}; }
inline DeviceIndex current_device() { return Device(kCUDA).index(); }

// The GPU of a call's tensors is the current one already.
struct CUDAGuard {
    template <class Where>
    explicit CUDAGuard(const Where&) {}
    ~CUDAGuard() {}
};
typedef CUDAGuard OptionalCUDAGuard;

inline const cudaDeviceProp* getCurrentDeviceProperties() {
    static cudaDeviceProp properties;
    if (!properties.warpSize) check_cuda(cudaGetDeviceProperties(&properties, current_device()));
    return &properties;
}

inline void synchronize() { check_cuda(cudaDeviceSynchronize()); }

} // namespace c10::cuda

namespace at {
inline Device device_of(const Tensor& tensor) { return tensor.device(); }
typedef c10::cuda::CUDAGuard DeviceGuard, OptionalDeviceGuard;
} // namespace at
