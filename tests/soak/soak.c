/* usage: soak SECONDS CPUS
 * Churns on threads that come and go, forks, and prints a table of samples. Time spent stopped by
 * a signal does not count. It uses at most CPUS cores on average, its children included. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "churn.h"

enum { WORKERS = 8, ROUNDS_PER_THREAD = 200, ROUNDS_PER_CHILD = 100, SAMPLES = 240 };
enum { TICK_US = 20000 };
static const double longest_tick = 0.25, fork_interval = 3, longest_stall = 120;

static atomic_bool finished, over_budget;
static atomic_ulong rounds, threads;

static void *churn_for_a_while(void *unused) {
    struct churner churner = {.random = ++threads};
    for (int round = 0; round < ROUNDS_PER_THREAD && !finished; round++, rounds++) {
        while (over_budget && !finished) usleep(TICK_US);
        churn_round(&churner);
    }
    return unused;
}

static pthread_t start_thread(void *(*run)(void *)) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, run, NULL) != 0) fail("cannot start a thread");
    return thread;
}

static void *keep_a_thread_churning(void *unused) {
    while (!finished) pthread_join(start_thread(churn_for_a_while), NULL);
    return unused;
}

static pid_t start_child(unsigned long seed) {
    pid_t child = fork();
    if (child < 0) fail("cannot fork");
    if (child > 0) return child;
    struct churner churner = {.random = ~seed};
    for (int round = 0; round < ROUNDS_PER_CHILD; round++) churn_round(&churner);
    exit(0);
}

static bool reap(pid_t child, int flags) {
    int status = 0;
    if (child != 0 && waitpid(child, &status, flags) == 0) return false;
    if (status != 0) fail("a child failed");
    return true;
}

static double clock_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static double cpu_seconds(int whose) {
    struct rusage usage;
    getrusage(whose, &usage);
    return (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
           (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
}

static void print_sample(double seconds, unsigned long forks) {
    FILE *statm = fopen("/proc/self/statm", "r"), *maps = fopen("/proc/self/maps", "r");
    unsigned long pages = 0, mappings = 0;
    if (statm == NULL || maps == NULL || fscanf(statm, "%*u %lu", &pages) != 1)
        fail("cannot read /proc");
    for (int character; (character = getc(maps)) != EOF;) mappings += character == '\n';
    fclose(statm);
    fclose(maps);
    printf("%.1f,%lu,%lu,%lu,%lu,%lu\n", seconds, pages * getpagesize(), mappings,
           rounds * OPERATIONS_PER_ROUND, (unsigned long)threads, forks);
    fflush(stdout);
}

static void supervise(double duration, double cpus) {
    double running = 0, last_progress = 0, last_fork = 0, before = clock_seconds();
    unsigned long forks = 0, rounds_seen = 0;
    pid_t child = 0;
    for (int samples = 0; samples < SAMPLES; usleep(TICK_US)) {
        double now = clock_seconds();
        running += now - before < longest_tick ? now - before : longest_tick;
        before = now;
        over_budget = cpu_seconds(RUSAGE_SELF) + cpu_seconds(RUSAGE_CHILDREN) > cpus * running;
        if (rounds != rounds_seen || over_budget) last_progress = running;
        rounds_seen = rounds;
        if (running - last_progress > longest_stall) fail("the threads hang");
        if (running - last_fork > longest_stall && child != 0) fail("a child hangs");
        if (reap(child, WNOHANG)) child = 0;
        /* Only while the threads run, so that the fork meets locks that are held. */
        if (child == 0 && !over_budget && running - last_fork > fork_interval) {
            usleep(TICK_US);
            child = start_child(++forks);
            last_fork = running;
        }
        for (; samples < SAMPLES && running >= duration * (samples + 1) / SAMPLES; samples++)
            print_sample(running, forks);
    }
    reap(child, 0);
}

int main(int argc, char **argv) {
    double duration = argc == 3 ? strtod(argv[1], NULL) : 0;
    double cpus = argc == 3 ? strtod(argv[2], NULL) : 0;
    if (!(duration > 0 && cpus > 0)) {
        fputs("usage: soak SECONDS CPUS, both above zero\n", stderr);
        return 2;
    }
    puts("seconds,resident_bytes,mappings,operations,threads,forks");
    fflush(stdout);
    churn_fill_table(&(struct churner){0});
    pthread_t workers[WORKERS];
    for (int i = 0; i < WORKERS; i++) workers[i] = start_thread(keep_a_thread_churning);
    supervise(duration, cpus);
    finished = true;
    for (int i = 0; i < WORKERS; i++) pthread_join(workers[i], NULL);
    churn_empty_table();
    return 0;
}
