/* Keeps a pointer from hiding behind a sweep's back.
 *
 * A container that grows copies its pointers, perhaps to a page that the sweep has passed, and then
 * has the original erased. So while a sweep marks, whatever erases or moves memory first marks what
 * that memory points to. The sweep then either reads the original or finds the mark.
 *
 * Ordering:
 *   - A thread copies, fences, and then asks whether the barrier is on. The sweep turns it on,
 *     fences, and then lists the roots. So either the thread marks, or the sweep reads the copy.
 *     In free, the update that claims the block serves as the fence: see arch/ordering.h.
 *   - Turning it on is a release and asking is an acquire, so a thread that marks sees the
 *     candidates.
 *   - A thread marks, makes a release fence, and then erases. The sweep reads, makes an acquire
 *     fence, and then looks at the marks. So a sweep that finds memory erased finds its marks.
 *
 * Nothing here changes errno, takes a lock, or allocates. */
#pragma once

#include "arch/ordering.h"
#include "space/layout.h"

/* The low bits of `heap.marking`. Above them is the number of the latest marking. */
enum {
    MARKING_UNDER_WAY = 1 << 0,
    /* Not if the marking ends in a stop, which finds every copy anyway. */
    MARKING_WITH_BARRIER = 1 << 1,
    /* Set for good under freed=keep. It is here so that free needs no second test. */
    FREED_BLOCKS_ARE_KEPT = 1 << 2,
    MARKING_NUMBER_STEP = 1 << 3,
};

FAST_PATH void barrier_fence(void) {
    atomic_thread_fence(memory_order_seq_cst);
}

/* For each thread that has read roots, before it or another thread looks at the marks. */
static inline void barrier_after_reading_roots(void) {
    atomic_thread_fence(memory_order_acquire);
}

FAST_PATH bool barrier_is_on(void) {
    return cpu_load_after_update(&heap.marking) & MARKING_WITH_BARRIER;
}

/* Whether free may simply zero a block. */
FAST_PATH bool barrier_allows_plain_zeroing(void) {
    return !(cpu_load_after_update(&heap.marking) & (MARKING_WITH_BARRIER | FREED_BLOCKS_ARE_KEPT));
}

void barrier_start(void);

/* For one word that is leaving or entering a place. It marks in either mode. */
void barrier_mark_word(uintptr_t word);

/* For whole granules of a block that the caller has taken from the program. */
void barrier_mark_block(heap_offset start, size_t size);

/* Before erasing any range of addresses, of which any part may be unmapped or protected. */
void barrier_before_erasing(uintptr_t address, size_t length);
/* Before erasing memory whose addresses the caller does not know: waits for the marking to end. */
void barrier_before_erasing_unknown(void);

/* Around a call that moves pages to other addresses. It copies and erases at once, so a marking
 * that begins in between waits for it. Signals are blocked in between. */
struct move {
    uint64_t marking, signal_mask;
};

struct move barrier_begin_move(uintptr_t address, size_t length);
void barrier_end_move(struct move move);

/* For the sweeping thread, after the lock-in. Returns false if a move did not end in time. */
bool barrier_begin_marking(bool ends_in_stop);
void barrier_end_marking(void);

void barrier_reset_in_child(void);
