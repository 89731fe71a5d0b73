#include "arch/cpu.h"

#include <string.h>
/* glibc's copy of CPUID, which is slow to run in a virtual machine. */
#include <sys/platform/x86.h>

DEFINE_IN_ASSEMBLY(cpu_call_on_stack,
                   ".hidden cpu_call_on_stack\n"
                   "pushq %rbp\n"
                   ".cfi_def_cfa_offset 16\n"
                   ".cfi_offset %rbp, -16\n"
                   "movq %rsp, %rbp\n"
                   ".cfi_def_cfa_register %rbp\n"
                   "pushq %rbx\n pushq %r12\n pushq %r13\n pushq %r14\n pushq %r15\n"
                   "movq %rsi, %rsp\n"
                   "call *%rdi\n"
                   "leave\n"
                   ".cfi_def_cfa %rsp, 8\n"
                   "ret\n");

NOINLINE void cpu_scrub_stack(void) {
    /* About as deep as jemalloc goes. */
    char area[1536];
    memset(area, 0, sizeof area);
    __asm__ volatile("" : : "r"(area) : "memory");
}

DEFINE_IN_ASSEMBLY(cpu_scrub_stack_to_depth, ".hidden cpu_scrub_stack_to_depth\n"
                                             "movq %rdi, %rcx\n"
                                             "movq %rsp, %rdi\n"
                                             "subq %rcx, %rdi\n"
                                             "xorl %eax, %eax\n"
                                             "rep stosb\n"
                                             "ret\n");

uint64_t cpu_open_protection_keys(void) {
    uint32_t rights = 0;
    if (CPU_FEATURE_PRESENT(OSPKE)) __asm__ volatile("rdpkru" : "=a"(rights) : "c"(0) : "rdx");
    cpu_restore_protection_keys(0);
    return rights;
}

void cpu_restore_protection_keys(uint64_t rights) {
    if (CPU_FEATURE_PRESENT(OSPKE))
        __asm__ volatile("wrpkru" : : "a"(rights), "c"(0), "d"(0) : "memory");
}

bool cpu_has_avx2(void) {
    return CPU_FEATURE_ACTIVE(AVX2) && CPU_FEATURE_ACTIVE(POPCNT);
}

/* The processors before VBMI2 lower their clock for AVX-512, which would slow the program too. */
bool cpu_has_fast_avx512(void) {
    return cpu_has_avx2() && CPU_FEATURE_ACTIVE(AVX512F) && CPU_FEATURE_ACTIVE(AVX512_VBMI2);
}

/* glibc does not give the vendor, but only AMD's designs have this extension. */
bool cpu_is_amd(void) {
    return CPU_FEATURE_PRESENT(SSE4A);
}
