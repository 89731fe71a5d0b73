/* The target's freed blocks, as listed once, with an index by address. */
#pragma once

#include "inspect/blocks.h"

struct freed_blocks {
    struct block_extent *blocks; /* In address order. */
    size_t count;
    size_t *before_frame; /* For each frame and the end: how many blocks start before it. */
};

/* Returns false if a table could not be read. */
bool freed_blocks_list(struct freed_blocks *freed);
void freed_blocks_forget(struct freed_blocks *freed);

/* The block that an offset lies in. NULL if there is none. */
const struct block_extent *freed_block_at(const struct freed_blocks *freed, heap_offset offset);
