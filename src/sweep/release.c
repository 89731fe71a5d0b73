#include "sweep/release.h"

#include "backend/backend.h"
#include "config/study.h"
#include "heap/large.h"
#include "heap/pool.h"
#include "os/gate.h"
#include "os/memory.h"
#include "space/pages.h"
#include "space/shadow.h"
#include "space/size_class.h"
#include "sweep/crew.h"
#include "sweep/work.h"
#include "telemetry/counters.h"

#define SHARE_BYTES (4 * MIB)
#define WORDS_PER_PAGE (GRANULES_PER_PAGE / WORD_BITS)

enum { MOST_SHARES = 1024 };

struct releaser {
    struct batch *filling[CLASS_COUNT];
    size_t batch_blocks[CLASS_COUNT];
    size_t released_bytes, pinned_bytes;
};

static bool is_pinned(heap_offset block, size_t size) {
    return shadow_is_marked(block, size) && study_reaches(STAGE_FULL);
}

static void hand_back(struct releaser *releaser, unsigned size_class) {
    struct batch *batch = releaser->filling[size_class];
    if (batch == NULL) return;
    options.reuse ? pool_add(size_class, batch) : pool_return(size_class, batch);
    releaser->filling[size_class] = NULL;
}

static void release_small(struct releaser *releaser, unsigned size_class, heap_offset block) {
    struct batch *batch = releaser->filling[size_class];
    if (likely(batch != NULL && batch->count < releaser->batch_blocks[size_class] &&
               batch_add(batch, block)))
        return;
    hand_back(releaser, size_class);
    batch = releaser->filling[size_class] = batch_new();
    if (batch != NULL)
        batch_add(batch, block);
    else
        backend_return_small(size_class, &block, 1);
}

static uint64_t *candidate_words(heap_offset page) {
    return &heap.candidates[page / PAGE_BYTES * WORDS_PER_PAGE];
}

static bool all_words_are(const uint64_t *words, uint64_t value) {
    for (size_t i = 0; i < WORDS_PER_PAGE; i++)
        if (words[i] != value) return false;
    return true;
}

/* Candidates are walked in order, so the next set bit always starts a block. Returns where the
 * last block ended, which may be on a later page. */
static heap_offset release_page(struct releaser *releaser, heap_offset page, heap_offset from) {
    unsigned size_class = class_at(page);
    size_t size = class_sizes[size_class];
    bool page_is_marked = shadow_is_marked(page, PAGE_BYTES);
    while (from < page + PAGE_BYTES) {
        size_t granule = from / GRANULE_BYTES;
        uint64_t ahead = heap.candidates[granule / WORD_BITS] >> (granule % WORD_BITS);
        if (ahead == 0) {
            from = shadow_next_word(granule) * GRANULE_BYTES;
            continue;
        }
        heap_offset block = from + __builtin_ctzll(ahead) * GRANULE_BYTES;
        from = block + size;
        if (unlikely((page_is_marked || from > page + PAGE_BYTES) && is_pinned(block, size))) {
            releaser->pinned_bytes += size;
        } else {
            releaser->released_bytes += size;
            shadow_toggle_small(block, size);
            release_small(releaser, size_class, block);
        }
    }
    if (!all_words_are(candidate_words(page), UINT64_MAX))
        shadow_set_page_flags(page,
                              all_words_are(candidate_words(page), 0) ? 0 : HAS_SMALL_CANDIDATES);
    return from;
}

static void release_large(struct releaser *releaser, heap_offset block) {
    size_t span = large_at(block)->span;
    if (is_pinned(block, span)) {
        releaser->pinned_bytes += block_at(block).bytes;
        return;
    }
    releaser->released_bytes += block_at(block).bytes;
    shadow_remove_large(block);
    backend_return_large(block, span);
}

static void release_range(struct releaser *releaser, heap_offset start, heap_offset end) {
    for (heap_offset page = start, from = start; page < end; page += PAGE_BYTES) {
        unsigned flags = shadow_page_flags(page);
        if (flags & HAS_SMALL_CANDIDATES)
            from = release_page(releaser, page, larger(from, page));
        else if (flags & STARTS_LARGE_CANDIDATE)
            release_large(releaser, page);
    }
}

static void release_share(unsigned worker, void *pinned_bytes) {
    (void)worker;
    struct releaser releaser = {0};
    for (unsigned size_class = FIRST_CLASS; size_class < CLASS_COUNT; size_class++)
        releaser.batch_blocks[size_class] = pool_batch_blocks(size_class);
    gate_enter();
    for (const struct work_item *item; (item = work_take()) != NULL;)
        release_range(&releaser, item->span.start, item->span.end);
    for (unsigned size_class = FIRST_CLASS; size_class < CLASS_COUNT; size_class++)
        hand_back(&releaser, size_class);
    gate_leave();
    counter_add(released_bytes, releaser.released_bytes);
    counter_subtract(quarantined_bytes, releaser.released_bytes);
    atomic_fetch_add((_Atomic size_t *)pinned_bytes, releaser.pinned_bytes);
}

static bool could_cut_a_candidate(heap_offset page) {
    const uint64_t *words = candidate_words(page);
    return words[0] & words[-1] >> (WORD_BITS - 1) & 1;
}

void release_unmarked(unsigned workers) {
    _Atomic size_t pinned_bytes = 0;
    work_clear();
    for (heap_offset start = 0, end, size = heap_size(); start < size; start = end) {
        for (end = smaller(start + larger(SHARE_BYTES, align_down(size / MOST_SHARES, PAGE_BYTES)),
                           size);
             end < size && could_cut_a_candidate(end);)
            end += PAGE_BYTES;
        /* Out of memory, the rest simply waits for the next sweep. */
        if (!work_add_whole((struct span){start, end}, WORK_IN_PLACE)) break;
    }
    crew_run(release_share, &pinned_bytes, workers);
    counter_set(pinned_bytes, pinned_bytes);
}

static bool is_withheld_whole(heap_offset page) {
    return shadow_page_flags(page) == HAS_SMALL_CANDIDATES && page_state_at(page) == PAGE_OPEN &&
           all_words_are(candidate_words(page), UINT64_MAX);
}

void release_withheld_pages(void) {
    if (options.unmap == SIZE_OFF) return;
    for (heap_offset page = 0, size = heap_size(); page < size; page += PAGE_BYTES) {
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
        }
    }
}
