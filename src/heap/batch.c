#include "heap/batch.h"

#include "backend/backend.h"
#include "os/lock.h"

enum { BATCHES_PER_GROWTH = 512 };

_Static_assert(BATCHES_PER_GROWTH * sizeof(struct batch) % PAGE_BYTES == 0, "whole pages");

static struct lock lock;
static struct batch *unused, *untouched, *untouched_end;

static union scratch {
    union scratch *next;
    heap_offset blocks[MOST_SLAB_BLOCKS];
} first_scratch, *unused_scratch = &first_scratch;

struct batch *batch_new(void) {
    lock_acquire(&lock);
    struct batch *batch = unused;
    if (batch != NULL) {
        unused = batch->next;
    } else {
        if (untouched == untouched_end) {
            untouched = layout_extend_store(STORE_BATCHES, BATCHES_PER_GROWTH * sizeof *batch);
            untouched_end = untouched != NULL ? untouched + BATCHES_PER_GROWTH : NULL;
        }
        if (untouched != NULL) batch = untouched++;
    }
    lock_release(&lock);
    if (batch != NULL) {
        batch->next = NULL;
        batch->count = 0;
    }
    return batch;
}

void batch_delete(struct batch *batch) {
    lock_acquire(&lock);
    batch->next = unused;
    unused = batch;
    lock_release(&lock);
}

heap_offset *batch_borrow_scratch(void) {
    lock_acquire(&lock);
    union scratch *scratch = unused_scratch;
    if (scratch != NULL) unused_scratch = scratch->next;
    lock_release(&lock);
    return scratch != NULL ? scratch->blocks : layout_extend_store(STORE_BATCHES, sizeof *scratch);
}

void batch_return_scratch(heap_offset *blocks) {
    union scratch *scratch = (union scratch *)blocks;
    lock_acquire(&lock);
    scratch->next = unused_scratch;
    unused_scratch = scratch;
    lock_release(&lock);
}
