/* Works out the first argument of a call whose frame has lost it, and whose code shows no copy.
 * On AArch64, since glibc 2.41, that is every call of libc's that can be cancelled. */
#pragma once

#include "os/thread_state.h"
#include "stop/resumed.h"

/* Room for libc's frames below a wrapper's, and less than any signal frame. */
#define MOST_LIBC_STACK_BYTES ((size_t)896)

/* In the stop's handler: false if there is no hope. */
bool lost_argument_is_worth_seeking(long number, const long arguments[SYSCALL_ARGUMENTS],
                                    uintptr_t code);

/* In the diverted thread, since this takes more room than a signal stack may have. Fills in the
 * argument, or one that can stand in for it. False if there is none. */
bool lost_argument_recover(const struct diversion *diversion, struct interrupted_call *call);
