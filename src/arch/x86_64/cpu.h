/* The parts that need x86-64 assembly: registers, stacks and protection keys. */
#pragma once

#include "arch/x86_64/machine.h"

#define ASSEMBLY_FUNCTION(name, body)                                                              \
    ".pushsection .text\n"                                                                         \
    ".globl " name "\n"                                                                            \
    ".type " name ", @function\n"                                                                  \
    ".p2align 4\n" name ":\n"                                                                      \
    ".cfi_startproc\n"                                                                             \
    "endbr64\n" body ".cfi_endproc\n"                                                              \
    ".size " name ", . - " name "\n"                                                               \
    ".popsection"

#define DEFINE_IN_ASSEMBLY(name, body) __asm__(ASSEMBLY_FUNCTION(#name, body))

/* Defines `name` to call `chooser`, then to jump to the function that it returns, with the first
 * three arguments and the return address as they were. */
#define DEFINE_TRAMPOLINE(name, chooser)                                                           \
    DEFINE_IN_ASSEMBLY(name, "pushq %rdi\n pushq %rsi\n pushq %rdx\n"                              \
                             ".cfi_adjust_cfa_offset 24\n"                                         \
                             "call " #chooser "\n"                                                 \
                             "popq %rdx\n popq %rsi\n popq %rdi\n"                                 \
                             ".cfi_adjust_cfa_offset -24\n"                                        \
                             "jmp *%rax\n")

/* Calls the function on another stack. Leaves the caller's registers on the old stack, where a
 * sweep can find them. */
void cpu_call_on_stack(void (*function)(void), uintptr_t stack_top);

/* Erases the block addresses that our calls left below the stack pointer, where a sweep would
 * take them for the program's pointers. */
void cpu_scrub_stack(void);
/* The same without moving the stack pointer, so that a signal meanwhile leaves nothing deeper. */
void cpu_scrub_stack_to_depth(size_t bytes);

/* Lets this thread read pages under any protection key. Returns the rights to restore. */
uint64_t cpu_open_protection_keys(void);
void cpu_restore_protection_keys(uint64_t rights);

/* The function that an STT_GNU_IFUNC symbol stands for. */
static inline void *cpu_resolve_function(void *resolver) {
    return ((void *(*)(void))resolver)();
}

/* Prefetches a line for writing: it is likely to be in the cache of the core that last swept
 * it. A processor that lacks the instruction ignores it. */
FAST_PATH void cpu_prefetch_to_write(const void *address) {
    __asm__ volatile("prefetchw (%0)" : : "r"(address));
}

/* Call on each turn of a spin loop. */
static inline void cpu_relax(void) {
    __builtin_ia32_pause();
}

bool cpu_has_avx2(void);
bool cpu_has_fast_avx512(void);
bool cpu_is_amd(void);

/* Whether the vector scan kernel can run, and what users call the instructions that it needs. */
#define CPU_VECTOR_SCAN_NAME "AVX2"
static inline bool cpu_has_vector_scan(void) {
    return cpu_has_avx2();
}
