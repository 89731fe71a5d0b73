/* Hides from the program that a stop interrupted its system call, whichever code made the call.
 *
 * The stop's handler finds out which call it was. A wait that has no time to count is simply made
 * again. Any other call goes on in code of ours once the handler has returned, on the thread's own
 * stack, and its result is passed to the code that made it. That code is still libc's own, so
 * cancellation follows the rules of whichever glibc is in use. */
#pragma once

#include "arch/signal_frame.h"
#include "os/thread_state.h"

/* Before the first stop. */
void interruption_start(void);

/* In the stop's handler, as it ends. `arrived` is the time at which it began. */
void interruption_hide(ucontext_t *frame, uint64_t arrived);
/* As a handler of the program's returns: the call that it interrupted is to stay interrupted. */
void interruption_keep(ucontext_t *frame);

/* A wrapper tells what a signal frame cannot: when its call began, and for certain which it is. A
 * call that is not announced is timed from the first stop that interrupts it. The arguments are
 * those of the system call; the second matters only for a transfer.
 *
 * `outer` must be in the frame that calls libc. It keeps the call that this one is nested in, until
 * this one is withdrawn. `control_room` is for recvmsg, which overwrites msg_controllen. */
void interruption_announce(struct announced_call *outer, long number, long first_argument,
                           long second_argument, size_t control_room);
void interruption_withdraw(const struct announced_call *outer);
/* The thread jumps, perhaps out of the announced call. */
void interruption_abandon(void);
