/* What lies at an offset: a small block or a large one, and how long it is. */
#pragma once

#include "space/size_class.h"

static inline struct large_block *large_at(heap_offset block) {
    return &heap.large[block / LARGE_TABLE_STRIDE];
}

struct block {
    heap_offset start;
    unsigned size_class; /* NOT_SMALL for a large block. */
    size_t usable;       /* What the program may use. */
    size_t zeroed;       /* What free wipes. */
    size_t bytes;        /* What it counts for, in the heap and in the quarantine. */
    size_t span;         /* A pointer to any of these bytes pins it. */
};

/* For the start of a block that is live or quarantined. */
FAST_PATH struct block block_at(heap_offset start) {
    unsigned size_class = class_at(start);
    size_t size = class_sizes[size_class];
    if (size_class != NOT_SMALL)
        return (struct block){start, size_class, size - 1, size, size, size};
    struct large_block large = *large_at(start);
    return (struct block){
        start,     NOT_SMALL, large.usable, large.usable, align_up(large.usable, PAGE_BYTES),
        large.span};
}
