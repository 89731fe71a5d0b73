/* The parts that need AArch64 assembly: registers, stacks and protection keys.
 *
 * Each function starts with a landing pad, jumps only through x16 or x17, and signs a return
 * address that it stores. On a processor without BTI or pointer authentication those instructions
 * do nothing. */
#pragma once

#include "arch/aarch64/machine.h"

#define ASSEMBLY_FUNCTION(name, body)                                                              \
    ".pushsection .text\n"                                                                         \
    ".globl " name "\n"                                                                            \
    ".type " name ", %function\n"                                                                  \
    ".p2align 4\n" name ":\n"                                                                      \
    ".cfi_startproc\n"                                                                             \
    "bti c\n" body ".cfi_endproc\n"                                                                \
    ".size " name ", . - " name "\n"                                                               \
    ".popsection"

#define DEFINE_IN_ASSEMBLY(name, body) __asm__(ASSEMBLY_FUNCTION(#name, body))

/* A frame of that many bytes, with x29 pointing to the frame record at its start. */
#define OPEN_FRAME(bytes)                                                                          \
    "paciasp\n"                                                                                    \
    ".cfi_negate_ra_state\n"                                                                       \
    "stp x29, x30, [sp, -" #bytes "]!\n"                                                           \
    ".cfi_def_cfa_offset " #bytes "\n"                                                             \
    ".cfi_offset x29, -" #bytes "\n"                                                               \
    ".cfi_offset x30, 8 - " #bytes "\n"                                                            \
    "mov x29, sp\n"

#define CLOSE_FRAME(bytes)                                                                         \
    "ldp x29, x30, [sp], " #bytes "\n"                                                             \
    ".cfi_def_cfa sp, 0\n"                                                                         \
    ".cfi_restore x29\n"                                                                           \
    ".cfi_restore x30\n"                                                                           \
    "autiasp\n"                                                                                    \
    ".cfi_negate_ra_state\n"

/* Stores the registers that a callee must keep, in 152 bytes from `base`. Compilers spill pointers
 * to d8 to d15 too. */
#define STORE_CALLEE_SAVED(base)                                                                   \
    "stp x19, x20, [" #base "]\n"                                                                  \
    "stp x21, x22, [" #base ", 16]\n"                                                              \
    "stp x23, x24, [" #base ", 32]\n"                                                              \
    "stp x25, x26, [" #base ", 48]\n"                                                              \
    "stp x27, x28, [" #base ", 64]\n"                                                              \
    "stp d8, d9, [" #base ", 80]\n"                                                                \
    "stp d10, d11, [" #base ", 96]\n"                                                              \
    "stp d12, d13, [" #base ", 112]\n"                                                             \
    "stp d14, d15, [" #base ", 128]\n"                                                             \
    "str x29, [" #base ", 144]\n"

/* clang-format off */
/* Defines `name` to call `chooser`, then to jump to the function that it returns, with the first
 * three arguments and the return address as they were. */
#define DEFINE_TRAMPOLINE(name, chooser)                                                           \
    DEFINE_IN_ASSEMBLY(name, OPEN_FRAME(48)                                                        \
                             "stp x0, x1, [sp, 16]\n"                                              \
                             "str x2, [sp, 32]\n"                                                  \
                             "bl " #chooser "\n"                                                   \
                             "mov x16, x0\n"                                                       \
                             "ldp x0, x1, [sp, 16]\n"                                              \
                             "ldr x2, [sp, 32]\n"                                                  \
                             CLOSE_FRAME(48)                                                       \
                             "br x16\n")
/* clang-format on */

/* Calls the function on another stack. Leaves the caller's registers on the old stack, where a
 * sweep can find them. */
void cpu_call_on_stack(void (*function)(void), uintptr_t stack_top);

/* Erases the block addresses that our calls left below the stack pointer, where a sweep would
 * take them for the program's pointers. */
void cpu_scrub_stack(void);
/* The same without moving the stack pointer, so that a signal meanwhile leaves nothing deeper. */
void cpu_scrub_stack_to_depth(size_t bytes);

/* Lets this thread read pages under any protection key or memory tag. Returns what to restore. */
uint64_t cpu_open_protection_keys(void);
void cpu_restore_protection_keys(uint64_t rights);
/* For a signal frame. False if the processor has no keys. */
bool cpu_read_protection_keys(uint64_t *rights);

/* The function that an STT_GNU_IFUNC symbol stands for. */
void *cpu_resolve_function(void *resolver);

/* Prefetches a line for writing: it is likely to be in the cache of the core that last swept it. */
FAST_PATH void cpu_prefetch_to_write(const void *address) {
    __builtin_prefetch(address, 1);
}

/* Call on each turn of a spin loop. `yield` takes no time on most cores. */
static inline void cpu_relax(void) {
    __asm__ volatile("isb" : : : "memory");
}

/* Whether the vector scan kernel can run, and what users call the instructions that it needs. */
#define CPU_VECTOR_SCAN_NAME "NEON"
bool cpu_has_vector_scan(void);
