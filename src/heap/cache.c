#include "heap/cache.h"

#include <string.h>

#include "heap/pool.h"
#include "os/thread_state.h"
#include "telemetry/counters.h"

static void drain_bin(unsigned size_class) {
    struct batch *batch = this_thread.batches[size_class];
    struct cache_bin *bin = &this_thread.bins[size_class];
    if (batch == NULL) return;
    batch->count = bin->end - bin->next;
    if (batch->count == 0) {
        batch_delete(batch);
    } else {
        memmove(batch->entries, bin->next, batch->count * sizeof *bin->next);
        counter_subtract(heap_bytes, batch->count * class_sizes[size_class]);
        pool_add(size_class, batch);
    }
    this_thread.batches[size_class] = NULL;
    *bin = (struct cache_bin){0};
}

bool cache_refill(unsigned size_class) {
    struct batch *batch = pool_take(size_class);
    if (batch == NULL) return false;
    /* Afterwards, because the backend may have called malloc. */
    drain_bin(size_class);
    this_thread.batches[size_class] = batch;
    this_thread.bins[size_class] =
        (struct cache_bin){batch->entries, batch->entries + batch->count, batch->window};
    counter_add(heap_bytes, batch->count * class_sizes[size_class]);
    return true;
}

void cache_drain(void) {
    for (unsigned size_class = FIRST_CLASS; size_class < CLASS_COUNT; size_class++)
        drain_bin(size_class);
}

bool cache_put_back(unsigned size_class, heap_offset block) {
    struct batch *batch = this_thread.batches[size_class];
    if (batch == NULL || this_thread.bins[size_class].next == batch->entries ||
        batch->window != window_of(block))
        return false;
    batch->entries[--this_thread.bins[size_class].next - batch->entries] = entry_of(block);
    return true;
}
