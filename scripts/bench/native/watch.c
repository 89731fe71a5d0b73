/* Run one command and record what it and its descendants use.
 *
 *   watch RECORD [NAME=VALUE]... -- PROGRAM [ARG]...
 *
 * The settings reach the program alone. It keeps our standard streams, and we exit as it did.
 */
#include "usage.h"

#include <dirent.h>
#include <err.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* The interval is a fixed share of the time so far, so that short and long runs both get enough
 * samples and neither gets too many. */
enum { SHORTEST_INTERVAL_MS = 5, LONGEST_INTERVAL_MS = 250, INTERVAL_MS_PER_SECOND = 20 };
enum { MOST_PROCESSES = 4096, STATUS_OF_SIGNAL = 128 };

struct family {
    pid_t members[MOST_PROCESSES];
    int count;
    long newest_pid;
};

/* The number that stands `skip` characters after the last `mark` in a one-line file, or 0. */
static long number_after(const char *path, char mark, size_t skip) {
    char line[1024];
    FILE *file = fopen(path, "re");
    if (!file) return 0;
    const char *found = fgets(line, sizeof line, file) ? strrchr(line, mark) : NULL;
    fclose(file);
    return found && strlen(found) > skip ? strtol(found + skip, NULL, 10) : 0;
}

static pid_t parent_of(pid_t pid) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    return (pid_t)number_after(path, ')', strlen(") S "));
}

static bool is_descendant(pid_t pid) {
    pid_t self = getpid();
    do pid = parent_of(pid);
    while (pid > 0 && pid != self);
    return pid == self;
}

/* Reading all of /proc is dear, so it waits until some process or thread has been created. */
static void refresh(struct family *family) {
    long newest_pid = number_after("/proc/loadavg", ' ', 1);
    if (newest_pid != 0 && newest_pid == family->newest_pid) return;
    family->newest_pid = newest_pid;
    family->count = 0;
    DIR *processes = opendir("/proc");
    if (!processes) err(EXIT_TOOL_FAILED, "cannot read /proc");
    for (struct dirent *entry; family->count < MOST_PROCESSES && (entry = readdir(processes));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid > 0 && is_descendant(pid)) family->members[family->count++] = pid;
    }
    closedir(processes);
}

static long family_kib(struct family *family) {
    refresh(family);
    long kib = 0;
    for (int i = 0; i < family->count; i++) kib += resident_kib(family->members[i]);
    return kib;
}

static int interval_ms(double elapsed) {
    double interval = elapsed * INTERVAL_MS_PER_SECOND;
    if (interval < SHORTEST_INTERVAL_MS) return SHORTEST_INTERVAL_MS;
    return interval > LONGEST_INTERVAL_MS ? LONGEST_INTERVAL_MS : (int)interval;
}

int main(int argc, char **argv) {
    int dashes = 2;
    while (dashes < argc && strcmp(argv[dashes], "--") != 0) dashes++;
    if (dashes + 1 >= argc)
        errx(EXIT_TOOL_FAILED, "usage: RECORD [NAME=VALUE]... -- PROGRAM [ARG]...");
    FILE *record = open_record(argv[1]);
    /* Orphans stay in the family. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);

    double began = now_seconds();
    pid_t child = fork_tied();
    if (child == 0) exec_with(argv + 2, dashes - 2, argv + dashes + 1);
    static struct family family = {.count = 1};
    family.members[0] = child;
    family.newest_pid = child;
    struct pollfd exit_notice = {.fd = open_exit_notice(child), .events = POLLIN};
    while (poll(&exit_notice, 1, interval_ms(now_seconds() - began)) <= 0)
        record_rss(record, now_seconds() - began, family_kib(&family));

    int status = 0;
    struct rusage usage;
    if (wait4(child, &status, 0, &usage) < 0) err(EXIT_TOOL_FAILED, "wait4");
    record_exit(record, status, now_seconds() - began, &usage);
    return WIFEXITED(status) ? WEXITSTATUS(status) : STATUS_OF_SIGNAL + WTERMSIG(status);
}
