/* Arrays of blocks: the unit in which threads and sweeps exchange them, so that no list is ever
 * threaded through the program's memory. Call inside the gate. */
#pragma once

#include "space/layout.h"

/* Five bytes, because whole offsets would make the lists 3% of a heap of small blocks. */
typedef struct __attribute__((packed)) batch_entry {
    uint32_t low;
    uint8_t high;
} batch_entry;
_Static_assert(MOST_HEAP_CAPACITY / GRANULE_BYTES <= UINT64_C(1) << 40, "an entry counts granules");

enum { BATCH_BLOCKS = 120 };

struct batch {
    _Alignas(CACHE_LINE_BYTES) struct batch *next;
    struct batch *next_group;
    size_t count;
    batch_entry entries[BATCH_BLOCKS];
};

FAST_PATH batch_entry entry_of(heap_offset block) {
    return (batch_entry){(uint32_t)(block / GRANULE_BYTES), (uint8_t)(block / GRANULE_BYTES >> 32)};
}

static inline heap_offset batch_block(const struct batch *batch, size_t index) {
    batch_entry entry = batch->entries[index];
    return ((size_t)entry.high << 32 | entry.low) * GRANULE_BYTES;
}

/* The caller sees to the room. */
static inline void batch_add(struct batch *batch, heap_offset block) {
    batch->entries[batch->count++] = entry_of(block);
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
