#include "diagnose/crash.h"

#include <stdatomic.h>
#include <string.h>

#include "diagnose/crash_report.h"
#include "diagnose/dying.h"
#include "elf/modules.h"
#include "inspect/fault.h"
#include "os/sandbox.h"
#include "sweep/sweeper.h"
#include "telemetry/message.h"

/* Longer than any report takes. */
#define PATIENCE_NS (20 * NS_PER_S)

static atomic_bool is_on;
/* The default actions, with the flags and masks that the program gave them. */
static struct sigaction displaced[SIGSEGV + 1];
_Static_assert(SIGBUS < SIGSEGV && SIGILL < SIGSEGV && SIGFPE < SIGSEGV && SIGABRT < SIGSEGV,
               "a place for each crash signal");

/* libc's own sigaction, if the sandbox allows it. */
static bool set_action(int number, const struct sigaction *action, struct sigaction *previous) {
    static __typeof__(sigaction) *_Atomic set;
    if (set == NULL) set = module_symbol(module_by_soname("libc.so"), "sigaction");
    const long arguments[SYSCALL_ARGUMENTS] = {number, (long)action, (long)previous,
                                               sizeof(uint64_t)};
    return set != NULL && sandbox_permits(SYS_rt_sigaction, arguments) &&
           set(number, action, previous) == 0;
}

static void on_crash(int number, siginfo_t *information, void *context) {
    (void)number;
    /* The process that is reporting. vfork children share this, and the report's memory. */
    static _Atomic int reporter;
    int self = os_process_id(), holder = 0;
    /* The first process of a namespace ignores what it is sent. */
    if (self == 1 && information->si_code <= 0) return;
    if (atomic_compare_exchange_strong(&reporter, &holder, self)) {
        crash_report(information, context);
        if (!sweeper_owned_by_this_process()) reporter = 0;
    } else if (holder == self) {
        dying_stand_still(PATIENCE_NS);
    }
    dying_finish(information, context);
}

static bool is_ours(sighandler_t handler) {
    return (uintptr_t)handler == (uintptr_t)on_crash;
}

void crash_stand_in(int number) {
    struct sigaction found, ours = {.sa_sigaction = on_crash, .sa_flags = SA_SIGINFO | SA_RESTART};
    if (!is_on || !is_crash_signal(number) || !set_action(number, NULL, &found) ||
        found.sa_handler != SIG_DFL)
        return;
    /* Not sigfillset, which spares glibc's own signals. */
    memset(&ours.sa_mask, UINT8_MAX, sizeof ours.sa_mask);
    /* For a stack overflow. If the signal stack is no good, the kernel kills with this signal. */
    if (number == SIGSEGV) ours.sa_flags |= SA_ONSTACK;
    if (number == SIGABRT) ours.sa_flags |= SA_RESETHAND;
    displaced[number] = found;
    /* Another thread may have set a handler in between. */
    if (set_action(number, &ours, &found) && found.sa_handler != SIG_DFL)
        set_action(number, &found, NULL);
}

void crash_start(void) {
    is_on = crash_report_start();
    if (!is_on) message_say("crash_report is off: there is no memory for its stack");
    for (int number = 1; number < (int)COUNT_OF(displaced); number++) crash_stand_in(number);
}

void crash_hide_action(int number, struct sigaction *action) {
    if (is_crash_signal(number) && is_ours(action->sa_handler)) *action = displaced[number];
}

sighandler_t crash_hide_handler(sighandler_t handler) {
    return is_ours(handler) ? SIG_DFL : handler;
}
