// Traps the host's accesses to memory that unfinished work uses, and lets each through. watch.py is the other end.
#include "channel.h"

#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

extern "C" const char __executable_start[], etext[];

namespace gpukernel {
namespace {

const int OPEN = PROT_READ | PROT_WRITE, MOST_RANGES = 1024, MOST_STEPPED = 4;
const Word NOT_WATCHED = 8;

struct Protection {
    Word start, end, flags;

    bool set(int to) const { return mprotect(reinterpret_cast<void*>(start), end - start, to) == 0; }
};

Protection table[MOST_RANGES];
Word table_size;
pid_t watched_process;

// The pages that are open for one instruction.
thread_local Protection stepped[MOST_STEPPED];
thread_local int stepped_count;

// Managed variables are in this section, and this comes last in it. So they share their pages with nothing else.
[[gnu::section(".sbss"), gnu::aligned(LARGEST_PAGE), gnu::used, gnu::retain]] char end_of_managed_variables;

// A system call fails on a protected page, and does not trap.
void expose(const void* buffer, size_t size, Touch touch) {
    if (table_size && size && getpid() == watched_process) call("host_transfer", buffer, size, touch);
}

} // namespace

bool protect(const Order& order) {
    for (Word i = 0; i < table_size; ++i)
        table[i].set(OPEN);
    table_size = 0;
    if (!has_our_handler(SIGSEGV) || !has_our_handler(SIGTRAP)) return true;
    if (!copy({Order::COPY_IN, Word(table), order.offset, order.size, 1})) return false;
    table_size = order.size / sizeof *table;
    watched_process = getpid();
    for (Word i = 0; i < table_size; ++i)
        table[i].set(table[i].flags);
    return true;
}

bool lets_through(int number, const siginfo_t& information, Stopped thread) {
    if (number == SIGTRAP && stepped_count) {
        for (; stepped_count; --stepped_count)
            stepped[stepped_count - 1].set(stepped[stepped_count - 1].flags);
        thread.end_step();
        return true;
    }
    if (number != SIGSEGV) return false;
    Word address = Word(information.si_addr);
    if (information.si_code == SEGV_MAPERR) return call("host_maps", address) == 1; // a tensor, at its first use
    if (information.si_code != SEGV_ACCERR || !watched_process) return false;
    const char* instruction = reinterpret_cast<const char*>(thread.instruction());
    if (address == Word(instruction)) return false;
    Word page_size = getpagesize(), start = address & -page_size;
    Protection page = {start, start + page_size, OPEN};
    if (getpid() == watched_process) { // a forked child has no socket of its own
        // The C library may go on to a system call, so a page that it has touched stays open.
        bool may_step = instruction >= __executable_start && instruction < etext && stepped_count < MOST_STEPPED;
        page.flags = call("host_access", address, thread.touch(), instruction, may_step && thread.can_step());
    }
    if (page.flags == NOT_WATCHED || !page.set(OPEN)) return false;
    if (page.flags != OPEN) {
        stepped[stepped_count++] = page;
        thread.begin_step();
    }
    return true;
}

} // namespace gpukernel

// The linker sends the program's calls here.
#define TRANSFER(name, parameters, arguments, bytes, touch)                                                            \
    extern "C" size_t __real_##name parameters;                                                                        \
    extern "C" size_t __wrap_##name parameters {                                                                       \
        gpukernel::expose(buffer, bytes, gpukernel::touch);                                                            \
        return __real_##name arguments;                                                                                \
    }
TRANSFER(read, (int file, void* buffer, size_t size), (file, buffer, size), size, WRITE)
TRANSFER(write, (int file, void* buffer, size_t size), (file, buffer, size), size, READ)
TRANSFER(pread, (int file, void* buffer, size_t size, off_t at), (file, buffer, size, at), size, WRITE)
TRANSFER(pwrite, (int file, void* buffer, size_t size, off_t at), (file, buffer, size, at), size, READ)
TRANSFER(fread, (void* buffer, size_t size, size_t n, FILE* file), (buffer, size, n, file), (size * n), WRITE)
TRANSFER(fwrite, (void* buffer, size_t size, size_t n, FILE* file), (buffer, size, n, file), (size * n), READ)
