#include "diagnose/survey.h"

#include "space/block.h"
#include "space/shadow.h"

static struct block_extent extent_of(heap_offset block) {
    return (struct block_extent){block, block_at(block).bytes};
}

/* Candidates are walked in order, so the next candidate granule always starts a block. */
void survey_candidates(block_visitor *visit, void *context) {
    for (heap_offset next = 0, size = heap_size(); next < size;) {
        unsigned flags = shadow_page_flags(next);
        if (!(flags & HAS_SMALL_CANDIDATES)) {
            if (flags & STARTS_LARGE_CANDIDATE) visit(extent_of(next), context);
            next = shadow_next_page(align_down(next, PAGE_BYTES) + PAGE_BYTES, size);
        } else if (shadow_is_candidate(next)) {
            struct block_extent block = extent_of(next);
            visit(block, context);
            next += block.bytes;
        } else {
            next += GRANULE_BYTES;
        }
    }
}

/* The start of the last live direct block at or below the offset, or NO_OFFSET. */
static heap_offset direct_block_below(heap_offset offset) {
    const size_t bytes_per_word = GRANULE_BYTES * WORD_BITS;
    heap_offset base = align_down(offset, bytes_per_word);
    uint64_t starts = load_relaxed(direct_live_word(offset)) & (granule_bit(offset) * 2 - 1);
    while (starts == 0 && base > 0) starts = load_relaxed(direct_live_word(base -= bytes_per_word));
    if (starts == 0) return NO_OFFSET;
    return base + (WORD_BITS - 1 - __builtin_clzll(starts)) * GRANULE_BYTES;
}

struct block_extent survey_live_block_around(heap_offset offset) {
    slab_shape shape = shape_at(offset);
    heap_offset start = shape != 0 ? align_down(offset, FRAME_BYTES) +
                                         shape_block_number(shape, offset) * shape_size(shape)
                                   : direct_block_below(offset);
    if (live_test(start) && offset - start < extent_of(start).bytes) return extent_of(start);
    return (struct block_extent){NO_OFFSET, 0};
}
