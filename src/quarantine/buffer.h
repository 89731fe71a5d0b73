/* Each thread's freed blocks, on their way to the global list. */
#pragma once

#include "heap/batch.h"
#include "os/thread_state.h"

/* False while there is no batch. */
FAST_PATH bool buffer_accepts(heap_offset block) {
    return this_thread.buffer.next != this_thread.buffer.end &&
           block - this_thread.buffer.window < WINDOW_BYTES;
}

FAST_PATH void buffer_add(heap_offset block, size_t mapped_bytes) {
    *this_thread.buffer.next++ = entry_of(block);
    this_thread.buffer.mapped_bytes += mapped_bytes;
}

static inline void buffer_add_unmapped(heap_offset block, size_t bytes) {
    buffer_add(block, 0);
    this_thread.buffer.unmapped_bytes += bytes;
}

/* Whether it holds more than an idle thread should keep from the sweeps. */
static inline bool buffer_is_heavy(void) {
    return this_thread.buffer.mapped_bytes + this_thread.buffer.unmapped_bytes >= 64 * KIB;
}

/* Both inside the gate. After a flush it accepts the block, unless out of memory. */
void buffer_flush(heap_offset block);
void buffer_close(void);
