/* Room for the bitmaps of slabs, in a store that no sweep reads. Call inside the gate. */
#pragma once

#include "space/slab_map.h"

enum { MOST_SLAB_WORDS = FRAME_BYTES / GRANULE_BYTES / WORD_BITS };

/* Enough for every block number that an offset in the frame can give. */
static inline size_t slab_words_for(size_t block_size) {
    return (FRAME_BYTES - 1) / block_size / WORD_BITS + 1;
}

/* NULL if out of memory. */
struct slab_word *slab_words_new(size_t count);
/* Every block must be dead. */
void slab_words_delete(struct slab_word *words, size_t count);

/* The `count` words of the ready bitmap that come with them. */
uint64_t *slab_words_ready(struct slab_word *words, size_t count);
