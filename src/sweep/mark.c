#include "sweep/mark.h"

#include "config/options.h"
#include "crew/work.h"
#include "heap/slab.h"
#include "space/shadow.h"
#include "sweep/edges.h"
#include "telemetry/counters.h"

/* Asking whether a freed page's block is marked takes time in proportion to the block's length.
 * So no page is skipped if longer blocks than this keep their pages in the quarantine. */
#define LONGEST_SKIPPED_BLOCK MIB

/* One scan of the work list, or of a range. */
struct pass {
    struct edge_scan scan;
    atomic_bool found_edge;
    bool failed;
};

static void mark_target(struct edge edge, void *context) {
    struct pass *pass = context;
    shadow_mark(edge.target);
    if (!load_relaxed(&pass->found_edge)) pass->found_edge = true;
}

/* A freed page holds only candidates. It is zero unless the program wrote to it through a dangling
 * pointer, and what the program wrote can be read only through another, which leaves a mark. */
static bool is_freed(heap_offset page) {
    if (shadow_page_flags(page) == 0) return false;
    slab_shape shape = shape_at(page);
    if (shape == 0) return shadow_covers_page(page);
    size_t blocks_bytes = slab_at(page)->blocks * shape_size(shape);
    return shadow_covers(page,
                         smaller(page + PAGE_BYTES, align_down(page, FRAME_BYTES) + blocks_bytes));
}

static bool is_in_use(heap_offset page) {
    return !is_freed(page);
}

static bool is_freed_and_near_a_mark(heap_offset page) {
    return is_freed(page) && shadow_page_may_be_pinned(page);
}

static bool run_pass(struct pass *pass, bool (*wants_page)(heap_offset), unsigned workers) {
    pass->scan.wants_page = wants_page;
    pass->found_edge = false;
    work_restore(WORK_IN_PLACE);
    return edges_scan_work(&pass->scan, workers);
}

static bool mark_skipping_freed_pages(struct pass *pass, unsigned workers) {
    if (!run_pass(pass, is_in_use, workers)) return false;
    /* The barrier and the registry leave marks too. */
    if (!shadow_has_marks()) return true;
    if (!run_pass(pass, is_freed_and_near_a_mark, 1)) return false;
    /* A pointer found in a freed page may lead to any other freed page, so then all are read. */
    return !pass->found_edge || run_pass(pass, is_freed, workers);
}

static void open_pass(struct pass *pass, struct reader *reader, const struct roots *roots) {
    *pass = (struct pass){.scan = {reader, &roots->residency, .visit = mark_target, .context = pass,
                                   .program_is_still = roots->program_is_still,
                                   .attendant = roots->attendant}};
}

bool mark_work(struct reader *reader, struct roots *roots, unsigned workers,
               bool lists_every_root) {
    struct pass pass;
    open_pass(&pass, reader, roots);
    bool complete = lists_every_root && options.unmap <= LONGEST_SKIPPED_BLOCK
                        ? mark_skipping_freed_pages(&pass, workers)
                        : run_pass(&pass, NULL, workers);
    counter_add(scanned_bytes, pass.scan.scanned_bytes);
    roots->skipped_bytes += pass.scan.skipped_bytes;
    return complete;
}

static void mark_pages(struct span pages, enum work_kind kind, void *context) {
    struct pass *pass = context;
    if (!pass->failed && pages.start < pages.end)
        pass->failed = !edges_scan_pages(&pass->scan, pages, kind);
}

bool mark_range(struct reader *reader, struct roots *roots, struct span range) {
    struct pass pass;
    open_pass(&pass, reader, roots);
    bool listed = roots_visit(roots, range, mark_pages, &pass);
    counter_add(scanned_bytes, pass.scan.scanned_bytes);
    return listed && !pass.failed;
}
