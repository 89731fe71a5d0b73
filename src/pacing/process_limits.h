/* What the machine affords a sweep, and what the trigger needs to know about the process.
 * For the thread that holds the cycle's lock. */
#pragma once

#include "sweep/roots.h"

void surroundings_review_limits(void);
void surroundings_note_roots(const struct roots *roots);
struct sweep_cost {
    size_t freed_bytes;            /* Since the sweep before, and still mapped. */
    uint64_t marking_ns, whole_ns; /* CPU time of the sweeping thread. */
};

void surroundings_note_cost(struct sweep_cost cost);
/* Passes what has been learnt to the trigger. */
void surroundings_publish(void);

/* How many threads should share this much work. While the program runs, it keeps a CPU. */
unsigned surroundings_workers(size_t bytes, bool program_waits);
