/* Finds a block in its slab, and says whether the program owns it. Nothing here takes a lock.
 *
 * A block is live when it is neither dead nor unissued. malloc clears `unissued` with a plain
 * store. free sets `dead` atomically, so of any number of frees of one block exactly one wins.
 *
 * Ordering. A valid free comes after its malloc by the program's own synchronisation, so all of
 * this is for bad frees:
 *   - A shape is stored with a release and read with an acquire, so its words are seen formatted.
 *   - A refill sets `unissued`, then clears `dead` with a release. free reads `dead` with an
 *     acquire, then `unissued`. So a block that is on its way into a bin never looks live.
 *   - A bin that gives blocks back sets `dead`, then clears `unissued` with a release. A free that
 *     acquires the second finds the first when it tries to set `dead`. */
#pragma once

#include "space/layout.h"

/* The state of 64 neighbouring blocks, a bit for each. */
struct slab_word {
    _Atomic uint64_t dead;     /* Quarantined, ready, watched, or past the last block. */
    _Atomic uint64_t unissued; /* In a thread's cache. Until it is zero, only that thread writes. */
};

/* A slab's shape is all that free needs, packed so that it is read at once: from the lowest bit,
 * the reciprocal of the block size, that size, and where the words are. Zero means no slab.
 *
 * Multiplying a granule's place in the frame by the reciprocal gives the block's number above
 * FRACTION_BITS. The fraction is below the reciprocal only at a block's first granule (Lemire,
 * Kaser and Kurz, "Faster remainder by direct computation", 2019). */
enum {
    PLACE_BITS = 12,
    SIZE_BITS = 10,
    FRACTION_BITS = PLACE_BITS + SIZE_BITS,
    SIZE_SHIFT = FRACTION_BITS + 1,
    WORDS_SHIFT = SIZE_SHIFT + SIZE_BITS,
};
_Static_assert(GRANULE_BYTES << PLACE_BITS == FRAME_BYTES, "a place for each granule");

static inline slab_shape shape_of(size_t size, const struct slab_word *words) {
    uint64_t granules = size / GRANULE_BYTES;
    return (((UINT64_C(1) << FRACTION_BITS) - 1) / granules + 1) | granules << SIZE_SHIFT |
           (uint64_t)(words - heap.slab_words) << WORDS_SHIFT;
}

FAST_PATH _Atomic slab_shape *shape_entry(heap_offset offset) {
    return &heap.shapes[offset / FRAME_BYTES];
}

FAST_PATH slab_shape shape_at(heap_offset offset) {
    return atomic_load_explicit(shape_entry(offset), memory_order_acquire);
}

FAST_PATH uint64_t shape_reciprocal(slab_shape shape) {
    return shape % (UINT64_C(1) << SIZE_SHIFT);
}

FAST_PATH size_t shape_size(slab_shape shape) {
    return (shape >> SIZE_SHIFT) % (1 << SIZE_BITS) * GRANULE_BYTES;
}

FAST_PATH uint64_t shape_divide(slab_shape shape, heap_offset offset) {
    return offset % FRAME_BYTES / GRANULE_BYTES * shape_reciprocal(shape);
}

/* The number of the block that the offset lies in. */
FAST_PATH size_t shape_block_number(slab_shape shape, heap_offset offset) {
    return shape_divide(shape, offset) >> FRACTION_BITS;
}

/* Where that block starts. */
FAST_PATH heap_offset shape_block_start(slab_shape shape, heap_offset offset) {
    return align_down(offset, FRAME_BYTES) + shape_block_number(shape, offset) * shape_size(shape);
}

struct slab_block {
    heap_offset start;
    slab_shape shape;
    struct slab_word *word;
    unsigned bit;
    size_t size;
};

/* False unless a block of a slab could start there. The offset must pass could_be_block. */
FAST_PATH bool slab_block_find(heap_offset offset, struct slab_block *block) {
    slab_shape shape = shape_at(offset);
    size_t number = shape_block_number(shape, offset);
    *block = (struct slab_block){offset, shape,
                                 &heap.slab_words[(shape >> WORDS_SHIFT) + number / WORD_BITS],
                                 number % WORD_BITS, shape_size(shape)};
    return shape_divide(shape, offset) % (1 << FRACTION_BITS) < shape_reciprocal(shape);
}

/* `dead` is read first: a refill sets `unissued` before it clears `dead`. */
FAST_PATH bool slab_block_is_live(struct slab_block block) {
    uint64_t dead = atomic_load_explicit(&block.word->dead, memory_order_acquire);
    uint64_t unissued = atomic_load_explicit(&block.word->unissued, memory_order_acquire);
    return !((dead | unissued) >> block.bit & 1);
}

FAST_PATH void slab_block_revive(struct slab_block block) {
    atomic_fetch_and_explicit(&block.word->dead, ~(UINT64_C(1) << block.bit), memory_order_release);
}

/* Takes the block from the program. Returns whether it was live. The update is sequentially
 * consistent, because it is the fence that barrier/barrier.h asks of a free. */
FAST_PATH bool slab_block_claim(struct slab_block block) {
    uint64_t bit = UINT64_C(1) << block.bit;
    if (unlikely(!slab_block_is_live(block)) ||
        unlikely(atomic_fetch_or(&block.word->dead, bit) & bit))
        return false;
    if (likely(shape_at(block.start) == block.shape)) return true;
    /* A bad free has raced with the reuse of an empty slab, and the word is now another's. */
    slab_block_revive(block);
    return false;
}
