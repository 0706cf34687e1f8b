// The calls of cuBLAS and cuRAND that cannot be forwarded as they are, since they take floats or return text.
#include "errors.h"

using namespace gpukernel;

namespace {

int generate(const char* name, void* generator, void* out, size_t count, double mean, double deviation = 0) {
    return call(name, generator, out, count, __builtin_bit_cast(Word, mean), __builtin_bit_cast(Word, deviation));
}

} // namespace

extern "C" {

#define WITH_MOMENTS(name, Float)                                                                                      \
    int name(void* generator, void* out, size_t count, Float mean, Float deviation) {                                  \
        return generate(#name, generator, out, count, mean, deviation);                                                \
    }
WITH_MOMENTS(curandGenerateNormal, float)
WITH_MOMENTS(curandGenerateNormalDouble, double)
WITH_MOMENTS(curandGenerateLogNormal, float)
WITH_MOMENTS(curandGenerateLogNormalDouble, double)

int curandGeneratePoisson(void* generator, void* out, size_t count, double mean) {
    return generate("curandGeneratePoisson", generator, out, count, mean);
}

#define DIRECTION_VECTORS(bits)                                                                                        \
    int curandGetDirectionVectors##bits(void** out) {                                                                  \
        static uint##bits##_t vectors[1024][bits];                                                                     \
        return call("curandGetDirectionVectors", *out = vectors, bits);                                                \
    }
DIRECTION_VECTORS(32)
DIRECTION_VECTORS(64)

const char* cublasGetStatusName(int status) {
    static char names[32][48];
    call("cublas_status_name", names[status & 31], status);
    return names[status & 31];
}
const char* cublasGetStatusString(int status) { return cublasGetStatusName(status); }
}
