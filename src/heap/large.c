#include "heap/large.h"

#include <string.h>

#include "backend/backend.h"
#include "config/study.h"
#include "heap/prefault.h"
#include "heap/usage.h"
#include "os/memory.h"
#include "space/live.h"
#include "space/pages.h"
#include "space/size_class.h"
#include "telemetry/counters.h"

static heap_offset take_open(size_t usable, size_t room_bytes, size_t alignment, bool zeroed,
                             size_t *span) {
    heap_offset block = backend_take_large(usable + 1 + room_bytes, alignment, span);
    if (block == NO_OFFSET || pages_open(block, *span, zeroed ? usable : 0)) return block;
    pages_seal(block, *span);
    backend_return_large(block, *span);
    return NO_OFFSET;
}

heap_offset large_allocate(size_t request, size_t room_bytes, size_t alignment, bool zeroed) {
    size_t usable = large_usable_for(request), span = 0;
    struct placement wish =
        room_bytes != 0 ? (struct placement){.room_bytes = room_bytes} : prefault_placement(usable);
    if (wish.room_bytes != 0 && !pages_may_spare_addresses(wish.room_bytes))
        wish = (struct placement){0};
    heap_offset block =
        take_open(usable, wish.room_bytes, larger(alignment, wish.alignment), zeroed, &span);
    if (block == NO_OFFSET && (wish.room_bytes != 0 || wish.alignment != 0))
        block = take_open(usable, 0, alignment, zeroed, &span);
    if (block == NO_OFFSET) return NO_OFFSET;
    store_relaxed(&heap.page_class[block / PAGE_BYTES], NOT_SMALL);
    *large_at(block) = (struct large_block){
        usable, .span = span, .first_page = block % LARGE_TABLE_STRIDE / SMALLEST_PAGE_BYTES};
    if (room_bytes == 0) prefault_block(block, usable);
    counter_add(heap_bytes, block_at(block).bytes);
    if (usable < options.unmap) usage_note_large_demand(usable);
    direct_live_set(block);
    return block;
}

static bool grow_span(heap_offset block, size_t usable) {
    struct large_block *large = large_at(block);
    bool outgrows = usable >= large->span - backend_large_padding(large->span);
    if (outgrows) large->span = backend_grow_large(block, usable + 1);
    /* If opening fails the span stays grown, with its tail sealed until a later try. */
    heap_offset tail = align_down(block + large->usable, PAGE_BYTES);
    heap_offset end = outgrows ? block + large->span : align_up(block + usable + 1, PAGE_BYTES);
    return usable < large->span - backend_large_padding(large->span) &&
           pages_open(tail, end - tail, 0);
}

static void erase_tail(heap_offset start, heap_offset end) {
    heap_offset first_page = align_up(start, PAGE_BYTES);
    pages_restore(start, align_up(end, PAGE_BYTES) - start);
    if (end - start >= options.unmap) {
        memory_discard(heap.base + first_page, align_up(end, PAGE_BYTES) - first_page);
        end = first_page;
    }
    /* A page that the program has protected is still partly its own. */
    if (start < first_page && page_state_at(start) == PAGE_ALTERED)
        start = smaller(first_page, end);
    memset(heap_pointer(start), 0, end - start);
}

bool large_resize(heap_offset block, size_t request) {
    struct large_block *large = large_at(block);
    size_t usable = large_usable_for(request), before = block_at(block).bytes;
    if (usable > large->usable && !grow_span(block, usable)) return false;
    if (usable < large->usable) erase_tail(block + usable, block + large->usable);
    large->usable = usable;
    if (block_at(block).bytes != before) counter_add(heap_bytes, block_at(block).bytes - before);
    return true;
}

bool large_keeps_contents(heap_offset block) {
    return options.freed == FREED_KEEP && block_at(block).bytes < options.unmap;
}

bool large_erase(heap_offset block) {
    struct large_block *large = large_at(block);
    large->is_freed = true;
    prefault_learn(block, large->usable);
    if (large_keeps_contents(block)) return false;
    if (block_at(block).bytes >= options.unmap && study_reaches(STAGE_ZERO)) {
        pages_seal(block, large->span);
        return true;
    }
    pages_restore(block, large->span);
    if (study_zeroes()) memset(heap_pointer(block), 0, large->usable);
    return false;
}
