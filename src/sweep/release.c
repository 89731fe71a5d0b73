#include "sweep/release.h"

#include <sys/mman.h>

#include "backend/backend.h"
#include "config/study.h"
#include "crew/crew.h"
#include "crew/work.h"
#include "heap/large.h"
#include "heap/usage.h"
#include "heap/wipe.h"
#include "os/gate.h"
#include "os/memory.h"
#include "space/block.h"
#include "space/pages.h"
#include "space/shadow.h"
#include "sweep/freed_page.h"
#include "sweep/release_slab.h"
#include "telemetry/counters.h"

#define LEAST_SHARE_BYTES (4 * MIB)

struct releaser {
    unsigned seat;
    struct release_tally slabs, direct;
};

static bool wipe_if_kept(unsigned seat, struct block block) {
    if (block.size_class != NOT_SMALL)
        return options.freed != FREED_KEEP || wipe_blocks(seat, block.start, block.zeroed);
    if (!large_keeps_contents(block.start)) return true;
    pages_restore(block.start, block.span);
    return wipe_blocks(seat, block.start, block.zeroed);
}

static void release_direct(struct releaser *releaser, struct block block) {
    struct release_tally *tally = &releaser->direct;
    if ((shadow_is_marked(block.start, block.span) && study_reaches(STAGE_FULL)) ||
        !wipe_if_kept(releaser->seat, block)) {
        tally->pinned_bytes += block.bytes;
        return;
    }
    tally->released_bytes += block.bytes;
    if (block.size_class == NOT_SMALL) {
        shadow_remove_large(block.start);
        large_at(block.start)->span = 0;
        backend_return_large(block.start, block.span);
    } else {
        shadow_toggle_small(block.start, block.span);
        backend_return_small(block.start, block.span, NO_RUN);
    }
}

/* Candidates are walked in order, so the next set bit always starts a block. Returns where the
 * last block ended, which may be on a later page. */
static heap_offset release_direct_page(struct releaser *releaser, heap_offset page,
                                       heap_offset from) {
    for (heap_offset start, end = page + PAGE_BYTES;
         (start = shadow_next_small(from, end)) < end;) {
        struct block block = block_at(start);
        release_direct(releaser, block);
        from = block.start + block.span;
    }
    shadow_update_page_flags(page);
    return from;
}

static void release_range(struct releaser *releaser, heap_offset start, heap_offset end) {
    for (heap_offset page = start, from = start; (page = shadow_next_page(page, end)) < end;
         page += PAGE_BYTES) {
        unsigned flags = shadow_page_flags(page);
        if (flags & STARTS_LARGE_CANDIDATE) {
            release_direct(releaser, block_at(page));
        } else if (flags & HAS_SMALL_CANDIDATES && options.reuse) {
            heap_offset slab = align_down(page, FRAME_BYTES);
            release_slab(releaser->seat, slab, &releaser->slabs);
            page = slab + backend_slab_bytes() - PAGE_BYTES;
        } else if (flags & HAS_SMALL_CANDIDATES) {
            from = release_direct_page(releaser, page, larger(from, page));
        }
    }
}

static void release_share(unsigned seat, void *pinned_bytes) {
    struct releaser releaser = {.seat = seat};
    gate_enter();
    for (const struct work_item *item; (item = work_take()) != NULL;)
        release_range(&releaser, item->span.start, item->span.end);
    gate_leave();
    size_t released_bytes = releaser.slabs.released_bytes + releaser.direct.released_bytes;
    usage_note_release(releaser.slabs.released_bytes);
    counter_add(released_bytes, released_bytes);
    counter_subtract(quarantined_bytes, released_bytes);
    atomic_fetch_add((_Atomic size_t *)pinned_bytes,
                     releaser.slabs.pinned_bytes + releaser.direct.pinned_bytes);
}

/* Slabs end with their frames. A direct block may lie across any boundary with candidate granules
 * on both sides. */
static bool may_end_share(heap_offset frame) {
    return options.reuse ||
           !(shadow_is_small_candidate(frame - GRANULE_BYTES) && shadow_is_small_candidate(frame));
}

void release_unmarked(unsigned workers) {
    _Atomic size_t pinned_bytes = 0;
    size_t size = heap_size();
    size_t share = larger(LEAST_SHARE_BYTES, align_up(size / WORK_RESERVED_ITEMS, FRAME_BYTES));
    work_clear();
    for (heap_offset start = 0, end; start < size; start = end) {
        for (end = smaller(start + share, size); end < size && !may_end_share(end);)
            end += FRAME_BYTES;
        /* There are too few shares for the list to grow, so this cannot fail. */
        work_add_whole((struct span){start, end}, WORK_IN_PLACE);
    }
    crew_run(release_share, &pinned_bytes, workers);
    counter_set(pinned_bytes, pinned_bytes);
}

static bool is_withheld_whole(heap_offset page) {
    return shadow_page_flags(page) == HAS_SMALL_CANDIDATES && page_state_at(page) == PAGE_OPEN &&
           page_is_freed(page);
}

/* Nothing uses the rest of a slab's frame, but a huge page brings it into memory. */
static void discard_gap_after_slab(heap_offset frame) {
    size_t slab_bytes = backend_slab_bytes();
    if (shape_at(frame) != 0 && slab_bytes < FRAME_BYTES)
        memory_advise(heap.base + frame + slab_bytes, FRAME_BYTES - slab_bytes, MADV_DONTNEED);
}

void release_withheld_pages(void) {
    if (options.unmap == SIZE_OFF) return;
    for (heap_offset page = 0, size = heap_size(); (page = shadow_next_page(page, size)) < size;
         page += PAGE_BYTES) {
        unsigned flags = shadow_page_flags(page);
        if (flags == (IN_LARGE_CANDIDATE | STARTS_LARGE_CANDIDATE)) {
            pages_seal(page, large_at(page)->span);
            shadow_set_page_flags(page, flags | GIVEN_BACK);
        } else if (flags == HAS_SMALL_CANDIDATES) {
            /* These stay open: the backend would not know to reopen a page in a slab. */
            heap_offset start = page;
            for (; page < size && is_withheld_whole(page); page += PAGE_BYTES)
                shadow_set_page_flags(page, flags | GIVEN_BACK);
            if (page == start) continue;
            memory_discard(heap.base + start, page - start);
            page -= PAGE_BYTES;
            discard_gap_after_slab(align_down(page, FRAME_BYTES));
        }
    }
}
