#include "heap/pool.h"

#include <string.h>

#include "heap/backend.h"
#include "heap/size_class.h"
#include "os/cpu.h"
#include "os/lock.h"

#define MOST_BATCH_BYTES (16 * KIB)

static struct queue {
    _Alignas(CACHE_LINE_BYTES) struct lock lock;
    struct batch *first, *last;
} queues[CLASS_COUNT];

size_t pool_batch_blocks(unsigned size_class) {
    return smaller(BATCH_BLOCKS, MOST_BATCH_BYTES / class_sizes[size_class]);
}

void pool_add(unsigned size_class, struct batch *batch) {
    struct queue *queue = &queues[size_class];
    batch->next = NULL;
    lock_acquire(&queue->lock);
    *(queue->first == NULL ? &queue->first : &queue->last->next) = batch;
    queue->last = batch;
    lock_release(&queue->lock);
}

static struct batch *take_waiting(unsigned size_class) {
    struct queue *queue = &queues[size_class];
    lock_acquire(&queue->lock);
    struct batch *batch = queue->first;
    if (batch != NULL) queue->first = batch->next;
    lock_release(&queue->lock);
    return batch;
}

static NOINLINE struct batch *take_from_backend(unsigned size_class) {
    heap_offset blocks[MOST_SLAB_BLOCKS];
    size_t per_batch = pool_batch_blocks(size_class);
    size_t count = backend_take_small(size_class, per_batch, blocks);
    /* Only the page where a block starts is ever asked for its class. */
    for (size_t i = 0; i < count; i++)
        store_relaxed(&heap.page_class[blocks[i] / PAGE_BYTES], (uint8_t)size_class);

    struct batch *first = NULL;
    for (size_t placed = 0; placed < count;) {
        struct batch *batch = batch_new();
        if (batch == NULL) {
            backend_return_small(size_class, blocks + placed, count - placed);
            break;
        }
        batch->count = smaller(per_batch, count - placed);
        memcpy(batch->blocks, blocks + placed, batch->count * sizeof *blocks);
        placed += batch->count;
        if (first == NULL)
            first = batch;
        else
            pool_add(size_class, batch);
    }
    cpu_scrub_stack();
    return first;
}

struct batch *pool_take(unsigned size_class) {
    struct batch *batch = take_waiting(size_class);
    return batch != NULL ? batch : take_from_backend(size_class);
}

void pool_drain(void) {
    for (unsigned size_class = FIRST_CLASS; size_class < CLASS_COUNT; size_class++) {
        for (struct batch *batch; (batch = take_waiting(size_class)) != NULL; batch_delete(batch))
            backend_return_small(size_class, batch->blocks, batch->count);
    }
}
