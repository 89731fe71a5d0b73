#include "proc/new_mappings.h"
#include "unit.h"

static const struct span below = {MIB, 2 * MIB}, mapped = {2 * MIB, 3 * MIB},
                         across = {MIB, 4 * MIB};

static bool may_read(struct span span) {
    bool may = new_mappings_begin_read(span);
    if (may) new_mappings_end_read();
    return may;
}

TEST(a_plain_read_keeps_away_from_a_new_mapping_until_the_next_listing) {
    assert_true(may_read(mapped));
    new_mappings_begin_call();
    assert_false(may_read(below));
    new_mappings_end_call(mapped);
    assert_true(may_read(below));
    assert_false(may_read(mapped) || may_read(across));
    new_mappings_forget();
    assert_true(may_read(across));
}

TEST(a_call_that_a_fork_interrupted_does_not_hide_the_next) {
    new_mappings_begin_call();
    new_mappings_reset_in_child();
    new_mappings_end_call((struct span){0});
    assert_true(may_read(below));
    new_mappings_begin_call();
    assert_false(may_read(below));
    new_mappings_end_call((struct span){0});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_plain_read_keeps_away_from_a_new_mapping_until_the_next_listing),
        cmocka_unit_test(a_call_that_a_fork_interrupted_does_not_hide_the_next),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
