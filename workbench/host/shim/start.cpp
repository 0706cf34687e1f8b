// What a system's `crt1.o` and `libc_nonshared.a` would give a program. A machine without a compiler has neither.
#include "processor.h"

using Initializer = void (*)(int, char**, char**);

extern "C" {
extern const Initializer __init_array_start[], __init_array_end[];
int __cxa_atexit(void (*)(void*), void*, void*);
int __cxa_at_quick_exit(void (*)(void*), void*);
int __register_atfork(void (*)(), void (*)(), void (*)(), void*);

void* __dso_handle = nullptr;

int atexit(void (*function)()) { return __cxa_atexit(reinterpret_cast<void (*)(void*)>(function), nullptr, nullptr); }
int at_quick_exit(void (*function)()) {
    return __cxa_at_quick_exit(reinterpret_cast<void (*)(void*)>(function), nullptr);
}
int pthread_atfork(void (*before)(), void (*parent)(), void (*child)()) {
    return __register_atfork(before, parent, child, nullptr);
}

// Before 2.34, glibc leaves this to the program; since then it still calls one that is passed.
void __gpukernel_initialize(int count, char** arguments, char** environment) {
    for (const Initializer* each = __init_array_start; each != __init_array_end; ++each)
        (*each)(count, arguments, environment);
}

[[gnu::naked]] void _start() { asm(GPUKERNEL_START); }
}
