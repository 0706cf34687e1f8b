// The calls whose arguments are all integers and pointers, and so pass to Python as they are. FORWARDED lists them.
// Linux passes those to a variadic function as to any other, and reading more than a caller gave is harmless.
#include "errors.h"

#include <stdarg.h>

using gpukernel::Word;

[[gnu::noinline]] static int forward(const char* name, Word first, va_list rest) {
    Word words[gpukernel::WORDS] = {first};
    for (int i = 1; i < gpukernel::WORDS; ++i)
        words[i] = va_arg(rest, Word);
    int error = gpukernel::exchange(name, words);
    if (error && name[2] == 'd') gpukernel::last_error = error; // a library's status is not the runtime's
    return error;
}

// Only the symbol is the call's, since NVIDIA's header has declared that name with its true parameters.
#define FORWARD(name)                                                                                                  \
    int forward_##name(Word first, ...) __asm__(#name);                                                                \
    int forward_##name(Word first, ...) {                                                                              \
        va_list rest;                                                                                                  \
        va_start(rest, first);                                                                                         \
        int error = forward(#name, first, rest);                                                                       \
        va_end(rest);                                                                                                  \
        return error;                                                                                                  \
    }
FORWARDED
