/* Under dangling=poison, redirects the pointers to a candidate, if every one of them can be.
 *
 * That is done while no thread of the program can run. Otherwise a thread could load a pointer just
 * before its last copy in memory was replaced, and no later sweep would see it; or compare a
 * pointer that was replaced with one that was not yet. The block is marked all the same, so it is a
 * later sweep, which finds no pointer, that releases it.
 *
 * All but poison_note are for the sweeping thread. */
#pragma once

#include "space/poisoned.h"

/* Maps the mirror, inaccessible, so that nothing else comes to lie there. Where mappings count
 * against a limit it stays unmapped, as the heap's own holes do. With the update lock held. */
void poison_reserve(void);
struct span poison_reserved_span(void);

void poison_begin(void);
/* In place of marking the target, on any worker. A mark from elsewhere keeps a block's pointers as
 * they are. */
void poison_note(uintptr_t location, heap_offset target);
/* Once every pointer has been noted, and before the program runs again. */
void poison_replace(void);
/* Marks the targets of all that was noted. */
void poison_end(void);

/* NULL until a block has been remembered. */
struct poison_history *poison_history(void);
