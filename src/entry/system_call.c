/* syscall(2), through which libseccomp, libcap and sandboxes reach the calls that concern us. */
#include <sched.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <unistd.h>

#include "entry/fork.h"
#include "entry/privileges.h"
#include "entry/protection.h"
#include "entry/runtime.h"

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

EXPORT long syscall(long number, ...) {
    long arguments[SYSCALL_ARGUMENTS];
    va_list rest;
    va_start(rest, number);
    for (int i = 0; i < SYSCALL_ARGUMENTS; i++) arguments[i] = va_arg(rest, long);
    va_end(rest);
    if (changes_privileges(number, arguments)) return call_changing_privileges(number, arguments);
    protection_before_call(number, arguments[0], arguments[1], arguments[2]);

    __typeof__(syscall) *next = NEXT_DEFINITION(syscall);
    bool prepared = is_fork(number, arguments) && fork_begin_bare();
    long result = next(number, arguments[0], arguments[1], arguments[2], arguments[3], arguments[4],
                       arguments[5]);
    fork_end_bare(prepared, result == 0);
    return result;
}
