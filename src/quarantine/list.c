#include "quarantine/list.h"

#include <string.h>

#include "heap/shadow.h"
#include "os/cgroup.h"
#include "os/lock.h"
#include "support/counters.h"
#include "support/options.h"

static struct {
    _Alignas(CACHE_LINE_BYTES) struct lock lock;
    struct batch *batches;
    /* Written under the lock, and read without it. */
    _Atomic size_t mapped_bytes, unmapped_bytes;
} list;

static _Atomic size_t resident_bytes, root_bytes, headroom = SIZE_MAX;
/* What was in use when the headroom was measured. SIZE_MAX until it first is. */
static _Atomic size_t measured_heap_bytes = SIZE_MAX;

struct batch *quarantine_add(struct batch *batch, size_t mapped_bytes, size_t unmapped_bytes) {
    counter_subtract(heap_bytes, mapped_bytes + unmapped_bytes);
    counter_add(quarantined_bytes, mapped_bytes + unmapped_bytes);
    lock_acquire(&list.lock);
    struct batch *newest = list.batches;
    bool fits = newest != NULL && newest->count + batch->count <= BATCH_BLOCKS;
    if (fits) {
        memcpy(newest->blocks + newest->count, batch->blocks, batch->count * sizeof(heap_offset));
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

void quarantine_lock_in(void) {
    lock_acquire(&list.lock);
    struct batch *batch = list.batches;
    list.batches = NULL;
    store_relaxed(&list.mapped_bytes, 0);
    store_relaxed(&list.unmapped_bytes, 0);
    lock_release(&list.lock);

    for (struct batch *next; batch != NULL; batch = next) {
        next = batch->next;
        for (size_t i = 0; i < batch->count; i++) shadow_add_candidate(batch->blocks[i]);
        batch_delete(batch);
    }
}

/* A heap can grow most of the way to a limit with no sweep to measure it, even with none yet. */
static size_t headroom_now(void) {
    size_t in_use = counter_get(heap_bytes), measured = load_relaxed(&measured_heap_bytes);
    if (measured == SIZE_MAX && load_relaxed(&list.mapped_bytes) >= MIB &&
        atomic_compare_exchange_strong(&measured_heap_bytes, &measured, in_use))
        store_relaxed(&headroom, cgroup_memory_headroom(&cgroup_own_files));
    size_t room = load_relaxed(&headroom);
    return room - smaller(room, in_use - smaller(in_use, measured));
}

enum urgency quarantine_urgency(void) {
    struct policy_settings settings = {options.threshold, options.floor, options.pacing};
    struct policy_surroundings surroundings = {load_relaxed(&resident_bytes),
                                               load_relaxed(&root_bytes), headroom_now()};
    struct policy_backlog backlog = {load_relaxed(&list.mapped_bytes),
                                     load_relaxed(&list.unmapped_bytes)};
    return policy_urgency(settings, surroundings, counter_get(heap_bytes), backlog);
}

void quarantine_set_surroundings(struct policy_surroundings surroundings) {
    store_relaxed(&resident_bytes, surroundings.resident_bytes);
    store_relaxed(&root_bytes, surroundings.root_bytes);
    store_relaxed(&headroom, surroundings.headroom);
    store_relaxed(&measured_heap_bytes, counter_get(heap_bytes));
}
