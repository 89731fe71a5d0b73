#include "sweep/mark.h"

#include "config/options.h"
#include "crew/work.h"
#include "heap/slab.h"
#include "poison/poison.h"
#include "space/shadow.h"
#include "sweep/edges.h"
#include "sweep/freed_page.h"
#include "sweep/trace.h"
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

/* Under freed=keep a candidate is no root. But one that has been traced may have been written to
 * since, and then a tracker lists its page. */
static void mark_unless_unreached(struct edge edge, void *unused) {
    (void)unused;
    heap_offset from = edge.location - heap.base;
    if (!heap_holds(edge.location) || !shadow_is_candidate(from) || trace_has_reached(from))
        shadow_mark(edge.target);
}

static void note_for_poisoning(struct edge edge, void *unused) {
    (void)unused;
    poison_note(edge.location, edge.target);
}

/* A freed page holds only candidates. It is zero unless the program wrote to it through a dangling
 * pointer, and what the program wrote can be read only through another, which leaves a mark. */
static bool is_in_use(heap_offset page) {
    return !page_is_freed(page);
}

static bool is_freed_and_near_a_mark(heap_offset page) {
    return page_is_freed(page) && shadow_page_may_be_pinned(page);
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
    return !pass->found_edge || run_pass(pass, page_is_freed, workers);
}

static void open_pass(struct pass *pass, struct reader *reader, const struct roots *roots) {
    edge_visitor *visit = roots->will_poison            ? note_for_poisoning
                          : options.freed == FREED_KEEP ? mark_unless_unreached
                                                        : mark_target;
    *pass = (struct pass){
        .scan = {reader, &roots->residency, visit, pass, .needs_locations = visit != mark_target,
                 .program_is_still = roots->program_is_still, .attendant = roots->attendant}};
}

static bool scan_work(struct pass *pass, unsigned workers, bool lists_every_root) {
    if (options.freed == FREED_KEEP)
        return run_pass(pass, trace_has_begun() ? NULL : is_in_use, workers);
    if (pass->scan.visit == mark_target && lists_every_root &&
        options.unmap <= LONGEST_SKIPPED_BLOCK)
        return mark_skipping_freed_pages(pass, workers);
    return run_pass(pass, NULL, workers);
}

bool mark_work(struct reader *reader, struct roots *roots, unsigned workers,
               bool lists_every_root) {
    struct pass pass;
    open_pass(&pass, reader, roots);
    bool complete = scan_work(&pass, workers, lists_every_root);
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
