/* Loops that keep moving a pointer. Each reveals the address in one place only, sets the flag, and
 * goes on until `moving_stops` is set. */
#pragma once

#include "../preload/support.h"

extern volatile int moving_stops __attribute__((visibility("hidden")));

typedef void holder(hidden address, volatile int *ready);
holder in_general_register;
/* In the upper half, which no call preserves. */
holder in_vector_register;
/* By turns in a register and in the lowest words of the stack that a signal's frame spares. */
holder at_stack_edge;

/* Downwards, against the scan, 513 slots at a time. The number of slots is a power of two. */
void through_table(hidden address, volatile int *ready, uintptr_t *table, size_t last_slot);

/* Skips the test if the processor cannot run these. */
void require_movers(void);
