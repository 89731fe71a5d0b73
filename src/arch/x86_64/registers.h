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

const char *register_name(size_t number);

/* How far below the stack pointer a function may keep its variables. */
enum { RED_ZONE_BYTES = 128 };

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

struct registers registers_of_context(const ucontext_t *context);
/* For a signal with the code SI_KERNEL: whether an instruction caused it, and will again. */
bool context_is_at_bad_instruction(const ucontext_t *context);
struct registers registers_of_core(const struct elf_prstatus *status);
/* glibc's descriptor of that thread. */
uintptr_t descriptor_of_core(const struct elf_prstatus *status);

/* For a thread that has called a bad address: moves it back inside the calling instruction.
 * `top_word` is the word at its stack pointer. */
void registers_undo_call(struct registers *registers, uintptr_t top_word);

/* What the kernel pushes for a handler. It lies at a multiple of SAVED_SIGNAL_STEP. */
enum { SAVED_SIGNAL_STEP = 8 };
struct saved_signal {
    uintptr_t restorer;
    uint64_t flags, link, stack[3];
    mcontext_t machine;
    uint64_t mask;
    siginfo_t information; /* Written only for a handler with SA_SIGINFO. */
};

struct interrupted_code {
    struct registers registers;
    bool had_page_fault; /* As the thread's last trap, which may have been before this signal. */
    uintptr_t fault_address;
};

/* False if the copy does not look like a frame that the kernel put at that address. */
bool saved_signal_parse(const struct saved_signal *copy, uintptr_t address,
                        struct interrupted_code *code);
