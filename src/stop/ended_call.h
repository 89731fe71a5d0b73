/* A system call whose result must stand, such as the EINTR that a handler of the program's caused.
 * A stop that lands before the thread's next instruction finds what looks like a call that it has
 * cut short itself. Where the frame has no room for a mark, the thread keeps a note instead.
 *
 * A later call from the same place can look the same too. So a note counts only until the thread
 * next announces a call, or sleeps. */
#pragma once

#include <ucontext.h>

#include "os/thread_state.h"

/* Call just before returning to that place through a signal frame: it blocks every signal. */
void ended_call_note(uintptr_t code, uintptr_t stack, long result);

/* The thread is about to make a new call. */
static inline void ended_call_forget(void) {
    this_thread.ended_call.code = 0;
}

/* In the stop's handler, before it sleeps: whether the thread is at the noted call. If so, renew
 * the note after sleeping. */
bool ended_call_is_still_noted(const ucontext_t *frame);
void ended_call_renew_note(void);
