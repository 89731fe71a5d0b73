#include "sweep/mark.h"

#include "arch/cpu.h"
#include "arch/scan.h"
#include "config/options.h"
#include "space/pages.h"
#include "space/shadow.h"
#include "sweep/crew.h"
#include "sweep/work.h"
#include "telemetry/counters.h"

#define WORDS_PER_PAGE (PAGE_BYTES / sizeof(uintptr_t))
/* Enough to pay for the system call, and small enough to stay in the cache. */
#define COPY_BYTES (64 * KIB)
/* Finding the marks of a page's block takes as long as the block is. */
#define LONGEST_SKIPPED_BLOCK MIB

_Static_assert(MOST_HELPERS < (int)MOST_READERS, "a claim for each worker");

/* A freed page holds only candidates. It is zero unless the program wrote to it through a dangling
 * pointer, and what it wrote can be read only through one, which leaves a mark. */
enum page_choice { ALL_PAGES, PAGES_IN_USE, FREED_PAGES_NEAR_MARKS, FREED_PAGES };

struct marking {
    scan_kernel *scan;
    size_t limit;
    struct reader *reader;
    enum page_choice choice;
    atomic_bool found_pointer;
};

static bool is_chosen(enum page_choice choice, heap_offset page) {
    if (choice == ALL_PAGES) return true;
    if (!shadow_covers_page(page)) return choice == PAGES_IN_USE;
    return choice == FREED_PAGES ||
           (choice == FREED_PAGES_NEAR_MARKS && shadow_page_may_be_pinned(page));
}

static void mark_pages(struct marking *marking, const uintptr_t *words, size_t length) {
    size_t offsets[WORDS_PER_PAGE + SCAN_OUTPUT_SLACK];
    for (const uintptr_t *end = words + length / sizeof *words; words < end;
         words += WORDS_PER_PAGE) {
        size_t count = marking->scan(words, WORDS_PER_PAGE, heap.base, marking->limit, offsets);
        for (size_t i = 0; i < count; i++)
            if (unlikely(shadow_is_candidate(offsets[i]))) {
                shadow_mark(offsets[i]);
                if (!load_relaxed(&marking->found_pointer)) marking->found_pointer = true;
            }
    }
}

/* Stops at a page that the program has protected since it was listed. */
static size_t mark_in_place(struct marking *marking, unsigned worker, struct work_item *item) {
    heap_offset start = item->span.start - heap.base, end = item->span.end - heap.base;
    size_t scanned = 0;
    pages_claim(worker, start, end);
    for (heap_offset run_end; start < end; start = run_end) {
        enum page_state state = pages_run(start, end, &run_end);
        if (state == PAGE_ALTERED) break;
        if (state != PAGE_OPEN) continue;
        for (heap_offset page = start; page < run_end; page += PAGE_BYTES) {
            if (!is_chosen(marking->choice, page)) continue;
            mark_pages(marking, heap_pointer(page), PAGE_BYTES);
            scanned += PAGE_BYTES;
        }
    }
    pages_unclaim(worker);
    item->span.start = heap.base + start;
    return scanned;
}

/* Stops at the first page that refuses to be read. */
static size_t mark_by_copy(struct marking *marking, struct span *span, bool try_hard) {
    _Alignas(CACHE_LINE_BYTES) uintptr_t copy[COPY_BYTES / sizeof(uintptr_t)];
    uintptr_t from = span->start;
    for (size_t copied = 1; copied > 0 && span->start < span->end; span->start += copied) {
        size_t length = smaller(span->end - span->start, COPY_BYTES);
        copied = try_hard ? reader_copy(marking->reader, copy, span->start, length)
                          : reader_copy_shared(marking->reader, copy, span->start, length);
        mark_pages(marking, copy, copied);
    }
    return span->start - from;
}

static void mark_share(unsigned worker, void *context) {
    struct marking *marking = context;
    uint32_t rights = cpu_open_protection_keys();
    size_t scanned = 0;
    for (struct work_item *item; (item = work_take()) != NULL;)
        scanned += item->kind == WORK_IN_PLACE ? mark_in_place(marking, worker, item)
                                               : mark_by_copy(marking, &item->span, false);
    cpu_restore_protection_keys(rights);
    counter_add(scanned_bytes, scanned);
}

/* A page that cannot be read has usually been unmapped. One that is still there has either been
 * mapped anew, and reads at another try, or is protected, and may hide a pointer. */
static bool mark_remainder(struct marking *marking, const struct residency *residency,
                           struct work_item *item) {
    enum { MOST_TRIES = 8 };
    for (unsigned tries = 0; item->span.start < item->span.end;) {
        size_t scanned = mark_by_copy(marking, &item->span, true);
        counter_add(scanned_bytes, scanned);
        tries = scanned > 0 ? 0 : tries + 1;
        if (tries == MOST_TRIES) return false;
        if (tries > 0 && (item->kind == WORK_BY_COPY_OPTIONAL ||
                          !residency_page_holds_data(residency, item->span.start))) {
            item->span.start += PAGE_BYTES;
            tries = 0;
        }
    }
    return true;
}

static bool mark_chosen(struct marking *marking, enum page_choice choice,
                        const struct residency *residency, unsigned workers) {
    marking->choice = choice;
    marking->found_pointer = false;
    work_restore(WORK_IN_PLACE);
    crew_run(mark_share, marking, workers);

    /* What the crew left needs descriptors, which only this thread has. */
    bool complete = true;
    work_rewind();
    for (struct work_item *item; complete && (item = work_take()) != NULL;)
        complete = mark_remainder(marking, residency, item);
    return complete;
}

bool mark_work(struct reader *reader, const struct residency *residency, unsigned workers,
               bool is_only_round) {
    bool use_avx2 = options.scan == SCAN_FASTEST && cpu_has_avx2();
    struct marking marking = {use_avx2 ? scan_avx2 : scan_portable, heap_size(), .reader = reader};
    if (reader->route == READER_NONE) return false;
    if (!is_only_round || options.unmap > LONGEST_SKIPPED_BLOCK)
        return mark_chosen(&marking, ALL_PAGES, residency, workers);
    /* A pointer found in a freed page may lead to any other, so then all are read. */
    return mark_chosen(&marking, PAGES_IN_USE, residency, workers) &&
           (!marking.found_pointer ||
            mark_chosen(&marking, FREED_PAGES_NEAR_MARKS, residency, 1)) &&
           (!marking.found_pointer || mark_chosen(&marking, FREED_PAGES, residency, workers));
}
