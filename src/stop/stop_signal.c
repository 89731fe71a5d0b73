#include "stop/stop_signal.h"

#include <stdatomic.h>
#include <string.h>
#include <ucontext.h>

#include "arch/cpu.h"
#include "os/sandbox.h"
#include "os/thread.h"
#include "os/thread_state.h"

typedef void signal_handler(int number, siginfo_t *information, void *context);
typedef void signal_restorer(void);

/* The kernel's layout. libc refuses to touch this signal. */
struct kernel_action {
    signal_handler *handler;
    unsigned long flags;
    signal_restorer *restorer;
    uint64_t mask;
};

static _Atomic(signal_handler *) glibc_handler;
static _Atomic(signal_restorer *) glibc_restorer;
static _Atomic(stop_handler *) on_stop;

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

static void hide_interruption(ucontext_t *context) {
    greg_t *registers = context->uc_mcontext.gregs;
    /* The syscall instruction leaves its return address in rcx. */
    if (registers[REG_RCX] != registers[REG_RIP]) return;
    uint64_t mask, pending = 0, all = ~GLIBC_SIGNALS;
    memcpy(&mask, &context->uc_sigmask, sizeof mask);
    if (registers[REG_RIP] == (greg_t)after_stoppable_syscall && registers[REG_RAX] == -EINTR) {
        registers[REG_RAX] = RESULT_STOPPED;
        registers[REG_RDX] = (greg_t)mask;
        memcpy(&context->uc_sigmask, &all, sizeof all);
        return;
    }
    os_call(SYS_rt_sigpending, (long)&pending, sizeof pending);
    if ((pending & ~mask & all) == 0) this_thread.stop_cut_call_short = true;
}

static void handle(int number, siginfo_t *information, void *context) {
    if (information->si_code != SI_QUEUE) {
        glibc_handler(number, information, context);
        return;
    }
    on_stop((uintptr_t)information->si_value.sival_ptr);
    hide_interruption(context);
}

bool stop_signal_install(stop_handler *handler) {
    struct kernel_action action = {0};
    if (!sandbox_permits(SYS_rt_sigreturn, (const long[SYSCALL_ARGUMENTS]){0}) ||
        os_call(SYS_rt_sigaction, STOP_SIGNAL, 0, (long)&action, sizeof action.mask) != 0)
        return false;
    if (action.handler == handle) return true;
    if (!(action.flags & SA_SIGINFO)) return false;
    glibc_handler = action.handler;
    on_stop = handler;
    /* glibc's restorer stays. Go needs SA_ONSTACK. No handler of the program's may run meanwhile.
     */
    action.handler = handle;
    action.flags |= SA_RESTART | SA_ONSTACK;
    action.mask = UINT64_MAX;
    return os_call(SYS_rt_sigaction, STOP_SIGNAL, (long)&action, 0, sizeof action.mask) == 0;
}

int stop_signal_send(int thread_id, uint64_t token) {
    siginfo_t information = {.si_signo = STOP_SIGNAL, .si_code = SI_QUEUE};
    information.si_value.sival_ptr = (void *)token;
    return (int)os_call(SYS_rt_tgsigqueueinfo, os_process_id(), thread_id, STOP_SIGNAL,
                        (long)&information);
}

__attribute__((used)) static signal_restorer *note_handler_return(ucontext_t *context) {
    greg_t *registers = context->uc_mcontext.gregs;
    if (registers[REG_RCX] == registers[REG_RIP] &&
        (registers[REG_RIP] == (greg_t)after_stoppable_syscall || registers[REG_RAX] == -EINTR)) {
        registers[REG_RCX] = 0;
        this_thread.stop_cut_call_short = false;
    }
    return glibc_restorer;
}

/* Unwinders must see a signal frame: the stack pointer is at a ucontext_t, whose registers start at
 * byte 40. The numbers are DWARF's for a register, then the REG_ index. They look an address up by
 * the byte before it, hence the nop. */
_Static_assert(offsetof(ucontext_t, uc_mcontext.gregs) == 40, "the frame's layout");
__asm__(".macro saved_in_context number, index\n"
        /* DW_CFA_expression: DW_OP_breg7, with a two-byte offset. */
        ".cfi_escape 0x10, \\number, 3, 0x77, (40 + 8 * \\index) & 0x7f | 0x80, (40 + 8 * \\index) "
        ">> 7\n"
        ".endm\n"
        ".pushsection .text\n"
        ".cfi_startproc simple\n"
        ".cfi_signal_frame\n"
        /* DW_CFA_def_cfa_expression: the word at byte 160, which is REG_RSP. */
        ".cfi_escape 0x0f, 4, 0x77, 0xa0, 0x01, 0x06\n"
        "saved_in_context 0, 13; saved_in_context 1, 12; saved_in_context 2, 14\n"
        "saved_in_context 3, 11; saved_in_context 4, 9; saved_in_context 5, 8\n"
        "saved_in_context 6, 10; saved_in_context 7, 15; saved_in_context 8, 0\n"
        "saved_in_context 9, 1; saved_in_context 10, 2; saved_in_context 11, 3\n"
        "saved_in_context 12, 4; saved_in_context 13, 5; saved_in_context 14, 6\n"
        "saved_in_context 15, 7; saved_in_context 16, 16\n"
        "nop\n"
        ".type return_from_handler, @function\n"
        "return_from_handler:\n"
        "movq %rsp, %rdi\n"
        "call note_handler_return\n"
        "notrack jmp *%rax\n"
        ".cfi_endproc\n"
        ".size return_from_handler, . - return_from_handler\n"
        ".popsection\n"
        ".purgem saved_in_context");
HIDDEN signal_restorer return_from_handler;

static bool watch(struct kernel_action *action, struct span libc) {
    if ((uintptr_t)action->handler <= (uintptr_t)SIG_IGN ||
        !span_holds(libc, (uintptr_t)action->restorer))
        return false;
    glibc_restorer = action->restorer;
    action->restorer = return_from_handler;
    return true;
}

void stop_signal_watch_handler(int number, struct span libc) {
    struct kernel_action expected = {0}, found = {0};
    if (os_call(SYS_rt_sigaction, number, 0, (long)&expected, sizeof found.mask) != 0) return;
    struct kernel_action wanted = expected;
    if (!watch(&wanted, libc)) return;
    /* If the action changed in between, the one that we displaced is the one to keep. */
    while (os_call(SYS_rt_sigaction, number, (long)&wanted, (long)&found, sizeof found.mask) == 0 &&
           memcmp(&found, &expected, sizeof found) != 0) {
        expected = wanted;
        wanted = found;
        watch(&wanted, libc);
    }
}

void stop_signal_hide_restorer(struct sigaction *action) {
    if (action->sa_restorer == return_from_handler) action->sa_restorer = glibc_restorer;
}
