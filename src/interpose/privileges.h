/* Calls that change what a thread may do, or that need the process to have only one. We retire our
 * threads around them: none keeps a right that the program gave up, and none is in the way. */
#pragma once

#include "os/syscall.h"

bool changes_privileges(long number, const long arguments[SYSCALL_ARGUMENTS]);
/* Makes such a call, with the result and errno of syscall(2). */
long call_changing_privileges(long number, const long arguments[SYSCALL_ARGUMENTS]);
