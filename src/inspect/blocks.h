/* Which blocks the subject has, by its tables. These are slow, and take no lock: while the subject
 * runs, an answer was true at about the time that it was read. */
#pragma once

#include "space/layout.h"

struct block_extent {
    heap_offset start;
    size_t bytes; /* What it counts for in the counters. */
    size_t span;  /* A pointer to any of these bytes pins it. */
};

static inline bool block_holds(struct block_extent block, heap_offset offset) {
    return offset - block.start < block.span;
}

typedef void block_visitor(struct block_extent block, void *context);

/* Visits the quarantined blocks, in address order. Without slabs, a small block shows only once a
 * sweep has made it a candidate. Returns false if a table could not be read. */
bool blocks_visit_freed(block_visitor *visit, void *context);

/* The live block that an offset lies in. Its start is NO_OFFSET if there is none. */
struct block_extent blocks_live_around(heap_offset offset);

bool blocks_is_candidate(heap_offset offset);

/* Of blocks in address order, the last to start at or before the offset, or else the first. */
const struct block_extent *blocks_search(const struct block_extent *blocks, size_t count,
                                         heap_offset offset);
