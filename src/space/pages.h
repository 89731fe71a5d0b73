/* The state of each heap page. Sweeps read open pages in place, so a page stops being open only
 * after its state says so and the threads that were reading it have moved on.
 * Ranges are whole pages. Callers that change a state are inside the gate or jemalloc. */
#pragma once

#include "space/layout.h"

/* Beyond this, it is cheaper to zero open pages by giving them back. */
#define LONGEST_MEMSET (2 * MIB)

enum page_state {
    PAGE_UNMAPPED, /* If something is there, it is the program's own mapping. */
    PAGE_GUARDED,
    PAGE_PARKED, /* Holds no block and no memory, but is still mapped. */
    PAGE_OPEN,
    PAGE_ALTERED, /* Open until the program changed its protection or mapping. */
};

static inline enum page_state page_state_at(heap_offset offset) {
    return load_relaxed(&heap.page_state[offset / PAGE_BYTES]);
}

/* The state of the page at `start`, and how far towards `end` the pages were seen to share it. */
enum page_state pages_run(heap_offset start, heap_offset end, heap_offset *run_end);

/* Makes pages accessible. The first `zeroed` bytes will read as zero. */
bool pages_open(heap_offset start, size_t length, size_t zeroed);

/* Gives back the physical pages and makes the range inaccessible. If the kernel's limit on
 * mappings stands in the way it stays open, and reads as zero. */
void pages_seal(heap_offset start, size_t length);

/* What memory_mappings_are_costly said at the last review. */
enum mapping_cost { MAPPINGS_NOT_REVIEWED, MAPPINGS_FREE, MAPPINGS_COSTLY };
enum mapping_cost pages_mapping_cost(void);
void pages_review_cost_of_mappings(void);
/* Call when the tables have grown. They never shrink, so a new limit cannot wait for a review. */
void pages_notice_new_limit(void);
/* Whether a block may have this many addresses beyond its needs. */
bool pages_may_spare_addresses(size_t bytes);

/* In place of sealing: gives back the physical pages, and leaves no hole, which would be one more
 * mapping for every sweep to list. Declines unless mappings are free and all the pages are open, or
 * if that would park more than a quarter of the heap. */
bool pages_try_park(heap_offset start, size_t length);
void pages_seal_parked(void);
/* Seals them if mappings have become costly, or the heap has shrunk. */
void pages_review_parked(void);

/* Call before the program changes the protection or mapping of any range of addresses. */
void pages_note_altered(uintptr_t address, size_t length);
/* Undoes such changes on the pages that lie wholly inside a block, of any alignment. */
void pages_restore(heap_offset block, size_t length);

/* A reader claims a range, then checks the states with pages_run, then reads. */
enum { MOST_READERS = 72 };
void pages_claim(unsigned reader, heap_offset start, heap_offset end);
void pages_unclaim(unsigned reader);

void pages_reset_in_child(void);
