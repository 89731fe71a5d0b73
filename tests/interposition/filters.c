/* seccomp filters that bind less than the whole process, and those that we cannot see. */
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <threads.h>

#include "preload/call_filter.h"
#include "preload/support.h"

/* Also for a vfork child, so it neither allocates nor prints. */
static long try_to_kill_on(const int *calls, unsigned flags) {
    struct sock_filter steps[MOST_FILTER_STEPS];
    struct sock_fprog filter =
        filter_calls(steps, calls, SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ALLOW);
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &filter);
}

#define KILL_ON(flags, ...) CHECK(try_to_kill_on((int[]){__VA_ARGS__, END}, flags) == 0)
#define MEMORY_CALLS SYS_mmap, SYS_mprotect, SYS_openat, SYS_getpid, SYS_process_vm_readv
#define OPTIONAL_CALLS SYS_process_vm_readv, SYS_mincore, SYS_sysinfo, SYS_ioctl

static void use_heap(void) {
    CHECK(opaque(malloc(32 * MIB)) != NULL);
    churn(40 * MIB);
    CHECK(sweep() == 0 && counters().quarantined_bytes < 20 * MIB);
}

static void *use_heap_in_thread(void *unused) {
    use_heap();
    return unused;
}

static void check_unhindered(void) {
    use_heap();
    join_thread(start_thread(use_heap_in_thread, NULL));
    CHECK(!(counters().fallbacks &
            (MINESWEEPER_FALLBACK_UNSEEN_SECCOMP | MINESWEEPER_FALLBACK_NO_PROCESS_VM_READV)));
    check_guarantee();
}

static sem_t done;

static void *confine_and_sleep(void *unused) {
    KILL_ON(0, MEMORY_CALLS);
    sem_post(&done);
    for (;;) pause();
    return unused;
}

SCENARIO(one_thread) {
    sem_init(&done, 0, 0);
    start_thread(confine_and_sleep, NULL);
    sem_wait(&done);
    check_unhindered();
}

static void *enter_strict_mode(void *ends) {
    char byte = 0;
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0);
    CHECK(write(((int *)ends)[1], &byte, 1) == 1);
    CHECK(read(((int *)ends)[1], &byte, 1) == 1);
    syscall(SYS_exit, 0);
    return NULL;
}

SCENARIO(one_strict_thread) {
    int ends[2];
    char byte;
    if (prctl(PR_GET_SECCOMP) > 0) skip("strict mode cannot follow a filter");
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    pthread_t thread = start_thread(enter_strict_mode, ends);
    CHECK(read(ends[0], &byte, 1) == 1);
    check_unhindered();
    /* The kernel would have killed that thread alone, so it must show that it is alive. */
    CHECK(pthread_tryjoin_np(thread, NULL) == EBUSY && write(ends[0], &byte, 1) == 1);
    join_thread(thread);
}

static void *confine_and_end(void *unused) {
    KILL_ON(0, MEMORY_CALLS);
    return unused;
}

/* Together, these filters are longer than the kernel lets one thread's be. */
SCENARIO(thread_after_thread) {
    for (int i = 0; i < 2500; i++) join_thread(start_thread(confine_and_end, NULL));
    check_unhindered();
}

SCENARIO(vfork_child) {
    for (int sweeper_runs = 0; sweeper_runs < 2; sweeper_runs++) {
        pid_t child = vfork(); /* NOLINT(*.vfork): it is what is tested. */
        /* NOLINTNEXTLINE(*.Vfork): launchers do this. */
        if (child == 0) _exit(try_to_kill_on((int[]){MEMORY_CALLS, SYS_futex, END}, 0) != 0);
        check_child_succeeds(child);
        check_unhindered();
    }
}

static int confine_and_use_heap(void *unused) {
    (void)unused;
    KILL_ON(0, OPTIONAL_CALLS);
    use_heap();
    return 0;
}

/* The first child shares our memory, and the second has a copy. */
SCENARIO(cloned_children) {
    char *stack = map_anonymous(MIB, MAP_PRIVATE) + MIB;
    check_child_succeeds(clone(confine_and_use_heap, stack, CLONE_VM | CLONE_VFORK | SIGCHLD, 0));
    check_child_succeeds(clone(confine_and_use_heap, stack, SIGCHLD, NULL));
    check_unhindered();
}

static int use_heap_in_c11_thread(void *result) {
    use_heap();
    return *(int *)result;
}

static void use_heap_on_timer(union sigval unused) {
    (void)unused;
    use_heap();
    sem_post(&done);
}

static void *confine_and_spawn(void *unused) {
    KILL_ON(0, OPTIONAL_CALLS);
    CHECK(join_thread(start_thread(use_heap_in_thread, &done)) == &done);
    thrd_t thread;
    int expected = -7, result = 0;
    CHECK(thrd_create(&thread, use_heap_in_c11_thread, &expected) == thrd_success);
    CHECK(thrd_join(thread, &result) == thrd_success && result == expected);
    pid_t child = fork();
    if (child == 0) _exit(use_heap_in_c11_thread(&(int){0}));
    check_child_succeeds(child);
    CHECK(!(counters().fallbacks & MINESWEEPER_FALLBACK_UNSEEN_SECCOMP));

    /* glibc starts this thread without calling any wrapper. */
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD,
                             .sigev_notify_function = use_heap_on_timer};
    sem_init(&done, 0, 0);
    CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    CHECK(timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1}, NULL) == 0);
    sem_wait(&done);
    return unused;
}

SCENARIO(descendants_are_bound) {
    join_thread(start_thread(confine_and_spawn, NULL));
}

static void *confine_every_thread(void *unused) {
    KILL_ON(0, SYS_mincore);
    KILL_ON(SECCOMP_FILTER_FLAG_TSYNC, SYS_process_vm_readv);
    return unused;
}

SCENARIO(synchronised_threads_are_bound) {
    map_anonymous(MIB, MAP_SHARED)[0] = 1;
    join_thread(start_thread(confine_every_thread, NULL));
    use_heap();
}

/* The other thread's filter makes the kernel refuse, with that thread's ID. */
SCENARIO(failed_synchronisation) {
    sem_init(&done, 0, 0);
    start_thread(confine_and_sleep, NULL);
    sem_wait(&done);
    CHECK(try_to_kill_on((int[]){MEMORY_CALLS, END}, SECCOMP_FILTER_FLAG_TSYNC) > 0);
    check_unhindered();
}

static atomic_bool churned;

static void *churn_without_futex(void *unused) {
    churn(MIB);
    KILL_ON(0, SYS_futex);
    /* Small blocks are reused without a call of jemalloc's, whose own locks would need futex. */
    for (int i = 0; i < 200; i++) sweep();
    churned = true;
    for (;;) pause();
    return unused;
}

SCENARIO(waiters_are_woken) {
    start_thread(churn_without_futex, NULL);
    while (!churned) sweep();
    check_unhindered();
}

static void start_again(void) {
    execl(arguments[0], arguments[0], "shares_memory", NULL);
    CHECK(false);
}

static void become_first_process(void) {
    if (unshare(CLONE_NEWPID | CLONE_NEWNS) != 0) skip("cannot make namespaces");
    CHECK(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0);
    pid_t child = fork();
    if (child == 0) return;
    check_child_succeeds(child);
    _exit(0);
}

/* These two take the program's own path. */
SCENARIO(filter_of_first_process) {
    become_first_process();
    CHECK(mount("proc", "/proc", "proc", 0, NULL) == 0);
    KILL_ON(0, OPTIONAL_CALLS);
    start_again();
}

SCENARIO(filter_without_proc) {
    become_first_process();
    CHECK(mount("none", "/proc", "tmpfs", 0, NULL) == 0);
    KILL_ON(0, SYS_prctl, OPTIONAL_CALLS);
    start_again();
}

SCENARIO(shares_memory) {
    map_anonymous(MIB, MAP_SHARED)[0] = 1;
    pid_t child = fork();
    churn(24 * MIB);
    check_guarantee();
    if (child == 0) _exit(0);
    check_child_succeeds(child);
}
