/* Calls that change what a thread may do, or that need the process to have a single thread. We end
 * our threads around them, so that none keeps a right that the program gave up, or makes the call
 * fail. */
#pragma once

#include "os/syscall.h"

bool changes_privileges(long number, const long arguments[SYSCALL_ARGUMENTS]);
/* Makes such a call, with the result and errno of syscall(2). */
long call_changing_privileges(long number, const long arguments[SYSCALL_ARGUMENTS]);
