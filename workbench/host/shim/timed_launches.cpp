// On a GPU, the linker puts these in front of NVIDIA's runtime, to time each launch between two events.
#include "channel.h"

#include <cuda_runtime_api.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

using gpukernel::call;

namespace {

struct Pending {
    const void* kernel;
    dim3 grid, block;
    cudaEvent_t start, end;
};

// Launches are asked for their times in batches, since asking makes the host wait.
const int BATCH = 1024;
Pending pending[BATCH];
int count;
pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void report_pending() {
    for (Pending* each = pending; each < pending + count; ++each) {
        float milliseconds = 0;
        cudaError_t error = cudaEventSynchronize(each->end);
        if (!error) cudaEventElapsedTime(&milliseconds, each->start, each->end);
        call("launched", each->kernel, error, milliseconds * 1e6, each->grid.x, each->grid.y, each->grid.z,
             each->block.x, each->block.y, each->block.z);
        cudaEventDestroy(each->start);
        cudaEventDestroy(each->end);
    }
    count = 0;
}

void report_all() {
    pthread_mutex_lock(&lock);
    report_pending();
    pthread_mutex_unlock(&lock);
}

template <class Launch>
cudaError_t timed(const void* kernel, dim3 grid, dim3 block, cudaStream_t stream, Launch launch) {
    Pending next = {kernel, grid, block, nullptr, nullptr};
    cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone; // a launch that goes into a graph does not run yet
    bool is_timed = !cudaStreamIsCapturing(stream, &capture) && !capture && !cudaEventCreate(&next.start) &&
                    !cudaEventCreate(&next.end);
    if (is_timed) {
        // The runtime loads a kernel at its first use. Asking about it does that here, and not between the events.
        cudaError_t earlier = cudaPeekAtLastError();
        cudaFuncAttributes attributes;
        if (cudaFuncGetAttributes(&attributes, kernel) && !earlier) cudaGetLastError(); // the launch will say why
        cudaEventRecord(next.start, stream);
    }
    cudaError_t error = launch();
    if (error) call("refused", kernel, error);
    if (error || !is_timed) return error;
    cudaEventRecord(next.end, stream);
    pthread_mutex_lock(&lock);
    static int at_exit = atexit(report_all); // later than the runtime's own, so that it runs earlier
    (void)at_exit;
    pending[count++] = next;
    if (count == BATCH) report_pending();
    pthread_mutex_unlock(&lock);
    return error;
}

} // namespace

namespace gpukernel {
void report_launches() { report_all(); }
} // namespace gpukernel

extern "C" {

void __real___cudaRegisterFunction(void*, const char*, char*, const char*, int, void*, void*, void*, void*, void*);
void __wrap___cudaRegisterFunction(void* module, const char* stub, char* a, const char* symbol, int b, void* c, void* d,
                                   void* e, void* f, void* g) {
    call("register_kernel", stub, symbol, strlen(symbol));
    __real___cudaRegisterFunction(module, stub, a, symbol, b, c, d, e, f, g);
}

cudaError_t __real_cudaDeviceReset();
cudaError_t __wrap_cudaDeviceReset() {
    report_all();
    return __real_cudaDeviceReset();
}

#define TIME(name)                                                                                                     \
    cudaError_t __real_##name(const void*, dim3, dim3, void**, size_t, cudaStream_t);                                  \
    cudaError_t __wrap_##name(const void* kernel, dim3 grid, dim3 block, void** arguments, size_t shared_bytes,        \
                              cudaStream_t stream) {                                                                   \
        return timed(kernel, grid, block, stream,                                                                      \
                     [&] { return __real_##name(kernel, grid, block, arguments, shared_bytes, stream); });             \
    }
TIME(cudaLaunchKernel)
TIME(cudaLaunchCooperativeKernel)

// From CUDA 13, `<<<...>>>` launches by a handle.
#if CUDART_VERSION >= 13000
TIME(__cudaLaunchKernel)

cudaError_t __real___cudaGetKernel(void**, const void*);
cudaError_t __wrap___cudaGetKernel(void** handle, const void* stub) {
    cudaError_t error = __real___cudaGetKernel(handle, stub);
    call("alias_kernel", *handle, stub);
    return error;
}
#endif

} // extern "C"
