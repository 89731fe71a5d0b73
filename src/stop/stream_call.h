/* Finds the descriptor of a read or a write that stdio made, for a frame that has lost it. Since
 * glibc 2.41 no register keeps a copy. But the thread entered stdio through a stub of ours, which
 * saved the stream among the arguments, and the call's buffer shows whether it is that stream's. */
#pragma once

#include "arch/syscall.h"

/* For the calling thread. False if it is not known. */
bool stream_call_descriptor(long number, const long arguments[SYSCALL_ARGUMENTS], long *descriptor);
