#include "diagnose/dying.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdatomic.h>
#include <string.h>

#include "elf/modules.h"
#include "os/sandbox.h"
#include "os/thread.h"
#include "proc/tasks.h"
#include "stop/stop_signal.h"

static atomic_size_t halted_threads;
static jmp_buf *escape_route;
static pthread_t trying_thread;

bool dying_set_action(int number, const struct sigaction *action, struct sigaction *previous) {
    static __typeof__(sigaction) *_Atomic set;
    if (set == NULL) set = module_symbol(module_by_soname("libc.so"), "sigaction");
    const long arguments[SYSCALL_ARGUMENTS] = {number, (long)action, (long)previous,
                                               sizeof(uint64_t)};
    return set != NULL && sandbox_permits(SYS_rt_sigaction, arguments) &&
           set(number, action, previous) == 0;
}

void dying_stand_still(uint64_t duration_ns) {
    halted_threads++;
    os_sleep_ns(duration_ns);
}

static _Noreturn void halt(int number, siginfo_t *information, void *context) {
    (void)number, (void)information, (void)context;
    halted_threads++;
    for (;;) os_sleep_ns(NS_PER_S);
}

static void signal_other(int thread_id, void *count) {
    if (thread_id != os_thread_id() && task_state(thread_id) == TASK_ALIVE &&
        os_call(SYS_tgkill, os_process_id(), thread_id, STOP_SIGNAL) == 0)
        ++*(size_t *)count;
}

/* No thread can block the stop signal through libc, and libc refuses to set its action. The kernel
 * insists on a restorer, so the action is made from one that libc has set. */
static bool set_halting_action(void) {
    struct kernel_action action = {0};
    struct sigaction for_now = {.sa_sigaction = halt, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    memset(&for_now.sa_mask, UINT8_MAX, sizeof for_now.sa_mask);
    if (!dying_set_action(SIGSEGV, &for_now, NULL)) return false;
    return os_call(SYS_rt_sigaction, SIGSEGV, 0, (long)&action, sizeof action.mask) == 0 &&
           os_call(SYS_rt_sigaction, STOP_SIGNAL, (long)&action, 0, sizeof action.mask) == 0;
}

/* The second round is for threads that were being started during the first. */
bool dying_halt_others(void) {
    enum { ROUNDS = 2, MOST_POLLS = 100 };
    size_t others = 0;
    if (!set_halting_action()) return false;
    for (int round = 0; round < ROUNDS; round++) {
        others = 0;
        tasks_list(signal_other, &others);
        for (int poll = 0; poll < MOST_POLLS && halted_threads < others; poll++)
            os_sleep_ns(NS_PER_MS);
    }
    return others > 0;
}

static void escape(int number, siginfo_t *information, void *context) {
    if (!pthread_equal(pthread_self(), trying_thread)) halt(number, information, context);
    _longjmp(*escape_route, 1);
}

bool dying_try(void (*step)(void)) {
    const struct sigaction action = {.sa_sigaction = escape, .sa_flags = SA_SIGINFO | SA_NODEFER};
    jmp_buf route, *outer_route = escape_route;
    volatile bool finished = false;
    uint64_t mask = thread_block_every_signal();
    trying_thread = pthread_self();
    escape_route = &route;
    if (_setjmp(route) == 0) {
        if (dying_set_action(SIGSEGV, &action, NULL) && dying_set_action(SIGBUS, &action, NULL))
            thread_restore_signals(~(SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS)));
        step();
        finished = true;
    }
    thread_restore_signals(mask);
    escape_route = outer_route;
    return finished;
}

void dying_finish(int number, const siginfo_t *information, ucontext_t *context) {
    int process = os_process_id(), thread = os_thread_id();
    /* No handler of the program's may come first. */
    uint64_t mask = ~SIGNAL_BIT(number);
    bool is_on_its_way =
        dying_set_action(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL) &&
        (os_call(SYS_rt_tgsigqueueinfo, process, thread, number, (long)information) == 0 ||
         os_call(SYS_tgkill, process, thread, number) == 0);
    /* The instruction will fault again, and the kernel kills for a fault that is blocked. */
    if (!is_on_its_way) mask = UINT64_MAX;
    if (!is_on_its_way && information->si_code <= 0) __builtin_trap();
    memcpy(&context->uc_sigmask, &mask, sizeof mask);
}
