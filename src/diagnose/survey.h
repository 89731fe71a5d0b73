/* Slow questions about blocks, for diagnostics. */
#pragma once

#include "space/layout.h"

struct block_extent {
    heap_offset start;
    size_t bytes; /* What it counts for in the counters. */
};

typedef void block_visitor(struct block_extent block, void *context);

/* In address order. Only for the thread that holds the cycle's lock. */
void survey_candidates(block_visitor *visit, void *context);

/* The live block that an offset lies in. Its start is NO_OFFSET if there is none. */
struct block_extent survey_live_block_around(heap_offset offset);
