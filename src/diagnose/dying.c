/* Actions are set by system call here: libc refuses the stop signal, which no thread can block. */
#include "diagnose/dying.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/single_threaded.h>

#include "arch/registers.h"
#include "os/memory.h"
#include "os/sandbox.h"
#include "os/thread.h"
#include "proc/reader.h"
#include "proc/tasks.h"
#include "stop/stop_signal.h"

#define STEP_FAILURES (SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGABRT))

static int dying_process;
static pthread_t trying_thread;
static struct kernel_action displaced[NSIG];
static atomic_size_t halted_threads;
static jmp_buf escape_route;
static bool can_escape;

static bool set_action(int number, const struct kernel_action *action, struct kernel_action *old) {
    return os_call(SYS_rt_sigaction, number, (long)action, (long)old, sizeof action->mask) == 0;
}

static bool send_again(const siginfo_t *information) {
    int process = os_process_id(), thread = os_thread_id(), number = information->si_signo;
    bool has_details = information->si_code != SI_TKILL;
    return (has_details &&
            os_call(SYS_rt_tgsigqueueinfo, process, thread, number, (long)information) == 0) ||
           os_call(SYS_tgkill, process, thread, number) == 0;
}

void dying_stand_still(uint64_t duration_ns) {
    halted_threads++;
    os_sleep_ns(duration_ns);
}

static void halt_or_escape(int number, siginfo_t *information, void *context) {
    (void)context;
    /* A thread forked just before it was halted, and this child is not dying. */
    if (os_process_id() != dying_process) {
        set_action(number, &displaced[number], NULL);
        send_again(information);
        return;
    }
    if (pthread_equal(pthread_self(), trying_thread)) _longjmp(escape_route, 1);
    halted_threads++;
    for (;;) os_sleep_ns(NS_PER_S);
}

static void signal_other(int thread_id, void *count) {
    if (thread_id != os_thread_id() && task_state(thread_id) == TASK_ALIVE &&
        os_call(SYS_tgkill, dying_process, thread_id, STOP_SIGNAL) == 0)
        ++*(size_t *)count;
}

/* The second round is for threads that were being started during the first. */
static void halt_others(void) {
    enum { ROUNDS = 2, MOST_POLLS = 100 };
    for (int round = 0; round < ROUNDS; round++) {
        size_t others = 0;
        tasks_list(signal_other, &others);
        for (int poll = 0; poll < MOST_POLLS && halted_threads < others; poll++)
            os_sleep_ns(NS_PER_MS);
    }
}

/* The old action is read first, since a fork can copy the new one before the call returns. */
static bool take_over(int number, const struct kernel_action *action) {
    return set_action(number, NULL, &displaced[number]) && set_action(number, action, NULL);
}

void dying_begin(int number) {
    /* The kernel may insist on a restorer, so this starts from an action that libc has set. */
    struct kernel_action action = {0};
    can_escape = false;
    if (!set_action(number, NULL, &action)) return;
    dying_process = os_process_id();
    trying_thread = pthread_self();
    action.handler = halt_or_escape;
    action.mask = UINT64_MAX;
    action.flags = (action.flags | SA_SIGINFO | SA_ONSTACK) & ~(unsigned long)SA_RESETHAND;
    if (!__libc_single_threaded && take_over(STOP_SIGNAL, &action)) halt_others();
    /* On the alternate stack, a failed step's frame would overwrite the crash's. */
    action.flags &= ~(unsigned long)SA_ONSTACK;
    can_escape =
        take_over(SIGSEGV, &action) && take_over(SIGBUS, &action) && take_over(SIGABRT, &action);
}

bool dying_try(void (*step)(void)) {
    volatile bool finished = false;
    if (_setjmp(escape_route) == 0) {
        if (can_escape) thread_restore_signals(~STEP_FAILURES);
        step();
        finished = true;
    }
    thread_block_every_signal();
    return finished;
}

static bool will_fault_again(const siginfo_t *information, const ucontext_t *context) {
    int number = information->si_signo, code = information->si_code;
    /* After a system call, it is a fault's signal that a handler has sent on. */
    if (code <= 0 || frame_follows_syscall(context, memory_would_fault)) return false;
    if (code == SI_KERNEL) return context_is_at_bad_instruction(context);
    /* Another process may have extended the file meanwhile. */
    if (number == SIGBUS && code == BUS_ADRERR)
        return !reader_can_read(align_down((uintptr_t)information->si_addr, PAGE_BYTES));
    return !(number == SIGBUS && code == BUS_MCEERR_AO);
}

void dying_finish(const siginfo_t *information, ucontext_t *context) {
    int number = information->si_signo;
    /* SIGABRT's action was reset on delivery, for when a filter forbids doing so now. */
    bool is_default = set_action(number, &(struct kernel_action){0}, NULL) || number == SIGABRT;
    /* An unseen filter may forbid sending the fault's details, and the first process of a namespace
     * ignores what it is sent, even by itself. */
    bool should_send = os_process_id() != 1 &&
                       !(sandbox_has_unseen_filter() && will_fault_again(information, context));
    bool is_on_its_way = is_default && should_send && send_again(information);
    bool can_return = sandbox_permits(SYS_rt_sigreturn, (const long[SYSCALL_ARGUMENTS]){0});
    /* No handler of the program's may come first. The kernel kills for a fault that is blocked. */
    uint64_t mask = is_on_its_way ? ~SIGNAL_BIT(number) : UINT64_MAX;
    memcpy(&context->uc_sigmask, &mask, sizeof mask);
    if (can_return && (is_on_its_way || will_fault_again(information, context))) return;
    thread_restore_signals(mask);
    static volatile char *volatile nowhere;
    *nowhere = 0; /* NOLINT(clang-analyzer-core.NullDereference): the last resort. */
}
