#include "interpose/privileges.h"

#include <grp.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <stdarg.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "elf/libc.h"
#include "interpose/blocking.h"
#include "os/linux.h"
#include "os/sandbox.h"
#include "os/seen_filters.h"
#include "registry/copies.h"
#include "registry/epoll.h"
#include "runtime/runtime.h"
#include "runtime/thread.h"
#include "sweep/fallbacks.h"
#include "sweep/sweeper.h"

static enum suspension suspend(void) {
    int saved_errno = errno;
    enum suspension suspension =
        runtime_state == RUNTIME_READY ? thread_suspend_sweeper() : NOT_SUSPENDED;
    errno = saved_errno;
    return suspension;
}

static bool is_privilege_control(long option) {
    return option == PR_SET_SECCOMP || option == PR_SET_NO_NEW_PRIVS || option == PR_CAPBSET_DROP ||
           option == PR_SET_SECUREBITS || option == PR_SET_KEEPCAPS || option == PR_CAP_AMBIENT;
}

bool changes_privileges(long number, const long arguments[SYSCALL_ARGUMENTS]) {
    /* clang-format off */
    switch (number) {
    case SYS_setuid: case SYS_setreuid: case SYS_setresuid: case SYS_setfsuid:
    case SYS_setgid: case SYS_setregid: case SYS_setresgid: case SYS_setfsgid:
    case SYS_setgroups: case SYS_capset: case SYS_unshare: case SYS_setns: case SYS_seccomp:
    case LINUX_SYS_LANDLOCK_RESTRICT_SELF:
        return true;
    default:
        return number == SYS_prctl && is_privilege_control((int)arguments[0]);
    }
    /* clang-format on */
}

static bool installs_filter(long number, const long arguments[SYSCALL_ARGUMENTS]) {
    int operation = (int)arguments[0];
    if (number == SYS_prctl) return operation == PR_SET_SECCOMP;
    return number == SYS_seccomp &&
           (operation == SECCOMP_SET_MODE_STRICT || operation == SECCOMP_SET_MODE_FILTER);
}

/* After vfork or a bare clone, glibc's record of the thread still has the parent's ID. That record
 * can be read only as the thread's clock, which the kernel defines as the inverted ID and 3 bits.
 */
static bool is_unknown_to_libc(void) {
    enum { CLOCK_KIND_BITS = 3 };
    clockid_t clock;
    int thread_id = os_thread_id();
    return thread_id > 0 && pthread_getcpuclockid(pthread_self(), &clock) == 0 &&
           ~clock >> CLOCK_KIND_BITS != thread_id;
}

/* With our threads gone, so that the count is of the program's. */
static enum filter_scope scope_of_filter(unsigned flags) {
    if (is_unknown_to_libc()) return FILTER_BINDS_CHILD;
    return (flags & SECCOMP_FILTER_FLAG_TSYNC) || libc_thread_count() == 1 ? FILTER_BINDS_PROCESS
                                                                           : FILTER_BINDS_THREAD;
}

static long install_filter(long number, const long arguments[SYSCALL_ARGUMENTS]) {
    bool by_prctl = number == SYS_prctl;
    bool strict = by_prctl ? arguments[1] == SECCOMP_MODE_STRICT
                           : (int)arguments[0] == SECCOMP_SET_MODE_STRICT;
    unsigned flags = by_prctl ? 0 : arguments[1];
    sandbox_begin_change();
    enum suspension suspension = suspend();
    enum filter_scope scope = scope_of_filter(flags);
    if (scope == FILTER_BINDS_THREAD) os_remember_process_id();
    if (scope == FILTER_BINDS_CHILD) seen_filters_watch_child();
    long result = os_syscall_unchecked(number, arguments);
    /* Any other positive result is the ID of a thread that could not take the filter. */
    if (result == 0 || (result > 0 && (flags & SECCOMP_FILTER_FLAG_NEW_LISTENER)))
        seen_filters_add(strict ? NULL : (const struct sock_fprog *)arguments[2], scope);
    sandbox_end_change();
    if (suspension != NOT_SUSPENDED && scope == FILTER_BINDS_PROCESS) fallbacks_forecast();
    sweeper_resume(suspension);
    return result;
}

/* A retired thread holds on to what it shared for a moment after it has left the thread list. */
static long call_until_alone(long number, const long arguments[SYSCALL_ARGUMENTS], bool retired) {
    enum { MOST_RETRIES = 20, RETRY_NS = 200000 };
    long result = os_syscall_unchecked(number, arguments);
    for (int retries = 0; retired && (number == SYS_unshare || number == SYS_setns) &&
                          (result == -EINVAL || result == -EUSERS) && retries < MOST_RETRIES;
         retries++) {
        os_sleep_ns(RETRY_NS);
        result = os_syscall_unchecked(number, arguments);
    }
    return result;
}

long call_changing_privileges(long number, const long arguments[SYSCALL_ARGUMENTS]) {
    if (runtime_state == RUNTIME_BYPASSED)
        return NEXT_DEFINITION(syscall)(number, arguments[0], arguments[1], arguments[2],
                                        arguments[3], arguments[4], arguments[5]);
    if (installs_filter(number, arguments)) {
        /* Look for unseen filters now: the new filter may forbid reading /proc. */
        sandbox_survey();
        return with_errno(install_filter(number, arguments));
    }
    enum suspension suspension = suspend();
    long result = call_until_alone(number, arguments, suspension == SUSPENDED_AFTER_RETIRING);
    /* An audit reads one thread's descriptors, and takes them for every thread's. */
    if (number == SYS_unshare && (arguments[0] & CLONE_FILES) && result == 0 &&
        libc_thread_count() > 1) {
        epoll_lose_track();
        copies_stop_tracking();
    }
    if (number == LINUX_SYS_LANDLOCK_RESTRICT_SELF && result == 0 && suspension != NOT_SUSPENDED &&
        libc_thread_count() == 1 && !is_unknown_to_libc())
        fallbacks_forecast();
    sweeper_resume(suspension);
    return with_errno(result);
}

#define CALL(number, ...)                                                                          \
    (int)call_changing_privileges(number, (const long[SYSCALL_ARGUMENTS]){__VA_ARGS__})

EXPORT int unshare(int flags) {
    return CALL(SYS_unshare, flags);
}

EXPORT int setns(int descriptor, int type) {
    return CALL(SYS_setns, descriptor, type);
}

EXPORT int prctl(int option, ...) {
    va_list rest;
    va_start(rest, option);
    long second = va_arg(rest, long), third = va_arg(rest, long);
    long fourth = va_arg(rest, long), fifth = va_arg(rest, long);
    va_end(rest);
    if (is_privilege_control(option)) return CALL(SYS_prctl, option, second, third, fourth, fifth);
    return NEXT_DEFINITION(prctl)(option, second, third, fourth, fifth);
}

/* These calls go on to libc, which applies most of them to every thread. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the lists come in parentheses. */
#define WITHOUT_OUR_THREADS(name, parameters, arguments)                                           \
    EXPORT int name parameters {                                                                   \
        enum suspension suspension = suspend();                                                    \
        int result = NEXT_DEFINITION(name) arguments;                                              \
        sweeper_resume(suspension);                                                                \
        return result;                                                                             \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

WITHOUT_OUR_THREADS(setuid, (uid_t user), (user))
WITHOUT_OUR_THREADS(seteuid, (uid_t user), (user))
WITHOUT_OUR_THREADS(setfsuid, (uid_t user), (user))
WITHOUT_OUR_THREADS(setreuid, (uid_t real, uid_t effective), (real, effective))
WITHOUT_OUR_THREADS(setresuid, (uid_t real, uid_t effective, uid_t saved), (real, effective, saved))
WITHOUT_OUR_THREADS(setgid, (gid_t group), (group))
WITHOUT_OUR_THREADS(setegid, (gid_t group), (group))
WITHOUT_OUR_THREADS(setfsgid, (gid_t group), (group))
WITHOUT_OUR_THREADS(setregid, (gid_t real, gid_t effective), (real, effective))
WITHOUT_OUR_THREADS(setresgid, (gid_t real, gid_t effective, gid_t saved), (real, effective, saved))
WITHOUT_OUR_THREADS(setgroups, (size_t count, const gid_t *groups), (count, groups))
WITHOUT_OUR_THREADS(capset, (void *header, const void *data), (header, data))

/* initgroups' look-up can take any time, load modules and be cancelled, so sweeps must go on. A
 * thread that we start meanwhile has the program's present rights, and libc gives it the new groups
 * too. */
EXPORT int initgroups(const char *user, gid_t group) {
    sweeper_resume(suspend());
    return NEXT_DEFINITION(initgroups)(user, group);
}
