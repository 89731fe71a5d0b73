/* The ready blocks of all slabs: threads take them, and sweeps add them. Call inside the gate. */
#pragma once

#include "heap/slab.h"

/* Returns one live block, and moves at most `more` others to the bin, which is empty.
 * NO_OFFSET if no slab can serve the class. Only with `more` at zero does it turn to slabs whose
 * ready blocks all share their words with other threads' bins. */
heap_offset pool_take(unsigned size_class, struct cache_bin *bin, size_t more);
/* Adds a slab from the backend, or a sparse or inherited one. False if out of memory. */
bool pool_grow(unsigned size_class);

/* Makes the blocks of the bin's current word ready again. Returns their bytes. */
size_t pool_put_back(struct cache_bin *bin);
/* Makes quarantined blocks ready, given a bitmap of them. Returns their bytes. */
size_t pool_release(struct slab *slab, const uint64_t *blocks);

/* Takes note of the shards that have taken nothing since the last call. */
void pool_find_idle_shards(void);
