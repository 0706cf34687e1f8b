// The runtime calls that take or fill NVIDIA's structures, or call back. They put these into words for Python.
#include "errors.h"

using namespace gpukernel;

namespace {

struct Configuration {
    dim3 grid, block;
    size_t shared_bytes;
    cudaStream_t stream;
};

// A launch's arguments may themselves launch.
thread_local Configuration configurations[16];
thread_local unsigned depth;

cudaError_t launch(const void* kernel, dim3 grid, dim3 block, void** arguments, size_t shared_bytes,
                   cudaStream_t stream) {
    return checked("launch", kernel, arguments, shared_bytes, stream, grid.x, grid.y, grid.z, block.x, block.y,
                   block.z);
}

const char* error_text(cudaError_t error, bool is_name) {
    static char texts[1024][2][128];
    char* text = texts[unsigned(error) % 1024][is_name];
    call("error_text", text, error, is_name);
    return text;
}

int attribute(cudaDeviceAttr which) {
    int value = 0;
    cudaDeviceGetAttribute(&value, which, 0);
    return value;
}

char* corner(cudaPitchedPtr array, cudaPos at, size_t layer) {
    return static_cast<char*>(array.ptr) + ((at.z + layer) * array.ysize + at.y) * array.pitch + at.x;
}

cudaError_t fill_layers(const char* name, cudaPitchedPtr array, int value, cudaExtent extent, cudaStream_t stream) {
    cudaError_t error = cudaSuccess;
    for (size_t z = 0; z < extent.depth && !error; ++z)
        error = checked(name, corner(array, {}, z), array.pitch, value, extent.width, extent.height, stream);
    return error;
}

// In an array, positions and widths count texels.
cudaError_t copy_layers(const char* name, cudaMemcpy3DParms copy, cudaStream_t stream) {
    size_t texel = 1;
    if (copy.srcArray) copy.srcPtr = rows_of(copy.srcArray, texel);
    copy.srcPos.x *= texel;
    if (copy.dstArray) copy.dstPtr = rows_of(copy.dstArray, texel);
    if (copy.dstArray) copy.dstPos.x *= texel;
    copy.extent.width *= texel;
    cudaError_t error = cudaSuccess;
    for (size_t z = 0; z < copy.extent.depth && !error; ++z)
        error =
            checked(name, corner(copy.dstPtr, copy.dstPos, z), copy.dstPtr.pitch, corner(copy.srcPtr, copy.srcPos, z),
                    copy.srcPtr.pitch, copy.extent.width, copy.extent.height, copy.kind, stream);
    return error;
}

// What a kernel printed is still shown if the program never waited for it.
[[gnu::destructor]] void finish() { call("exit"); }

} // namespace

extern "C" {

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes, cudaStream_t stream) {
    configurations[depth++ % 16] = {grid, block, shared_bytes, stream};
    return 0;
}

void __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared_bytes, cudaStream_t* stream) {
    const Configuration& top = configurations[--depth % 16];
    *grid = top.grid;
    *block = top.block;
    *shared_bytes = top.shared_bytes;
    *stream = top.stream;
}

cudaError_t cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments, size_t shared_bytes,
                             cudaStream_t stream) {
    return launch(kernel, grid, block, arguments, shared_bytes, stream);
}

cudaError_t cudaLaunchCooperativeKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                                        size_t shared_bytes, cudaStream_t stream) {
    return launch(kernel, grid, block, arguments, shared_bytes, stream);
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* how, const void* kernel, void** arguments) {
    return launch(kernel, how->gridDim, how->blockDim, arguments, how->dynamicSmemBytes, how->stream);
}

cudaError_t cudaPeekAtLastError() { return cudaError_t(call("last_error", gpukernel::last_error)); }

cudaError_t cudaGetLastError() {
    cudaError_t error = cudaPeekAtLastError();
    gpukernel::last_error = 0;
    return error;
}

const char* cudaGetErrorName(cudaError_t error) { return error_text(error, true); }
const char* cudaGetErrorString(cudaError_t error) { return error_text(error, false); }

// All that came before has run, so a callback is due at once.

cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback, void* data, unsigned) {
    callback(stream, cudaStreamSynchronize(stream), data);
    return cudaSuccess;
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void* data) {
    if (call("is_captured", stream) == 1) return checked("capture_callback", stream, function, data);
    cudaError_t error = cudaStreamSynchronize(stream);
    if (!error) function(data);
    return error;
}

cudaError_t cudaMalloc3D(cudaPitchedPtr* array, cudaExtent extent) {
    array->xsize = extent.width;
    array->ysize = extent.height;
    return cudaMallocPitch(&array->ptr, &array->pitch, extent.width, extent.height * extent.depth);
}

cudaError_t cudaMemset3D(cudaPitchedPtr array, int value, cudaExtent extent) {
    return fill_layers("cudaMemset2D", array, value, extent, nullptr);
}

cudaError_t cudaMemset3DAsync(cudaPitchedPtr array, int value, cudaExtent extent, cudaStream_t stream) {
    return fill_layers("cudaMemset2DAsync", array, value, extent, stream);
}

cudaError_t cudaMemcpy3D(const cudaMemcpy3DParms* copy) { return copy_layers("cudaMemcpy2D", *copy, nullptr); }

cudaError_t cudaMemcpy3DAsync(const cudaMemcpy3DParms* copy, cudaStream_t stream) {
    return copy_layers("cudaMemcpy2DAsync", *copy, stream);
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer) {
    *attributes = {cudaMemoryType(call("memory_type", pointer))};
    if (attributes->type != cudaMemoryTypeUnregistered) attributes->devicePointer = const_cast<void*>(pointer);
    if (attributes->type != cudaMemoryTypeDevice) attributes->hostPointer = const_cast<void*>(pointer);
    return cudaSuccess;
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* kernel) {
    int facts[5] = {};
    cudaError_t error = checked("kernel_facts", facts, kernel);
    *attributes = {};
    attributes->sharedSizeBytes = facts[0];
    attributes->maxDynamicSharedSizeBytes = facts[1];
    attributes->maxThreadsPerBlock = facts[2];
    attributes->numRegs = facts[3];
    attributes->ptxVersion = attributes->binaryVersion = facts[4];
    return error;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* p, int device) {
    *p = {};
    if (cudaError_t error = checked("device_name", p->name, device)) return error;
    size_t free;
    cudaMemGetInfo(&free, &p->totalGlobalMem);
    for (int axis = 0; axis < 3; ++axis) {
        p->maxThreadsDim[axis] = attribute(cudaDeviceAttr(cudaDevAttrMaxBlockDimX + axis));
        p->maxGridSize[axis] = attribute(cudaDeviceAttr(cudaDevAttrMaxGridDimX + axis));
    }
#define PROPERTY(field, name) p->field = attribute(cudaDevAttr##name)
    PROPERTY(major, ComputeCapabilityMajor);
    PROPERTY(minor, ComputeCapabilityMinor);
    PROPERTY(warpSize, WarpSize);
    PROPERTY(maxThreadsPerBlock, MaxThreadsPerBlock);
    PROPERTY(sharedMemPerBlock, MaxSharedMemoryPerBlock);
    PROPERTY(sharedMemPerBlockOptin, MaxSharedMemoryPerBlockOptin);
    PROPERTY(reservedSharedMemPerBlock, ReservedSharedMemoryPerBlock);
    PROPERTY(regsPerBlock, MaxRegistersPerBlock);
    PROPERTY(multiProcessorCount, MultiProcessorCount);
    PROPERTY(maxThreadsPerMultiProcessor, MaxThreadsPerMultiProcessor);
    PROPERTY(maxBlocksPerMultiProcessor, MaxBlocksPerMultiprocessor);
    PROPERTY(sharedMemPerMultiprocessor, MaxSharedMemoryPerMultiprocessor);
    PROPERTY(regsPerMultiprocessor, MaxRegistersPerMultiprocessor);
    PROPERTY(totalConstMem, TotalConstantMemory);
    PROPERTY(memPitch, MaxPitch);
    PROPERTY(textureAlignment, TextureAlignment);
    PROPERTY(texturePitchAlignment, TexturePitchAlignment);
    PROPERTY(persistingL2CacheMaxSize, MaxPersistingL2CacheSize);
    PROPERTY(accessPolicyMaxWindowSize, MaxAccessPolicyWindowSize);
    PROPERTY(memoryBusWidth, GlobalMemoryBusWidth);
    PROPERTY(l2CacheSize, L2CacheSize);
    PROPERTY(asyncEngineCount, AsyncEngineCount);
    PROPERTY(concurrentKernels, ConcurrentKernels);
    PROPERTY(canMapHostMemory, CanMapHostMemory);
    PROPERTY(unifiedAddressing, UnifiedAddressing);
    PROPERTY(managedMemory, ManagedMemory);
    PROPERTY(concurrentManagedAccess, ConcurrentManagedAccess);
    PROPERTY(cooperativeLaunch, CooperativeLaunch);
    PROPERTY(hostRegisterSupported, HostRegisterSupported);
    PROPERTY(memoryPoolsSupported, MemoryPoolsSupported);
    PROPERTY(streamPrioritiesSupported, StreamPrioritiesSupported);
#if CUDART_VERSION < 13000
    PROPERTY(clockRate, ClockRate);
    PROPERTY(memoryClockRate, MemoryClockRate);
    PROPERTY(deviceOverlap, GpuOverlap);
#endif
    return cudaSuccess;
}

} // extern "C"
