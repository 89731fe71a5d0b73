/* Physical pages on their way from a freed large block to a new one. The freed block's addresses
 * stay in the quarantine; only its pages, zeroed, move on. That saves a fault for each.
 * Call inside the gate. */
#pragma once

#include "heap/layout.h"

/* Every freed large block passes through one of these first. The first may take its pages. */
void spares_collect(heap_offset block, size_t bytes);
void spares_forget(heap_offset block);

/* May put zeroed pages under a block that is open and not yet live. Returns false if that went
 * wrong, and the block must be opened again. */
bool spares_supply(heap_offset block, size_t bytes);

/* Whether this mapping is one of ours. For any thread, in the gate or not. */
bool spares_own(struct span mapping);

/* After each sweep: sets how much to keep, from how much has been asked for lately. */
void spares_review(void);
void spares_drop(void);
