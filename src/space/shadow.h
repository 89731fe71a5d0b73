/* The maps of a sweep: which granules are candidates for release, and which of those are pointed
 * to. Marking filters by the first, so the second is written only for real dangling pointers.
 *
 * Candidates change only in the lock-in and the release. Marking threads only read them.
 *
 * A program thread that marks for the barrier may be held up until the marking is over. Its mark
 * can then land on any granule, where at worst it pins a block for one more sweep. */
#pragma once

#include "space/live.h"

enum page_sweep_flag {
    IN_LARGE_CANDIDATE = 1 << 0, /* Large blocks are listed by the page, not by the granule. */
    STARTS_LARGE_CANDIDATE = 1 << 1,
    HAS_SMALL_CANDIDATES = 1 << 2,
    GIVEN_BACK = 1 << 3, /* Wholly quarantined, and its physical page is gone. */

    MAY_START_CANDIDATE = STARTS_LARGE_CANDIDATE | HAS_SMALL_CANDIDATES,
};

FAST_PATH unsigned shadow_page_flags(heap_offset offset) {
    return load_relaxed(&heap.page_sweep[offset / PAGE_BYTES]);
}

FAST_PATH void shadow_set_page_flags(heap_offset offset, unsigned flags) {
    store_relaxed(&heap.page_sweep[offset / PAGE_BYTES], (uint8_t)flags);
}

FAST_PATH bool shadow_is_small_candidate(heap_offset offset) {
    size_t granule = offset / GRANULE_BYTES;
    return load_relaxed(&heap.candidates[granule / WORD_BITS]) >> (granule % WORD_BITS) & 1;
}

/* Both tables are read, so that the scan has one branch to mispredict. */
FAST_PATH bool shadow_is_candidate(heap_offset offset) {
    unsigned in_large = shadow_page_flags(offset) & IN_LARGE_CANDIDATE;
    return (in_large | shadow_is_small_candidate(offset)) != 0;
}

FAST_PATH _Atomic uint64_t *shadow_candidate_words(heap_offset page) {
    return &heap.candidates[page / GRANULE_BYTES / WORD_BITS];
}

FAST_PATH bool shadow_page_is_marked(heap_offset offset) {
    return load_relaxed(&heap.page_marked[offset / PAGE_BYTES]);
}

/* Makes a small block a candidate if it was not, and the reverse. */
FAST_PATH void shadow_toggle_small(heap_offset block, size_t size) {
    size_t granule = block / GRANULE_BYTES, end = granule + size / GRANULE_BYTES;
    for (; granule < end; granule = bitmap_next_word(granule)) {
        _Atomic uint64_t *word = &heap.candidates[granule / WORD_BITS];
        store_relaxed(word, load_relaxed(word) ^ bitmap_word_mask(granule, end));
    }
}

/* Whether every granule of the range is in a small candidate. */
FAST_PATH bool shadow_covers(heap_offset start, heap_offset end) {
    for (size_t granule = start / GRANULE_BYTES; granule < end / GRANULE_BYTES;
         granule = bitmap_next_word(granule))
        if (~load_relaxed(&heap.candidates[granule / WORD_BITS]) &
            bitmap_word_mask(granule, end / GRANULE_BYTES))
            return false;
    return true;
}

/* Whether the page holds nothing but candidates. */
FAST_PATH bool shadow_covers_page(heap_offset page) {
    unsigned flags = shadow_page_flags(page);
    if (flags == 0 || (flags & IN_LARGE_CANDIDATE)) return flags != 0;
    return shadow_covers(page, page + PAGE_BYTES);
}

/* For such a page: false if none of its blocks is marked. */
bool shadow_page_may_be_pinned(heap_offset page);

/* The first page from `page` on that has small candidates or starts a large one, or `end`. */
heap_offset shadow_next_page(heap_offset page, heap_offset end);

/* The same for a page that has marks. */
heap_offset shadow_next_marked_page(heap_offset page, heap_offset end);

/* The first granule of a small candidate from `from` on. `end`, a page boundary, if there is none.
 */
FAST_PATH heap_offset shadow_next_small(heap_offset from, heap_offset end) {
    while (from < end) {
        size_t granule = from / GRANULE_BYTES;
        uint64_t ahead =
            load_relaxed(&heap.candidates[granule / WORD_BITS]) >> (granule % WORD_BITS);
        if (ahead != 0) return from + lowest_bit(ahead) * GRANULE_BYTES;
        from = bitmap_next_word(granule) * GRANULE_BYTES;
    }
    return end;
}

void shadow_flag_candidate_pages(heap_offset start);

/* Most blocks are small, and lie on pages that an earlier block has flagged. */
FAST_PATH void shadow_add_candidate(heap_offset block) {
    size_t size = class_sizes[class_at(block)];
    if (likely(size != 0)) shadow_toggle_small(block, size);
    if (unlikely(size == 0 || size > PAGE_BYTES ||
                 shadow_page_flags(block) != HAS_SMALL_CANDIDATES ||
                 shadow_page_flags(block + size - 1) != HAS_SMALL_CANDIDATES))
        shadow_flag_candidate_pages(block);
}

void shadow_remove_large(heap_offset block);
/* After small candidates have left the page. */
void shadow_update_page_flags(heap_offset page);

void shadow_mark(heap_offset offset);
bool shadow_has_marks(void);
bool shadow_is_marked(heap_offset block, size_t size);
void shadow_clear_marks(void);
