/* Works out the first argument of a call whose frame has lost it, and whose code shows no copy.
 * On AArch64, since glibc 2.41, that is every call of libc's that can be cancelled. */
#pragma once

#include "arch/syscall.h"

/* For the calling thread. The result may only stand in for the real one. False if there is none. */
bool lost_argument_infer(long number, const long arguments[SYSCALL_ARGUMENTS], bool is_libcs,
                         long *first);
