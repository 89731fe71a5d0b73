/* What every freeing entry point shares. Nothing here changes errno. */
#pragma once

#include <string.h>

#include "config/study.h"
#include "quarantine/buffer.h"
#include "space/live.h"
#include "space/size_class.h"

/* A full buffer of these is still light, so the fast path need not weigh it. */
#define LARGEST_FAST_FREE ((size_t)1024)

/* Saves the registers first, so call it last: in a tail call they are still the program's. */
HIDDEN void deallocate_slow(void *pointer);

/* For a block whose live bit the caller has cleared. */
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

FAST_PATH void deallocate(void *pointer) {
    heap_offset block = heap_offset_of(pointer);
    if (likely(could_be_block(block) && buffer_accepts(block) && study_reaches(STAGE_QUARANTINE))) {
        size_t size = class_sizes[class_at(block)];
        if (likely(size - 1 < LARGEST_FAST_FREE && live_clear(block))) {
            buffer_add(block, size);
            if (study_zeroes()) zero_small(pointer, size);
            return;
        }
    }
    if (pointer != NULL) deallocate_slow(pointer);
}
