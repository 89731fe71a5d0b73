/* Calls that set a signal handler, or jump out of one. */
#undef _FORTIFY_SOURCE
#include "runtime/handlers.h"

#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>

#include "diagnose/crash.h"
#include "interpose/blocking.h"
#include "interpose/descriptors.h"
#include "stop/stop_signal.h"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

#define SETS_ACTION(name)                                                                          \
    EXPORT int name(int number, const struct sigaction *action, struct sigaction *previous) {      \
        int result = NEXT_DEFINITION(name)(number, action, previous);                              \
        if (result == 0 && previous != NULL) crash_hide_action(number, previous);                  \
        if (result == 0 && action != NULL) handlers_watch(number);                                 \
        if (result == 0 && previous != NULL && stops_happen())                                     \
            stop_signal_hide_restorer(previous);                                                   \
        return result;                                                                             \
    }

SETS_ACTION(sigaction)
SETS_ACTION(__sigaction)

#define SETS_HANDLER(name)                                                                         \
    EXPORT sighandler_t name(int number, sighandler_t handler) {                                   \
        sighandler_t previous = NEXT_DEFINITION(name)(number, handler);                            \
        handlers_watch(number);                                                                    \
        return crash_hide_handler(previous);                                                       \
    }

SETS_HANDLER(signal)
SETS_HANDLER(bsd_signal)
SETS_HANDLER(ssignal)
SETS_HANDLER(sysv_signal)
SETS_HANDLER(__sysv_signal)
SETS_HANDLER(sigset)

/* siginterrupt and system reinstall the handlers that they find, with libc's restorer. */
EXPORT int siginterrupt(int number, int interrupts) {
    int result = NEXT_DEFINITION(siginterrupt)(number, interrupts);
    handlers_watch(number);
    return result;
}

BLOCKING(int, system, 1, (const char *command)) {
    int status = SPAWNING(NEXT_DEFINITION(system)(command));
    handlers_watch(SIGINT);
    handlers_watch(SIGQUIT);
    return status;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): it expands to definitions. */
#define JUMPS(name)                                                                                \
    __attribute__((used)) static void *prepare_##name(void) {                                      \
        interruption_abandon();                                                                    \
        return NEXT_DEFINITION(name);                                                              \
    }                                                                                              \
    DEFINE_TRAMPOLINE(name, prepare_##name)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Fortified programs call this in place of the other two. */
void __longjmp_chk(jmp_buf place, int value);

JUMPS(longjmp);
JUMPS(siglongjmp);
JUMPS(__longjmp_chk);
