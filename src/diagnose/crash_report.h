/* Logs what `minesweeper explain` would say of this process's core. */
#pragma once

#include <signal.h>
#include <stdbool.h>

/* False if there is no memory for the report's stack. */
bool crash_report_start(void);

/* Once, in the handler of a signal that is to end the process, with every signal blocked. The
 * thread may hold any lock, so this takes none of ours. */
void crash_report(const siginfo_t *information, const ucontext_t *context);
