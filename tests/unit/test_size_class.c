#include "space/size_class.h"
#include "unit.h"

TEST(classes_rise_in_whole_granules_by_at_most_a_quarter) {
    assert_int_equal(class_sizes[NOT_SMALL], 0);
    assert_int_equal(class_sizes[CLASS_COUNT - 1], LARGEST_SMALL_SIZE);
    for (unsigned size_class = FIRST_CLASS; size_class < CLASS_COUNT; size_class++) {
        size_t size = class_sizes[size_class], below = class_sizes[size_class - 1];
        assert_int_equal(size % GRANULE_BYTES, 0);
        assert_in_range(size, below + 1, below + larger(GRANULE_BYTES, below / 4));
    }
}

TEST(a_request_gets_the_smallest_class_with_a_byte_to_spare) {
    size_classes_start();
    for (size_t request = 0; request < LARGEST_SMALL_SIZE; request++) {
        unsigned size_class = class_for_request(request);
        assert_in_range(size_class, FIRST_CLASS, CLASS_COUNT - 1);
        assert_in_range(request, class_sizes[size_class - 1], class_sizes[size_class] - 1);
    }
}

/* Aligned allocation relies on this. */
TEST(rounding_a_request_up_gives_a_class_that_keeps_the_alignment) {
    size_classes_start();
    for (size_t alignment = GRANULE_BYTES; alignment <= PAGE_BYTES; alignment *= 2)
        for (size_t request = alignment - 1; request < LARGEST_SMALL_SIZE; request += alignment)
            assert_int_equal(class_sizes[class_for_request(request)] % alignment, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(classes_rise_in_whole_granules_by_at_most_a_quarter),
        cmocka_unit_test(a_request_gets_the_smallest_class_with_a_byte_to_spare),
        cmocka_unit_test(rounding_a_request_up_gives_a_class_that_keeps_the_alignment),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
