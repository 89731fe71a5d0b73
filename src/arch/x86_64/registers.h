/* A thread's registers, wherever they were saved: for unwinding, and for crash reports. */
#pragma once

#include <signal.h>
#include <sys/procfs.h>
#include <ucontext.h>

#include "base/compiler.h"

/* In the order of their DWARF numbers. */
enum { STACK_REGISTER = 7, CODE_REGISTER = 16, REGISTER_COUNT };
struct registers {
    uintptr_t values[REGISTER_COUNT];
};

/* How far below the stack pointer a function may keep its variables. */
enum { RED_ZONE_BYTES = 128 };
/* About as much stack as the kernel takes for a handler. */
#define SIGNAL_FRAME_BYTES (3 * KIB)

/* Those that a callee must keep, as they are at this point of the calling function. */
FAST_PATH void registers_capture(struct registers *registers) {
    __asm__ volatile("movq %%rbx, 24(%0)\n movq %%rbp, 48(%0)\n movq %%rsp, 56(%0)\n"
                     "movq %%r12, 96(%0)\n movq %%r13, 104(%0)\n"
                     "movq %%r14, 112(%0)\n movq %%r15, 120(%0)\n"
                     "leaq 0(%%rip), %%rax\n movq %%rax, 128(%0)\n"
                     :
                     : "D"(registers)
                     : "rax", "memory");
}

/* A return address as it was stored. None is signed here. */
static inline uintptr_t registers_plain_address(uintptr_t word) {
    return word;
}

/* A core has each thread's pointer among its registers, and in no note of its own. */
enum { THREAD_POINTER_NOTE = 0 };

/* What the kernel pushes for a handler. It lies at a multiple of SAVED_SIGNAL_STEP. */
enum { SAVED_SIGNAL_STEP = 8, RESTORER_HAS_UNWIND_TABLES = true };
struct saved_signal {
    uintptr_t restorer;
    uint64_t flags, link, stack[3];
    mcontext_t machine;
    uint64_t mask;
    siginfo_t information; /* Written only for a handler with SA_SIGINFO. */
};
