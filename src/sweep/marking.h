/* The rounds of marking that each mode needs. */
#pragma once

#include "pacing/pacing.h"

/* Returns whether every root was covered, to the guarantee of the mode. Adds to the times of
 * scanning and of tracking. */
bool marking_run(bool program_waits, bool demanded, struct sweep_cost *cost);
