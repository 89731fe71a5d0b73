#include "heap/review.h"

#include "heap/pool.h"
#include "heap/shelves.h"
#include "heap/usage.h"
#include "space/regions.h"
#include "space/size_class.h"

/* The reserve covers the swings in demand from one sweep to the next. */
enum { TAKEN_PER_RESERVE = 4 };

struct review {
    bool keeps_current;
    size_t reserve_bytes, kept_bytes;
};

static void destroy(struct slab *slab, unsigned shard) {
    shelves_move(slab, SHELF_NONE);
    shelves_set_owner(slab, NO_SHARD);
    shelves_unlock(shard);
    slab_destroy(slab);
}

/* Held meanwhile, so that no block is issued from a page that is about to go. */
static void discard_unused_pages(struct slab *slab, unsigned shard) {
    unsigned pages = slab_unused_pages(slab) & ~slab->discarded_pages;
    if (pages == 0) return;
    slab->discarded_pages |= pages;
    shelves_move(slab, SHELF_HELD);
    shelves_unlock(shard);
    slab_discard_pages(slab, pages);
    shelves_lock(shard);
}

/* Unlocks the shard. */
static void review_slab(struct review *review, struct slab *slab, unsigned shard) {
    size_t ready_bytes = (size_t)slab->ready_blocks * class_sizes[slab->size_class];
    if (slab->discarded_pages == 0 && review->kept_bytes + ready_bytes <= review->reserve_bytes) {
        review->kept_bytes += ready_bytes;
    } else if (slab->ready_blocks == slab->blocks) {
        destroy(slab, shard);
        return;
    } else {
        /* First, so that blocks which become ready during the discarding clear it again. */
        store_relaxed(&slab->is_trimmed, true);
        if (ready_bytes >= PAGE_BYTES) discard_unused_pages(slab, shard);
    }
    shelves_move(slab, shelves_choose(slab));
    shelves_unlock(shard);
}

static void review_frame(struct review *review, struct slab *slab) {
    if (load_relaxed(&slab->shelf) < SHELF_CURRENT || load_relaxed(&slab->is_trimmed)) return;
    unsigned shard = shelves_lock_owner(slab);
    if (shard == NO_SHARD) return;
    enum shelf shelf = load_relaxed(&slab->shelf);
    bool is_wanted = shelf == SHELF_CURRENT && slab->taken_from && review->keeps_current;
    slab->taken_from = false;
    if (shelf < SHELF_CURRENT || is_wanted)
        shelves_unlock(shard);
    else
        review_slab(review, slab, shard);
}

static bool has_slabs(heap_offset region) {
    for (heap_offset frame = region; frame < region + REGION_BYTES; frame += FRAME_BYTES)
        if (atomic_load(shape_entry(frame)) != 0) return true;
    return false;
}

/* A new slab has its shape before it flags its region, so one of the two flags it last. */
static void forget_if_empty(heap_offset region) {
    if (has_slabs(region)) return;
    region_note(region, REGION_SLABS, false);
    if (has_slabs(region)) region_note(region, REGION_SLABS, true);
}

/* In address order, which leaves the queues in that order and keeps the lowest slabs. */
static void review_all(struct review review) {
    for (heap_offset region = 0, size = heap_size();
         (region = region_skip_empty(region, size, REGION_SLABS)) < size; region += REGION_BYTES) {
        for (heap_offset frame = region; frame < region + REGION_BYTES; frame += FRAME_BYTES)
            if (shape_at(frame) != 0) review_frame(&review, slab_at(frame));
        forget_if_empty(region);
    }
    usage_restart(review.kept_bytes);
}

void review_slabs(void) {
    pool_find_idle_shards();
    review_all((struct review){true, .reserve_bytes = usage_now().taken_bytes / TAKEN_PER_RESERVE});
}

void review_slabs_strictly(void) {
    review_all((struct review){0});
}
