#include "../movers.h"

volatile int moving_stops;

__asm__(".pushsection .text\n"
        ".globl in_general_register, in_vector_register, at_stack_edge, through_table\n"

        "in_general_register: not %rdi; movl $1, (%rsi)\n"
        "1: mov %rdi, %r9; xor %edi, %edi; pause; mov %r9, %rdi; xor %r9d, %r9d\n"
        "cmpl $0, moving_stops(%rip); je 1b; xor %edi, %edi; ret\n"

        "in_vector_register: not %rdi; vmovq %rdi, %xmm1; xor %edi, %edi\n"
        "vinsertf128 $1, %xmm1, %ymm2, %ymm9; vpxor %xmm1, %xmm1, %xmm1; movl $1, (%rsi)\n"
        "1: pause; cmpl $0, moving_stops(%rip); je 1b; vzeroall; ret\n"

        /* In the red zone. */
        "at_stack_edge: not %rdi; movl $1, (%rsi)\n"
        "1: xchg %rdi, -120(%rsp); pause; cmpl $0, moving_stops(%rip); je 1b\n"
        "movq $0, -120(%rsp); xor %edi, %edi; ret\n"

        "through_table: not %rdi; mov %rcx, %rax; mov %rdi, (%rdx,%rax,8); movl $1, (%rsi)\n"
        "1: xor %edi, %edi; xchg %rdi, (%rdx,%rax,8); sub $513, %rax; and %rcx, %rax\n"
        "mov %rdi, (%rdx,%rax,8); xor %edi, %edi; mov $20, %r8d\n"
        "2: pause; dec %r8d; jne 2b; cmpl $0, moving_stops(%rip); je 1b; ret\n"
        ".popsection\n");

void require_movers(void) {
    if (!__builtin_cpu_supports("avx")) skip("no AVX");
}
