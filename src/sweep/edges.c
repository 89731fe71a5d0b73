#include "sweep/edges.h"

#include "arch/cpu.h"
#include "arch/scan.h"
#include "barrier/barrier.h"
#include "config/options.h"
#include "crew/crew.h"
#include "crew/volunteers.h"
#include "heap/shelves.h"
#include "os/memory.h"
#include "space/pages.h"
#include "space/shadow.h"
#include "sweep/refused.h"

/* What the kernel is given at a time. It divides a page of any size. */
#define CHUNK_BYTES SMALLEST_PAGE_BYTES
#define CHUNK_WORDS (CHUNK_BYTES / sizeof(uintptr_t))
/* Enough to pay for the system call, and small enough to stay in the cache. */
#define COPY_BYTES (64 * KIB)
/* Asking whether fewer pages are readable takes as long as copying them. */
#define LEAST_STILL_BYTES (2 * PAGE_BYTES)

_Static_assert(COPY_BYTES % LARGEST_PAGE_BYTES == 0, "the reader copies whole pages");
_Static_assert(MOST_HELPERS + MOST_VOLUNTEERS < (int)MOST_READERS, "a claim for each worker");

/* What the workers of one scan share. */
struct scanner {
    struct edge_scan *scan;
    scan_kernel *kernel;
    size_t heap_bytes;
};

/* The pointers into the heap that the kernel found in one chunk. */
struct chunk {
    size_t count;
    size_t targets[CHUNK_WORDS + SCAN_OUTPUT_SLACK];
    scan_mask masks[CHUNK_WORDS / SCAN_STEP_WORDS];
};

/* Marking spends its time here and in the kernel. The table of pages is a thirty-second of the
 * bitmap's size, and rules out most targets. Gathering the rest first leaves no branch to
 * mispredict. Returns how many candidates it stored. */
FAST_PATH size_t find_candidates(const struct chunk *chunk, heap_offset *found) {
    size_t near_candidates = 0, candidates = 0;
    _Atomic uint8_t *page_flags = heap.page_sweep;
    const size_t page_bytes = PAGE_BYTES;
#pragma GCC unroll 4
    for (size_t i = 0, count = chunk->count; i < count; i++) {
        heap_offset target = found[near_candidates] = chunk->targets[i];
        near_candidates += load_relaxed(&page_flags[target / page_bytes]) != 0;
    }
    /* NOLINTBEGIN(clang-analyzer-core.CallAndMessage): the count grows only past a stored entry. */
    for (size_t i = 0; i < near_candidates; i++)
        if (unlikely(shadow_is_candidate(found[i]))) found[candidates++] = found[i];
    /* NOLINTEND(clang-analyzer-core.CallAndMessage) */
    return candidates;
}

/* Returns the count if no candidate is left. */
FAST_PATH size_t next_candidate(const struct chunk *chunk, size_t index) {
    while (index < chunk->count && likely(!shadow_is_candidate(chunk->targets[index]))) index++;
    return index;
}

/* Few chunks point to a candidate, so only those pay for working out where their pointers lie. */
static NOINLINE void visit_edges(const struct edge_scan *scan, const struct chunk *chunk,
                                 uintptr_t address) {
    size_t step = 0, pointers_before_step = 0;
    for (size_t index = next_candidate(chunk, 0); index < chunk->count;
         index = next_candidate(chunk, index + 1)) {
        for (size_t in_step;
             pointers_before_step + (in_step = __builtin_popcount(chunk->masks[step])) <= index;
             step++)
            pointers_before_step += in_step;
        unsigned mask = chunk->masks[step];
        for (size_t earlier = pointers_before_step; earlier < index; earlier++) mask &= mask - 1;
        size_t word = step * SCAN_STEP_WORDS + __builtin_ctz(mask);
        scan->visit((struct edge){address + word * sizeof(uintptr_t), chunk->targets[index]},
                    scan->context);
    }
}

/* `words` are the program's memory at `span`, or a copy of it: whole steps of the kernel. */
static void scan_steps(const struct scanner *scanner, const uintptr_t *words, struct span span) {
    const struct edge_scan *scan = scanner->scan;
    struct chunk chunk;
    heap_offset found[CHUNK_WORDS];
    for (; span.start < span.end; span.start += CHUNK_BYTES, words += CHUNK_WORDS) {
        size_t length = smaller(span.end - span.start, CHUNK_BYTES);
        chunk.count = scanner->kernel(words, length / sizeof *words, heap.base, scanner->heap_bytes,
                                      chunk.targets, chunk.masks);
        size_t count = find_candidates(&chunk, found);
        if (likely(count == 0)) continue;
        if (scan->needs_locations)
            visit_edges(scan, &chunk, span.start);
        else
            for (size_t i = 0; i < count; i++)
                scan->visit((struct edge){.target = found[i]}, scan->context);
    }
}

/* Stops at a page that the program has protected since it was listed. Returns the bytes read. */
static size_t scan_in_place(const struct scanner *scanner, unsigned seat, struct span *span) {
    bool (*wants_page)(heap_offset) = scanner->scan->wants_page;
    heap_offset start = span->start - heap.base, end = span->end - heap.base;
    size_t scanned = 0;
    pages_claim(seat, start, end);
    for (heap_offset run_end; start < end; start = run_end) {
        enum page_state state = pages_run(start, end, &run_end);
        if (state == PAGE_ALTERED) break;
        if (state != PAGE_OPEN) continue;
        for (heap_offset page = start; page < run_end; page += PAGE_BYTES) {
            if (shelves_frame_is_vacant(page) || (wants_page != NULL && !wants_page(page)))
                continue;
            uintptr_t address = heap.base + page;
            scan_steps(scanner, heap_pointer(page), (struct span){address, address + PAGE_BYTES});
            scanned += PAGE_BYTES;
        }
    }
    pages_unclaim(seat);
    span->start = heap.base + start;
    return scanned;
}

/* Stops at once if any page is unreadable. Returns the bytes read. */
static size_t scan_still_memory(const struct scanner *scanner, struct span *span) {
    size_t length = span->end - span->start;
    if (length < LEAST_STILL_BYTES || !memory_is_readable(span->start, length)) return 0;
    scan_steps(scanner, (const uintptr_t *)span->start, *span);
    span->start = span->end;
    return length;
}

typedef size_t copier(struct reader *reader, void *buffer, uintptr_t address, size_t length);

/* Stops at the first page that refuses to be read. Returns the bytes read.
 * Out of line, so that the stack never holds two of its buffers. */
static NOINLINE size_t scan_by_copy(const struct scanner *scanner, struct span *span,
                                    copier *copy_pages) {
    _Alignas(CACHE_LINE_BYTES) uintptr_t copy[COPY_BYTES / sizeof(uintptr_t)];
    struct reader *reader = scanner->scan->reader;
    uintptr_t from = span->start;
    for (size_t copied = 1; copied > 0 && span->start < span->end; span->start += copied) {
        size_t length = smaller(span->end - span->start, COPY_BYTES);
        copied = copy_pages(reader, copy, span->start, length);
        scan_steps(scanner, copy, (struct span){span->start, span->start + copied});
    }
    return span->start - from;
}

static size_t scan_item(const struct scanner *scanner, unsigned seat, struct work_item *item) {
    enum work_kind kind = item->kind;
    if (kind == WORK_IN_PLACE) return scan_in_place(scanner, seat, &item->span);
    bool has_no_file = kind == WORK_ANONYMOUS || kind == WORK_SHARED_ANONYMOUS;
    /* However still the program is, an idle sweeper may trim the heap. */
    size_t scanned = has_no_file && scanner->scan->program_is_still && !heap_holds(item->span.start)
                         ? scan_still_memory(scanner, &item->span)
                         : 0;
    bool is_plain = has_no_file || kind == WORK_BY_COPY;
    return scanned +
           scan_by_copy(scanner, &item->span, is_plain ? reader_copy_plain : reader_copy_shared);
}

static void scan_share(unsigned seat, void *context) {
    const struct scanner *scanner = context;
    uint64_t rights = cpu_open_protection_keys();
    size_t scanned = 0;
    for (struct work_item *item; (item = work_take()) != NULL;) {
        scanned += scan_item(scanner, seat, item);
        if (seat == SWEEPER_SEAT) work_attend(scanner->scan->attendant);
    }
    barrier_after_reading_roots();
    cpu_restore_protection_keys(rights);
    scanner->scan->scanned_bytes += scanned;
}

/* A page that cannot be read has usually been unmapped. One that is still there has either been
 * mapped anew, and reads at another try, or is protected, and may hide a pointer. For such a page
 * this returns false, with the item's start just past it. */
static bool scan_remainder(const struct scanner *scanner, struct work_item *item) {
    enum { MOST_TRIES = 8 };
    for (unsigned tries = 0; item->span.start < item->span.end;) {
        size_t scanned = scan_by_copy(scanner, &item->span, reader_copy);
        scanner->scan->scanned_bytes += scanned;
        tries = scanned > 0 ? 0 : tries + 1;
        if (tries == MOST_TRIES) {
            item->span.start += PAGE_BYTES;
            return false;
        }
        if (tries > 0 && refused_settle_page(scanner->scan, item->span.start, item->kind)) {
            item->span.start += PAGE_BYTES;
            tries = 0;
        }
    }
    return true;
}

static struct scanner scanner_for(struct edge_scan *scan) {
    scan_kernel *kernel = options.scan == SCAN_FASTEST ? scan_fastest().kernel : scan_portable;
    return (struct scanner){scan, kernel, heap_size()};
}

bool edges_scan_work(struct edge_scan *scan, unsigned workers) {
    if (scan->reader->route == READER_NONE) return false;
    struct scanner scanner = scanner_for(scan);
    crew_run_with_volunteers(scan_share, &scanner, workers);

    /* The pages that the crew could not read need descriptors, which only this thread has. */
    bool complete = true;
    work_rewind();
    for (struct work_item *item; (item = work_take()) != NULL; work_attend(scan->attendant))
        while (!scan_remainder(&scanner, item)) {
            if (!scan->continues_after_failure) return false;
            complete = false;
        }
    return complete;
}

bool edges_scan_pages(struct edge_scan *scan, struct span pages, enum work_kind kind) {
    struct scanner scanner = scanner_for(scan);
    return scan->reader->route != READER_NONE &&
           scan_remainder(&scanner, &(struct work_item){.span = pages, .kind = kind});
}

/* Most blocks are shorter than a step, and are not worth choosing a kernel for. */
static void scan_granules(struct edge_scan *scan, heap_offset start, heap_offset end) {
    const size_t step_bytes = SCAN_STEP_WORDS * sizeof(uintptr_t), heap_bytes = heap_size();
    if (end - start >= 2 * step_bytes) {
        struct scanner scanner = scanner_for(scan);
        size_t length = align_down(end - start, step_bytes);
        scan_steps(&scanner, heap_pointer(start),
                   (struct span){heap.base + start, heap.base + start + length});
        start += length;
    }
    for (; start < end; start += sizeof(uintptr_t)) {
        const uintptr_t *word = heap_pointer(start);
        heap_offset target = heap_offset_in(__atomic_load_n(word, __ATOMIC_RELAXED));
        if (target < heap_bytes && shadow_is_candidate(target))
            scan->visit((struct edge){(uintptr_t)word, target}, scan->context);
    }
}

bool edges_scan_block(struct edge_scan *scan, unsigned seat, heap_offset start, size_t length) {
    heap_offset end = start + length, pages_end = align_up(end, PAGE_BYTES);
    bool complete = true;
    pages_claim(seat, start, pages_end);
    for (heap_offset run_end; start < end; start = run_end) {
        enum page_state state = pages_run(align_down(start, PAGE_BYTES), pages_end, &run_end);
        if (state == PAGE_OPEN) scan_granules(scan, start, smaller(run_end, end));
        complete &= state != PAGE_ALTERED;
    }
    pages_unclaim(seat);
    return complete;
}
