/* The global list: blocks that have been freed and flushed, and that no sweep has yet seen. */
#pragma once

#include "heap/batch.h"

/* Inside the gate. Returns the batch, emptied, if its blocks were copied; else keeps it. */
struct batch *quarantine_add(struct batch *batch, size_t mapped_bytes, size_t unmapped_bytes);

/* Inside the gate. Makes every listed block a candidate of the sweep that is beginning.
 * Returns the mapped bytes among them. */
size_t quarantine_lock_in(void);
void quarantine_end_sweep(void);

/* What has been freed since the last sweep began. */
struct quarantine_backlog {
    size_t mapped_bytes; /* With the batches that list them. */
    size_t unmapped_bytes;
    size_t in_sweep_bytes; /* The mapped backlog of the sweep that is running, if one is. */
};

struct quarantine_backlog quarantine_backlog(void);
