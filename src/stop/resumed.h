/* Takes up a system call that a stop interrupted, for the time or the bytes that are left, and
 * again after each later stop. Results are the kernel's: a negated error number on failure.
 *
 * Each resume_ function starts with all signals blocked, so that none is missed before it waits
 * again, and leaves its caller to restore the program's mask. */
#pragma once

#include <time.h>

#include "os/syscall.h"

#define FOR_EVER UINT64_MAX
#define UNKNOWN_CONTROL_ROOM SIZE_MAX

struct interrupted_call {
    long number, arguments[SYSCALL_ARGUMENTS];
    long result; /* -EINTR, or how much was done. */
    uint64_t began, interrupted, program_mask;
    size_t control_room; /* What recvmsg's msg_controllen was before the call. */
};

/* Whether the kernel fails this call with EINTR even for a handler that has SA_RESTART. */
bool is_resumable_wait(long number);
/* Whether this is such a wait, with neither a relative timeout nor a signal mask of its own. */
bool wait_can_start_afresh(long number, const long arguments[SYSCALL_ARGUMENTS]);
/* May return CALL_AGAIN for such a wait. */
long resume_wait(const struct interrupted_call *call);

/* Reads, writes, accepts and connects. A stop makes these fail on a socket with a timeout, and
 * makes one that has moved some of its data return early. */
bool is_resumable_transfer(long number);
long resume_transfer(const struct interrupted_call *call);

/* io_uring_enter. */
long resume_ring_wait(const struct interrupted_call *call);

/* What those three share. */

/* FOR_EVER if that is too far off to matter. */
uint64_t deadline_after(uint64_t start, struct timespec timeout);
struct timespec time_until(uint64_t deadline);
/* Waits for the events, or for nothing if the descriptor is negative, under the program's mask.
 * Returns those that came, zero on a timeout, or an error. No stop affects that. */
long wait_under_mask(int descriptor, short events, uint64_t deadline, uint64_t mask);
