// The calls whose arguments are all integers and pointers, and so pass to Python as they are.
// FORWARDED lists them. Reading more arguments than a caller gave is harmless.
#include "errors.h"

using gpukernel::Word;

// The words that did not fit into registers. A structure of this size lies on the stack just where they do.
struct Rest {
    Word words[gpukernel::WORDS - 6];
};

static int forward(const char* name, const Word (&first)[6], const Rest& rest) {
    Word words[gpukernel::WORDS];
    __builtin_memcpy(words, first, sizeof first);
    __builtin_memcpy(words + 6, &rest, sizeof rest);
    int error = gpukernel::exchange(name, words);
    if (error && name[2] == 'd') gpukernel::last_error = error; // a library's status is not the runtime's
    return error;
}

// Only the symbol is the call's, since NVIDIA's header has declared that name with its true parameters.
#define PARAMETERS Word a, Word b, Word c, Word d, Word e, Word f, Rest rest
#define FORWARD(name)                                                                                                  \
    int forward_##name(PARAMETERS) __asm__(#name);                                                                     \
    int forward_##name(PARAMETERS) { return forward(#name, {a, b, c, d, e, f}, rest); }
FORWARDED
