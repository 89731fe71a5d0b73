#include "arch/signal_frame.h"

#include "arch/cpu.h"

enum { SYSCALL_BYTES = 2 };

DEFINE_IN_ASSEMBLY(stoppable_syscall, ".hidden stoppable_syscall\n"
                                      "movq %rdi, %rax\n"
                                      "movq 0(%rsi), %rdi\n"
                                      "movq 16(%rsi), %rdx\n"
                                      "movq 24(%rsi), %r10\n"
                                      "movq 32(%rsi), %r8\n"
                                      "movq 40(%rsi), %r9\n"
                                      "movq 8(%rsi), %rsi\n"
                                      "syscall\n"
                                      "after_stoppable_syscall:\n"
                                      "xorl %edx, %edx\n"
                                      "ret\n"
                                      "after_stopped_syscall:\n"
                                      "movl $1, %edx\n"
                                      "ret\n");
extern HIDDEN const char after_stoppable_syscall[], after_stopped_syscall[];

/* Whether the processor has XSAVE. */
__attribute__((used)) static volatile bool has_extended_state;

/* Entered with a system call's result in rax, its return address in rcx, and the function to call
 * in r11. The code around a syscall instruction may rely on the red zone, the flags and every other
 * register. 0xe7 selects the x87, SSE, AVX and AVX-512 state, which takes up to 2688 bytes. */
DEFINE_IN_ASSEMBLY(diverted_syscall,
                   ".hidden diverted_syscall\n"
                   ".cfi_def_cfa %rsp, 0\n"
                   ".cfi_register %rip, %rcx\n"
                   "leaq -128(%rsp), %rsp\n"
                   ".cfi_def_cfa_offset 128\n"
                   "pushq %rcx\n"
                   ".cfi_def_cfa_offset 136\n"
                   ".cfi_offset %rip, -136\n"
                   "pushq %rbp\n"
                   ".cfi_def_cfa_offset 144\n"
                   ".cfi_offset %rbp, -144\n"
                   "movq %rsp, %rbp\n"
                   ".cfi_def_cfa_register %rbp\n"
                   "pushfq\n"
                   ".irp argument, r9, r8, r10, rdx, rsi, rdi\n"
                   "pushq %\\argument\n"
                   ".endr\n"
                   "movq %rsp, %rdi\n"
                   "movq %rax, %rsi\n"
                   "subq $2688, %rsp\n"
                   "andq $-64, %rsp\n"
                   "cmpb $0, has_extended_state(%rip)\n"
                   "jne 1f\n"
                   "fxsave64 (%rsp)\n"
                   "call *%r11\n"
                   "fxrstor64 (%rsp)\n"
                   "jmp 2f\n"
                   "1: xorl %edx, %edx\n"
                   ".irp word, 0, 1, 2, 3, 4, 5, 6, 7\n"
                   "movq %rdx, 512 + 8 * \\word(%rsp)\n"
                   ".endr\n"
                   "movl $0xe7, %eax\n"
                   "xsave64 (%rsp)\n"
                   "call *%r11\n"
                   "movq %rax, %r11\n"
                   "movl $0xe7, %eax\n"
                   "xorl %edx, %edx\n"
                   "xrstor64 (%rsp)\n"
                   "movq %r11, %rax\n"
                   /* With rcx at zero, a signal cannot take the jump for the end of a call. */
                   "2: xorl %ecx, %ecx\n"
                   "leaq -56(%rbp), %rsp\n"
                   ".irp argument, rdi, rsi, rdx, r10, r8, r9\n"
                   "popq %\\argument\n"
                   ".endr\n"
                   "popfq\n"
                   "popq %rbp\n"
                   ".cfi_def_cfa %rsp, 136\n"
                   ".cfi_same_value %rbp\n"
                   "popq %r11\n"
                   ".cfi_def_cfa_offset 128\n"
                   ".cfi_register %rip, %r11\n"
                   "leaq 128(%rsp), %rsp\n"
                   ".cfi_def_cfa_offset 0\n"
                   "notrack jmp *%r11\n");
extern HIDDEN const char diverted_syscall[];

/* The syscall instruction leaves its return address in rcx. */
bool frame_follows_syscall(const ucontext_t *frame, bool (*would_fault)(uintptr_t page)) {
    (void)would_fault;
    return frame->uc_mcontext.gregs[REG_RCX] == frame->uc_mcontext.gregs[REG_RIP];
}

/* No code relies on rcx after a system call, but a jump through rcx looks the same in the frame. */
bool frame_forget_syscall(ucontext_t *frame, bool (*would_fault)(uintptr_t page)) {
    const uint8_t last_byte_of_syscall = 0x05, *next = (const uint8_t *)frame_code_address(frame);
    if (!would_fault(align_down((uintptr_t)next - 1, PAGE_BYTES)) &&
        next[-1] == last_byte_of_syscall)
        frame->uc_mcontext.gregs[REG_RCX] = 0;
    return true;
}

long frame_syscall_result(const ucontext_t *frame) {
    return frame->uc_mcontext.gregs[REG_RAX];
}

void frame_syscall_arguments(const ucontext_t *frame, long arguments[SYSCALL_ARGUMENTS]) {
    static const uint8_t places[] = {REG_RDI, REG_RSI, REG_RDX, REG_R10, REG_R8, REG_R9};
    for (size_t i = 0; i < SYSCALL_ARGUMENTS; i++)
        arguments[i] = frame->uc_mcontext.gregs[places[i]];
}

uintptr_t frame_code_address(const ucontext_t *frame) {
    return frame->uc_mcontext.gregs[REG_RIP];
}

uintptr_t frame_stack_address(const ucontext_t *frame) {
    return frame->uc_mcontext.gregs[REG_RSP];
}

bool frame_is_stoppable(const ucontext_t *frame) {
    return frame_code_address(frame) == (uintptr_t)after_stoppable_syscall;
}

void frame_mark_stopped(ucontext_t *frame) {
    frame->uc_mcontext.gregs[REG_RIP] = (greg_t)after_stopped_syscall;
}

void frame_divert(ucontext_t *frame, long number, syscall_sequel *sequel) {
    (void)number;
    enum { KERNEL_UC_FP_XSTATE = 1 };
    has_extended_state = frame->uc_flags & KERNEL_UC_FP_XSTATE;
    frame->uc_mcontext.gregs[REG_R11] = (greg_t)sequel;
    frame->uc_mcontext.gregs[REG_RIP] = (greg_t)diverted_syscall;
}

/* The complement of rip in rcx marks a rewound frame. */
bool frame_rewind(ucontext_t *frame, long number) {
    greg_t *values = frame->uc_mcontext.gregs;
    values[REG_RAX] = number;
    values[REG_RIP] -= SYSCALL_BYTES;
    values[REG_RCX] = ~values[REG_RIP];
    return true;
}

void frame_undo_rewind(ucontext_t *frame, long result) {
    greg_t *values = frame->uc_mcontext.gregs;
    if (values[REG_RCX] != ~values[REG_RIP]) return;
    values[REG_RAX] = result;
    values[REG_RIP] += SYSCALL_BYTES;
    values[REG_RCX] = 0;
}

signal_restorer *_Atomic libc_restorer;

bool action_replace_restorer(struct kernel_action *action, signal_restorer *ours,
                             struct span libc) {
    if (!span_holds(libc, (uintptr_t)action->restorer)) return false;
    libc_restorer = action->restorer;
    action->restorer = ours;
    return true;
}

void action_hide_restorer(struct sigaction *action, signal_restorer *ours) {
    if (action->sa_restorer == ours) action->sa_restorer = libc_restorer;
}
