/* What every freeing entry point shares. Nothing here changes errno. */
#pragma once

#include <string.h>

#include "barrier/barrier.h"
#include "config/study.h"
#include "quarantine/buffer.h"
#include "space/slab_map.h"

/* For any pointer but NULL. Call it last: it may save the registers, and in a tail call they are
 * still the program's. */
void deallocate_general(void *pointer);

/* For a block that the caller has taken from the program. */
void quarantine_claimed(heap_offset block);

FAST_PATH void zero_small(char *block, size_t size) {
    /* Four overlapping stores do for the commonest sizes, with no branch to mispredict. */
    if (size > 4 * GRANULE_BYTES) {
        memset(block, 0, size);
        return;
    }
    size_t last = size - GRANULE_BYTES, second = smaller(last, GRANULE_BYTES);
    __builtin_memset(block, 0, GRANULE_BYTES);
    __builtin_memset(block + second, 0, GRANULE_BYTES);
    __builtin_memset(block + last - second, 0, GRANULE_BYTES);
    __builtin_memset(block + last, 0, GRANULE_BYTES);
}

/* For a small block during marking or under freed=keep, or one that may have whole pages,
 * which the program can protect. */
void erase_small_slow(void *block, size_t size);

FAST_PATH void erase_small(void *block, size_t size) {
    /* The first test of the size is zero_small's, so that the commonest sizes meet only one. */
    if (unlikely(!barrier_allows_plain_zeroing()) ||
        (size > 4 * GRANULE_BYTES && size >= SMALLEST_PAGE_BYTES))
        erase_small_slow(block, size);
    else if (study_zeroes())
        zero_small(block, size);
}

/* Whether the pointer could be a block of a slab that the buffer has room for. */
FAST_PATH bool find_bufferable(const void *pointer, struct slab_block *block) {
    heap_offset offset = heap_offset_of(pointer);
    return likely(buffer_accepts(offset)) && likely(offset % GRANULE_BYTES == 0) &&
           likely(slab_block_find(offset, block)) && likely(buffer_stays_light(block->size));
}

/* The block is listed before it is zeroed, but only in this thread's buffer. The zeros reach its
 * next owner through the locks of the flush and of the release: see quarantine/list.h. */
FAST_PATH void deallocate(void *pointer) {
    struct slab_block block;
    if (find_bufferable(pointer, &block) && likely(slab_block_claim(block))) {
        this_thread.freed_bytes += block.size - 1;
        buffer_add(block.start, block.size);
        erase_small(pointer, block.size);
    } else if (pointer != NULL) {
        deallocate_general(pointer);
    }
}
