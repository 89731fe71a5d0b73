/* Whose priority and CPUs the library's threads have, and who does the work when they cannot. */
#include <dirent.h>
#include <sched.h>
#include <sys/resource.h>

#include "restrictions.h"

/* A thread that has been joined stays listed for as long as its priority keeps it from a CPU. */
static bool is_ending(pid_t thread) {
    enum { KERNEL_FLAG_EXITING = 4 };
    char path[64];
    unsigned flags = KERNEL_FLAG_EXITING;
    snprintf(path, sizeof path, "/proc/self/task/%d/stat", thread);
    FILE *file = fopen(path, "r");
    if (file == NULL) return true;
    bool is_gone = fscanf(file, "%*d (%*[^)]) %*c %*d %*d %*d %*d %*d %u", &flags) != 1;
    fclose(file);
    return is_gone || (flags & KERNEL_FLAG_EXITING);
}

static void for_each_other_thread(void (*check)(pid_t thread)) {
    DIR *threads = opendir("/proc/self/task");
    CHECK(threads != NULL);
    int count = 0;
    for (struct dirent *entry; (entry = readdir(threads)) != NULL;) {
        pid_t thread = (pid_t)strtol(entry->d_name, NULL, 10);
        if (thread == 0 || thread == gettid() || is_ending(thread)) continue;
        check(thread);
        count++;
    }
    closedir(threads);
    CHECK(count > 0);
}

static void check_is_like_this_thread(pid_t thread) {
    cpu_set_t ours, theirs;
    CHECK(sched_getaffinity(0, sizeof ours, &ours) == 0);
    int policy = sched_getscheduler(thread), nice = getpriority(PRIO_PROCESS, thread);
    /* The allocations in this very listing may have replaced it. */
    if (sched_getaffinity(thread, sizeof theirs, &theirs) != 0) return;
    CHECK(CPU_EQUAL(&ours, &theirs));
    CHECK(policy == SCHED_OTHER && nice == getpriority(PRIO_PROCESS, 0));
}

static void take_on(const char *standing) {
    keep_to_one_cpu();
    if (strcmp(standing, "nice") == 0) CHECK(setpriority(PRIO_PROCESS, 0, 19) == 0);
    if (strcmp(standing, "idle") == 0)
        CHECK(sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){0}) == 0);
    if (strcmp(standing, "fifo") == 0 &&
        sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){1}) != 0)
        skip("cannot have a real-time priority");
}

static void *sweep_first(void *standing) {
    take_on(standing);
    for (int round = 0; round < 2; round++) {
        churn(MIB);
        CHECK(sweep() == 0);
    }
    churn(MIB);
    return NULL;
}

SCENARIO(first_to_sweep) {
    join_thread(start_thread(sweep_first, arguments[0]));
    churn(8 * MIB);
    CHECK(sweep() == 0);
    churn(8 * MIB);
    for_each_other_thread(check_is_like_this_thread);
}

static double seconds_on(clockid_t clock) {
    struct timespec used;
    CHECK(clock_gettime(clock, &used) == 0);
    return (double)used.tv_sec + (double)used.tv_nsec / 1e9;
}

static void starve(pid_t thread) {
    CHECK(sched_setscheduler(thread, SCHED_IDLE, &(struct sched_param){0}) == 0);
}

/* On one CPU, idle threads give way to this one whenever it has work. */
SCENARIO(waiter_does_the_work) {
    take_on("ordinary");
    memset(opaque(malloc(256 * MIB)), 1, 256 * MIB);
    churn(MIB);
    CHECK(sweep() == 0);
    churn(MIB);
    for_each_other_thread(starve);
    double own = seconds_on(CLOCK_THREAD_CPUTIME_ID), all = seconds_on(CLOCK_PROCESS_CPUTIME_ID);
    for (int round = 0; round < 3; round++) CHECK(sweep() == 0);
    own = seconds_on(CLOCK_THREAD_CPUTIME_ID) - own;
    CHECK(own > (seconds_on(CLOCK_PROCESS_CPUTIME_ID) - all) / 2);
    churn(8 * MIB);
    for_each_other_thread(check_is_like_this_thread);
}
