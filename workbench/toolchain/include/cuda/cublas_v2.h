// The calls of cuBLAS that the CPU device has, for a machine without NVIDIA's header. host/cudart/blas.py does them.
#ifndef CUBLAS_API_H_
#define CUBLAS_API_H_

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime_api.h>
#include <library_types.h>

typedef struct cublasContext* cublasHandle_t;
typedef cudaDataType cublasDataType_t;

typedef enum {
    CUBLAS_STATUS_SUCCESS = 0,
    CUBLAS_STATUS_NOT_INITIALIZED = 1,
    CUBLAS_STATUS_ALLOC_FAILED = 3,
    CUBLAS_STATUS_INVALID_VALUE = 7,
    CUBLAS_STATUS_ARCH_MISMATCH = 8,
    CUBLAS_STATUS_MAPPING_ERROR = 11,
    CUBLAS_STATUS_EXECUTION_FAILED = 13,
    CUBLAS_STATUS_INTERNAL_ERROR,
    CUBLAS_STATUS_NOT_SUPPORTED,
    CUBLAS_STATUS_LICENSE_ERROR
} cublasStatus_t;

typedef enum { CUBLAS_OP_N, CUBLAS_OP_T, CUBLAS_OP_C } cublasOperation_t;
typedef enum { CUBLAS_POINTER_MODE_HOST, CUBLAS_POINTER_MODE_DEVICE } cublasPointerMode_t;
typedef enum {
    CUBLAS_DEFAULT_MATH,
    CUBLAS_TENSOR_OP_MATH,
    CUBLAS_PEDANTIC_MATH,
    CUBLAS_TF32_TENSOR_OP_MATH
} cublasMath_t;

typedef enum {
    CUBLAS_GEMM_DEFAULT = -1,
    CUBLAS_GEMM_DFALT = -1,
    CUBLAS_GEMM_DEFAULT_TENSOR_OP = 99,
    CUBLAS_GEMM_DFALT_TENSOR_OP = 99
} cublasGemmAlgo_t;

typedef enum {
    CUBLAS_COMPUTE_16F = 64,
    CUBLAS_COMPUTE_16F_PEDANTIC,
    CUBLAS_COMPUTE_32F = 68,
    CUBLAS_COMPUTE_32F_PEDANTIC,
    CUBLAS_COMPUTE_64F,
    CUBLAS_COMPUTE_64F_PEDANTIC,
    CUBLAS_COMPUTE_32I,
    CUBLAS_COMPUTE_32I_PEDANTIC,
    CUBLAS_COMPUTE_32F_FAST_16F,
    CUBLAS_COMPUTE_32F_FAST_16BF,
    CUBLAS_COMPUTE_32F_FAST_TF32 = 77
} cublasComputeType_t;

#ifdef __cplusplus
extern "C" {
#endif

// Many have a symbol that ends in `_v2`, as in NVIDIA's library.
#define GPUKERNEL_V2(name, ...) cublasStatus_t name(__VA_ARGS__) __asm__(#name "_v2");

GPUKERNEL_V2(cublasCreate, cublasHandle_t* handle)
GPUKERNEL_V2(cublasDestroy, cublasHandle_t handle)
GPUKERNEL_V2(cublasSetStream, cublasHandle_t handle, cudaStream_t stream)
GPUKERNEL_V2(cublasGetStream, cublasHandle_t handle, cudaStream_t* stream)
GPUKERNEL_V2(cublasSetPointerMode, cublasHandle_t handle, cublasPointerMode_t mode)
GPUKERNEL_V2(cublasSetWorkspace, cublasHandle_t handle, void* workspace, size_t bytes)
cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode);
const char* cublasGetStatusName(cublasStatus_t status);
const char* cublasGetStatusString(cublasStatus_t status);

cublasStatus_t cublasSetVector(int n, int size, const void* x, int incx, void* y, int incy);
cublasStatus_t cublasGetVector(int n, int size, const void* x, int incx, void* y, int incy);
cublasStatus_t cublasSetMatrix(int rows, int columns, int size, const void* A, int lda, void* B, int ldb);
cublasStatus_t cublasGetMatrix(int rows, int columns, int size, const void* A, int lda, void* B, int ldb);

#define GPUKERNEL_PRODUCT cublasHandle_t handle, cublasOperation_t transa, cublasOperation_t transb, int m, int n, int k
#define GPUKERNEL_GEMM(T)                                                                                              \
    GPUKERNEL_PRODUCT, const T *alpha, const T *A, int lda, const T *B, int ldb, const T *beta, T *C, int ldc

#define GPUKERNEL_BATCHED(X, T)                                                                                        \
    cublasStatus_t cublas##X##gemmBatched(GPUKERNEL_PRODUCT, const T* alpha, const T* const A[], int lda,              \
                                          const T* const B[], int ldb, const T* beta, T* const C[], int ldc,           \
                                          int count);                                                                  \
    cublasStatus_t cublas##X##gemmStridedBatched(GPUKERNEL_PRODUCT, const T* alpha, const T* A, int lda,               \
                                                 long long strideA, const T* B, int ldb, long long strideB,            \
                                                 const T* beta, T* C, int ldc, long long strideC, int count);

#define GPUKERNEL_BLAS(X, x, T)                                                                                        \
    GPUKERNEL_BATCHED(X, T)                                                                                            \
    GPUKERNEL_V2(cublas##X##gemm, GPUKERNEL_GEMM(T))                                                                   \
    cublasStatus_t cublas##X##geam(cublasHandle_t handle, cublasOperation_t transa, cublasOperation_t transb, int m,   \
                                   int n, const T* alpha, const T* A, int lda, const T* beta, const T* B, int ldb,     \
                                   T* C, int ldc);                                                                     \
    GPUKERNEL_V2(cublas##X##gemv, cublasHandle_t handle, cublasOperation_t trans, int m, int n, const T* alpha,        \
                 const T* A, int lda, const T* u, int incx, const T* beta, T* v, int incy)                             \
    GPUKERNEL_V2(cublas##X##axpy, cublasHandle_t handle, int n, const T* alpha, const T* u, int incx, T* v, int incy)  \
    GPUKERNEL_V2(cublas##X##copy, cublasHandle_t handle, int n, const T* u, int incx, T* v, int incy)                  \
    GPUKERNEL_V2(cublas##X##scal, cublasHandle_t handle, int n, const T* alpha, T* u, int incx)                        \
    GPUKERNEL_V2(cublas##X##dot, cublasHandle_t handle, int n, const T* u, int incx, const T* v, int incy, T* result)  \
    GPUKERNEL_V2(cublas##X##nrm2, cublasHandle_t handle, int n, const T* u, int incx, T* result)                       \
    GPUKERNEL_V2(cublas##X##asum, cublasHandle_t handle, int n, const T* u, int incx, T* result)                       \
    GPUKERNEL_V2(cublasI##x##amax, cublasHandle_t handle, int n, const T* u, int incx, int* result)

GPUKERNEL_BLAS(S, s, float)
GPUKERNEL_BLAS(D, d, double)
#ifdef __cplusplus
GPUKERNEL_BATCHED(H, __half)
cublasStatus_t cublasHgemm(GPUKERNEL_GEMM(__half));
#endif

// The type of the computation is a `cublasComputeType_t` or, in older sources, a `cudaDataType`.
cublasStatus_t cublasSgemmEx(GPUKERNEL_PRODUCT, const float* alpha, const void* A, cudaDataType Atype, int lda,
                             const void* B, cudaDataType Btype, int ldb, const float* beta, void* C, cudaDataType Ctype,
                             int ldc);
cublasStatus_t cublasGemmEx(GPUKERNEL_PRODUCT, const void* alpha, const void* A, cudaDataType Atype, int lda,
                            const void* B, cudaDataType Btype, int ldb, const void* beta, void* C, cudaDataType Ctype,
                            int ldc, int computation, cublasGemmAlgo_t algorithm);
cublasStatus_t cublasGemmBatchedEx(GPUKERNEL_PRODUCT, const void* alpha, const void* const A[], cudaDataType Atype,
                                   int lda, const void* const B[], cudaDataType Btype, int ldb, const void* beta,
                                   void* const C[], cudaDataType Ctype, int ldc, int count, int computation,
                                   cublasGemmAlgo_t algorithm);
cublasStatus_t cublasGemmStridedBatchedEx(GPUKERNEL_PRODUCT, const void* alpha, const void* A, cudaDataType Atype,
                                          int lda, long long strideA, const void* B, cudaDataType Btype, int ldb,
                                          long long strideB, const void* beta, void* C, cudaDataType Ctype, int ldc,
                                          long long strideC, int count, int computation, cublasGemmAlgo_t algorithm);

#undef GPUKERNEL_BLAS
#undef GPUKERNEL_BATCHED
#undef GPUKERNEL_GEMM
#undef GPUKERNEL_PRODUCT
#undef GPUKERNEL_V2

#ifdef __cplusplus
}
#endif
#endif
