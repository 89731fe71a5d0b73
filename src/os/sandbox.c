#include "os/sandbox.h"

#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/single_threaded.h>

#include "os/file.h"
#include "os/seen_filters.h"
#include "os/thread_state.h"

static atomic_bool surveyed, has_read_status, found_unseen_filter, trusted;
/* The changes that are under way, and all that have ended. */
static atomic_uint open_changes, ended_changes;

static const long no_arguments[SYSCALL_ARGUMENTS];

/* The calls that we assume an unseen filter allows: mostly those of the loader, stdio and glibc's
 * own malloc. pipe2 is proc/reader's last resort. */
static const short basic_calls[] = {
    SYS_futex,           SYS_mmap,          SYS_munmap,         SYS_mprotect,
    SYS_openat,          SYS_read,          SYS_write,          SYS_pread64,
    SYS_close,           SYS_getpid,        SYS_gettid,         SYS_tgkill,
    SYS_pipe2,           SYS_clock_gettime, SYS_rt_sigprocmask, SYS_getrandom,
    SYS_set_robust_list,
};

static bool is_basic(long number, const long arguments[SYSCALL_ARGUMENTS]) {
    /* These are made only in a process that has several threads, most of them only by a stop;
     * or for crash_report, which the user has asked for. */
    if (number == SYS_getdents64 || number == SYS_rt_sigaction || number == SYS_rt_sigreturn ||
        number == SYS_rt_tgsigqueueinfo || number == SYS_rt_sigpending || number == SYS_ppoll ||
        number == SYS_epoll_pwait || number == SYS_getsockopt)
        return true;
    if (number == SYS_madvise)
        return arguments[2] == MADV_DONTNEED || arguments[2] == MADV_NOHUGEPAGE;
    for (size_t i = 0; i < COUNT_OF(basic_calls); i++)
        if (basic_calls[i] == number) return true;
    return false;
}

/* A thread that libc starts for itself, as for a timer, inherits filters without our knowing. */
static bool needs_survey(void) {
    return !surveyed || (seen_filters_differ() && !this_thread.surveyed_sandbox);
}

bool sandbox_permits(long number, const long arguments[SYSCALL_ARGUMENTS]) {
    if (needs_survey() && !is_basic(number, arguments)) sandbox_survey();
    if (sandbox_has_unseen_filter() && !is_basic(number, arguments)) return false;
    return seen_filters_allow(seen_filters(), number, arguments);
}

/* Our threads sweep for the whole process, so they must not inherit a filter that binds
 * only some threads and forbids a basic call. */
static bool would_hinder_sweeps(const struct filter_chain *filters) {
    if (!seen_filters_are_private()) return false;
    for (size_t i = 0; i < COUNT_OF(basic_calls); i++)
        if (!seen_filters_allow(filters, basic_calls[i], no_arguments)) return true;
    return false;
}

bool sandbox_permits_threads(void) {
    if (needs_survey()) sandbox_survey();
    enum {
        THREAD_FLAGS = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SYSVSEM | CLONE_SIGHAND |
                       CLONE_THREAD | CLONE_SETTLS | CLONE_PARENT_SETTID | CLONE_CHILD_CLEARTID
    };
    static const struct {
        long number, arguments[SYSCALL_ARGUMENTS];
    } needed[] = {
        {SYS_clone, {THREAD_FLAGS}},
        {SYS_futex, {0, FUTEX_WAIT_PRIVATE}},
        {SYS_futex, {0, FUTEX_WAKE_PRIVATE}},
        {SYS_futex, {0, FUTEX_WAIT_BITSET | FUTEX_CLOCK_REALTIME}},
        {SYS_rt_sigprocmask, {SIG_SETMASK}},
        {SYS_rt_sigaction, {0}},
        {SYS_set_robust_list, {0}},
        {SYS_rseq, {0}},
        {SYS_getpid, {0}},
        {SYS_exit, {0}},
    };
    const struct filter_chain *filters = seen_filters();
    if (would_hinder_sweeps(filters)) return false;
    /* Under an unseen filter, the only evidence is that the program has made a thread itself. */
    if (sandbox_has_unseen_filter() && __libc_single_threaded) return false;
    for (size_t i = 0; i < COUNT_OF(needed); i++)
        if (!seen_filters_allow(filters, needed[i].number, needed[i].arguments)) return false;
    /* glibc tries clone3 first, and carries on if that merely fails. */
    return seen_filters_allow(filters, SYS_clone3, no_arguments) ||
           seen_filters_action(filters, SYS_clone3, no_arguments) == SECCOMP_RET_ERRNO;
}

bool sandbox_permits_every_wake(void) {
    static const long wake[SYSCALL_ARGUMENTS] = {0, FUTEX_WAKE_PRIVATE, 1};
    return open_changes == 0 && seen_filters_allow_everywhere(SYS_futex, wake);
}

/* Before Linux 5.9 there is only the mode, and a kernel without seccomp has neither line. */
static bool note_filter_count(const char *line, void *context) {
    uint64_t *count = context;
    bool is_count = starts_with(line, "Seccomp_filters:");
    if (!is_count && !starts_with(line, "Seccomp:")) return true;
    while (*line++ != ':') continue;
    parse_number(&line, 10, count);
    if (!is_count) *count = *count != SECCOMP_MODE_DISABLED;
    return !is_count;
}

void sandbox_survey(void) {
    if (!found_unseen_filter && !trusted) {
        char buffer[512];
        uint64_t installed = 0;
        unsigned ended_before = ended_changes;
        bool has_read = file_visit_lines("/proc/thread-self/status", buffer, sizeof buffer,
                                         note_filter_count, &installed);
        if (installed > seen_filters_count(seen_filters())) {
            /* Another thread may just have given its new filter to all. */
            if (open_changes > 0 || ended_changes != ended_before) return;
            found_unseen_filter = true;
        }
        if (has_read) has_read_status = true;
    }
    surveyed = this_thread.surveyed_sandbox = true;
}

bool sandbox_has_unseen_filter(void) {
    return (found_unseen_filter || !has_read_status) && !trusted;
}

void sandbox_trust_unseen_filters(void) {
    trusted = true;
}

void sandbox_begin_change(void) {
    open_changes++;
}

void sandbox_end_change(void) {
    ended_changes++;
    open_changes--;
}

void sandbox_reset_in_child(void) {
    open_changes = 0;
    seen_filters_reset_in_child();
}
