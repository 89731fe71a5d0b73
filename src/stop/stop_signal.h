/* The signal that stops a thread, and what it takes for the program not to notice it.
 *
 * It is the signal that glibc keeps for setuid. Through libc a program can neither block it nor
 * change its handler, so its own masks and handlers need no attention from us. */
#pragma once

#include <signal.h>

#include "arch/signal_frame.h"
#include "os/syscall.h"

#define STOP_SIGNAL (__SIGRTMIN + 1)
#define STOP_SIGNAL_BIT (UINT64_C(1) << (STOP_SIGNAL - 1))

/* Runs in the stopped thread. Its registers are then in a signal frame, which sweeps scan. */
typedef void stop_handler(uint64_t token, const ucontext_t *context);

/* Call only once a second thread exists: until then glibc has not installed its own handler. */
bool stop_signal_install(stop_handler *handler);
/* Returns 0 or a negated error number. */
int stop_signal_send(int thread_id, uint64_t token);

/* A stop that lands just as a handler of the program's returns would look like the cause of that
 * handler's EINTR. So handlers return through code of ours, which marks the call as interrupted by
 * them. Only the action's restorer changes, and only if it is libc's choice. Call this after an
 * action has been set. */
void stop_signal_watch_handler(int number, struct span libc);
/* Puts libc's restorer back in a copy of an action. */
void stop_signal_hide_restorer(struct sigaction *action);
