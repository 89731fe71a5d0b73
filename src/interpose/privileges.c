#include "interpose/privileges.h"

#include <grp.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stdarg.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "elf/libc.h"
#include "os/linux.h"
#include "os/sandbox.h"
#include "registry/copies.h"
#include "registry/epoll.h"
#include "runtime/runtime.h"
#include "runtime/thread.h"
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

static bool is_seccomp_call(long number, const long arguments[SYSCALL_ARGUMENTS]) {
    return number == SYS_seccomp || (number == SYS_prctl && (int)arguments[0] == PR_SET_SECCOMP);
}

static void note_seccomp(long number, const long arguments[SYSCALL_ARGUMENTS]) {
    bool by_prctl = number == SYS_prctl;
    int operation = (int)arguments[by_prctl];
    if (operation == (by_prctl ? SECCOMP_MODE_STRICT : SECCOMP_SET_MODE_STRICT))
        sandbox_enter_strict_mode();
    else if (operation == (by_prctl ? SECCOMP_MODE_FILTER : SECCOMP_SET_MODE_FILTER))
        sandbox_add_filter((const struct sock_fprog *)arguments[2]);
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
    bool filters_this_process = is_seccomp_call(number, arguments) && !sweeper_in_vfork_child();
    enum suspension suspension = suspend();
    /* Look for unseen filters now: the new filter may forbid reading /proc. */
    if (filters_this_process) sandbox_survey();
    long result = call_until_alone(number, arguments, suspension == SUSPENDED_AFTER_RETIRING);
    if (filters_this_process && result >= 0) note_seccomp(number, arguments);
    /* An audit reads one thread's descriptors, and takes them for every thread's. */
    if (number == SYS_unshare && (arguments[0] & CLONE_FILES) && result == 0 &&
        libc_thread_count() > 1) {
        epoll_lose_track();
        copies_stop_tracking();
    }
    sweeper_resume(suspension);
    if (result >= 0) return result;
    errno = (int)-result;
    return -1;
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
