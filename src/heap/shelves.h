/* Each slab belongs to a shard, whose lock covers it. A shard keeps its slabs on shelves: a queue
 * for each class and for each degree of fullness. Call inside the gate. */
#pragma once

#include "heap/slab.h"

enum shelf {
    SHELF_NONE,    /* None of its blocks is ready. */
    SHELF_HELD,    /* One thread is moving it or discarding its pages, and will shelve it. */
    SHELF_CURRENT, /* The shard's threads are taking from it, so other shards leave it. */
    SHELF_PARTIAL,
    SHELF_EMPTY, /* Every block is ready, so it can serve any class. */
    /* Partial slabs that are used only in place of new ones: see pool_grow. */
    SHELF_SPARSE,
    SHELF_INHERITED,
    SHELF_COUNT
};

/* No thread holds the locks of two shards. */
void shelves_lock(unsigned shard);
void shelves_unlock(unsigned shard);
/* Locks the slab's shard, and returns it. NO_SHARD if the frame holds no slab. */
enum { NO_SHARD = UINT8_MAX };
unsigned shelves_lock_owner(struct slab *slab);

/* Needs no lock: a bit for each class that has a slab on the shelf. */
uint64_t shelves_stock(unsigned shard, enum shelf shelf);

/* The rest needs the lock. */

/* NULL if there is none. */
struct slab *shelves_first(unsigned shard, enum shelf shelf, unsigned size_class);
/* To the back of a shelf of the same shard. */
void shelves_move(struct slab *slab, enum shelf shelf);
/* For a slab that is on no queue. From here on, it is the new shard's lock that covers it. */
void shelves_set_owner(struct slab *slab, unsigned shard);

/* The shelf for a slab that is not current. */
enum shelf shelves_choose(const struct slab *slab);

/* For a sweep, with no lock: whether the frame's slab has no block that the program could use. A
 * slab leaves that shelf before it issues one, so whatever is written there later is a copy like
 * any other that is made during a marking. */
static inline bool shelves_frame_is_vacant(heap_offset offset) {
    return shape_at(offset) != 0 && slab_at(offset)->shelf == SHELF_EMPTY;
}
