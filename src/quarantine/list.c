#include "quarantine/list.h"

#include <string.h>

#include "config/options.h"
#include "heap/pool.h"
#include "os/lock.h"
#include "proc/cgroup.h"
#include "space/shadow.h"
#include "telemetry/counters.h"

static struct {
    _Alignas(CACHE_LINE_BYTES) struct lock lock;
    struct batch *batches;
    /* Written under the lock, and read without it. */
    _Atomic size_t mapped_bytes, unmapped_bytes, in_sweep_bytes;
} list;

static _Atomic size_t resident_bytes, root_bytes, paced_bytes, headroom = SIZE_MAX;
static atomic_bool crowded;
/* What was in use when the headroom was measured. SIZE_MAX until it first is. */
static _Atomic size_t measured_heap_bytes = SIZE_MAX;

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

/* A heap can grow most of the way to a limit with no sweep to measure it, even with none yet. */
static size_t headroom_now(void) {
    size_t in_use = counter_get(heap_bytes), measured = load_relaxed(&measured_heap_bytes);
    if (measured == SIZE_MAX && load_relaxed(&list.mapped_bytes) >= MIB &&
        atomic_compare_exchange_strong(&measured_heap_bytes, &measured, in_use))
        store_relaxed(&headroom, cgroup_memory_headroom(&cgroup_own_files));
    size_t room = load_relaxed(&headroom);
    return room - smaller(room, in_use - smaller(in_use, measured));
}

static struct policy_settings settings(void) {
    return (struct policy_settings){options.threshold, options.floor, options.pacing,
                                    options.mode == MINESWEEPER_MOSTLY_CONCURRENT};
}

static struct policy_surroundings surroundings_now(void) {
    return (struct policy_surroundings){load_relaxed(&resident_bytes), load_relaxed(&root_bytes),
                                        headroom_now(), load_relaxed(&paced_bytes),
                                        load_relaxed(&crowded)};
}

static struct policy_backlog backlog_now(void) {
    return (struct policy_backlog){load_relaxed(&list.mapped_bytes),
                                   load_relaxed(&list.unmapped_bytes),
                                   load_relaxed(&list.in_sweep_bytes),
                                   pool_ready_bytes(),
                                   pool_taken_bytes(),
                                   pool_demand_bytes()};
}

enum urgency quarantine_urgency(void) {
    return policy_urgency(settings(), surroundings_now(), counter_get(heap_bytes), backlog_now());
}

static size_t trigger_now(void) {
    return policy_trigger(settings(), surroundings_now(), counter_get(heap_bytes));
}

bool quarantine_is_past_trigger(void) {
    return load_relaxed(&list.mapped_bytes) >= trigger_now();
}

bool quarantine_wants_rebalance(void) {
    return policy_wants_rebalance(trigger_now(), backlog_now());
}

void quarantine_set_surroundings(struct policy_surroundings surroundings) {
    store_relaxed(&resident_bytes, surroundings.resident_bytes);
    store_relaxed(&root_bytes, surroundings.root_bytes);
    store_relaxed(&headroom, surroundings.headroom);
    store_relaxed(&paced_bytes, surroundings.paced_bytes);
    store_relaxed(&crowded, surroundings.crowded);
    store_relaxed(&measured_heap_bytes, counter_get(heap_bytes));
}
