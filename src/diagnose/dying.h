/* The last moments of a process that has crashed. Without us it would be gone already, so its other
 * threads must do no more, and nothing that goes wrong may keep it alive. */
#pragma once

#include <signal.h>

#include "base/compiler.h"

/* In the handler of that signal, off the alternate signal stack. Halts the other threads for good,
 * wherever they are, if /proc lists them. */
void dying_begin(int number);
/* For a thread that has crashed too: it counts as halted. */
void dying_stand_still(uint64_t duration_ns);

/* After dying_begin: runs a step that may meet corrupt memory, and returns false if it faulted or
 * aborted. */
bool dying_try(void (*step)(void));

/* The signal then ends the process as its handler returns, with the same registers and information.
 */
void dying_finish(const siginfo_t *information, ucontext_t *context);
