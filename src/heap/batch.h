/* Arrays of blocks: the unit in which threads and sweeps exchange them, so that no list is ever
 * threaded through the program's memory. Call inside the gate. */
#pragma once

#include "heap/layout.h"

enum { BATCH_BLOCKS = 125 };

struct batch {
    struct batch *next;
    size_t count;
    /* One spare, so that malloc may look ahead. */
    heap_offset blocks[BATCH_BLOCKS + 1];
};

/* An empty batch, or NULL if out of memory. */
struct batch *batch_new(void);
void batch_delete(struct batch *batch);
