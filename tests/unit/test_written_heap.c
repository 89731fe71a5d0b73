/* The kernel's answers are faked from a table of pages. */
#include <string.h>

#include "proc/write_tracking.h"
#include "space/slab_map.h"
#include "sweep/written_heap.h"
#include "unit.h"

enum { PAGES = 2048, TRIALS = 300 };
enum page { PROTECTED, WRITTEN, EMPTY };

static enum page pages[PAGES];
static bool visited[PAGES];

size_t __wrap_backend_slab_bytes(void) {
    return larger(align_down(56 * KIB, PAGE_BYTES), PAGE_BYTES);
}

static void visit_pages(struct span span, enum page also, span_visitor *visit, void *context) {
    struct page_run run = {.visit = visit, .context = context};
    for (uintptr_t page = span.start; page < span.end; page += PAGE_BYTES) {
        enum page state = pages[(page - heap.base) / PAGE_BYTES];
        if (state == WRITTEN || state == also) page_run_add(&run, page);
    }
    page_run_finish(&run);
}

int __wrap_write_protection_visit(int protector, int pagemap, const struct mapping *mapping,
                                  bool protect, span_visitor *visit, void *context) {
    (void)protector, (void)pagemap;
    assert_false(protect);
    visit_pages(mapping->span, WRITTEN, visit, context);
    return 0;
}

bool __wrap_write_protection_visit_untracked(int pagemap, const struct mapping *mapping,
                                             span_visitor *visit, void *context) {
    (void)pagemap, (void)mapping, (void)visit, (void)context;
    return true;
}

bool __wrap_write_protection_visit_unprotected(int pagemap, struct span span, span_visitor *visit,
                                               void *context) {
    (void)pagemap;
    visit_pages(span, EMPTY, visit, context);
    return true;
}

static void note(struct span span, void *unused) {
    (void)unused;
    memset(visited + (span.start - heap.base) / PAGE_BYTES, true,
           (span.end - span.start) / PAGE_BYTES);
}

static void make_random_heap(void) {
    size_t changes_in = 1 + random_below(12);
    enum page state = PROTECTED;
    for (heap_offset page = 0; page < PAGES * PAGE_BYTES; page += PAGE_BYTES) {
        if (page % FRAME_BYTES == 0) *shape_entry(page) = random_below(4) != 0;
        if (random_below(changes_in) == 0) state = random_below(3);
        bool is_gap = shape_at(page) != 0 && page % FRAME_BYTES >= __wrap_backend_slab_bytes();
        pages[page / PAGE_BYTES] = is_gap ? EMPTY : state;
    }
    memset(visited, false, sizeof visited);
}

TEST(every_written_page_is_visited_and_empty_ones_only_within_the_allowance) {
    assert_true(layout_start());
    const struct mapping mapping = {.span = {heap.base, heap.base + PAGES * PAGE_BYTES}};
    for (int trial = 0; trial < TRIALS; trial++) {
        make_random_heap();
        size_t allowed = random_below(PAGES) >> random_below(12), empty = 0;
        size_t allowance_bytes = allowed * PAGE_BYTES;
        assert_true(written_heap_visit(-1, &mapping, &allowance_bytes, note, NULL));
        for (size_t page = 0; page < PAGES; page++) {
            if (pages[page] != EMPTY) assert_int_equal(visited[page], pages[page] == WRITTEN);
            empty += pages[page] == EMPTY && visited[page];
        }
        assert_true(empty <= allowed);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_written_page_is_visited_and_empty_ones_only_within_the_allowance),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
