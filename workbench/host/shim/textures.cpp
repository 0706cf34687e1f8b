// CUDA arrays, textures and surfaces. An array is plain device memory with its rows packed.
#include "errors.h"
#include "texture_object.h"

#include <stdlib.h>

using namespace gpukernel;

struct cudaArray {
    char* data;
    cudaChannelFormatDesc format;
    cudaExtent extent;
    unsigned flags;

    size_t texel() const { return (format.x + format.y + format.z + format.w) / 8; }
    size_t pitch() const { return extent.width * texel(); }
    size_t rows() const { return extent.height ?: 1; }
};

namespace {

bool is_valid(const cudaChannelFormatDesc& f) {
    bool is_even = (!f.y || f.y == f.x) && f.z == f.w && (!f.z || (f.y && f.z == f.x));
    bool is_float = f.f == cudaChannelFormatKindFloat;
    return is_even && f.f <= cudaChannelFormatKindFloat && (f.x == 16 || f.x == 32 || (f.x == 8 && !is_float));
}

const char* const BAD_FORMAT = "the CPU device's texels have 1, 2 or 4 equal channels of 8, 16 or 32 bits";

// A rectangle of an array, whose width and left edge count bytes.
struct Rectangle {
    cudaArray_const_t array;
    size_t left, top, width, height;

    bool fits() const { return array && left + width <= array->pitch() && top + height <= array->rows(); }
    char* corner() const { return array->data + top * array->pitch() + left; }
};

cudaError_t copy_rows(const char* name, const char* how, Rectangle part, bool is_target, const void* other,
                      size_t pitch, cudaMemcpyKind kind, cudaStream_t stream = nullptr) {
    if (!part.fits()) return refuse(name, cudaErrorInvalidValue, "it reaches outside its array; widths count bytes");
    size_t own = part.array->pitch();
    return is_target ? checked(how, part.corner(), own, other, pitch, part.width, part.height, kind, stream)
                     : checked(how, other, pitch, part.corner(), own, part.width, part.height, kind, stream);
}

cudaError_t create(const char* name, unsigned long long* handle, const cudaResourceDesc& resource,
                   TextureObject object) {
    cudaChannelFormatDesc format;
    cudaExtent extent;
    if (resource.resType == cudaResourceTypeArray && resource.res.array.array) {
        const cudaArray& array = *resource.res.array.array;
        object.data = Word(array.data);
        object.pitch = array.pitch();
        format = array.format;
        extent = array.extent;
    } else if (resource.resType == cudaResourceTypePitch2D) {
        const auto& rows = resource.res.pitch2D;
        if (rows.pitchInBytes % 32) return refuse(name, cudaErrorInvalidValue, "its pitch is no multiple of 32 bytes");
        object.data = Word(rows.devPtr);
        object.pitch = rows.pitchInBytes;
        format = rows.desc;
        extent = {rows.width, rows.height};
    } else if (resource.resType == cudaResourceTypeLinear) {
        const auto& line = resource.res.linear;
        object.data = Word(line.devPtr);
        format = line.desc;
        extent = {line.sizeInBytes * 8 / (format.x + format.y + format.z + format.w ?: 1)};
    } else
        return refuse(name, cudaErrorInvalidValue, "its resource is neither an array nor device memory");
    if (!is_valid(format)) return refuse(name, cudaErrorInvalidChannelDescriptor, BAD_FORMAT);
    if (object.data % 512) return refuse(name, cudaErrorInvalidValue, "its memory is not aligned to 512 bytes");
    bool is_integer = format.f != cudaChannelFormatKindFloat;
    if (object.normalizes_values && is_integer && format.x == 32)
        return refuse(name, cudaErrorInvalidNormSetting,
                      "only integers of 8 or 16 bits can be read as normalized floats");
    if (object.interpolates && is_integer && !object.normalizes_values)
        return refuse(name, cudaErrorInvalidFilterSetting, "linear filtering needs a texture that is read as floats");
    object.size[0] = extent.width;
    object.size[1] = extent.height ?: 1;
    object.size[2] = extent.depth ?: 1;
    object.channels = 1 + !!format.y + 2 * !!format.z;
    object.channel_bytes = format.x / 8;
    object.kind = TextureObject::Kind(format.f);
    return checked("store_object", handle, &object, sizeof object);
}

} // namespace

cudaPitchedPtr gpukernel::rows_of(cudaArray_const_t array, size_t& texel) {
    texel = array->texel();
    return {array->data, array->pitch(), array->pitch(), array->rows()};
}

extern "C" {

cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w, cudaChannelFormatKind kind) {
    return {x, y, z, w, kind};
}

cudaError_t cudaMalloc3DArray(cudaArray_t* out, const cudaChannelFormatDesc* format, cudaExtent extent,
                              unsigned flags) {
    if (!is_valid(*format)) return refuse("cudaMallocArray", cudaErrorInvalidChannelDescriptor, BAD_FORMAT);
    cudaArray& array = *(*out = static_cast<cudaArray*>(malloc(sizeof(cudaArray))));
    array = {nullptr, *format, extent, flags};
    return cudaMalloc(reinterpret_cast<void**>(&array.data), array.pitch() * array.rows() * (extent.depth ?: 1));
}

cudaError_t cudaMallocArray(cudaArray_t* out, const cudaChannelFormatDesc* format, size_t width, size_t height,
                            unsigned flags) {
    return cudaMalloc3DArray(out, format, {width, height, 0}, flags);
}

// The description stays, so that a second free is reported as any other is.
cudaError_t cudaFreeArray(cudaArray_t array) { return cudaFree(array ? array->data : nullptr); }

cudaError_t cudaGetChannelDesc(cudaChannelFormatDesc* format, cudaArray_const_t array) {
    return cudaArrayGetInfo(format, nullptr, nullptr, const_cast<cudaArray_t>(array));
}

cudaError_t cudaArrayGetInfo(cudaChannelFormatDesc* format, cudaExtent* extent, unsigned* flags, cudaArray_t array) {
    if (format) *format = array->format;
    if (extent) *extent = array->extent;
    if (flags) *flags = array->flags;
    return cudaSuccess;
}

#define COPIES(Suffix, STREAM_PARAMETER, stream)                                                                       \
    cudaError_t cudaMemcpy2DToArray##Suffix(cudaArray_t to, size_t left, size_t top, const void* from, size_t pitch,   \
                                            size_t width, size_t height, cudaMemcpyKind kind STREAM_PARAMETER) {       \
        return copy_rows(__func__, "cudaMemcpy2D" #Suffix, {to, left, top, width, height}, true, from, pitch, kind,    \
                         stream);                                                                                      \
    }                                                                                                                  \
    cudaError_t cudaMemcpy2DFromArray##Suffix(void* to, size_t pitch, cudaArray_const_t from, size_t left, size_t top, \
                                              size_t width, size_t height, cudaMemcpyKind kind STREAM_PARAMETER) {     \
        return copy_rows(__func__, "cudaMemcpy2D" #Suffix, {from, left, top, width, height}, false, to, pitch, kind,   \
                         stream);                                                                                      \
    }                                                                                                                  \
    cudaError_t cudaMemcpyToArray##Suffix(cudaArray_t to, size_t left, size_t top, const void* from, size_t size,      \
                                          cudaMemcpyKind kind STREAM_PARAMETER) {                                      \
        return checked("cudaMemcpy" #Suffix, Rectangle{to, left, top}.corner(), from, size, kind, stream);             \
    }                                                                                                                  \
    cudaError_t cudaMemcpyFromArray##Suffix(void* to, cudaArray_const_t from, size_t left, size_t top, size_t size,    \
                                            cudaMemcpyKind kind STREAM_PARAMETER) {                                    \
        return checked("cudaMemcpy" #Suffix, to, Rectangle{from, left, top}.corner(), size, kind, stream);             \
    }
#define WITH_STREAM , cudaStream_t stream
COPIES(, , nullptr)
COPIES(Async, WITH_STREAM, stream)

cudaError_t cudaCreateTextureObject(cudaTextureObject_t* handle, const cudaResourceDesc* resource,
                                    const cudaTextureDesc* how, const cudaResourceViewDesc* view) {
    if (view || how->sRGB)
        return refuse(__func__, cudaErrorNotSupported, "the CPU device has no resource views and no sRGB");
    TextureObject object = {};
    object.interpolates = how->filterMode == cudaFilterModeLinear && resource->resType != cudaResourceTypeLinear;
    object.has_normalized_coordinates = how->normalizedCoords;
    object.normalizes_values = how->readMode == cudaReadModeNormalizedFloat;
    for (int axis = 0; axis < 3; ++axis) { // only normalized coordinates wrap or mirror
        auto mode = TextureObject::Addressing(how->addressMode[axis]);
        object.addressing[axis] = how->normalizedCoords || mode == TextureObject::border ? mode : TextureObject::clamp;
    }
    __builtin_memcpy(object.border_color, how->borderColor, sizeof object.border_color);
    return create(__func__, handle, *resource, object);
}

cudaError_t cudaCreateSurfaceObject(cudaSurfaceObject_t* handle, const cudaResourceDesc* resource) {
    if (resource->resType != cudaResourceTypeArray)
        return refuse(__func__, cudaErrorInvalidValue, "its resource is no array");
    return create(__func__, handle, *resource, {});
}
}
