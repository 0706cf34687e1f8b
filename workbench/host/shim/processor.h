// All of the shim that differs between x86-64 and 64-bit Arm. Both clang and the system's compiler build this.
#pragma once

#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

namespace gpukernel {

typedef uint64_t Word;

enum Touch { READ = 1, WRITE = 2, SIGNAL = 8 };

#ifdef __aarch64__

const Word LARGEST_PAGE = 64 << 10;

// A thread as a signal has stopped it.
struct Stopped {
    mcontext_t& machine;

    Word stack_pointer() const { return machine.sp; }
    Word instruction() const { return machine.pc == Word(step().code) ? step().resume - 4 : machine.pc; }

    // An emulator may not say which address has faulted. It is likely to be in one of these 20 registers.
    void copy_suspects(Word* words) const { memcpy(words, machine.regs, 20 * sizeof(Word)); }

    // Arm has one kind of trap. Clang marks those that stand for a division by zero.
    int meaning(int signal) const {
        if (signal != SIGTRAP || (code() & 0xffe0001f) != BREAK) return signal;
        return (code() >> 13 & 0xff) == 0x55 ? SIGFPE : SIGILL;
    }

    Touch touch() const {
        uint32_t word = code();
        if ((word & 0x3f000000) == 0x08000000 || (word & 0x3b200c00) == 0x38200000) return SIGNAL; // atomics
        if (!(word & 1 << 27)) return word >> 25 == 0x72 || word >> 24 == 0xd5 ? WRITE : READ;     // SVE; `dc zva`
        bool extends_a_sign = (word & 0x3c800000) == 0x38800000;
        return word & 1 << 22 || extends_a_sign ? READ : WRITE;
    }

    // A trap would make an exclusive store fail each time.
    bool can_step() const { return (code() & 0x3f800000) != 0x08000000 && step().code != MAP_FAILED; }

    // A process cannot single-step itself here, so a copy of the instruction runs, with a trap after it.
    void begin_step() {
        if (machine.pc == Word(step().code)) return;
        step().code[0] = code();
        step().code[1] = BREAK;
        __builtin___clear_cache(reinterpret_cast<char*>(step().code), reinterpret_cast<char*>(step().code + 2));
        step().resume = machine.pc + 4;
        machine.pc = Word(step().code);
    }
    void end_step() { machine.pc = step().resume; }

private:
    static const uint32_t BREAK = 0xd4200000;

    struct Step {
        uint32_t* code;
        Word resume;
    };

    static Step& step() {
        static thread_local Step own;
        if (!own.code)
            own.code = static_cast<uint32_t*>(
                mmap(nullptr, 8, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
        return own;
    }

    uint32_t code() const { return *reinterpret_cast<const uint32_t*>(machine.pc); }
};

// As the ABI has it: the stack holds the arguments, and x0 the loader's clean-up function.
#define GPUKERNEL_START                                                                                                \
    ".cfi_undefined x30; mov x29, 0; mov x30, 0; mov x5, x0; ldr x1, [sp]; add x2, sp, 8; mov x6, sp; mov x4, 0;"      \
    "adrp x3, __gpukernel_initialize; add x3, x3, :lo12:__gpukernel_initialize;"                                       \
    "adrp x0, main; add x0, x0, :lo12:main; bl __libc_start_main; brk 1"

#else

const Word LARGEST_PAGE = 4 << 10;

struct Stopped {
    mcontext_t& machine;

    Word stack_pointer() const { return machine.gregs[REG_RSP]; }
    Word instruction() const { return machine.gregs[REG_RIP]; }

    // An address with high bits set faults without saying which it was. It is in one of these 16 registers.
    void copy_suspects(Word* words) const { memcpy(words, machine.gregs, REG_RIP * sizeof(Word)); }

    int meaning(int signal) const { return signal; }

    Touch touch() const {
        const unsigned char* code = reinterpret_cast<const unsigned char*>(instruction());
        if (code[code[0] == 0x66] == LOCK_PREFIX) return SIGNAL;
        return machine.gregs[REG_ERR] & IS_WRITE ? WRITE : READ;
    }

    bool can_step() const { return true; }
    void begin_step() { machine.gregs[REG_EFL] |= TRAP_FLAG; }
    void end_step() { machine.gregs[REG_EFL] &= ~TRAP_FLAG; }

private:
    static const int TRAP_FLAG = 0x100, IS_WRITE = 2, LOCK_PREFIX = 0xf0;
};

// As the ABI has it: the stack holds the arguments, and rdx the loader's clean-up function.
#define GPUKERNEL_START                                                                                                \
    ".cfi_undefined rip; xor %ebp, %ebp; mov %rdx, %r9; pop %rsi; mov %rsp, %rdx; and $-16, %rsp; push %rax;"          \
    "push %rsp; xor %r8d, %r8d; mov $__gpukernel_initialize, %ecx; mov $main, %edi; call __libc_start_main@PLT; hlt"

#endif

} // namespace gpukernel
