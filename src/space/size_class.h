/* The sizes of small blocks: every 16 bytes up to 128, then five to each doubling. */
#pragma once

#include "space/layout.h"

#define LARGEST_SMALL_SIZE ((size_t)14336)

enum {
    NOT_SMALL = 0, /* Also the class of pages that hold no block. */
    FIRST_CLASS = 1,
    CLASS_COUNT = 43,
};

/* Constant once the heap has started. */
extern HIDDEN uint16_t class_sizes[CLASS_COUNT];
extern HIDDEN uint8_t class_by_granules[LARGEST_SMALL_SIZE / GRANULE_BYTES];
/* Under dangling=poison, a granule; otherwise zero. Programs keep pointers to just before a live
 * block, as perl does, and as compilers do for a loop that counts down. With this much left over at
 * the end of every block, such a pointer can be told from one into the freed neighbour. */
extern HIDDEN size_t class_padding;

void size_classes_start(void);

/* The smallest class that holds the request and one byte more, so that an end pointer stays inside
 * its block, and the padding. The request must be below LARGEST_SMALL_SIZE. NOT_SMALL if the
 * padding does not fit. */
static inline unsigned class_for_request(size_t request) {
    return class_by_granules[request / GRANULE_BYTES];
}

/* The most that a request for a block of this size can be. */
static inline size_t class_usable(size_t size) {
    return size - 1 - class_padding;
}

static inline unsigned class_at(heap_offset offset) {
    return load_relaxed(&heap.page_class[offset / PAGE_BYTES]);
}
