#include "quarantine/list.h"

#include <string.h>

#include "os/lock.h"
#include "space/shadow.h"
#include "telemetry/counters.h"

static struct {
    _Alignas(CACHE_LINE_BYTES) struct lock lock;
    struct batch *batches;
    /* Written under the lock, and read without it. */
    _Atomic size_t mapped_bytes, unmapped_bytes, in_sweep_bytes;
} list;

struct batch *quarantine_add(struct batch *batch, size_t mapped_bytes, size_t unmapped_bytes) {
    counter_subtract(heap_bytes, mapped_bytes + unmapped_bytes);
    counter_add(quarantined_bytes, mapped_bytes + unmapped_bytes);
    lock_acquire(&list.lock);
    struct batch *newest = list.batches;
    bool fits = newest != NULL && newest->window == batch->window &&
                newest->count + batch->count <= BATCH_BLOCKS;
    if (fits) {
        memcpy(newest->entries + newest->count, batch->entries, batch->count * sizeof(batch_entry));
        newest->count += batch->count;
        batch->count = 0;
    } else {
        batch->next = newest;
        list.batches = batch;
        mapped_bytes += sizeof *batch;
    }
    store_relaxed(&list.mapped_bytes, load_relaxed(&list.mapped_bytes) + mapped_bytes);
    store_relaxed(&list.unmapped_bytes, load_relaxed(&list.unmapped_bytes) + unmapped_bytes);
    lock_release(&list.lock);
    return fits ? batch : NULL;
}

size_t quarantine_lock_in(void) {
    lock_acquire(&list.lock);
    size_t mapped_bytes = load_relaxed(&list.mapped_bytes);
    store_relaxed(&list.in_sweep_bytes, mapped_bytes);
    struct batch *batch = list.batches;
    list.batches = NULL;
    store_relaxed(&list.mapped_bytes, 0);
    store_relaxed(&list.unmapped_bytes, 0);
    lock_release(&list.lock);

    for (struct batch *next; batch != NULL; batch = next) {
        next = batch->next;
        batch_prefetch(next);
        for (size_t i = 0; i < batch->count; i++) shadow_add_candidate(batch_block(batch, i));
        batch_delete(batch);
    }
    return mapped_bytes;
}

void quarantine_end_sweep(void) {
    store_relaxed(&list.in_sweep_bytes, 0);
}

struct quarantine_backlog quarantine_backlog(void) {
    return (struct quarantine_backlog){load_relaxed(&list.mapped_bytes),
                                       load_relaxed(&list.unmapped_bytes),
                                       load_relaxed(&list.in_sweep_bytes)};
}
