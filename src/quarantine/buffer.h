/* Each thread's freed blocks, on their way to the global list. */
#pragma once

#include "heap/batch.h"

struct free_buffer {
    heap_offset *next, *end;
    size_t mapped_bytes, unmapped_bytes;
    struct batch *batch;
};

extern THREAD_LOCAL struct free_buffer free_buffer;

/* Also true while there is no batch. */
FAST_PATH bool buffer_is_full(void) {
    return free_buffer.next == free_buffer.end;
}

FAST_PATH void buffer_add(heap_offset block, size_t mapped_bytes) {
    *free_buffer.next++ = block;
    free_buffer.mapped_bytes += mapped_bytes;
}

static inline void buffer_add_unmapped(heap_offset block, size_t bytes) {
    buffer_add(block, 0);
    free_buffer.unmapped_bytes += bytes;
}

/* Whether it holds more than an idle thread should keep from the sweeps. */
static inline bool buffer_is_heavy(void) {
    return free_buffer.mapped_bytes + free_buffer.unmapped_bytes >= 64 * KIB;
}

/* Both inside the gate. After a flush there is room, unless out of memory. */
void buffer_flush(void);
void buffer_close(void);
