#include "usage.h"

#include <err.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

double now_seconds(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

long resident_kib(pid_t pid) {
    char text[128];
    snprintf(text, sizeof text, "/proc/%d/statm", pid);
    FILE *statm = fopen(text, "re");
    if (!statm) return 0;
    const char *resident = fgets(text, sizeof text, statm) ? strchr(text, ' ') : NULL;
    fclose(statm);
    return resident ? strtol(resident, NULL, 10) * (getpagesize() / 1024) : 0;
}

int open_exit_notice(pid_t child) {
    int notice = (int)syscall(SYS_pidfd_open, child, 0);
    if (notice < 0) err(EXIT_TOOL_FAILED, "pidfd_open (Linux 5.3 or later is needed)");
    return notice;
}

void exec_with(char **settings, int setting_count, char **command) {
    for (int i = 0; i < setting_count; i++) putenv(settings[i]);
    execvp(command[0], command);
    warn("cannot run %s", command[0]);
    _exit(EXIT_CANNOT_RUN);
}

pid_t fork_tied(void) {
    pid_t child = fork();
    if (child < 0) err(EXIT_TOOL_FAILED, "fork");
    if (child == 0) prctl(PR_SET_PDEATHSIG, SIGKILL);
    return child;
}

FILE *open_record(const char *path) {
    FILE *record = fopen(path, "we");
    if (!record) err(EXIT_TOOL_FAILED, "cannot write %s", path);
    return record;
}

void record_rss(FILE *record, double seconds, long kib) {
    if (kib > 0) fprintf(record, "rss %.4f %ld\n", seconds, kib);
}

static double seconds_of(struct timeval time) {
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

void record_exit(FILE *record, int status, double wall, const struct rusage *usage) {
    double cpu = seconds_of(usage->ru_utime) + seconds_of(usage->ru_stime);
    fprintf(record, "exit %d %.6f %.6f %ld\n", status, wall, cpu, usage->ru_maxrss);
    if (fclose(record) != 0) err(EXIT_TOOL_FAILED, "cannot write the record");
}
