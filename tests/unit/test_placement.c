#include <ctype.h>
#include <limits.h>

#include "space/placement.h"
#include "space/poisoned.h"
#include "space/slots.h"
#include "unit.h"

enum { TRIALS = 20000 };

static uint64_t extreme_or_random(int trial) {
    return trial == 0 ? 0 : trial == 1 ? UINT64_MAX : random_word();
}

/* The kernel's own places are the bottom, two thirds up, and the top. */
static void check_space(unsigned bits, bool kernel_goes_up, size_t capacity) {
    const uintptr_t end = (uintptr_t)1 << bits;
    uintptr_t lowest = UINTPTR_MAX, highest = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        slots_place(placement_choose_base(end, kernel_goes_up ? end / 4 : end - GIB,
                                          extreme_or_random(trial)));
        assert_int_equal(heap.capacity, capacity);
        assert_int_equal(heap.base % RECORD_BLOCK_BYTES, 0);
        assert_int_equal(slot_bytes() % RECORD_BLOCK_BYTES, 0);
        assert_in_range(slots_span().start, capacity / 2, heap.base);
        assert_true(heap.base + heap.capacity < end / 3 * 2);
        assert_true(heap.base + POISON_DISTANCE + heap.capacity <= smaller(end, ADDRESS_MASK));
        assert_true(heap.capacity / GRANULE_BYTES / CHAR_BIT <= slot_bytes());
        assert_true(kernel_goes_up || !isprint((uint8_t)(heap.base >> 32)));
        assert_true(!kernel_goes_up || heap.base + heap.capacity <= end / 4 ||
                    slots_span().start > end / 3 + 16 * KIB * GIB);
        lowest = smaller(lowest, heap.base);
        highest = larger(highest, heap.base);
    }
    assert_true(highest - lowest > capacity / 2);
}

TEST(a_small_address_space_gives_the_heap_an_eighth) {
    check_space(39, false, 64 * GIB);
    check_space(42, false, 512 * GIB);
}

TEST(a_large_address_space_gives_the_heap_its_whole_capacity) {
    check_space(47, false, MOST_HEAP_CAPACITY);
    check_space(48, false, MOST_HEAP_CAPACITY);
    check_space(52, false, MOST_HEAP_CAPACITY);
}

TEST(the_heap_keeps_away_from_mappings_that_go_upwards) {
    check_space(39, true, 32 * GIB);
    check_space(42, true, 256 * GIB);
    check_space(47, true, MOST_HEAP_CAPACITY);
    check_space(48, true, MOST_HEAP_CAPACITY);
}

TEST(this_machine_has_its_stack_just_below_the_usual_end) {
    uintptr_t end = machine_usual_address_end();
    assert_in_range((uintptr_t)__builtin_frame_address(0), end / 2, end);
    assert_true(end <= ADDRESS_SPACE_END);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_small_address_space_gives_the_heap_an_eighth),
        cmocka_unit_test(a_large_address_space_gives_the_heap_its_whole_capacity),
        cmocka_unit_test(the_heap_keeps_away_from_mappings_that_go_upwards),
        cmocka_unit_test(this_machine_has_its_stack_just_below_the_usual_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
