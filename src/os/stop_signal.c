#include "os/stop_signal.h"

#include <stdatomic.h>
#include <string.h>
#include <ucontext.h>

#include "os/cpu.h"
#include "os/sandbox.h"
#include "os/thread.h"

typedef void signal_handler(int number, siginfo_t *information, void *context);

/* The kernel's layout. libc refuses to touch this signal. */
struct kernel_action {
    signal_handler *handler;
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
};

THREAD_LOCAL volatile bool stop_cut_call_short;
static _Atomic(signal_handler *) glibc_handler;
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
    if ((pending & ~mask & all) == 0) stop_cut_call_short = true;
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
