/* Runs a program under ptrace and makes system calls of its fail. The library makes its calls
 * itself, so they cannot be interposed, and it behaves differently under a seccomp filter. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct call {
    pid_t thread;
    uint64_t number, arguments[2], address;
};

/* Returns the errno that the call is to fail with, or 0 to let it through. */
typedef int judge(const struct call *call);

/* Follows every thread, and returns the wait status. Exits with 77 if ptrace is refused. */
int trace(char **command, const char *preload, judge *verdict);
bool is_from_loader(const struct call *call);
