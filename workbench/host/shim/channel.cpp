// Also sets up the program's output, and reports its crash. Both clang and the system's compiler build this.
#include "channel.h"

#include <errno.h>
#include <execinfo.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace gpukernel {
namespace {

const int SOCKET = 200, MEMORY = 201, FRAMES = 32;

struct Request {
    char name[64];
    Word words[WORDS];
    void* stack[FRAMES];
};

pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

bool print(Word offset, Word size) {
    char text[4096];
    for (Word count; size; offset += count, size -= count) {
        count = size < sizeof text ? size : sizeof text;
        if (!copy({Order::COPY_IN, Word(text), offset, count, 1})) return false;
        flockfile(stdout);
        fwrite_unlocked(text, 1, count, stdout);
        funlockfile(stdout);
    }
    return true;
}

// The shared memory starts with a size for each address in the program's table. The values go after those.
bool gather(Word table, Word count) {
    Word sizes[count], addresses[count], offset = sizeof sizes;
    if (!copy({Order::COPY_IN, Word(sizes), 0, sizeof sizes, 1})) return false;
    if (!copy({Order::COPY_OUT, table, offset, sizeof addresses, 1})) return false;
    memcpy(addresses, reinterpret_cast<void*>(table), sizeof addresses);
    for (Word i = 0; i < count; offset += sizes[i++])
        if (!copy({Order::COPY_OUT, addresses[i], offset, sizes[i], 1})) return false;
    return true;
}

bool obey(const Order& order) {
    void* address = reinterpret_cast<void*>(order.address);
    switch (order.kind) {
    case Order::MAP:
        return mmap(address, order.size, PROT_READ | PROT_WRITE, MAP_SHARED, MEMORY, order.offset) == address;
    case Order::UNMAP: return munmap(address, order.size) == 0;
    case Order::PRINT: return print(order.offset, order.size);
    case Order::PROTECT: return protect(order);
    case Order::LOCATE: return locate(order);
    case Order::GATHER: return gather(order.address, order.rows);
    default: return copy(order);
    }
}

void wait_until_read(int pipe) {
    for (int unread; ioctl(pipe, FIONREAD, &unread) == 0 && unread > 0;)
        usleep(20);
}

// The two streams have a pipe each, and must still be read in the order in which they were written.
ssize_t write_error(void*, const char* text, size_t size) {
    wait_until_read(STDOUT_FILENO);
    ssize_t written = syscall(SYS_write, STDERR_FILENO, text, size);
    wait_until_read(STDERR_FILENO);
    return written < 0 ? 0 : written;
}

// Says so before a read that would find no input, so that a notebook can ask for some.
ssize_t read_input(void*, char* text, size_t size) {
    int unread = 0;
    if (ioctl(STDIN_FILENO, FIONREAD, &unread) != 0 || !unread) {
        wait_until_read(STDOUT_FILENO);
        call("awaits_input");
    }
    return syscall(SYS_read, STDIN_FILENO, text, size);
}

int seek_input(void*, off64_t* offset, int whence) {
    return (*offset = lseek(STDIN_FILENO, *offset, whence)) < 0 ? -1 : 0;
}

void on_signal(int number, siginfo_t* information, void* context) {
    Stopped thread = {static_cast<ucontext_t*>(context)->uc_mcontext};
    if (lets_through && lets_through(number, *information, thread)) return;
    number = thread.meaning(number);
    signal(number, SIG_DFL);
    Word words[WORDS] = {Word(number), Word(information->si_addr), thread.stack_pointer(), thread.instruction()};
    thread.copy_suspects(words + 4);
    exchange("crash", words);
    raise(number);
}

void set_up() {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    cookie_io_functions_t functions = {nullptr, write_error, nullptr, nullptr};
    stderr = fopencookie(nullptr, "w", functions);
    stderr->_fileno = STDERR_FILENO;
    stdin = fopencookie(nullptr, "r", {read_input, nullptr, seek_input, nullptr});
    stdin->_fileno = STDIN_FILENO;
    setvbuf(stdout, nullptr, _IONBF, 0);
    setvbuf(stderr, nullptr, _IONBF, 0);

    static char spare_stack[1 << 16]; // the usual one may be what has overflowed
    stack_t stack = {spare_stack, 0, sizeof spare_stack};
    sigaltstack(&stack, nullptr);
    struct sigaction action = {};
    action.sa_sigaction = on_signal;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK;
    const int fatal[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT};
    for (int number : fatal)
        sigaction(number, &action, nullptr);
}

// Before the C++ library takes hold of `stdin` and `stderr`.
__attribute__((section(".preinit_array"), used)) void (*const first_of_all)() = set_up;

// The first `backtrace` loads a library, which it could not do after a crash inside `malloc`.
__attribute__((constructor)) void load_unwinder() {
    void* frame;
    backtrace(&frame, 1);
}

} // namespace

// The kernel does the copying, so that a bad pointer is an error and not a crash.
// It is called directly, since watch.cpp has taken over `pread` and its kin.
bool copy(const Order& order) {
    for (Word row = 0; row < order.rows; ++row) {
        for (Word done = 0; done < order.size;) {
            char* address = reinterpret_cast<char*>(order.address + row * order.address_pitch + done);
            off_t offset = order.offset + row * order.offset_pitch + done;
            long number = order.kind == Order::COPY_IN ? SYS_pread64 : SYS_pwrite64;
            long count = syscall(number, MEMORY, address, order.size - done, offset);
            if (count <= 0) return false;
            done += count;
        }
    }
    return true;
}

bool has_our_handler(int signal) {
    struct sigaction action;
    return sigaction(signal, nullptr, &action) == 0 && action.sa_sigaction == on_signal;
}

Word exchange(const char* name, const Word (&words)[WORDS]) {
    int saved_errno = errno;
    Request request = {};
    strncpy(request.name, name, sizeof request.name - 1);
    memcpy(request.words, words, sizeof words);
    backtrace(request.stack, FRAMES);
    pthread_mutex_lock(&lock);
    TEMP_FAILURE_RETRY(send(SOCKET, &request, sizeof request, 0));
    Order order;
    for (;;) {
        if (TEMP_FAILURE_RETRY(recv(SOCKET, &order, sizeof order, MSG_WAITALL)) != sizeof order) _exit(125);
        if (order.kind == Order::RETURN) break;
        bool done = obey(order);
        TEMP_FAILURE_RETRY(send(SOCKET, &done, 1, 0));
    }
    pthread_mutex_unlock(&lock);
    errno = saved_errno;
    return order.address;
}

} // namespace gpukernel

// The C++ library's streams may go past `stdin`.
extern "C" __attribute__((weak)) ssize_t read(int file, void* buffer, size_t size) {
    if (file == STDIN_FILENO) return gpukernel::read_input(nullptr, static_cast<char*>(buffer), size);
    return syscall(SYS_read, file, buffer, size);
}
