/* The part of an interrupted system call that its result has replaced in the signal frame: the
 * number on x86-64, and the first argument on AArch64. It is read from the code that leads up to
 * the call.
 *
 * Only for a frame that follows a system call. `would_fault` is asked about each page of code. */
#pragma once

#include <ucontext.h>

#include "base/compiler.h"

enum { UNKNOWN_SYSCALL = -1 };

long syscall_site_number(const ucontext_t *frame, struct span libc,
                         bool (*would_fault)(uintptr_t page));
/* False if it is not known. `function` is the code around the call, or empty. */
bool syscall_site_first_argument(const ucontext_t *frame, struct span function,
                                 bool (*would_fault)(uintptr_t page), long *argument);
