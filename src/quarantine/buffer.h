/* Each thread's freed blocks, on their way to the global list. */
#pragma once

#include "heap/batch.h"

struct free_buffer {
    batch_entry *next, *end;
    heap_offset window;
    size_t mapped_bytes, unmapped_bytes;
    struct batch *batch;
};

extern THREAD_LOCAL struct free_buffer free_buffer;

/* False while there is no batch. */
FAST_PATH bool buffer_accepts(heap_offset block) {
    return free_buffer.next != free_buffer.end && block - free_buffer.window < WINDOW_BYTES;
}

FAST_PATH void buffer_add(heap_offset block, size_t mapped_bytes) {
    *free_buffer.next++ = entry_of(block);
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

/* Both inside the gate. After a flush it accepts the block, unless out of memory. */
void buffer_flush(heap_offset block);
void buffer_close(void);
