/* What the machine affords a sweep, and what the trigger needs to know about the process.
 * For the thread that holds the cycle's lock. */
#pragma once

#include "sweep/roots.h"

void surroundings_review_limits(void);
void surroundings_note_roots(const struct roots *roots);
/* Passes what has been learnt to the trigger. */
void surroundings_publish(void);

/* How many threads should share this much work. While the program runs, it keeps a CPU. */
unsigned surroundings_workers(size_t bytes, bool program_waits);
