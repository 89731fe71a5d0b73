/* Plants the only pointer to a freed block, and reports what becomes of the block. A scenario's
 * first two arguments are keep|drop and a number of sweeps. "drop" overwrites the pointer, and
 * changes nothing else: the control. */
#pragma once

#include "preload/support.h"

/* The arguments that follow those two. */
#define SCENARIO_ARGUMENTS (arguments + 2)

void plant_pointer(void *place);
/* Prints "reissued" as soon as the block is, or "withheld" after the last sweep. Every sweep must
 * be complete. `before_sweep` may be NULL. */
void report_verdict(void (*before_sweep)(void));
void report_verdict_in_child(void (*before_first_sweep)(void));
/* Shows that the scenario did not lose the pointer. It leaves a stray copy, so it comes last. */
void check_still_planted(const void *place);
