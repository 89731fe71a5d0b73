/* Each thread's freed blocks, on their way to the global list. */
#pragma once

#include "heap/batch.h"
#include "os/thread_state.h"

/* The most that an idle thread keeps from the sweeps. */
#define HEAVY_BUFFER_BYTES (64 * KIB)

/* False while there is no batch, and for any offset outside the heap. */
FAST_PATH bool buffer_accepts(heap_offset block) {
    return block < this_thread.buffer.heap_bytes &&
           this_thread.buffer.next != this_thread.buffer.end;
}

FAST_PATH bool buffer_stays_light(size_t more_bytes) {
    return this_thread.buffer.bytes + more_bytes < HEAVY_BUFFER_BYTES;
}

FAST_PATH void buffer_add(heap_offset block, size_t bytes) {
    *this_thread.buffer.next++ = entry_of(block);
    this_thread.buffer.bytes += bytes;
}

static inline void buffer_add_unmapped(heap_offset block, size_t bytes) {
    buffer_add(block, bytes);
    this_thread.buffer.unmapped_bytes += bytes;
}

/* Both inside the gate, and both return whether the quarantine's backlog has changed.
 * After a flush the buffer accepts any block, unless out of memory. */
bool buffer_flush(void);
bool buffer_close(void);
