#include "arch/signal_frame.h"

#include "arch/cpu.h"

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
                                      "ret\n");
extern HIDDEN const char after_stoppable_syscall[];

/* The syscall instruction leaves its return address in rcx. */
bool frame_follows_syscall(const ucontext_t *frame) {
    return frame->uc_mcontext.gregs[REG_RCX] == frame->uc_mcontext.gregs[REG_RIP];
}

long frame_syscall_result(const ucontext_t *frame) {
    return frame->uc_mcontext.gregs[REG_RAX];
}

/* No code relies on rcx after a system call. */
void frame_forget_syscall(ucontext_t *frame) {
    frame->uc_mcontext.gregs[REG_RCX] = 0;
}

bool frame_follows_stoppable_syscall(const ucontext_t *frame) {
    return frame->uc_mcontext.gregs[REG_RIP] == (greg_t)after_stoppable_syscall;
}

void frame_set_stoppable_result(ucontext_t *frame, struct stoppable_result result) {
    frame->uc_mcontext.gregs[REG_RAX] = result.value;
    frame->uc_mcontext.gregs[REG_RDX] = (greg_t)result.program_mask;
}
