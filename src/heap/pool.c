#include "heap/pool.h"

#include "backend/backend.h"
#include "heap/shelves.h"
#include "heap/usage.h"
#include "os/shard.h"
#include "space/size_class.h"
#include "telemetry/counters.h"

#define EVERY_CLASS UINT64_MAX

static struct { _Alignas(CACHE_LINE_BYTES) atomic_bool has_taken; } activity[SHARD_COUNT];
static _Atomic uint64_t idle_shards;

void pool_find_idle_shards(void) {
    uint64_t idle = 0;
    for (unsigned shard = 0; shard < shards_in_use(); shard++)
        if (!atomic_exchange(&activity[shard].has_taken, false)) idle |= UINT64_C(1) << shard;
    store_relaxed(&idle_shards, idle);
}

/* A fork moves no slab, so each reaches its shelf when it first comes to the front. */
static struct slab *first_on(unsigned shard, enum shelf shelf, unsigned size_class) {
    struct slab *slab;
    while ((slab = shelves_first(shard, shelf, size_class)) != NULL && shelf != SHELF_INHERITED &&
           slab_is_inherited(slab))
        shelves_move(slab, SHELF_INHERITED);
    return slab;
}

/* Takes a slab of one of the classes off a shelf of one of the shards, and holds it for ours. */
static struct slab *adopt(uint64_t shards, enum shelf shelf, uint64_t classes) {
    for (; shards != 0; shards &= shards - 1) {
        unsigned shard = lowest_bit(shards);
        if (!(shelves_stock(shard, shelf) & classes)) continue;
        shelves_lock(shard);
        uint64_t stocked = shelves_stock(shard, shelf) & classes;
        struct slab *slab = stocked != 0 ? first_on(shard, shelf, lowest_bit(stocked)) : NULL;
        if (slab != NULL) {
            shelves_move(slab, SHELF_HELD);
            shelves_set_owner(slab, shard_own());
        }
        shelves_unlock(shard);
        if (slab != NULL) return slab;
    }
    return NULL;
}

static uint64_t shards_so_far(void) {
    return UINT64_MAX >> (SHARD_COUNT - shards_in_use());
}

static bool is_stocked(uint64_t shards, uint64_t classes) {
    for (; shards != 0; shards &= shards - 1)
        if (shelves_stock(lowest_bit(shards), SHELF_PARTIAL) & classes) return true;
    return false;
}

/* Partial slabs are filled before empty ones, which could be given back. But a busy shard will fill
 * its own, and has them in its processor's caches: even our scattered holes come before those. */
static struct slab *find_slab(unsigned size_class) {
    uint64_t own = UINT64_C(1) << shard_own(), this_class = UINT64_C(1) << size_class;
    uint64_t others = shards_so_far() & ~own;
    struct slab *slab = adopt(load_relaxed(&idle_shards), SHELF_PARTIAL, this_class);
    if (slab == NULL) slab = adopt(own, SHELF_EMPTY, this_class);
    if (slab == NULL && is_stocked(others, this_class)) slab = adopt(own, SHELF_SPARSE, this_class);
    if (slab == NULL) slab = adopt(others, SHELF_PARTIAL, this_class);
    if (slab == NULL) slab = adopt(others, SHELF_EMPTY, this_class);
    if (slab == NULL) slab = adopt(own, SHELF_EMPTY, EVERY_CLASS);
    if (slab == NULL) slab = adopt(others, SHELF_EMPTY, EVERY_CLASS);
    if (slab == NULL || slab->size_class == size_class || slab_change_class(slab, size_class))
        return slab;
    shelves_lock(shard_own());
    shelves_move(slab, SHELF_EMPTY);
    shelves_unlock(shard_own());
    return NULL;
}

/* Each thread's bin stands in the way of at most one slab of a class, so the walk is short. */
static struct slab *first_usable(enum shelf shelf, unsigned size_class, bool fills_bin) {
    struct slab *first = first_on(shard_own(), shelf, size_class), *slab = first;
    while (slab != NULL && fills_bin && !slab_can_fill_bin(slab))
        slab = slab->next != first ? slab->next : NULL;
    return slab;
}

heap_offset pool_take(unsigned size_class, struct cache_bin *bin, size_t more) {
    unsigned shard = shard_own();
    store_relaxed(&activity[shard].has_taken, true);
    shelves_lock(shard);
    struct slab *slab = first_usable(SHELF_CURRENT, size_class, more > 0);
    if (slab == NULL) slab = first_usable(SHELF_PARTIAL, size_class, more > 0);
    if (slab == NULL) {
        shelves_unlock(shard);
        if ((slab = find_slab(size_class)) == NULL) return NO_OFFSET;
        shelves_lock(shard);
    }
    heap_offset block = slab_issue(slab);
    size_t count = 1 + slab_fill_bin(slab, bin, more);
    enum shelf shelf = slab->ready_blocks > 0 ? SHELF_CURRENT : SHELF_NONE;
    if (load_relaxed(&slab->shelf) != shelf) shelves_move(slab, shelf);
    shelves_unlock(shard);
    usage_take(count * class_sizes[size_class]);
    return block;
}

/* Scattered holes are left for as long as the heap grows by less than this part between reviews. */
static bool heap_is_growing(void) {
    enum { HEAP_PER_GROWTH = 16 };
    return usage_now().demand_bytes > counter_get(heap_bytes) / HEAP_PER_GROWTH;
}

static struct slab *adopt_sparse(uint64_t classes) {
    struct slab *slab = adopt(UINT64_C(1) << shard_own(), SHELF_SPARSE, classes);
    return slab != NULL ? slab : adopt(shards_so_far(), SHELF_SPARSE, classes);
}

static struct slab *find_more(unsigned size_class) {
    uint64_t shards = shards_so_far(), this_class = UINT64_C(1) << size_class;
    struct slab *slab = slabs_are_shared() ? NULL : adopt(shards, SHELF_INHERITED, this_class);
    if (slab == NULL && heap_is_growing()) slab = adopt_sparse(this_class);
    if (slab != NULL) return slab;
    if ((slab = slab_create(size_class)) != NULL) usage_note_small_demand(backend_slab_bytes());
    if (slab == NULL) slab = adopt_sparse(this_class);
    return slab != NULL ? slab : adopt(shards, SHELF_INHERITED, this_class);
}

bool pool_grow(unsigned size_class) {
    struct slab *slab = find_more(size_class);
    if (slab == NULL) return false;
    shelves_lock(shard_own());
    slab_note_taken(slab);
    shelves_set_owner(slab, shard_own());
    shelves_move(slab, SHELF_CURRENT);
    shelves_unlock(shard_own());
    return true;
}

/* After blocks were added. Unlocks the shard, and returns their bytes. */
static size_t reshelve(struct slab *slab, unsigned shard, size_t added_blocks) {
    size_t bytes = added_blocks * class_sizes[slab->size_class];
    enum shelf from = load_relaxed(&slab->shelf), to = shelves_choose(slab);
    if (from != to && from != SHELF_HELD && from != SHELF_CURRENT) shelves_move(slab, to);
    shelves_unlock(shard);
    return bytes;
}

size_t pool_put_back(struct cache_bin *bin) {
    struct slab *slab = slab_at(bin->first_block);
    unsigned shard = shelves_lock_owner(slab);
    return reshelve(slab, shard, slab_take_back(slab, bin));
}

size_t pool_release(struct slab *slab, const uint64_t *blocks) {
    unsigned shard = shelves_lock_owner(slab);
    return reshelve(slab, shard, slab_add_ready(slab, blocks));
}
