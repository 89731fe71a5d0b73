#include "os/sandbox.h"

#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/single_threaded.h>

#include "os/file.h"
#include "os/filter.h"
#include "os/thread_state.h"

/* A copy of a filter that the program installed through our wrappers. */
struct seen_filter {
    const struct seen_filter *earlier;
    size_t length;
    struct sock_filter program[];
};

static _Atomic(const struct seen_filter *) latest_filter;
static atomic_uint seen_filter_count;
static atomic_bool surveyed, found_unseen_filter, trusted, strict;

/* The calls that we assume an unseen filter allows: mostly those of the loader, stdio and glibc's
 * own malloc. pipe2 is proc/reader's last resort. */
static bool is_basic(long number, const long arguments[SYSCALL_ARGUMENTS]) {
    static const short basic[] = {
        SYS_futex,          SYS_mmap,      SYS_munmap,  SYS_mprotect, SYS_openat,
        SYS_read,           SYS_write,     SYS_pread64, SYS_close,    SYS_getpid,
        SYS_gettid,         SYS_prlimit64, SYS_tgkill,  SYS_pipe2,    SYS_clock_gettime,
        SYS_rt_sigprocmask, SYS_getrandom,
    };
    /* These are made only in a process that has several threads, most of them only by a stop. */
    if (number == SYS_getdents64 || number == SYS_rt_sigaction || number == SYS_rt_sigreturn ||
        number == SYS_rt_tgsigqueueinfo || number == SYS_rt_sigpending || number == SYS_ppoll ||
        number == SYS_epoll_pwait || number == SYS_getsockopt)
        return true;
    if (number == SYS_madvise)
        return arguments[2] == MADV_DONTNEED || arguments[2] == MADV_NOHUGEPAGE;
    for (size_t i = 0; i < COUNT_OF(basic); i++)
        if (basic[i] == number) return true;
    return false;
}

/* The harshest action of the seen filters. The kernel orders actions as signed numbers. */
static uint32_t seen_action(long number, const long arguments[SYSCALL_ARGUMENTS]) {
    uint32_t harshest = SECCOMP_RET_ALLOW;
    const struct seen_filter *filter = atomic_load(&latest_filter);
    if (filter == NULL) return harshest;
    struct seccomp_data call = {.nr = (int)number,
                                .arch = SYSCALL_AUDIT_ARCH,
                                .instruction_pointer = (uintptr_t)&os_syscall_unchecked};
    memcpy(call.args, arguments, sizeof call.args);
    for (; filter != NULL; filter = filter->earlier) {
        uint32_t action =
            filter_run(filter->program, filter->length, &call) & SECCOMP_RET_ACTION_FULL;
        if ((int32_t)action < (int32_t)harshest) harshest = action;
    }
    return harshest;
}

static bool seen_filters_allow(long number, const long arguments[SYSCALL_ARGUMENTS]) {
    uint32_t action = seen_action(number, arguments);
    return action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG;
}

bool sandbox_permits(long number, const long arguments[SYSCALL_ARGUMENTS]) {
    if (atomic_load(&strict)) return number == SYS_write;
    if (!atomic_load(&surveyed) && !this_thread.surveying_sandbox && !is_basic(number, arguments))
        sandbox_survey();
    if (sandbox_has_unseen_filter() && !is_basic(number, arguments)) return false;
    return seen_filters_allow(number, arguments);
}

bool sandbox_permits_threads(void) {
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
    if (atomic_load(&strict)) return false;
    /* Under an unseen filter, the only evidence is that the program has made a thread itself. */
    if (sandbox_has_unseen_filter() && __libc_single_threaded) return false;
    for (size_t i = 0; i < COUNT_OF(needed); i++)
        if (!seen_filters_allow(needed[i].number, needed[i].arguments)) return false;
    /* glibc tries clone3 first, and carries on if that merely fails. */
    const long none[SYSCALL_ARGUMENTS] = {0};
    return seen_filters_allow(SYS_clone3, none) ||
           seen_action(SYS_clone3, none) == SECCOMP_RET_ERRNO;
}

static bool is_in_container(void) {
    static const char *const markers[] = {"/.dockerenv", "/run/.containerenv",
                                          "/run/secrets/kubernetes.io"};
    int marker = -1;
    for (size_t i = 0; i < COUNT_OF(markers) && marker < 0; i++) marker = file_open(markers[i]);
    file_close(marker);
    return marker >= 0;
}

/* The filters of process 1 are the container's. They must suit any program, so they refuse calls
 * rather than kill. */
static uint64_t container_filters(void) {
    /* Outside a container, process 1 may be a jail's one program, under a filter that kills. */
    if (os_process_id() == 1) return is_in_container();
    uint64_t count = 0;
    file_read_field("/proc/1/status", "Seccomp_filters:", &count);
    return count;
}

void sandbox_survey(void) {
    if (atomic_load(&found_unseen_filter) || atomic_load(&trusted)) return;
    this_thread.surveying_sandbox = true;
    uint64_t seen = atomic_load(&seen_filter_count), installed = 0;
    if (!file_read_field("/proc/thread-self/status", "Seccomp_filters:", &installed))
        installed = seen == 0 && os_call(SYS_prctl, PR_GET_SECCOMP) > 0;
    if (installed > seen && installed > seen + container_filters())
        atomic_store(&found_unseen_filter, true);
    atomic_store(&surveyed, true);
    this_thread.surveying_sandbox = false;
}

bool sandbox_has_unseen_filter(void) {
    return atomic_load(&found_unseen_filter) && !atomic_load(&trusted);
}

void sandbox_trust_unseen_filters(void) {
    atomic_store(&trusted, true);
}

void sandbox_add_filter(const struct sock_fprog *filter) {
    /* Static, because the new filter may already forbid mmap. The limit is the kernel's own. */
    enum { INSTRUCTION_LIMIT = 32768 };
    static uint64_t room[INSTRUCTION_LIMIT];
    static size_t used;
    size_t words = sizeof(struct seen_filter) / sizeof *room + filter->len;
    if (words > COUNT_OF(room) - used) {
        sandbox_enter_strict_mode();
        return;
    }
    struct seen_filter *copy = (struct seen_filter *)(room + used);
    used += words;
    copy->earlier = atomic_load(&latest_filter);
    copy->length = filter->len;
    memcpy(copy->program, filter->filter, filter->len * sizeof *copy->program);
    atomic_store(&latest_filter, copy);
    atomic_fetch_add(&seen_filter_count, 1);
}

void sandbox_enter_strict_mode(void) {
    atomic_store(&strict, true);
}
