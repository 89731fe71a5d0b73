/* System calls made without libc. A failure is returned as a negative error number. */
#pragma once

#include <sys/syscall.h>

long call_without_libc(long number, long first, long second, long third);

/* Polls nothing for this long. Fails with -1 if a value that the kernel preserves has changed. */
long poll_without_libc(long milliseconds);
