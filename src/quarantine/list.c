#include "quarantine/list.h"

#include <string.h>

#include "os/lock.h"
#include "os/shard.h"
#include "space/shadow.h"
#include "telemetry/counters.h"

/* A smaller backlog is left as it is, which spares most children a page fault. */
#define LEAST_DISCOUNTED_BYTES MIB

struct weight {
    size_t mapped_bytes, unmapped_bytes, unmapped_blocks, batch_bytes;
};

static struct part {
    _Alignas(CACHE_LINE_BYTES) struct lock lock;
    struct batch *batches;
    struct weight unpublished;
    size_t unannounced_bytes; /* Added since a freeing thread last considered a sweep. */
    size_t published_mapped_bytes, published_unmapped_bytes, published_unmapped_blocks;
} parts[SHARD_COUNT];

static struct {
    _Alignas(CACHE_LINE_BYTES) _Atomic size_t mapped_bytes;
    _Atomic size_t unmapped_bytes, unmapped_blocks, in_sweep_bytes;
} backlog;

static atomic_bool has_unbatched, has_discounted;

/* With the part's lock. */
static void publish(struct part *part) {
    struct weight weight = part->unpublished;
    size_t block_bytes = weight.mapped_bytes + weight.unmapped_bytes;
    if (block_bytes == 0) return;
    part->unpublished = (struct weight){0};
    part->published_mapped_bytes += weight.mapped_bytes + weight.batch_bytes;
    part->published_unmapped_bytes += weight.unmapped_bytes;
    part->published_unmapped_blocks += weight.unmapped_blocks;
    counter_subtract(heap_bytes, block_bytes);
    counter_add(quarantined_bytes, block_bytes);
    backlog.mapped_bytes += weight.mapped_bytes + weight.batch_bytes;
    if (weight.unmapped_bytes == 0) return;
    backlog.unmapped_bytes += weight.unmapped_bytes;
    backlog.unmapped_blocks += weight.unmapped_blocks;
}

/* At the default `unmap` size, each unmapped block is flushed by itself. */
static void add_weight(struct part *part, size_t mapped_bytes, size_t unmapped_bytes) {
    part->unpublished.mapped_bytes += mapped_bytes;
    part->unpublished.unmapped_bytes += unmapped_bytes;
    part->unpublished.unmapped_blocks += unmapped_bytes != 0;
}

/* The same, for a caller that will then consider a sweep. Returns whether there is cause to. */
static bool announce(struct part *part) {
    bool has_news = part->unannounced_bytes > 0;
    part->unannounced_bytes = 0;
    publish(part);
    return has_news;
}

bool quarantine_publish_own(void) {
    struct part *part = &parts[shard_own()];
    lock_acquire(&part->lock);
    bool has_news = announce(part);
    lock_release(&part->lock);
    return has_news;
}

void quarantine_publish_all(void) {
    for (struct part *part = parts; part < parts + shards_in_use(); part++) {
        lock_acquire(&part->lock);
        publish(part);
        lock_release(&part->lock);
    }
}

struct listing quarantine_add(struct batch *batch, size_t mapped_bytes, size_t unmapped_bytes) {
    struct part *part = &parts[shard_own()];
    lock_acquire(&part->lock);
    struct batch *newest = part->batches;
    bool fits = newest != NULL && newest->count + batch->count <= BATCH_BLOCKS;
    if (fits) {
        memcpy(newest->entries + newest->count, batch->entries, batch->count * sizeof(batch_entry));
        newest->count += batch->count;
    } else {
        batch->next = newest;
        part->batches = batch;
        part->unpublished.batch_bytes += sizeof *batch;
    }
    add_weight(part, mapped_bytes, unmapped_bytes);
    part->unannounced_bytes += mapped_bytes + unmapped_bytes;
    bool announces = part->unannounced_bytes >= shard_slack_bytes() && announce(part);
    lock_release(&part->lock);
    return (struct listing){fits, announces};
}

/* The bytes are counted first, so that no sweep can release more than was counted. The lock-in may
 * find the bit without the lock, so setting it is a release, and taking it an acquire. */
void quarantine_add_without_batch(heap_offset block, size_t mapped_bytes, size_t unmapped_bytes) {
    struct part *part = &parts[shard_own()];
    lock_acquire(&part->lock);
    add_weight(part, mapped_bytes, unmapped_bytes);
    publish(part);
    atomic_fetch_or(&heap.unbatched[block / GRANULE_BYTES / WORD_BITS], granule_bit(block));
    has_unbatched = true;
    lock_release(&part->lock);
}

static void lock_in_unbatched(void) {
    if (!atomic_exchange(&has_unbatched, false)) return;
    for (size_t word = 0, words = heap_size() / GRANULE_BYTES / WORD_BITS; word < words; word++) {
        if (load_relaxed(&heap.unbatched[word]) == 0) continue;
        for (uint64_t bits = atomic_exchange(&heap.unbatched[word], 0); bits != 0; bits &= bits - 1)
            shadow_add_candidate((word * WORD_BITS + lowest_bit(bits)) * GRANULE_BYTES);
    }
}

/* Takes the part's bytes out of the backlog. Returns those that are mapped. */
static size_t withdraw(struct part *part) {
    size_t mapped_bytes = part->published_mapped_bytes;
    backlog.mapped_bytes -= mapped_bytes;
    backlog.unmapped_bytes -= part->published_unmapped_bytes;
    backlog.unmapped_blocks -= part->published_unmapped_blocks;
    part->published_mapped_bytes = part->published_unmapped_bytes = 0;
    part->published_unmapped_blocks = 0;
    return mapped_bytes;
}

/* Returns the part's batches, and moves its bytes from the backlog to the sweep. */
static struct batch *empty_part(struct part *part) {
    lock_acquire(&part->lock);
    publish(part);
    struct batch *batches = part->batches;
    backlog.in_sweep_bytes += withdraw(part);
    part->batches = NULL;
    lock_release(&part->lock);
    return batches;
}

static void lock_in_batches(struct batch *batch) {
    while (batch != NULL) {
        struct batch *group = batch, *last = NULL;
        for (size_t length = 0; length < GROUP_BATCHES && batch != NULL; length++) {
            batch_prefetch(batch->next);
            for (size_t i = 0; i < batch->count; i++) shadow_add_candidate(batch_block(batch, i));
            last = batch;
            batch = batch->next;
        }
        last->next = NULL;
        batch_delete(group);
    }
}

void quarantine_lock_in(void) {
    struct batch *batches[SHARD_COUNT];
    unsigned shards = shards_in_use();
    backlog.in_sweep_bytes = 0;
    for (unsigned shard = 0; shard < shards; shard++) batches[shard] = empty_part(&parts[shard]);
    for (unsigned shard = 0; shard < shards; shard++) lock_in_batches(batches[shard]);
    lock_in_unbatched();
}

void quarantine_end_sweep(void) {
    store_relaxed(&backlog.in_sweep_bytes, 0);
    has_discounted = false;
}

void quarantine_discount_inherited(void) {
    /* No thread of the child's will finish the sweep that was running. */
    if (backlog.in_sweep_bytes != 0) {
        parts[0].published_mapped_bytes += backlog.in_sweep_bytes;
        backlog.mapped_bytes += atomic_exchange(&backlog.in_sweep_bytes, 0);
    }
    /* Once between sweeps, or a chain of forks would never sweep. */
    if (backlog.mapped_bytes < LEAST_DISCOUNTED_BYTES || has_discounted) return;
    has_discounted = true;
    for (struct part *part = parts; part < parts + SHARD_COUNT; part++)
        if (part->published_mapped_bytes != 0) withdraw(part);
}

struct quarantine_backlog quarantine_backlog(void) {
    return (struct quarantine_backlog){
        load_relaxed(&backlog.mapped_bytes), load_relaxed(&backlog.unmapped_bytes),
        load_relaxed(&backlog.unmapped_blocks), load_relaxed(&backlog.in_sweep_bytes)};
}
