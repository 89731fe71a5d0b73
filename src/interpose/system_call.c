/* syscall(2), through which libseccomp, libcap and sandboxes reach the calls that concern us. */
#include <sched.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <unistd.h>

#include "interpose/blocking.h"
#include "interpose/descriptors.h"
#include "interpose/exec.h"
#include "interpose/mappings.h"
#include "interpose/privileges.h"
#include "interpose/registrations.h"
#include "interpose/userfaultfd.h"
#include "runtime/fork.h"
#include "runtime/runtime.h"

/* Whether the child returns from this very call, with a copy of our memory. */
static bool is_fork(long number, const long arguments[SYSCALL_ARGUMENTS]) {
    enum { CLONE3_FLAGS, CLONE3_STACK = 5, CLONE3_LEAST_BYTES = 64 };
    const uint64_t *fields = (const uint64_t *)arguments[0], not_a_fork = CLONE_VM | CLONE_SETTLS;
    if (number == SYS_clone) return !(arguments[0] & not_a_fork) && arguments[1] == 0;
    if (number != SYS_clone3) return number == SYS_fork;
    /* Programs pass a wild pointer or size to learn whether the call exists. */
    return arguments[0] >= (long)PAGE_BYTES && arguments[1] >= CLONE3_LEAST_BYTES &&
           !(fields[CLONE3_FLAGS] & not_a_fork) && fields[CLONE3_STACK] == 0;
}

/* Inlined, since the function that announces a call must be the one that makes it. */
FAST_PATH long call_unannounced(long number, const long arguments[SYSCALL_ARGUMENTS]) {
    return NEXT_DEFINITION(syscall)(number, arguments[0], arguments[1], arguments[2], arguments[3],
                                    arguments[4], arguments[5]);
}

/* Every call is announced, since libc's code does not show its number. */
static long call_next(long number, const long arguments[SYSCALL_ARGUMENTS]) {
    if (!stops_happen()) return call_unannounced(number, arguments);
    size_t control_room =
        number == SYS_recvmsg ? control_room_of((void *)arguments[1], arguments[2]) : 0;
    return ANNOUNCING(number, arguments[0], arguments[1], control_room,
                      call_unannounced(number, arguments));
}

BLOCKING(long, syscall, 6, (long number, ...)) {
    long arguments[SYSCALL_ARGUMENTS];
    va_list rest;
    va_start(rest, number);
    for (int i = 0; i < SYSCALL_ARGUMENTS; i++) arguments[i] = va_arg(rest, long);
    va_end(rest);
    if (changes_privileges(number, arguments)) return call_changing_privileges(number, arguments);
    descriptors_before_call(number, arguments);
    if (is_registration(number)) return call_registering(call_next, number, arguments);

    if (number == SYS_ioctl) userfaultfd_before_ioctl(arguments[1]);

    struct mapping_call mapping_call = mappings_before_call(number, arguments);
    bool execs = (number == SYS_execve || number == SYS_execveat) && exec_begin();
    enum fork_preparation prepared =
        is_fork(number, arguments) ? fork_begin_bare() : FORK_UNPREPARED;
    long result = call_next(number, arguments);
    fork_end_bare(prepared, result == 0);
    exec_end(execs);
    mappings_after_call(mapping_call, result);
    return result;
}
