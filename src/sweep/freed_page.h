/* Pages that hold nothing but candidates. */
#pragma once

#include "heap/slab.h"
#include "space/shadow.h"

/* A slab's last page, with 64 KiB its only one, ends in room that is no block's. */
static inline bool page_is_freed(heap_offset page) {
    if (shadow_page_flags(page) == 0) return false;
    slab_shape shape = shape_at(page);
    if (shape == 0) return shadow_covers_page(page);
    size_t blocks_bytes = slab_at(page)->blocks * shape_size(shape);
    return shadow_covers(page,
                         smaller(page + PAGE_BYTES, align_down(page, FRAME_BYTES) + blocks_bytes));
}
