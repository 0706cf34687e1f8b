// On a GPU, a host function is in a shared library, whose requests are calls of a Python function.
#include "functions.h"

#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

namespace gpukernel {
namespace {

typedef Word (*Server)(const char* name, const Word* words);
Server server;

// Kernels are registered while the library is being loaded, before Python can say who serves it.
struct Early {
    const char* name;
    Word words[WORDS];
    Early* next;
}* early;

thread_local jmp_buf* way_out;

// Ends the call, where the C library would end the user's Python.
[[noreturn]] void leave(int code) {
    call("exited", code);
    if (way_out) longjmp(*way_out, 1);
    _Exit(code);
}

} // namespace

Word exchange(const char* name, const Word (&words)[WORDS]) {
    if (server) return server(name, words);
    Early* request = static_cast<Early*>(malloc(sizeof(Early)));
    *request = {name, {}, early};
    memcpy(request->words, words, sizeof words);
    early = request;
    return 0;
}

} // namespace gpukernel

extern "C" {

void gpukernel_call(gpukernel::Server server, size_t argument_bytes) {
    using namespace gpukernel;
    gpukernel::server = server;
    for (; early; early = early->next)
        server(early->name, early->words);
    jmp_buf here;
    way_out = &here;
    if (!setjmp(here)) call_function(argument_bytes);
    way_out = nullptr;
    gpukernel::server = nullptr;
}

// The linker sends the source's calls here.
void __wrap_exit(int code) { gpukernel::leave(code); }
void __wrap_abort() { gpukernel::leave(128 + SIGABRT); }
void __wrap___assert_fail(const char* condition, const char* file, unsigned line, const char*) {
    fprintf(stderr, "%s:%u: Assertion `%s' failed.\n", file, line, condition);
    __wrap_abort();
}
}
