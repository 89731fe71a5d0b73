#include "space/shadow.h"

#include "base/byte_table.h"
#include "space/block.h"
#include "space/regions.h"

static atomic_bool has_marks;

static void flag_pages(heap_offset block, size_t size, uint8_t flags) {
    byte_table_fill(heap.page_sweep, block / PAGE_BYTES,
                    align_up(block + size, PAGE_BYTES) / PAGE_BYTES, flags);
}

void shadow_flag_candidate_pages(heap_offset start) {
    struct block block = block_at(start);
    bool is_small = block.size_class != NOT_SMALL;
    flag_pages(start, block.span, is_small ? HAS_SMALL_CANDIDATES : IN_LARGE_CANDIDATE);
    if (!is_small) shadow_set_page_flags(start, IN_LARGE_CANDIDATE | STARTS_LARGE_CANDIDATE);
    region_note(start, REGION_CANDIDATES, true);
    if (is_small) region_note(start + block.span - 1, REGION_CANDIDATES, true);
}

static heap_offset skip_pages(byte_table table, heap_offset page, heap_offset end, uint8_t flags) {
    return byte_table_skip(table, page / PAGE_BYTES, end / PAGE_BYTES, flags, 0) * PAGE_BYTES;
}

static heap_offset next_page(byte_table table, enum region_content content, uint8_t flags,
                             heap_offset page, heap_offset end) {
    while ((page = region_skip_empty(page, end, content)) < end) {
        heap_offset region_end = smaller(align_down(page, REGION_BYTES) + REGION_BYTES, end);
        if ((page = skip_pages(table, page, region_end, flags)) < region_end) break;
    }
    return page;
}

heap_offset shadow_next_page(heap_offset page, heap_offset end) {
    return next_page(heap.page_sweep, REGION_CANDIDATES, MAY_START_CANDIDATE, page, end);
}

heap_offset shadow_next_marked_page(heap_offset page, heap_offset end) {
    return next_page(heap.page_marked, REGION_MARKS, UINT8_MAX, page, end);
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
    region_note(offset, REGION_MARKS, true);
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
            heap_offset next = align_down(granule * GRANULE_BYTES, PAGE_BYTES) + PAGE_BYTES;
            granule =
                shadow_next_marked_page(next, align_up(block + size, PAGE_BYTES)) / GRANULE_BYTES;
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

static void clear_marks(heap_offset page, heap_offset end) {
    for (; (page = skip_pages(heap.page_marked, page, end, UINT8_MAX)) < end; page += PAGE_BYTES) {
        for (size_t word = 0; word < SHADOW_WORDS_PER_PAGE; word++)
            store_relaxed(&heap.marks[page / PAGE_BYTES * SHADOW_WORDS_PER_PAGE + word], 0);
        store_relaxed(&heap.page_marked[page / PAGE_BYTES], 0);
    }
}

/* A late mark may have lost its region's flag, so marks are also sought wherever they could keep a
 * small block. */
void shadow_clear_marks(void) {
    has_marks = false;
    for (heap_offset region = 0, size = heap_size(); region < size; region += REGION_BYTES) {
        if (!region_may_have(region, REGION_MARKS) && !region_may_have(region, REGION_CANDIDATES))
            continue;
        heap_offset end = region + REGION_BYTES;
        clear_marks(region, end);
        region_note(region, REGION_MARKS, false);
        if (shadow_next_page(region, end) == end) region_note(region, REGION_CANDIDATES, false);
    }
}
