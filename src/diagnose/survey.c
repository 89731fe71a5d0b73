#include "diagnose/survey.h"

#include "space/block.h"
#include "space/shadow.h"

static struct block_extent extent_of(heap_offset block) {
    return (struct block_extent){block, block_at(block).bytes, block_at(block).span};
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
