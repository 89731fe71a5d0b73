/* Each thread's supply of small blocks: for each class, a bin with some words of one slab. */
#pragma once

#include "arch/cpu.h"
#include "os/thread_state.h"
#include "space/size_class.h"
#include "space/slab_map.h"

/* Whether the bin's current word has a block. */
FAST_PATH bool cache_has_block(unsigned size_class) {
    return this_thread.bins[size_class].blocks != 0;
}

/* The next block was last used a sweep ago. Even if the program writes only its start, free will
 * zero the rest. */
FAST_PATH void cache_prefetch(const char *block, size_t size) {
    const size_t line = CACHE_LINE_BYTES, most_bytes = 17 * line;
    cpu_prefetch_to_write(block);
    cpu_prefetch_to_write(block + line - 1);
    if (size <= line) return;
    cpu_prefetch_to_write(block + 2 * line - 1);
    cpu_prefetch_to_write(block + smaller(size, 3 * line) - 1);
    cpu_prefetch_to_write(block + smaller(size, 4 * line) - 1);
    for (size_t end = 5 * line; end <= smaller(size, most_bytes); end += line)
        cpu_prefetch_to_write(block + end - 1);
}

FAST_PATH void *cache_take(unsigned size_class) {
    struct cache_bin *bin = &this_thread.bins[size_class];
    size_t size = class_sizes[size_class];
    uint64_t blocks = bin->blocks, rest = blocks & (blocks - 1);
    char *first = heap_pointer(bin->first_block);
    bin->blocks = rest;
    store_relaxed(&bin->word->unissued, rest);
    cache_prefetch(first + lowest_bit(rest | UINT64_C(1) << (WORD_BITS - 1)) * size, size);
    return first + lowest_bit(blocks) * size;
}

/* For a bin whose current word is used up. Returns whether it had another. */
FAST_PATH bool cache_advance(unsigned size_class) {
    struct cache_bin *bin = &this_thread.bins[size_class];
    if (bin->later_words == 0) return false;
    size_t step = lowest_bit(bin->later_words) + 1;
    bin->later_words >>= step;
    bin->word += step;
    bin->first_block += step * WORD_BITS * class_sizes[size_class];
    bin->blocks = load_relaxed(&bin->word->unissued);
    return true;
}

struct refill {
    size_t most_kept; /* Blocks beyond the one that is needed now. */
    bool may_grow;    /* By asking the backend. */
};

/* How many blocks of the class this thread can issue without a refill. */
size_t cache_count(unsigned size_class);

/* Both inside the gate. The first returns a live block, or NO_OFFSET. */
heap_offset cache_refill(unsigned size_class, struct refill refill);
void cache_drain(void);
