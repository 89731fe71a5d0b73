/* How a program thread waits for a sweep, so that no priority can starve it.
 *
 * A waiter reads the progress, checks its own condition, and then waits for the progress to change.
 * The function that loops must keep the program's registers on its stack throughout, with
 * __builtin_unwind_init: a waiter wakes and works while the sweep is marking. */
#pragma once

#include "base/compiler.h"

uint32_t waiting_progress(void);
/* Call whenever a waiter may have reason to stop waiting. */
void waiting_announce_progress(void);

/* Helps with the sweep if it can, and otherwise sleeps. It may return early. */
void waiting_help_or_sleep(uint32_t progress);

void waiting_reset_in_child(void);
