/* Where each table and store lies: in a slot of its own, at a fixed distance below the heap. So the
 * heap's base is all that a reader outside the process needs to find them. */
#pragma once

#include "space/layout.h"

/* A sixty-fourth of the heap's capacity is twice what the longest table can need. */
static inline size_t slot_bytes(void) {
    return heap.capacity / 64;
}

enum heap_table {
    TABLE_SHAPES,
    TABLE_SLABS,
    TABLE_DIRECT_LIVE,
    TABLE_UNBATCHED,
    TABLE_LOOSE,
    TABLE_CANDIDATES,
    TABLE_MARKS,
    TABLE_CLASS,
    TABLE_STATE,
    TABLE_SWEEP,
    TABLE_MARKED,
    TABLE_LARGE,
    TABLE_REGIONS,
    TABLE_BLOCK_STARTS, /* These two are empty unless an option needs them. */
    TABLE_TRACED,
    TABLE_COUNT
};

/* The tables come first, then the stores. */
enum { SLOT_COUNT = TABLE_COUNT + STORE_COUNT };

static inline void *slot_start(size_t slot) {
    return (void *)(heap.base - (SLOT_COUNT - slot) * slot_bytes());
}

static inline void *store_start(enum store store) {
    return slot_start(TABLE_COUNT + store);
}

static inline struct span slots_span(void) {
    return (struct span){(uintptr_t)slot_start(0), heap.base};
}

/* Sets the base, the capacity and every table's address in `heap`. It maps nothing. A base that
 * is low shows that the address space is small, and limits the capacity. */
static inline void slots_place(uintptr_t base) {
    heap.base = base;
    heap.capacity = smaller(highest_power_of_two(base), MOST_HEAP_CAPACITY);
    heap.shapes = slot_start(TABLE_SHAPES);
    heap.slabs = slot_start(TABLE_SLABS);
    heap.slab_words = store_start(STORE_SLAB_WORDS);
    heap.direct_live = slot_start(TABLE_DIRECT_LIVE);
    heap.unbatched = slot_start(TABLE_UNBATCHED);
    heap.loose = slot_start(TABLE_LOOSE);
    heap.candidates = slot_start(TABLE_CANDIDATES);
    heap.marks = slot_start(TABLE_MARKS);
    heap.page_class = slot_start(TABLE_CLASS);
    heap.page_state = slot_start(TABLE_STATE);
    heap.page_sweep = slot_start(TABLE_SWEEP);
    heap.page_marked = slot_start(TABLE_MARKED);
    heap.large = slot_start(TABLE_LARGE);
    heap.regions = slot_start(TABLE_REGIONS);
    heap.block_starts = slot_start(TABLE_BLOCK_STARTS);
    heap.traced = slot_start(TABLE_TRACED);
}
