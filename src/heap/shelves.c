#include "heap/shelves.h"

#include "os/lock.h"
#include "os/shard.h"
#include "space/size_class.h"

_Static_assert((int)CLASS_COUNT <= (int)WORD_BITS, "a bit for each class");
_Static_assert((int)SHARD_COUNT < (int)NO_SHARD, "an owner fits in a byte");

enum { FIRST_QUEUED = SHELF_CURRENT, QUEUED_SHELVES = SHELF_COUNT - FIRST_QUEUED };

static struct shelves {
    /* On a line of its own, since other shards read it. */
    _Alignas(CACHE_LINE_BYTES) _Atomic uint64_t stock[QUEUED_SHELVES];
    _Alignas(CACHE_LINE_BYTES) struct lock lock;
    struct slab *first[CLASS_COUNT][QUEUED_SHELVES]; /* Of a ring. */
} shards[SHARD_COUNT];

void shelves_lock(unsigned shard) {
    lock_acquire(&shards[shard].lock);
}

void shelves_unlock(unsigned shard) {
    lock_release(&shards[shard].lock);
}

static unsigned owner_of(const struct slab *slab) {
    return (uint8_t)(atomic_load_explicit(&slab->owner, memory_order_acquire) - 1);
}

void shelves_set_owner(struct slab *slab, unsigned shard) {
    atomic_store_explicit(&slab->owner, (uint8_t)(shard + 1), memory_order_release);
}

/* A slab leaves a shard only under that shard's lock, so the second reading is never out of date.
 * The acquire pairs with shelves_set_owner, and brings what the last shard wrote to the slab. */
unsigned shelves_lock_owner(struct slab *slab) {
    for (unsigned shard; (shard = owner_of(slab)) != NO_SHARD;) {
        shelves_lock(shard);
        if (owner_of(slab) == shard) return shard;
        shelves_unlock(shard);
    }
    return NO_SHARD;
}

uint64_t shelves_stock(unsigned shard, enum shelf shelf) {
    return load_relaxed(&shards[shard].stock[shelf - FIRST_QUEUED]);
}

struct slab *shelves_first(unsigned shard, enum shelf shelf, unsigned size_class) {
    return shards[shard].first[size_class][shelf - FIRST_QUEUED];
}

static void flip_stock(struct shelves *shard, size_t queue, unsigned size_class) {
    store_relaxed(&shard->stock[queue], load_relaxed(&shard->stock[queue]) ^ UINT64_C(1)
                                                                                 << size_class);
}

static void leave_queue(struct shelves *shard, size_t queue, struct slab *slab) {
    struct slab **first = &shard->first[slab->size_class][queue];
    if (slab->next == slab) {
        *first = NULL;
        flip_stock(shard, queue, slab->size_class);
        return;
    }
    slab->next->previous = slab->previous;
    slab->previous->next = slab->next;
    if (*first == slab) *first = slab->next;
}

static void join_queue(struct shelves *shard, size_t queue, struct slab *slab) {
    struct slab **first = &shard->first[slab->size_class][queue];
    if (*first == NULL) {
        *first = slab->next = slab->previous = slab;
        flip_stock(shard, queue, slab->size_class);
        return;
    }
    slab->next = *first;
    slab->previous = (*first)->previous;
    slab->next->previous = slab->previous->next = slab;
}

void shelves_move(struct slab *slab, enum shelf shelf) {
    struct shelves *shard = &shards[owner_of(slab)];
    enum shelf from = load_relaxed(&slab->shelf);
    if (from >= SHELF_CURRENT) leave_queue(shard, from - FIRST_QUEUED, slab);
    if (shelf >= SHELF_CURRENT) join_queue(shard, shelf - FIRST_QUEUED, slab);
    store_relaxed(&slab->shelf, (uint8_t)shelf);
}

/* Short blocks that lie far apart each cost the program a cache miss. */
static bool is_sparse(const struct slab *slab) {
    enum { LONGEST_BLOCK = 128, BLOCKS_PER_READY_BLOCK = 4 };
    return class_sizes[slab->size_class] <= LONGEST_BLOCK &&
           slab->ready_blocks < slab->blocks / BLOCKS_PER_READY_BLOCK;
}

enum shelf shelves_choose(const struct slab *slab) {
    if (slab->ready_blocks == slab->blocks) return SHELF_EMPTY;
    if (slab->ready_blocks == 0) return SHELF_NONE;
    if (slab_is_inherited(slab)) return SHELF_INHERITED;
    return is_sparse(slab) ? SHELF_SPARSE : SHELF_PARTIAL;
}
