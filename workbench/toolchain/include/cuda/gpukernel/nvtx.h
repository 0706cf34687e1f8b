// NVTX marks time for a profiler. With none attached its calls do nothing, and so they do here.
#pragma once

#include <stddef.h>
#include <stdint.h>

#define NVTX_VERSION 3
#define NVTX_EVENT_ATTRIB_STRUCT_SIZE ((uint16_t)sizeof(nvtxEventAttributes_t))

typedef uint64_t nvtxRangeId_t;
typedef struct nvtxDomainRegistration* nvtxDomainHandle_t;

enum { NVTX_COLOR_UNKNOWN, NVTX_COLOR_ARGB };
enum { NVTX_MESSAGE_UNKNOWN, NVTX_MESSAGE_TYPE_ASCII, NVTX_MESSAGE_TYPE_UNICODE };

typedef struct {
    uint16_t version, size;
    uint32_t category;
    int32_t colorType;
    uint32_t color;
    int32_t payloadType, reserved0;
    union {
        uint64_t ullValue;
        int64_t llValue;
        double dValue;
    } payload;
    int32_t messageType;
    union {
        const char* ascii;
        const wchar_t* unicode;
    } message;
} nvtxEventAttributes_t;

#define GPUKERNEL_NO_OP(Result, name, ...)                                                                             \
    static inline Result name(__VA_ARGS__) { return (Result)0; }
#define GPUKERNEL_NO_OP_WITH_TEXT(Result, name)                                                                        \
    GPUKERNEL_NO_OP(Result, nvtx##name##A, const char* text)                                                           \
    GPUKERNEL_NO_OP(Result, nvtx##name##W, const wchar_t* text)                                                        \
    GPUKERNEL_NO_OP(Result, nvtx##name##Ex, const nvtxEventAttributes_t* attributes)                                   \
    GPUKERNEL_NO_OP(Result, nvtxDomain##name##Ex, nvtxDomainHandle_t domain, const nvtxEventAttributes_t* attributes)

GPUKERNEL_NO_OP_WITH_TEXT(void, Mark)
GPUKERNEL_NO_OP_WITH_TEXT(int, RangePush)
GPUKERNEL_NO_OP_WITH_TEXT(nvtxRangeId_t, RangeStart)
GPUKERNEL_NO_OP(int, nvtxRangePop, void)
GPUKERNEL_NO_OP(void, nvtxRangeEnd, nvtxRangeId_t range)
GPUKERNEL_NO_OP(int, nvtxDomainRangePop, nvtxDomainHandle_t domain)
GPUKERNEL_NO_OP(void, nvtxDomainRangeEnd, nvtxDomainHandle_t domain, nvtxRangeId_t range)
GPUKERNEL_NO_OP(nvtxDomainHandle_t, nvtxDomainCreateA, const char* name)
GPUKERNEL_NO_OP(void, nvtxDomainDestroy, nvtxDomainHandle_t domain)
GPUKERNEL_NO_OP(void, nvtxNameCategoryA, uint32_t category, const char* name)
GPUKERNEL_NO_OP(void, nvtxNameOsThreadA, uint32_t thread, const char* name)
GPUKERNEL_NO_OP(void, nvtxNameCudaDeviceA, int device, const char* name)
GPUKERNEL_NO_OP(void, nvtxNameCudaStreamA, const void* stream, const char* name)
GPUKERNEL_NO_OP(void, nvtxNameCudaEventA, const void* event, const char* name)
#undef GPUKERNEL_NO_OP_WITH_TEXT
#undef GPUKERNEL_NO_OP

#define nvtxMark nvtxMarkA
#define nvtxRangePush nvtxRangePushA
#define nvtxRangeStart nvtxRangeStartA
#define nvtxNameOsThread nvtxNameOsThreadA
