/* What the machine affords a sweep, and what the trigger needs to know about the process.
 * For the thread that holds the cycle's lock. */
#pragma once

#include "sweep/roots.h"

void surroundings_review(const struct roots *roots);

/* How many threads should share this much work. While the program runs, it keeps a CPU. */
unsigned surroundings_workers(size_t bytes, bool program_waits);
