/* A slab's shape says where its blocks start. For other candidates, a page's entry in
 * `heap.block_starts` leads back towards a start:
 *   - in a large block, it counts the pages to go back, and is zero at the first;
 *   - among small direct blocks, which on one page are all of one size, it counts the granules from
 *     the page's end back to the first candidate that lies on the page. */
#include "space/candidates.h"

#include "space/shadow.h"

_Static_assert((LARGEST_PAGE_BYTES + LARGEST_SMALL_SIZE) / GRANULE_BYTES <= UINT16_MAX,
               "an entry reaches a small block that starts on an earlier page");

static uint16_t *entry_at(heap_offset offset) {
    return &heap.block_starts[offset / PAGE_BYTES];
}

static void index_large(heap_offset block) {
    for (size_t page = 0, pages = large_at(block)->span / PAGE_BYTES; page < pages; page++)
        entry_at(block)[page] = (uint16_t)smaller(page, UINT16_MAX);
}

/* `reached` is the end of the last block that was indexed. Returns the new one. */
static heap_offset index_direct_page(heap_offset page, heap_offset reached) {
    heap_offset end = page + PAGE_BYTES;
    for (heap_offset start; (start = shadow_next_small(larger(reached, page), end)) < end;) {
        heap_offset unindexed = larger(page, align_up(reached, PAGE_BYTES));
        reached = start + block_at(start).span;
        for (; unindexed < reached; unindexed += PAGE_BYTES)
            *entry_at(unindexed) = (uint16_t)((unindexed + PAGE_BYTES - start) / GRANULE_BYTES);
    }
    return reached;
}

void candidates_index(void) {
    heap_offset reached = 0;
    for (heap_offset page = 0, size = heap_size(); (page = shadow_next_page(page, size)) < size;
         page += PAGE_BYTES) {
        if (shadow_page_flags(page) & STARTS_LARGE_CANDIDATE)
            index_large(page);
        else if (!options.reuse)
            reached = index_direct_page(page, reached);
    }
}

static heap_offset start_around(heap_offset offset) {
    heap_offset page = align_down(offset, PAGE_BYTES);
    if (shadow_page_flags(page) & IN_LARGE_CANDIDATE) {
        while (*entry_at(page) != 0) page -= *entry_at(page) * PAGE_BYTES;
        return page;
    }
    if (options.reuse) return shape_block_start(shape_at(offset), offset);
    heap_offset first = page + PAGE_BYTES - *entry_at(page) * GRANULE_BYTES;
    return offset - (offset - first) % block_at(first).span;
}

struct block candidates_around(heap_offset offset) {
    return block_at(start_around(offset));
}
