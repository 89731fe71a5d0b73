/* Which stretches of the heap are worth walking. Addresses are never given back, so without this a
 * sweep would cost in proportion to every address that was ever used. */
#pragma once

#include "space/layout.h"

/* The first regions are always walked, so a small process never touches their table. */
#define ALWAYS_WALKED_BYTES (32 * MIB)

static inline _Atomic uint8_t *region_flag(heap_offset offset, enum region_content content) {
    return &heap.regions[offset / REGION_BYTES][content];
}

static inline void region_note(heap_offset offset, enum region_content content, bool is_there) {
    if (offset >= ALWAYS_WALKED_BYTES && *region_flag(offset, content) != is_there)
        *region_flag(offset, content) = is_there;
}

static inline bool region_may_have(heap_offset offset, enum region_content content) {
    return offset < ALWAYS_WALKED_BYTES || load_relaxed(region_flag(offset, content));
}

/* The first offset from `from` on whose region may have such content, or `end`. */
static inline heap_offset region_skip_empty(heap_offset from, heap_offset end,
                                            enum region_content content) {
    while (from < end && !region_may_have(from, content))
        from = align_down(from, REGION_BYTES) + REGION_BYTES;
    return smaller(from, end);
}
