/* Compare allocators on a machine whose speed drifts.
 *
 *   lockstep LIMIT_SECONDS [--copy FOLDER [NAME=VALUE]...]... -- PROGRAM [ARG]...
 *
 * The copies of PROGRAM take turns, the others held by SIGSTOP, so all of them meet the same drift.
 * The running copy has every core to itself. Each leaves stdout, stderr and a record (usage.h) in
 * its FOLDER, and is killed after LIMIT_SECONDS of its own. PROGRAM must be one process that never
 * sleeps.
 */
#include "usage.h"

#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SLICE_MS = 25 };

struct copy {
    pid_t pid;
    int exit_notice;
    FILE *record;
    double wall;
    bool done;
};

static cpu_set_t all_cpus;

static const char *path_in(const char *folder, const char *name) {
    static char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/%s", folder, name) >= (int)sizeof path)
        errx(EXIT_TOOL_FAILED, "the path %s is too long", folder);
    return path;
}

static void redirect(int descriptor, const char *path) {
    int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
    if (file < 0 || dup2(file, descriptor) < 0) err(EXIT_TOOL_FAILED, "cannot write %s", path);
}

static struct copy start(const char *folder, char **settings, int setting_count, char **command) {
    struct copy copy = {.record = open_record(path_in(folder, "record")), .pid = fork_tied()};
    if (copy.pid == 0) {
        redirect(STDOUT_FILENO, path_in(folder, "stdout"));
        redirect(STDERR_FILENO, path_in(folder, "stderr"));
        raise(SIGSTOP);
        exec_with(settings, setting_count, command);
    }
    int status = 0;
    if (waitpid(copy.pid, &status, WUNTRACED) < 0 || !WIFSTOPPED(status))
        errx(EXIT_TOOL_FAILED, "the copy in %s did not start", folder);
    copy.exit_notice = open_exit_notice(copy.pid);
    return copy;
}

/* Cores drift apart too, so within a round every main thread wakes on the same one. The pin lasts
 * only for the wake-up, but a thread created in that instant inherits it; the first slice, in which
 * programs count their cores and start their threads, therefore goes without. */
static void wake(const struct copy *copy, int cpu) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(cpu, &one);
    if (copy->wall > 0) sched_setaffinity(copy->pid, sizeof one, &one);
    kill(copy->pid, SIGCONT);
    sched_setaffinity(copy->pid, sizeof all_cpus, &all_cpus);
}

static void run_slice(struct copy *copy, int cpu, double limit) {
    double began = now_seconds();
    wake(copy, cpu);
    poll(&(struct pollfd){.fd = copy->exit_notice, .events = POLLIN}, 1, SLICE_MS);
    kill(copy->pid, copy->wall > limit ? SIGKILL : SIGSTOP);
    int status = 0;
    struct rusage usage;
    if (wait4(copy->pid, &status, WUNTRACED, &usage) < 0) err(EXIT_TOOL_FAILED, "wait4");
    copy->wall += now_seconds() - began;
    copy->done = !WIFSTOPPED(status);
    if (copy->done)
        record_exit(copy->record, status, copy->wall, &usage);
    else
        record_rss(copy->record, copy->wall, resident_kib(copy->pid));
}

static int next_cpu(int cpu) {
    do cpu = (cpu + 1) % CPU_SETSIZE;
    while (!CPU_ISSET(cpu, &all_cpus));
    return cpu;
}

/* Stay off the core on which the copy wakes. There it would preempt us while it is still pinned. */
static void step_aside(int cpu) {
    cpu_set_t others = all_cpus;
    CPU_CLR(cpu, &others);
    if (CPU_COUNT(&others) > 0) sched_setaffinity(0, sizeof others, &others);
}

static void take_turns(struct copy *copies, int count, double limit) {
    unsigned short seed[3] = {1, 2, 3};
    for (int running = count, cpu = 0; running > 0;) {
        cpu = next_cpu(cpu);
        step_aside(cpu);
        /* The first turn on a core costs about 2% more, so it falls on a random copy. */
        int first = (int)(nrand48(seed) % count);
        for (int turn = 0; turn < count; turn++) {
            struct copy *copy = &copies[(first + turn) % count];
            if (copy->done) continue;
            run_slice(copy, cpu, limit);
            running -= copy->done;
        }
    }
}

static int find_word(char **words, int from, int end, const char *word) {
    while (from < end && strcmp(words[from], word) != 0) from++;
    return from;
}

int main(int argc, char **argv) {
    int dashes = find_word(argv, 1, argc, "--");
    if (dashes < 4 || dashes + 1 >= argc || strcmp(argv[2], "--copy") != 0)
        errx(EXIT_TOOL_FAILED,
             "usage: LIMIT_SECONDS [--copy FOLDER [NAME=VALUE]...]... -- PROGRAM [ARG]...");
    sched_getaffinity(0, sizeof all_cpus, &all_cpus);
    struct copy *copies = calloc((size_t)argc, sizeof *copies);
    if (!copies) err(EXIT_TOOL_FAILED, "calloc");
    int count = 0;
    for (int folder = 3; folder < dashes;) {
        int end = find_word(argv, folder + 1, dashes, "--copy");
        copies[count++] =
            start(argv[folder], argv + folder + 1, end - folder - 1, argv + dashes + 1);
        folder = end + 1;
    }
    take_turns(copies, count, strtod(argv[1], NULL));
    free(copies);
    return 0;
}
