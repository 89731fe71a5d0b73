/* `heap.traced` has a bit for each mark that is no longer open. The worker that sets the bit of a
 * block's first granule scans the block. Only the crew and its volunteers use the table. */
#include "sweep/trace.h"

#include "arch/cpu.h"
#include "crew/crew.h"
#include "space/candidates.h"
#include "space/shadow.h"
#include "telemetry/counters.h"

enum {
    MOST_WAITING_BLOCKS = 2048,
    /* A pass walks all the marks, so workers share out their blocks only about this often. */
    TURNS_PER_QUARANTINE = 32,
    BLOCK_EFFORT_BYTES = 256, /* What the cache misses at a block's start are worth. */
};
#define LEAST_TURN_BYTES MIB
#define LEAST_SHARE_BYTES MIB

/* One walk over the marks, as its workers share it. */
struct pass {
    struct reader *reader;
    const struct residency *residency;
    size_t turn_bytes;   /* The effort after which a worker may end the pass. */
    bool awaits_helpers; /* It has one worker, in the hope that there is little to do. */
    atomic_bool has_idle_worker, left_marks_open, needs_reader, failed;
};

/* A worker goes depth first. Its waiting blocks are a ring, whose oldest give way. */
struct tracer {
    struct edge_scan scan;
    struct pass *pass;
    unsigned seat;
    struct span scanning; /* The present block. Whole pages are read if they must be copied. */
    size_t effort_bytes, scanned_bytes, oldest, next;
    heap_offset waiting[MOST_WAITING_BLOCKS];
};

static bool has_begun;
/* The heap is cut into shares. A pass walks only those that may have an open mark. */
static size_t share_bytes;
static atomic_bool may_have_open_mark[WORK_RESERVED_ITEMS];

static _Atomic uint64_t *traced_word(heap_offset offset) {
    return &heap.traced[offset / GRANULE_BYTES / WORD_BITS];
}

static bool is_traced(heap_offset granule) {
    return load_relaxed(traced_word(granule)) & granule_bit(granule);
}

/* Returns false if another worker has. Relaxed: the crew's hand-overs order one pass after another,
 * and within a pass the bit guards no data. */
static bool close_mark(heap_offset granule) {
    uint64_t bit = granule_bit(granule);
    return !(atomic_fetch_or_explicit(traced_word(granule), bit, memory_order_relaxed) & bit);
}

/* After the mark. A worker clears the flag before it reads the marks, and both use an exchange, so
 * it sees the mark of everyone whose flag it clears. */
static void reopen_share(struct pass *pass, heap_offset offset) {
    atomic_exchange(&may_have_open_mark[offset / share_bytes], true);
    if (!load_relaxed(&pass->left_marks_open)) pass->left_marks_open = true;
}

static void leave_for_next_pass(struct pass *pass, heap_offset block) {
    shadow_mark(block);
    reopen_share(pass, block);
}

static void leave_oldest(struct tracer *tracer) {
    leave_for_next_pass(tracer->pass, tracer->waiting[tracer->oldest++ % MOST_WAITING_BLOCKS]);
}

static void leave_all(struct tracer *tracer) {
    while (tracer->oldest < tracer->next) leave_oldest(tracer);
}

static void add_waiting(struct tracer *tracer, heap_offset target) {
    heap_offset block = candidates_around(target).start;
    bool is_newest = tracer->oldest < tracer->next &&
                     tracer->waiting[(tracer->next - 1) % MOST_WAITING_BLOCKS] == block;
    if (is_newest || is_traced(block)) return;
    if (tracer->next - tracer->oldest == MOST_WAITING_BLOCKS) leave_oldest(tracer);
    tracer->waiting[tracer->next++ % MOST_WAITING_BLOCKS] = block;
    __builtin_prefetch(heap_pointer(block));
}

static void follow_edge(struct edge edge, void *context) {
    struct tracer *tracer = context;
    if (span_holds(tracer->scanning, edge.location)) add_waiting(tracer, edge.target);
}

/* Only the sweeping thread has the reader's descriptors, so the next pass is its alone. */
static void scan_altered_block(struct tracer *tracer, heap_offset block) {
    struct pass *pass = tracer->pass;
    if (tracer->seat != SWEEPER_SEAT) {
        atomic_fetch_and_explicit(traced_word(block), ~granule_bit(block), memory_order_relaxed);
        pass->needs_reader = true;
        leave_for_next_pass(pass, block);
        /* Or a cycle of such blocks would lead back to this one for ever. */
        leave_all(tracer);
        return;
    }
    struct span pages = {align_down(tracer->scanning.start, PAGE_BYTES),
                         align_up(tracer->scanning.end, PAGE_BYTES)};
    if (!edges_scan_pages(&tracer->scan, pages, WORK_PROTECTED)) pass->failed = true;
}

static void scan_block(struct tracer *tracer, heap_offset start) {
    /* The mark comes first, since trace_forget looks only at pages that have one. */
    shadow_mark(start);
    if (!close_mark(start)) return;
    struct block block = block_at(start);
    tracer->scanning = (struct span){heap.base + start, heap.base + start + block.zeroed};
    if (!edges_scan_block(&tracer->scan, tracer->seat, start, block.zeroed))
        scan_altered_block(tracer, start);
    size_t bytes = block.bytes < options.unmap ? block.zeroed : 0;
    tracer->scanned_bytes += bytes;
    tracer->effort_bytes += bytes + BLOCK_EFFORT_BYTES;
}

/* A plain list has no work to share, and so is followed to its end in one pass. */
static bool has_work_to_share(const struct tracer *tracer) {
    const struct pass *pass = tracer->pass;
    return tracer->effort_bytes > pass->turn_bytes &&
           (pass->awaits_helpers ||
            (tracer->next - tracer->oldest > 1 && load_relaxed(&pass->has_idle_worker)));
}

/* Returns false if the worker should leave the pass. */
static bool scan_waiting(struct tracer *tracer) {
    while (tracer->oldest < tracer->next) {
        if (has_work_to_share(tracer)) {
            leave_all(tracer);
            return false;
        }
        scan_block(tracer, tracer->waiting[--tracer->next % MOST_WAITING_BLOCKS]);
    }
    return true;
}

/* A late mark of the barrier's may lie on anything. */
static bool follow_mark(struct tracer *tracer, heap_offset granule) {
    if (!shadow_is_candidate(granule)) return true;
    if (candidates_around(granule).start != granule) close_mark(granule);
    add_waiting(tracer, granule);
    return scan_waiting(tracer);
}

static bool follow_open_marks(struct tracer *tracer, struct span share) {
    const size_t word_span = WORD_BITS * GRANULE_BYTES;
    for (heap_offset page = share.start;
         (page = shadow_next_marked_page(page, share.end)) < share.end; page += PAGE_BYTES)
        for (heap_offset from = page; from < page + PAGE_BYTES; from += word_span) {
            uint64_t open =
                load_relaxed(&heap.marks[from / word_span]) & ~load_relaxed(traced_word(from));
            for (; open != 0; open &= open - 1)
                if (!follow_mark(tracer, from + lowest_bit(open) * GRANULE_BYTES)) return false;
        }
    return true;
}

static bool follow_share(struct tracer *tracer, struct span share) {
    atomic_bool *flag = &may_have_open_mark[share.start / share_bytes];
    if (!*flag || !atomic_exchange(flag, false) || follow_open_marks(tracer, share)) return true;
    reopen_share(tracer->pass, share.start);
    return false;
}

static void trace_share(unsigned seat, void *context) {
    struct pass *pass = context;
    struct tracer tracer;
    tracer.scan = (struct edge_scan){pass->reader, pass->residency, follow_edge, &tracer,
                                     .needs_locations = true};
    tracer.pass = pass;
    tracer.seat = seat;
    tracer.effort_bytes = tracer.scanned_bytes = tracer.oldest = tracer.next = 0;
    uint64_t rights = cpu_open_protection_keys();
    const struct work_item *item;
    while ((item = work_take()) != NULL && follow_share(&tracer, item->span)) continue;
    if (item == NULL) pass->has_idle_worker = true;
    cpu_restore_protection_keys(rights);
    counter_add(scanned_bytes, tracer.scanned_bytes);
}

/* No candidate lies in what the heap gains meanwhile. */
static void list_shares(void) {
    size_t size = heap_size(), count = 0;
    share_bytes = larger(LEAST_SHARE_BYTES, align_up(size / WORK_RESERVED_ITEMS, FRAME_BYTES));
    work_clear();
    for (heap_offset start = 0; start < size; start += share_bytes) {
        /* There are too few shares for the list to grow, so this cannot fail. */
        work_add_whole((struct span){start, smaller(start + share_bytes, size)}, WORK_IN_PLACE);
        store_relaxed(&may_have_open_mark[count++], true);
    }
}

bool trace_open_marks(struct reader *reader, const struct residency *residency, unsigned workers) {
    size_t turn_bytes =
        larger(counter_get(quarantined_bytes) / TURNS_PER_QUARANTINE, LEAST_TURN_BYTES);
    has_begun = true;
    list_shares();
    for (bool is_first = true, needs_reader = false;; is_first = false) {
        struct pass pass = {reader, residency, turn_bytes,
                            .awaits_helpers = is_first && workers > 1};
        work_rewind();
        if (is_first || needs_reader)
            trace_share(SWEEPER_SEAT, &pass);
        else
            crew_run_with_volunteers(trace_share, &pass, workers);
        if (pass.failed || !pass.left_marks_open) return !pass.failed;
        needs_reader = pass.needs_reader;
    }
}

void trace_forget(void) {
    has_begun = false;
    for (heap_offset page = 0, size = heap_size();
         (page = shadow_next_marked_page(page, size)) < size; page += PAGE_BYTES)
        for (size_t word = 0; word < SHADOW_WORDS_PER_PAGE; word++)
            if (load_relaxed(&traced_word(page)[word]) != 0)
                store_relaxed(&traced_word(page)[word], 0);
}

bool trace_has_begun(void) {
    return has_begun;
}

bool trace_has_reached(heap_offset offset) {
    return has_begun && is_traced(candidates_around(offset).start);
}
