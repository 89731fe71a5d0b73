/* How much memory the process really has. What it shares with others counts for less: a sweep has
 * to read all of it, but each sharer keeps a quarantine of its own. */
#pragma once

#include "base/compiler.h"

struct footprint {
    size_t root_bytes;     /* Scanned outside the heap. */
    size_t resident_bytes; /* Without freed blocks. The heap in use, until it is measured. */
};

/* For any thread. Until a sweep has measured, `may_measure` lets this call do it. */
struct footprint footprint_get(bool may_measure);
/* For any thread, before the heap grows. */
void footprint_note_growth(void);

/* For the thread that holds the cycle's lock. */
void footprint_measure(void);
/* What a whole round of marking covered. */
void footprint_note_roots(size_t heap_bytes, size_t private_bytes, size_t shared_bytes);

void footprint_reset_in_child(void);
