/* The signal that stops a thread, and what it takes for the program not to notice it.
 *
 * It is the signal that glibc keeps for setuid. Through libc a program can neither block it nor
 * change its handler, so its own masks and handlers need no attention from us. */
#pragma once

#include <signal.h>

#include "arch/signal_frame.h"
#include "os/syscall.h"

#define STOP_SIGNAL (__SIGRTMIN + 1)

/* Runs in the stopped thread. Its registers are then in a signal frame, which sweeps scan. */
typedef void stop_handler(uint64_t token);

/* Call only once a second thread exists: until then glibc has not installed its own handler. */
bool stop_signal_install(stop_handler *handler);
/* Returns 0 or a negated error number. */
int stop_signal_send(int thread_id, uint64_t token);

/* The program's blocking calls are made with stoppable_syscall, which returns this in place of
 * EINTR when a stop was the cause. All signals are then blocked, so that the caller can wait again
 * without missing one, and `program_mask` is the mask to restore. */
enum { RESULT_STOPPED = -4000 };

/* `this_thread.stop_cut_call_short` is set by a stop that cut a call short while no signal of the
 * program's was pending. It serves calls that are made inside libc, and those that return a partial
 * count. Clear it before the call. */

/* A stop that lands just as a handler of the program's returns would look like the cause of that
 * handler's EINTR. So handlers return through code of ours, which marks the call as interrupted by
 * them. Only the action's restorer changes, and only if it lies in libc. Call this after an action
 * has been set. */
void stop_signal_watch_handler(int number, struct span libc);
/* Puts libc's restorer back in a copy of an action. */
void stop_signal_hide_restorer(struct sigaction *action);
