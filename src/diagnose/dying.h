/* The last moments of a process that has crashed. Without us it would be gone already, so its other
 * threads must do no more, and nothing that goes wrong may keep it alive. */
#pragma once

#include <signal.h>

#include "base/compiler.h"

/* libc's own sigaction, if the sandbox allows it. Call it once before any crash. */
bool dying_set_action(int number, const struct sigaction *action, struct sigaction *previous);

/* Halts the other threads for good, wherever they are. It needs /proc. Returns whether there were
 * any. */
bool dying_halt_others(void);
/* For a thread that has crashed too: it counts as halted. */
void dying_stand_still(uint64_t duration_ns);

/* Runs a step that may read corrupt memory, and returns false if it faulted. Steps can nest. Not on
 * the alternate signal stack. */
bool dying_try(void (*step)(void));

/* In the signal's handler: the signal then ends the process as the handler returns, with the same
 * registers and information. */
void dying_finish(int number, const siginfo_t *information, ucontext_t *context);
