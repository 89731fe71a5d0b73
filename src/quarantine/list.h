/* The global list: blocks that have been freed and flushed, and that no sweep has yet seen.
 * It has a part for each shard. With several threads, a part adds its bytes to the backlog and the
 * counters a step at a time.
 *
 * Ordering: a thread erases a block before it adds it here under a part's lock, and the lock-in
 * takes that lock. The sweep releases the block under its shard's lock or jemalloc's, and the next
 * owner takes that one. So the zeroing happens before the block is reissued, with no fence. */
#pragma once

#include "heap/batch.h"

/* All but the last two are called inside the gate. */

struct listing {
    bool leaves_batch; /* Its blocks were copied, so it is still the caller's. */
    bool changed_backlog;
};

struct listing quarantine_add(struct batch *batch, size_t mapped_bytes, size_t unmapped_bytes);
/* Needs no memory, and is slower to lock in. */
void quarantine_add_without_batch(heap_offset block, size_t mapped_bytes, size_t unmapped_bytes);

/* Brings the backlog and the counters up to date with this thread's part, or with all parts.
 * The first returns whether the backlog has grown. */
bool quarantine_publish_own(void);
void quarantine_publish_all(void);

/* Makes every listed block a candidate of the sweep that is beginning. */
void quarantine_lock_in(void);

/* In a fork child, with the gate closed. The parent's freed blocks take none of the child's memory,
 * so they wait for a sweep that the child's own frees bring about. */
void quarantine_discount_inherited(void);

void quarantine_end_sweep(void);

/* What has been freed since the last sweep began. */
struct quarantine_backlog {
    size_t mapped_bytes; /* With the batches that list them. */
    size_t unmapped_bytes, unmapped_blocks;
    size_t in_sweep_bytes; /* The mapped backlog of the sweep that is running, if one is. */
};

struct quarantine_backlog quarantine_backlog(void);
