/* Blocks with pages of their own. Call inside the gate. */
#pragma once

#include "space/block.h"

static inline size_t large_usable_for(size_t request) {
    return align_up(larger(request, 1), GRANULE_BYTES);
}

/* A live block, or NO_OFFSET. The request is below the capacity. The span has that much room
 * after the request if the backend can give it. */
heap_offset large_allocate(size_t request, size_t room_bytes, size_t alignment, bool zeroed);

/* In place; shrinking always works. The span never shrinks, since pointers into its tail must
 * keep those addresses from being reissued. */
bool large_resize(heap_offset block, size_t request);

/* Whether free leaves the block as it is. Needs no gate. */
bool large_keeps_contents(heap_offset block);

/* Leaves nothing of a freed block to read, unless it keeps its contents. Returns whether its
 * physical pages are gone. */
bool large_erase(heap_offset block);
