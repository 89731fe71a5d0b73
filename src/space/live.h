/* Which blocks the program owns: this is what validates a free. A slab keeps the state of its own
 * blocks. Each direct block has a bit in a table, which exactly one of its frees clears.
 *
 * A *watched* block of a slab is dead in its slab, and has a direct block's bit instead. Every fast
 * path refuses it, so its free can be recorded at no cost to other blocks. */
#pragma once

#include "space/size_class.h"
#include "space/slab_map.h"

FAST_PATH _Atomic uint64_t *direct_live_word(heap_offset offset) {
    return &heap.direct_live[offset / GRANULE_BYTES / WORD_BITS];
}

FAST_PATH uint64_t granule_bit(heap_offset offset) {
    return UINT64_C(1) << (offset / GRANULE_BYTES % WORD_BITS);
}

/* Whether the tables can be asked about it. */
FAST_PATH bool could_be_block(heap_offset offset) {
    return offset < heap_size() && offset % GRANULE_BYTES == 0;
}

/* Releases the block's class and record to whoever finds the bit set, even by a stray pointer. */
FAST_PATH void direct_live_set(heap_offset offset) {
    atomic_fetch_or_explicit(direct_live_word(offset), granule_bit(offset), memory_order_release);
}

/* Sequentially consistent, because it is the fence that barrier/barrier.h asks of a free. */
FAST_PATH bool direct_live_clear(heap_offset offset) {
    uint64_t bit = granule_bit(offset);
    return atomic_fetch_and(direct_live_word(offset), ~bit) & bit;
}

/* The rest is for blocks of either kind. No direct block shares a frame with a slab. */

static inline bool live_test(heap_offset offset) {
    struct slab_block block;
    if (!could_be_block(offset)) return false;
    return (slab_block_find(offset, &block) && slab_block_is_live(block)) ||
           (atomic_load_explicit(direct_live_word(offset), memory_order_acquire) &
            granule_bit(offset));
}

/* Returns whether it was live. The offset must pass could_be_block. */
static inline bool live_clear(heap_offset offset) {
    struct slab_block block;
    return (slab_block_find(offset, &block) && slab_block_claim(block)) ||
           direct_live_clear(offset);
}

/* For a live block. It has one owner's bit or none throughout, so at most one free succeeds. */
static inline void live_watch(heap_offset offset) {
    struct slab_block block;
    if (slab_block_find(offset, &block) && slab_block_claim(block)) direct_live_set(offset);
}

/* Undoes live_clear, except that the block is no longer watched. */
static inline void live_set(heap_offset offset) {
    struct slab_block block;
    slab_block_find(offset, &block) ? slab_block_revive(block) : direct_live_set(offset);
}
