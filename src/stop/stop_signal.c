#include "stop/stop_signal.h"

#include <stdatomic.h>
#include <string.h>

#include "os/seen_filters.h"
#include "stop/ended_call.h"
#include "stop/interruption.h"

static _Atomic(signal_handler *) glibc_handler;
static _Atomic(stop_handler *) on_stop;

/* Our signals are queued. glibc's own, for setuid, go on to its handler. */
static void handle(int number, siginfo_t *information, void *context) {
    if (information->si_code != SI_QUEUE) {
        glibc_handler(number, information, context);
        return;
    }
    uint64_t arrived = os_now_ns();
    bool holds_note = ended_call_is_still_noted(context);
    on_stop((uintptr_t)information->si_value.sival_ptr, context);
    if (holds_note)
        ended_call_renew_note();
    else
        interruption_hide(context, arrived);
}

/* By system call, because libc's sigaction refuses this signal. */
bool stop_signal_install(stop_handler *handler) {
    struct kernel_action action = {0};
    if (!seen_filters_allow_everywhere(SYS_rt_sigreturn, (const long[SYSCALL_ARGUMENTS]){0}) ||
        os_call(SYS_rt_sigaction, STOP_SIGNAL, 0, (long)&action, sizeof action.mask) != 0)
        return false;
    if (action.handler == handle) return true;
    if (!(action.flags & SA_SIGINFO)) return false;
    glibc_handler = action.handler;
    on_stop = handler;
    interruption_start();
    /* glibc's restorer stays. Go needs SA_ONSTACK. The full mask keeps the program's handlers from
     * running in a stopped thread. */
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

__attribute__((used)) static void note_handler_return(ucontext_t *frame) {
    interruption_keep(frame);
}

DEFINE_RESTORER(return_from_handler, note_handler_return);

static bool replace_restorer(struct kernel_action *action, struct span libc) {
    return (uintptr_t)action->handler > (uintptr_t)SIG_IGN &&
           action_replace_restorer(action, return_from_handler, libc);
}

void stop_signal_watch_handler(int number, struct span libc) {
    struct kernel_action expected = {0}, found = {0};
    if (os_call(SYS_rt_sigaction, number, 0, (long)&expected, sizeof found.mask) != 0) return;
    struct kernel_action wanted = expected;
    if (!replace_restorer(&wanted, libc)) return;
    /* If the action changed in between, the one that we displaced is the one to keep. */
    while (os_call(SYS_rt_sigaction, number, (long)&wanted, (long)&found, sizeof found.mask) == 0 &&
           memcmp(&found, &expected, sizeof found) != 0) {
        expected = wanted;
        wanted = found;
        replace_restorer(&wanted, libc);
    }
}

void stop_signal_hide_restorer(struct sigaction *action) {
    action_hide_restorer(action, return_from_handler);
}
