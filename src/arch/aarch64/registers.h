/* A thread's registers, wherever they were saved: for unwinding, and for crash reports. */
#pragma once

#include <elf.h>
#include <signal.h>
#include <sys/procfs.h>
#include <ucontext.h>

#include "base/compiler.h"

/* In the order of their DWARF numbers. */
enum { LINK_REGISTER = 30, STACK_REGISTER, CODE_REGISTER, REGISTER_COUNT };
struct registers {
    uintptr_t values[REGISTER_COUNT];
};

/* How far below the stack pointer a function may keep its variables. */
enum { RED_ZONE_BYTES = 0 };
/* About as much stack as the kernel takes for a handler, with vectors of up to 512 bits. */
#define SIGNAL_FRAME_BYTES (5 * KIB)

/* Those that a callee must keep, as they are at this point of the calling function. */
FAST_PATH void registers_capture(struct registers *registers) {
    __asm__ volatile("stp x19, x20, [%0, 152]\n stp x21, x22, [%0, 168]\n"
                     "stp x23, x24, [%0, 184]\n stp x25, x26, [%0, 200]\n"
                     "stp x27, x28, [%0, 216]\n stp x29, x30, [%0, 232]\n"
                     "mov x16, sp\n adr x17, .\n stp x16, x17, [%0, 248]\n"
                     :
                     : "r"(registers)
                     : "x16", "x17", "memory");
}

/* A return address as it was stored, less its signature. Any other address stays as it is. */
static inline uintptr_t registers_plain_address(uintptr_t word) {
    register uintptr_t address __asm__("x30") = word;
    __asm__("xpaclri" : "+r"(address));
    return address;
}

/* A core has each thread's pointer in a note of its own, after the thread's status. */
enum { THREAD_POINTER_NOTE = NT_ARM_TLS };

/* What the kernel pushes for a handler. It lies at a multiple of SAVED_SIGNAL_STEP. */
enum { SAVED_SIGNAL_STEP = 16, RESTORER_HAS_UNWIND_TABLES = false };
struct saved_signal {
    siginfo_t information; /* Written only for a handler with SA_SIGINFO. */
    uint64_t flags, link;
    stack_t stack;
    uint64_t mask, wider_mask[16];
    uint64_t fault_address;
    struct registers registers;
    uint64_t processor_state, padding;
    struct fpsimd_context vectors;
    /* The next record, such as that of the last fault. One with no magic ends the list. */
    struct saved_record {
        uint32_t magic, bytes;
        uint64_t value;
    } records[2];
};

_Static_assert(offsetof(struct saved_signal, vectors) ==
                   sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.__reserved),
               "the kernel's layout");
