/* Arrays of blocks: the unit in which threads and sweeps exchange them, so that no list is ever
 * threaded through the program's memory. Call inside the gate. */
#pragma once

#include "space/layout.h"

/* An entry counts granules from the start of the batch's window. That halves the lists, which
 * would otherwise be 3% of a heap of small blocks. Few heaps need a second window. */
typedef uint32_t batch_entry;
#define WINDOW_BYTES (GRANULE_BYTES << 32)

enum { BATCH_BLOCKS = 120 };

struct batch {
    struct batch *next, *next_group;
    heap_offset window;
    size_t count;
    batch_entry entries[BATCH_BLOCKS];
};

FAST_PATH heap_offset window_of(heap_offset block) {
    return align_down(block, WINDOW_BYTES);
}

FAST_PATH batch_entry entry_of(heap_offset block) {
    return (batch_entry)(block / GRANULE_BYTES);
}

FAST_PATH heap_offset entry_block(heap_offset window, batch_entry entry) {
    return window + entry * GRANULE_BYTES;
}

static inline heap_offset batch_block(const struct batch *batch, size_t index) {
    return entry_block(batch->window, batch->entries[index]);
}

/* Fails if the batch holds blocks of another window. The caller sees to the room. */
static inline bool batch_add(struct batch *batch, heap_offset block) {
    if (batch->count > 0 && batch->window != window_of(block)) return false;
    batch->window = window_of(block);
    batch->entries[batch->count++] = entry_of(block);
    return true;
}

/* A chain of up to GROUP_BATCHES, with any counts, or NULL if out of memory. Batches are shared
 * out in groups so that their lock is seldom taken. */
enum { GROUP_BATCHES = 16 };
struct batch *batch_new_group(void);
/* One empty batch, or NULL. */
struct batch *batch_new(void);
/* Takes a chain of any length. */
void batch_delete(struct batch *chain);

/* A batch was last written by another thread, long ago. NULL is harmless. */
static inline void batch_prefetch(const struct batch *batch) {
    for (size_t offset = 0; offset < sizeof *batch; offset += CACHE_LINE_BYTES)
        __builtin_prefetch((const void *)((uintptr_t)batch + offset));
}
