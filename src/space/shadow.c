#include "space/shadow.h"

#include "space/block.h"

static void flag_pages(heap_offset block, size_t size, unsigned flags) {
    for (heap_offset page = align_down(block, PAGE_BYTES); page < block + size; page += PAGE_BYTES)
        shadow_set_page_flags(page, flags);
}

void shadow_add_candidate(heap_offset block) {
    size_t size = class_sizes[class_at(block)];
    if (size != 0) {
        shadow_toggle_small(block, size);
        shadow_set_page_flags(block, HAS_SMALL_CANDIDATES);
        if (unlikely(block % PAGE_BYTES + size > PAGE_BYTES))
            flag_pages(block, size, HAS_SMALL_CANDIDATES);
    } else {
        flag_pages(block, large_at(block)->span, IN_LARGE_CANDIDATE);
        shadow_set_page_flags(block, IN_LARGE_CANDIDATE | STARTS_LARGE_CANDIDATE);
    }
}

void shadow_remove_large(heap_offset block) {
    flag_pages(block, large_at(block)->span, 0);
}

void shadow_mark(heap_offset offset) {
    _Atomic uint64_t *word = &heap.marks[offset / GRANULE_BYTES / WORD_BITS];
    if (load_relaxed(word) & granule_bit(offset)) return;
    /* The page first: a fork child must never inherit a mark that it would not clear. */
    store_relaxed(&heap.page_marked[offset / PAGE_BYTES], 1);
    atomic_fetch_or(word, granule_bit(offset));
}

bool shadow_is_marked(heap_offset block, size_t size) {
    size_t granule = block / GRANULE_BYTES, end = granule + size / GRANULE_BYTES;
    while (granule < end) {
        if (!load_relaxed(&heap.page_marked[granule / GRANULES_PER_PAGE])) {
            granule = align_down(granule, GRANULES_PER_PAGE) + GRANULES_PER_PAGE;
            continue;
        }
        if (load_relaxed(&heap.marks[granule / WORD_BITS]) & shadow_word_mask(granule, end))
            return true;
        granule = shadow_next_word(granule);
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
        if (load_relaxed(&heap.page_marked[page / PAGE_BYTES])) return true;
    return false;
}

void shadow_clear_marks(void) {
    enum { WORDS_PER_PAGE = GRANULES_PER_PAGE / WORD_BITS };
    for (size_t page = 0, pages = heap_size() / PAGE_BYTES; page < pages; page++) {
        if (!load_relaxed(&heap.page_marked[page])) continue;
        for (size_t word = 0; word < WORDS_PER_PAGE; word++)
            store_relaxed(&heap.marks[page * WORDS_PER_PAGE + word], 0);
        store_relaxed(&heap.page_marked[page], 0);
    }
}
