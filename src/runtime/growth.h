/* Gives room to a block that realloc keeps moving by small steps. Each move leaves the old block in
 * the quarantine, so going a class at a time would free five times the final size, or more. */
#pragma once

#include "os/thread_state.h"
#include "space/size_class.h"

/* Below this, moves cost less than the room would. */
#define LEAST_ROOMY_SIZE ((size_t)128)
#define LEAST_DOUBLED_SIZE (2 * KIB)

/* Only a hint, so the highest bits are not missed. */
FAST_PATH uint32_t growth_tag(heap_offset block) {
    return (uint32_t)(block / GRANULE_BYTES);
}

/* For each class, and for large blocks, a thread remembers the last block that it grew into. */
FAST_PATH void growth_note_move(const void *block, unsigned size_class) {
    this_thread.grown_blocks[size_class] = growth_tag(heap_offset_of(block));
}

/* A program that grows a block by a quarter or more at a time makes its own room. */
FAST_PATH bool growth_is_creeping(heap_offset block, unsigned size_class, size_t usable,
                                  size_t request) {
    return usable >= LEAST_ROOMY_SIZE && request - usable < usable / 4 &&
           this_thread.grown_blocks[size_class] == growth_tag(block);
}

/* Up to the next power of two, so a block never wastes half of itself. Programs keep short blocks
 * by the million, so those also stop half way there. */
FAST_PATH size_t growth_small_room(size_t request) {
    size_t power_of_two = (size_t)2 << (WORD_BITS - 1 - __builtin_clzll(request - 1));
    size_t half_way = power_of_two / 4 * 3 - 1;
    if (request <= half_way && request < LEAST_DOUBLED_SIZE) return half_way;
    return smaller(power_of_two, LARGEST_SMALL_SIZE - 1);
}
