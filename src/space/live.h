/* Which blocks the program owns. This is what validates a free: of any number of threads that
 * free one block, exactly one clears its bit. */
#pragma once

#include "space/layout.h"

enum { WORD_BITS = 64 };

FAST_PATH _Atomic uint64_t *live_word(heap_offset offset) {
    return &heap.live[offset / GRANULE_BYTES / WORD_BITS];
}

FAST_PATH uint64_t granule_bit(heap_offset offset) {
    return UINT64_C(1) << (offset / GRANULE_BYTES % WORD_BITS);
}

/* Whether the tables can be asked about it. */
FAST_PATH bool could_be_block(heap_offset offset) {
    return offset < heap_size() && offset % GRANULE_BYTES == 0;
}

FAST_PATH bool live_test(heap_offset offset) {
    return could_be_block(offset) && (load_relaxed(live_word(offset)) & granule_bit(offset));
}

FAST_PATH void live_set(heap_offset offset) {
    atomic_fetch_or_explicit(live_word(offset), granule_bit(offset), memory_order_release);
}

/* Returns whether it was live. */
FAST_PATH bool live_clear(heap_offset offset) {
    uint64_t bit = granule_bit(offset);
    return atomic_fetch_and_explicit(live_word(offset), ~bit, memory_order_acquire) & bit;
}
