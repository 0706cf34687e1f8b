// A program's socket to the process that started it. channel.py is the other end.
#pragma once

#include "processor.h"

namespace gpukernel {

const int WORDS = 24;

// What the other side asks of the program. `address` is in the program, and `offset` in the shared memory.
struct Order {
    enum : Word { RETURN, COPY_IN, COPY_OUT, PRINT, MAP, UNMAP, PROTECT, LOCATE, GATHER } kind;
    Word address, offset, size, rows, address_pitch, offset_pitch;
};

bool copy(const Order& order);
bool has_our_handler(int signal);

// Only a program for the CPU device has these, from watch.cpp and buffers.cpp.
__attribute__((weak)) bool protect(const Order& order);
__attribute__((weak)) bool locate(const Order& order);
__attribute__((weak)) bool lets_through(int signal, const siginfo_t& information, Stopped thread);

Word exchange(const char* name, const Word (&words)[WORDS]);

// Waits for the answer, and meanwhile does what the other side asks.
template <class... Arguments>
Word call(const char* name, Arguments... arguments) {
    const Word words[WORDS] = {Word(arguments)...};
    return exchange(name, words);
}

} // namespace gpukernel
