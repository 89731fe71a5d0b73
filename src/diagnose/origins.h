/* Records where chosen blocks are allocated and freed. A record lasts until its block is released,
 * so it is never taken for that of a later block at the same address. */
#pragma once

#include "inspect/records.h"

/* For the thread that owns the block, in the call that the program made. */
void origins_note_allocation(heap_offset block);
void origins_note_free(heap_offset block);

bool origins_have_any_near(heap_offset block);

/* False if the block certainly has no record. It takes no lock. */
static inline bool origins_may_have(heap_offset block) {
    return unlikely(origins_are_on()) && origins_have_any_near(block);
}

/* Both for a sweep, between marking and release. */
void origins_copy_to_poison_history(void);
void origins_forget_unmarked(void);
