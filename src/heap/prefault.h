/* A block that is sealed when it is freed gets new pages each time, and a fault for each costs more
 * than filling it. So where a thread has filled its last blocks of a size, the next gets its pages
 * in one call, and huge ones where they fit. Call inside the gate. */
#pragma once

#include "space/layout.h"

/* For a block of this size that is about to be taken. */
struct placement {
    size_t alignment, room_bytes;
};

struct placement prefault_placement(size_t usable);
/* For a new block, once it is open. */
void prefault_block(heap_offset block, size_t usable);
/* For a freed block, before it is erased. */
void prefault_learn(heap_offset block, size_t usable);
