#include <string.h>
#include <sys/mman.h>

#include "heap/large.h"
#include "space/shadow.h"
#include "space/size_class.h"
#include "unit.h"

#define STRETCH_BYTES (256 * KIB)
#define GRANULES (STRETCH_BYTES / GRANULE_BYTES)

/* A stretch of the heap that no other test has used. */
static heap_offset new_region(void) {
    if (heap_size() == 0) assert_true(layout_start());
    heap_offset region = layout_extend_heap(STRETCH_BYTES, STRETCH_BYTES);
    assert_int_not_equal(region, NO_OFFSET);
    return region;
}

static void check_candidates(heap_offset region, const bool expected[GRANULES]) {
    for (size_t granule = 0; granule < GRANULES; granule++) {
        heap_offset offset = region + granule * GRANULE_BYTES + random_below(GRANULE_BYTES);
        assert_int_equal(shadow_is_candidate(offset), expected[granule]);
    }
}

TEST(small_candidates_cover_exactly_their_blocks) {
    for (unsigned size_class = FIRST_CLASS; size_class < CLASS_COUNT; size_class++) {
        heap_offset region = new_region();
        size_t size = class_sizes[size_class];
        bool expected[GRANULES] = {0};
        for (size_t page = 0; page < STRETCH_BYTES / PAGE_BYTES; page++)
            heap.page_class[region / PAGE_BYTES + page] = size_class;
        for (size_t start = 0; start + size <= STRETCH_BYTES; start += size) {
            if (random_below(2)) continue;
            shadow_add_candidate(region + start);
            memset(expected + start / GRANULE_BYTES, true, size / GRANULE_BYTES);
        }
        check_candidates(region, expected);

        for (size_t start = 0; start + size <= STRETCH_BYTES; start += size) {
            if (!expected[start / GRANULE_BYTES] || random_below(2)) continue;
            shadow_toggle_small(region + start, size);
            memset(expected + start / GRANULE_BYTES, false, size / GRANULE_BYTES);
        }
        check_candidates(region, expected);
    }
}

TEST(a_large_candidate_covers_its_whole_span) {
    const size_t start = PAGE_BYTES, span = STRETCH_BYTES - 2 * PAGE_BYTES;
    heap_offset region = new_region(), block = region + start;
    bool expected[GRANULES] = {0};
    *large_at(block) = (struct large_block){.usable = 20000, .span = span};
    shadow_add_candidate(block);
    memset(expected + start / GRANULE_BYTES, true, span / GRANULE_BYTES);
    check_candidates(region, expected);
    shadow_remove_large(block);
    check_candidates(region, (bool[GRANULES]){0});
}

TEST(a_range_is_marked_only_by_a_mark_inside_it) {
    heap_offset region = new_region();
    for (int trial = 0; trial < 300; trial++) {
        bool marked[GRANULES] = {0};
        heap_offset offset = 0;
        for (size_t marks = 1 + random_below(30); marks > 0; marks--) {
            offset = random_below(STRETCH_BYTES);
            shadow_mark(region + offset);
            marked[offset / GRANULE_BYTES] = true;
        }
        for (int query = 0; query < 300; query++) {
            /* Near the last mark, so that ranges often start or end just at it. */
            size_t reach = (size_t)1 << random_below(12), near = offset / GRANULE_BYTES + 1;
            size_t first = smaller(near - smaller(near, random_below(reach)), GRANULES - 1);
            size_t count = smaller(1 + random_below(reach), GRANULES - first);
            assert_int_equal(
                shadow_is_marked(region + first * GRANULE_BYTES, count * GRANULE_BYTES),
                memchr(marked + first, true, count) != NULL);
        }
        shadow_clear_marks();
        assert_false(shadow_is_marked(region, STRETCH_BYTES));
    }
}

/* As a thread leaves things if it is held up in shadow_mark while the marks are cleared. */
TEST(a_late_mark_does_not_hide_the_next_one) {
    heap_offset region = new_region();
    shadow_clear_marks();
    heap.marks[region / GRANULE_BYTES / WORD_BITS] |= granule_bit(region);
    assert_false(shadow_has_marks());
    shadow_mark(region);
    assert_true(shadow_has_marks() && shadow_is_marked(region, GRANULE_BYTES));
    shadow_clear_marks();
    assert_int_equal(heap.marks[region / GRANULE_BYTES / WORD_BITS], 0);
}

TEST(only_a_blocks_own_address_is_live_and_only_once) {
    heap_offset block = new_region() + 63 * GRANULE_BYTES;
    live_set(block);
    assert_true(live_test(block));
    const heap_offset others[] = {block + 1,   block + GRANULE_BYTES, block - GRANULE_BYTES,
                                  heap_size(), heap_offset_of(NULL),  heap_offset_of(&block)};
    for (size_t i = 0; i < COUNT_OF(others); i++) assert_false(live_test(others[i]));
    assert_true(live_clear(block));
    assert_false(live_clear(block));
}

/* The tables for the middle of the range are inaccessible, so a walk through them would fault. */
TEST(walks_leave_out_the_regions_that_hold_nothing) {
    new_region();
    /* A page of a table covers PAGE_BYTES pages. */
    const size_t length = larger(GIB, 4 * PAGE_BYTES * PAGE_BYTES);
    heap_offset block = layout_extend_heap(length / 16, 16 * MIB), middle = block + length / 4;
    assert_int_not_equal(block, NO_OFFSET);
    /* In parts, since the kernel may refuse that much memory at once. */
    while (heap_size() < block + length)
        assert_int_not_equal(layout_extend_heap(length / 16, PAGE_BYTES), NO_OFFSET);
    heap_offset last_page = block + length - PAGE_BYTES;
    *large_at(block) = (struct large_block){.usable = length - 1, .span = length};
    shadow_add_candidate(block);
    shadow_mark(last_page);
    _Atomic uint8_t *tables[] = {heap.page_sweep, heap.page_marked};
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        uintptr_t entries = align_up((uintptr_t)&tables[i][middle / PAGE_BYTES], PAGE_BYTES);
        assert_int_equal(mprotect((void *)entries, PAGE_BYTES, PROT_NONE), 0);
    }
    assert_int_equal(shadow_next_page(block, heap_size()), block);
    assert_int_equal(shadow_next_page(block + PAGE_BYTES, heap_size()), heap_size());
    assert_true(shadow_is_marked(block, length));
    shadow_clear_marks();
    assert_false(shadow_is_marked(block, length) || shadow_page_is_marked(last_page));
    assert_int_equal(shadow_next_page(block, heap_size()), block);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_candidates_cover_exactly_their_blocks),
        cmocka_unit_test(a_large_candidate_covers_its_whole_span),
        cmocka_unit_test(a_range_is_marked_only_by_a_mark_inside_it),
        cmocka_unit_test(a_late_mark_does_not_hide_the_next_one),
        cmocka_unit_test(only_a_blocks_own_address_is_live_and_only_once),
        cmocka_unit_test(walks_leave_out_the_regions_that_hold_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
