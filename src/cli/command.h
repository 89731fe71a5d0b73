/* The subcommands, and what they share. Each gets the arguments from its own name on. */
#pragma once

#include <getopt.h>
#include <stdio.h>

#include "base/compiler.h"

enum { EXIT_USAGE = 2 };

int command_run(int count, char **arguments);
int command_status(int count, char **arguments);
int command_pins(int count, char **arguments);
int command_explain(int count, char **arguments);
int command_doctor(int count, char **arguments);

/* The exit status of a failure. `run` sets its own, to tell it from the program's. */
extern int failure_status;

/* Like sprintf. The result is never freed: the command is short-lived. */
__attribute__((format(printf, 1, 2), returns_nonnull)) char *format(const char *pattern, ...);
__attribute__((returns_nonnull)) void *zeroed_array(size_t count, size_t size);
/* For an array that has only ever grown through here: returns it with room for one more. */
__attribute__((returns_nonnull)) void *grown_array(void *array, size_t count, size_t size);
#define APPEND(array, count, item)                                                                 \
    ((array) = grown_array(array, count, sizeof *(array)), (array)[(count)++] = (item))

/* Returns `text` itself if it does not end so. */
const char *without_ending(const char *text, const char *ending);
/* A copy with control characters escaped, for names that others chose. */
char *printable(const char *foreign);

__attribute__((format(printf, 1, 2))) void warn_user(const char *pattern, ...);
__attribute__((format(printf, 2, 3))) _Noreturn void fail(int status, const char *pattern, ...);

/* Zero if the text is not a process ID. */
int parse_process_id(const char *text);
bool is_denial(int error);
/* The error is an error number, or ENODATA for a process that has no memory. */
_Noreturn void fail_to_read_process(int id, int error);

/* Returns the status, unless the output could not be written. */
int finish_output(int status);

/* getopt_long, which also serves --help and rejects what it does not know. */
int next_option(int count, char **arguments, const char *letters, const struct option *names,
                const char *help);

/* For reading settings whose mistakes are reported elsewhere. */
void pass_over_option(const char *problem, void *context);
void pass_over_line(const char *problem, unsigned line, void *context);
