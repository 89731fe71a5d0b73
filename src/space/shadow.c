#include "space/shadow.h"

#include "space/block.h"

static atomic_bool has_marks;

static void flag_pages(heap_offset block, size_t size, unsigned flags) {
    for (heap_offset page = align_down(block, PAGE_BYTES); page < block + size; page += PAGE_BYTES)
        shadow_set_page_flags(page, flags);
}

void shadow_add_candidate(heap_offset start) {
    struct block block = block_at(start);
    if (block.size_class != NOT_SMALL) {
        shadow_toggle_small(start, block.span);
        shadow_set_page_flags(start, HAS_SMALL_CANDIDATES);
        if (unlikely(start % PAGE_BYTES + block.span > PAGE_BYTES))
            flag_pages(start, block.span, HAS_SMALL_CANDIDATES);
    } else {
        flag_pages(start, block.span, IN_LARGE_CANDIDATE);
        shadow_set_page_flags(start, IN_LARGE_CANDIDATE | STARTS_LARGE_CANDIDATE);
    }
}

void shadow_update_page_flags(heap_offset page) {
    /* Then no block has left it, and it may still be GIVEN_BACK. */
    if (shadow_covers_page(page)) return;
    uint64_t any = 0;
    for (size_t i = 0; i < SHADOW_WORDS_PER_PAGE; i++)
        any |= load_relaxed(&shadow_candidate_words(page)[i]);
    shadow_set_page_flags(page, any != 0 ? HAS_SMALL_CANDIDATES : 0);
}

void shadow_remove_large(heap_offset block) {
    flag_pages(block, large_at(block)->span, 0);
}

void shadow_mark(heap_offset offset) {
    _Atomic uint64_t *word = &heap.marks[offset / GRANULE_BYTES / WORD_BITS];
    /* Each is tested by itself: a mark that raced with the last clearing may have left any one of
     * them set. The page comes before the bit, so that a fork child clears what it inherits. */
    if (!has_marks) has_marks = true;
    if (!heap.page_marked[offset / PAGE_BYTES]) heap.page_marked[offset / PAGE_BYTES] = 1;
    if (!(*word & granule_bit(offset))) *word |= granule_bit(offset);
}

bool shadow_has_marks(void) {
    return has_marks;
}

bool shadow_is_marked(heap_offset block, size_t size) {
    size_t granule = block / GRANULE_BYTES, end = granule + size / GRANULE_BYTES;
    while (granule < end) {
        if (!load_relaxed(&heap.page_marked[granule / GRANULES_PER_PAGE])) {
            granule = align_down(granule, GRANULES_PER_PAGE) + GRANULES_PER_PAGE;
            continue;
        }
        if (load_relaxed(&heap.marks[granule / WORD_BITS]) & bitmap_word_mask(granule, end))
            return true;
        granule = bitmap_next_word(granule);
    }
    return false;
}

bool shadow_page_may_be_pinned(heap_offset page) {
    if (shadow_page_flags(page) & IN_LARGE_CANDIDATE) {
        while (!(shadow_page_flags(page) & STARTS_LARGE_CANDIDATE)) page -= PAGE_BYTES;
        return shadow_is_marked(page, large_at(page)->span);
    }
    const size_t reach = align_up(LARGEST_SMALL_SIZE, PAGE_BYTES);
    heap_offset last = smaller(page + reach, heap_size() - PAGE_BYTES);
    for (page -= smaller(page, reach); page <= last; page += PAGE_BYTES)
        if (shadow_page_is_marked(page)) return true;
    return false;
}

void shadow_clear_marks(void) {
    has_marks = false;
    for (size_t page = 0, pages = heap_size() / PAGE_BYTES; page < pages; page++) {
        if (!load_relaxed(&heap.page_marked[page])) continue;
        for (size_t word = 0; word < SHADOW_WORDS_PER_PAGE; word++)
            store_relaxed(&heap.marks[page * SHADOW_WORDS_PER_PAGE + word], 0);
        store_relaxed(&heap.page_marked[page], 0);
    }
}
