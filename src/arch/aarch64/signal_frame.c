#include "arch/signal_frame.h"

#include <string.h>

#include "arch/cpu.h"
#include "arch/registers.h"

enum { INSTRUCTION_BYTES = 4, NUMBER_REGISTER = 8, KERNEL_SA_RESTORER = 0x04000000 };

DEFINE_IN_ASSEMBLY(stoppable_syscall, ".hidden stoppable_syscall\n"
                                      "mov x8, x0\n"
                                      "ldp x4, x5, [x1, 32]\n"
                                      "ldp x2, x3, [x1, 16]\n"
                                      "ldp x0, x1, [x1]\n"
                                      "svc 0\n"
                                      "after_stoppable_syscall:\n"
                                      "nop\n" /* For frame_forget_syscall to skip. */
                                      "mov x1, 0\n"
                                      "ret\n"
                                      "after_stopped_syscall:\n"
                                      "mov x1, 1\n"
                                      "ret\n");
extern HIDDEN const char after_stoppable_syscall[], after_stopped_syscall[];

/* What a diverted thread needs, and has no register for. */
static _Thread_local __attribute__((tls_model("initial-exec"))) struct diverted {
    syscall_sequel *sequel;
    long result;
    uint64_t processor_state, mask;
    stack_t signal_stack;
} diverted;

/* Stands for a mark in the frame: the fingerprint of the call that the thread was last sent back
 * to. The same call from the same place would wait too, so a handler may as well end that. */
static _Thread_local __attribute__((tls_model("initial-exec"))) uint64_t rewound;

/* `values` holds x0 to x30, sp and pc, as every signal frame does. */
static uint64_t fingerprint(const void *values) {
    const uint64_t odd = 0x9e3779b97f4a7c15;
    static const uint8_t parts[] = {
        0, 1, 2, 3, 4, 5, NUMBER_REGISTER, STACK_REGISTER, CODE_REGISTER};
    uint64_t print = 0, value;
    for (size_t i = 0; i < sizeof parts; i++) {
        memcpy(&value, (const uint64_t *)values + parts[i], sizeof value);
        print = (print ^ print >> 32 ^ value) * odd;
    }
    return print;
}

/* Fills in the frame around the registers that diverted_syscall has stored. */
__attribute__((used)) static void run_sequel(struct saved_signal *frame) {
    enum { KEYS_MAGIC = 0x504f4530 };
    /* A handler that runs during the sequel may be diverted too. */
    const struct diverted own = diverted;
    uintptr_t *values = frame->registers.values;
    long arguments[SYSCALL_ARGUMENTS] = {0};
    memcpy(arguments + 1, values + 1, sizeof arguments - sizeof *arguments);
    long result = own.sequel(arguments, own.result);
    values[0] = result == CALL_AGAIN ? arguments[0] : result;
    if (result == CALL_AGAIN) {
        values[CODE_REGISTER] -= INSTRUCTION_BYTES;
        rewound = fingerprint(values);
    }
    frame->stack = own.signal_stack;
    frame->mask = own.mask;
    frame->processor_state = own.processor_state;
    frame->vectors.head = (struct _aarch64_ctx){FPSIMD_MAGIC, sizeof frame->vectors};
    frame->records[0] = frame->records[1] = (struct saved_record){0};
    uint64_t rights;
    if (cpu_read_protection_keys(&rights))
        frame->records[0] = (struct saved_record){KEYS_MAGIC, sizeof *frame->records, rights};
}

/* The kernel reads only the records, but wants room for a whole frame below the end of the address
 * space. */
_Static_assert(sizeof(siginfo_t) + sizeof(ucontext_t) == 4096 + 592, "diverted_syscall's frame");

/* Entered with a system call's return address in x0. The code around the call may rely on every
 * other register, so none is free for a jump back. This makes a signal frame instead, and has the
 * kernel return from it. The call has already cost the thread what SVE adds to the vectors. */
DEFINE_IN_ASSEMBLY(diverted_syscall,
                   ".hidden diverted_syscall\n"
                   ".cfi_return_column 0\n"
                   ".cfi_same_value x0\n"
                   "sub sp, sp, 4096\n"
                   ".cfi_def_cfa_offset 4096\n"
                   "sub sp, sp, 592\n"
                   ".cfi_def_cfa_offset 4688\n"
                   "str x0, [sp, 568]\n"
                   ".cfi_offset x0, 568 - 4688\n"
                   ".irp number, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, "
                   "19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30\n"
                   "str x\\number, [sp, 312 + 8 * \\number]\n"
                   ".endr\n"
                   ".cfi_offset x30, 552 - 4688\n"
                   "add x0, sp, 4096\n"
                   "add x0, x0, 592\n"
                   "str x0, [sp, 560]\n"
                   "mrs x0, fpsr\n"
                   "str w0, [sp, 600]\n"
                   "mrs x0, fpcr\n"
                   "str w0, [sp, 604]\n"
                   ".irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, "
                   "19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31\n"
                   "str q\\number, [sp, 608 + 16 * \\number]\n"
                   ".endr\n"
                   "mov x0, sp\n"
                   "bl run_sequel\n"
                   "mov x8, 139\n" /* SYS_rt_sigreturn */
                   "svc 0\n");
extern HIDDEN const char diverted_syscall[];

bool frame_forget_syscall(ucontext_t *frame, bool (*would_fault)(uintptr_t page)) {
    (void)would_fault;
    if (!frame_is_stoppable(frame)) return false;
    frame->uc_mcontext.pc += INSTRUCTION_BYTES;
    return true;
}

long frame_syscall_result(const ucontext_t *frame) {
    return (long)frame->uc_mcontext.regs[0];
}

void frame_syscall_arguments(const ucontext_t *frame, long arguments[SYSCALL_ARGUMENTS]) {
    memcpy(arguments, frame->uc_mcontext.regs, SYSCALL_ARGUMENTS * sizeof *arguments);
    arguments[0] = 0;
}

uintptr_t frame_code_address(const ucontext_t *frame) {
    return frame->uc_mcontext.pc;
}

uintptr_t frame_stack_address(const ucontext_t *frame) {
    return frame->uc_mcontext.sp;
}

bool frame_is_stoppable(const ucontext_t *frame) {
    return frame_code_address(frame) == (uintptr_t)after_stoppable_syscall;
}

void frame_mark_stopped(ucontext_t *frame) {
    frame->uc_mcontext.pc = (uintptr_t)after_stopped_syscall;
}

void frame_divert(ucontext_t *frame, long number, syscall_sequel *sequel) {
    mcontext_t *machine = &frame->uc_mcontext;
    diverted = (struct diverted){sequel, frame_syscall_result(frame), machine->pstate,
                                 frame->uc_sigmask.__val[0], frame->uc_stack};
    if (machine->regs[NUMBER_REGISTER] == SYS_restart_syscall)
        machine->regs[NUMBER_REGISTER] = number;
    machine->regs[0] = machine->pc;
    machine->pc = (uintptr_t)diverted_syscall;
}

/* The first argument may be known only to a sequel, which returns CALL_AGAIN instead. */
bool frame_rewind(ucontext_t *frame, long number) {
    (void)frame, (void)number;
    return false;
}

void frame_undo_rewind(ucontext_t *frame, long result) {
    mcontext_t *machine = &frame->uc_mcontext;
    if (fingerprint((const char *)machine + offsetof(mcontext_t, regs)) != rewound) return;
    rewound = 0;
    machine->regs[0] = result;
    machine->pc += INSTRUCTION_BYTES;
}

/* libc names no restorer, and the kernel then uses the vDSO's. */
bool action_replace_restorer(struct kernel_action *action, signal_restorer *ours,
                             struct span libc) {
    (void)libc;
    if (action->flags & KERNEL_SA_RESTORER) return false;
    action->flags |= KERNEL_SA_RESTORER;
    action->restorer = ours;
    return true;
}

void action_hide_restorer(struct sigaction *action, signal_restorer *ours) {
    if (action->sa_restorer != ours) return;
    action->sa_flags &= ~KERNEL_SA_RESTORER;
    action->sa_restorer = NULL;
}
