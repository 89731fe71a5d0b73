/* A wait that outlasts many stops still ends for a cancellation or a signal, and for nothing else.
 */
#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "signals/stops.h"

static _Atomic pid_t waiter_id;

static void *wait_for_signal(void *unused) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR2);
    waiter_id = gettid();
    CHECK(sigwaitinfo(&set, NULL) == SIGUSR2);
    return unused;
}

/* Waits until the thread sleeps in that call. The file's last word is the caller's address. */
static void *code_sleeping_in(long number, pid_t thread) {
    char path[64], line[256];
    snprintf(path, sizeof path, "/proc/self/task/%d/syscall", thread);
    for (;; usleep(100)) {
        FILE *file = fopen(path, "r");
        if (file == NULL) skip("needs /proc/PID/syscall");
        CHECK(fgets(line, sizeof line, file) != NULL && fclose(file) == 0);
        if (strtol(line, NULL, 10) == number) return (void *)strtoul(strrchr(line, ' '), NULL, 16);
    }
}

static pthread_t start_sleeper(void *(*wait)(void *), long number) {
    pthread_t thread = start_thread(wait, NULL);
    while (waiter_id == 0) usleep(100);
    code_sleeping_in(number, waiter_id);
    return thread;
}

/* Since glibc 2.41, other code can miss a cancellation, and would then wait for ever. */
SCENARIO(an_endless_wait_goes_on_in_libc) {
    start_sweeping();
    pthread_t thread = start_sleeper(wait_for_signal, SYS_rt_sigtimedwait);
    await_stops(2);
    Dl_info place;
    CHECK(dladdr(code_sleeping_in(SYS_rt_sigtimedwait, waiter_id), &place));
    CHECK(strstr(place.dli_fname, "libc.so") != NULL);
    CHECK(pthread_cancel(thread) == 0 && join_thread(thread) == PTHREAD_CANCELED);
}

static void *wait_deaf_to_cancellation(void *unused) {
    const int cancel_signal = 32;
    uint64_t mask = UINT64_C(1) << (cancel_signal - 1);
    if (is_protected())
        CHECK(syscall(SYS_rt_sigprocmask, SIG_BLOCK, &mask, NULL, sizeof mask) == 0);
    return wait_for_signal(unused);
}

/* A stop that comes just after glibc's handler finds this: a failed call, and no signal to come. */
SCENARIO(a_stop_takes_no_failure_from_a_cancellation) {
    if (strverscmp(gnu_get_libc_version(), "2.41") < 0) skip("glibc's handler returns since 2.41");
    start_sweeping();
    pthread_t thread = start_sleeper(wait_deaf_to_cancellation, SYS_rt_sigtimedwait);
    CHECK(pthread_cancel(thread) == 0 && join_thread(thread) == PTHREAD_CANCELED);
}

static _Atomic int interruptions;

static void do_nothing(int signal_number) {
    (void)signal_number;
}

static void *count_interruptions(void *unused) {
    const struct timespec far_off = {INT32_MAX, 0};
    waiter_id = gettid();
    while (clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &far_off, NULL) == EINTR) interruptions++;
    return unused;
}

SCENARIO(each_signal_ends_an_endless_wait) {
    uint64_t random = 1;
    CHECK(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = do_nothing}, NULL) == 0);
    start_sweeping();
    pthread_t thread = start_sleeper(count_interruptions, SYS_clock_nanosleep);
    for (int sent = 0; sent < 400; sent++) {
        code_sleeping_in(SYS_clock_nanosleep, waiter_id);
        usleep(next_random(&random) % 2000);
        CHECK(pthread_kill(thread, SIGUSR1) == 0);
        while (interruptions == sent) usleep(100);
        CHECK(interruptions == sent + 1);
    }
}

static sem_t posted_last;

static void *wait_for_post(void *unused) {
    waiter_id = gettid();
    CHECK(sem_timedwait(&posted_last, &(struct timespec){INT32_MAX, 0}) == 0);
    return unused;
}

static void *sleep_for_ever(void *unused) {
    waiter_id = gettid();
    CHECK(sleep(FOR_EVER_MS) == 0);
    return unused;
}

/* The kernel then goes on with each call as restart_syscall. */
SCENARIO(waits_outlast_job_control_and_then_stops) {
    pid_t child = fork();
    if (child == 0) {
        CHECK(sem_init(&posted_last, 0, 0) == 0);
        start_sleeper(sleep_for_ever, SYS_clock_nanosleep);
        pid_t sleeper_id = waiter_id;
        waiter_id = 0;
        pthread_t thread = start_sleeper(wait_for_post, SYS_futex);
        CHECK(raise(SIGSTOP) == 0);
        code_sleeping_in(SYS_restart_syscall, sleeper_id);
        code_sleeping_in(SYS_restart_syscall, waiter_id);
        start_sweeping();
        await_stops(3);
        CHECK(sem_post(&posted_last) == 0);
        join_thread(thread);
        _exit(0);
    }
    CHECK(waitpid(child, NULL, WUNTRACED) == child && kill(child, SIGCONT) == 0);
    check_child_succeeds(child);
    start_sweeping();
}
