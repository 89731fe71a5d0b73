/* Makes a blocking system call for the program, and takes it up again, for the time that is left,
 * whenever a stop interrupts it. Results are the kernel's: a negated error number on failure. */
#pragma once

#include "os/syscall.h"

/* Whether the kernel fails this call with EINTR even for a handler that has SA_RESTART. */
bool is_resumable_wait(long number);
long resumed_wait(long number, const long arguments[SYSCALL_ARGUMENTS]);

/* Reads, writes, accepts and connects. A stop makes these fail on a socket with a timeout, and
 * makes one that has moved some of its data return early. */
bool is_resumable_transfer(long number);
long resumed_transfer(long number, const long arguments[SYSCALL_ARGUMENTS]);

/* For use after RESULT_STOPPED: waits for the events, or for nothing if the descriptor is
 * negative, under the program's mask. A NULL timeout is for ever. */
struct timespec;
long wait_under_mask(int descriptor, short events, const struct timespec *timeout, uint64_t mask);
