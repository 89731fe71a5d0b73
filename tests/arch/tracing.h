#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* For a traced thread that is stopped on entry to a system call: the call is not made, and returns
 * this. Sets errno if it fails. */
bool skip_traced_call(pid_t thread, long result);
