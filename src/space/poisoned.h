/* What a poisoned pointer looks like, and what is remembered of the blocks that had one. */
#pragma once

#include "space/layout.h"

/* Poisoning adds this to a pointer, which puts it in an inaccessible mirror of the heap. */
#define POISON_DISTANCE (heap.capacity)

/* For the offset that a word points to. */
static inline bool is_in_mirror(heap_offset offset) {
    return offset - POISON_DISTANCE < heap_size();
}

/* STORE_POISON_HISTORY: the latest blocks whose pointers were poisoned, for reports. It is mapped
 * as it fills. */
enum { POISON_HISTORY_BLOCKS = 1 << 16 };
struct poison_history {
    size_t count; /* Of all that there have been. Entry N is at N % POISON_HISTORY_BLOCKS. */
    struct poisoned_block {
        heap_offset start;
        size_t bytes, span;
        uint32_t allocated, freed; /* Trace numbers, or zero. */
    } blocks[POISON_HISTORY_BLOCKS];
};
