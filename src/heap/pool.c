#include "heap/pool.h"

#include "arch/cpu.h"
#include "backend/backend.h"
#include "os/lock.h"
#include "space/size_class.h"

#define MOST_BATCH_BYTES (16 * KIB)

static struct queue {
    _Alignas(CACHE_LINE_BYTES) struct lock lock;
    struct batch *_Atomic first, *last;
    size_t batches_taken;
} queues[CLASS_COUNT];

static _Alignas(CACHE_LINE_BYTES) _Atomic size_t ready_bytes, taken_bytes, demand_bytes;

size_t pool_batch_blocks(unsigned size_class) {
    return smaller(BATCH_BLOCKS, MOST_BATCH_BYTES / class_sizes[size_class]);
}

bool pool_is_empty(unsigned size_class) {
    return load_relaxed(&queues[size_class].first) == NULL;
}

size_t pool_ready_bytes(void) {
    return load_relaxed(&ready_bytes);
}

size_t pool_taken_bytes(void) {
    return load_relaxed(&taken_bytes);
}

size_t pool_demand_bytes(void) {
    return load_relaxed(&demand_bytes);
}

void pool_note_demand(size_t bytes) {
    demand_bytes += bytes;
}

void pool_add(unsigned size_class, struct batch *batch) {
    struct queue *queue = &queues[size_class];
    batch->next = NULL;
    ready_bytes += batch->count * class_sizes[size_class];
    lock_acquire(&queue->lock);
    if (pool_is_empty(size_class))
        store_relaxed(&queue->first, batch);
    else
        queue->last->next = batch;
    queue->last = batch;
    lock_release(&queue->lock);
}

static struct batch *take_waiting(unsigned size_class) {
    struct queue *queue = &queues[size_class];
    lock_acquire(&queue->lock);
    queue->batches_taken++;
    struct batch *batch = load_relaxed(&queue->first);
    if (batch != NULL) {
        store_relaxed(&queue->first, batch->next);
        __builtin_prefetch(batch->next);
    }
    lock_release(&queue->lock);
    if (batch == NULL) return NULL;
    batch_prefetch(batch);
    taken_bytes += batch->count * class_sizes[size_class];
    ready_bytes -= batch->count * class_sizes[size_class];
    return batch;
}

static NOINLINE struct batch *take_from_backend(unsigned size_class) {
    heap_offset *blocks = batch_borrow_scratch();
    if (blocks == NULL) return NULL;
    size_t per_batch = pool_batch_blocks(size_class);
    size_t count = backend_take_small(size_class, per_batch, blocks);
    pool_note_demand(count * class_sizes[size_class]);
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
        while (placed < count && batch->count < per_batch && batch_add(batch, blocks[placed]))
            placed++;
        if (first == NULL)
            first = batch;
        else
            pool_add(size_class, batch);
    }
    batch_return_scratch(blocks);
    cpu_scrub_stack();
    return first;
}

struct batch *pool_take(unsigned size_class) {
    struct batch *batch = take_waiting(size_class);
    return batch != NULL ? batch : take_from_backend(size_class);
}

void pool_return(unsigned size_class, struct batch *batch) {
    heap_offset blocks[BATCH_BLOCKS];
    for (size_t i = 0; i < batch->count; i++) blocks[i] = batch_block(batch, i);
    backend_return_small(size_class, blocks, batch->count);
    batch_delete(batch);
}

/* Cuts the queue short, and returns what was cut off. */
static struct batch *take_surplus(struct queue *queue, bool keep_wanted) {
    lock_acquire(&queue->lock);
    struct batch *surplus = queue->first, *last_kept = NULL;
    for (size_t kept = 0; surplus != NULL && keep_wanted && kept < queue->batches_taken; kept++) {
        last_kept = surplus;
        surplus = surplus->next;
    }
    if (last_kept != NULL)
        last_kept->next = NULL;
    else
        queue->first = NULL;
    queue->last = last_kept;
    queue->batches_taken = 0;
    lock_release(&queue->lock);
    return surplus;
}

static void return_surplus(bool keep_wanted) {
    taken_bytes = demand_bytes = 0;
    for (unsigned size_class = FIRST_CLASS; size_class < CLASS_COUNT; size_class++) {
        struct batch *batch = take_surplus(&queues[size_class], keep_wanted);
        for (struct batch *next; batch != NULL; batch = next) {
            next = batch->next;
            ready_bytes -= batch->count * class_sizes[size_class];
            pool_return(size_class, batch);
        }
    }
}

void pool_rebalance(void) {
    return_surplus(true);
}

void pool_drain(void) {
    return_surplus(false);
}
