#include "registers.h"

__asm__(R"(
    .pushsection .text
    .globl reveal_at, hide_from, call_holding, spin_holding_in_general, spin_holding_in_vector

reveal_at:
    not %rsi
    mov %rsi, (%rdi)
    xor %esi, %esi
    ret

hide_from:
    mov (%rdi), %rax
    not %rax
    ret

call_holding:
    .irp register, rbx, rbp, r12, r13, r14, r15
    push %\register
    xor %\register, %\register
    .endr
    mov %rdx, %rax
    xor %edx, %edx
    mov $6, %r8d
    div %r8
    push %rdx
    not %rsi
    .irp register, rbx, rbp, r12, r13, r14, r15
    sub $1, %rdx
    cmovc %rsi, %\register
    .endr
    mov %rcx, %r10
    mov (%rdi), %r11
    mov 32(%rdi), %rcx
    mov 24(%rdi), %rdx
    mov 16(%rdi), %rsi
    mov 8(%rdi), %rdi
    .irp register, rdi, rsi, rdx, rcx
    not %\register
    .endr
    .irp register, rax, r8, r9
    xor %\register, %\register
    .endr
    movl $1, (%r10)
    # syscall() reads a seventh argument from the stack.
    push %rax
    push %rax
    call *%r11
    add $16, %rsp
    pop %rdx
    .irp register, rbx, rbp, r12, r13, r14, r15
    sub $1, %rdx
    cmovc %\register, %rax
    .endr
    not %rax
    .irp register, r15, r14, r13, r12, rbp, rbx
    pop %\register
    .endr
    ret

spin_holding_in_general:
    mov %rdi, %rax
    not %rax
    movl $1, (%rsi)
1:  pause
    cmpl $0, (%rdx)
    je 1b
    not %rax
    ret

spin_holding_in_vector:
    not %rdi
    movq %rdi, %xmm9
    xor %edi, %edi
    movl $1, (%rsi)
1:  pause
    cmpl $0, (%rdx)
    je 1b
    movq %xmm9, %rax
    pxor %xmm9, %xmm9
    not %rax
    ret

    .popsection
)");

/* With AVX-512, libc's memcpy uses the upper sixteen registers, which vzeroall leaves alone. */
NOINLINE void wipe_scratch_registers() {
    if (__builtin_cpu_supports("avx512f"))
        __asm__ volatile(".irp n, 16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
                         "vpxord %zmm\\n, %zmm\\n, %zmm\\n\n"
                         ".endr");
    __asm__ volatile(".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n"
                     "pxor %%xmm\\n, %%xmm\\n\n"
                     ".endr\n"
                     ".irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11\n"
                     "xor %%\\register, %%\\register\n"
                     ".endr"
                     :
                     :
                     : "rax", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "xmm0", "xmm1",
                       "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10",
                       "xmm11", "xmm12", "xmm13", "xmm14", "xmm15");
}
