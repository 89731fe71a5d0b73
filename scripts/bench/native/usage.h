/* The record that lockstep and watch keep of a measured program. One line an event:
 *
 *   rss SECONDS KIB
 *   exit WAIT_STATUS WALL_SECONDS CPU_SECONDS PEAK_KIB
 */
#ifndef BENCH_USAGE_H
#define BENCH_USAGE_H

#include <stdio.h>
#include <sys/resource.h>
#include <sys/types.h>

enum { EXIT_TOOL_FAILED = 125, EXIT_CANNOT_RUN = 127 };

double now_seconds(void);

/* 0 once the process has gone. */
long resident_kib(pid_t pid);

/* A descriptor that becomes readable when the child exits. */
int open_exit_notice(pid_t child);

/* fork(), with a child that dies with its parent. */
pid_t fork_tied(void);

/* Each setting is NAME=VALUE. */
_Noreturn void exec_with(char **settings, int setting_count, char **command);

FILE *open_record(const char *path);
void record_rss(FILE *record, double seconds, long kib);

/* Closes the record. */
void record_exit(FILE *record, int status, double wall, const struct rusage *usage);

#endif
