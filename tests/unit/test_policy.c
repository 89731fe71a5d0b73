/* What any tuning must keep, and the example in docs/design.md. */
#include "config/values.h"
#include "pacing/policy.h"
#include "unit.h"

enum { TRIALS = 50000 };

struct situation {
    struct policy_settings settings;
    struct policy_process process;
};

/* Of any magnitude up to a terabyte. */
static size_t random_bytes(void) {
    return random_word() >> (24 + random_below(40));
}

static struct situation random_situation(void) {
    struct situation situation;
    situation.settings.threshold = 10 + random_below(8991);
    situation.settings.floor = random_bytes() / 16;
    situation.settings.pacing = random_below(2);
    situation.settings.has_own_threshold = random_below(2);
    situation.process.heap_bytes = random_bytes();
    situation.process.root_bytes = random_bytes();
    situation.process.resident_bytes = random_bytes();
    situation.process.listing_ns = random_bytes() / 1024;
    situation.process.break_even_bytes = random_below(2) ? random_bytes() : 0;
    situation.process.headroom = random_below(2) ? random_bytes() : SIZE_MAX;
    situation.process.addresses_are_scarce = random_below(2);
    return situation;
}

static size_t trigger(struct situation situation) {
    return policy_trigger(situation.settings, situation.process);
}

static enum urgency urgency(struct situation situation, size_t mapped, size_t unmapped) {
    struct policy_backlog backlog = {mapped, unmapped, .unmapped_blocks = unmapped / MIB};
    return policy_urgency(situation.settings, situation.process, backlog);
}

TEST(a_sweep_falls_due_exactly_at_the_trigger_and_before_any_pause) {
    for (int trial = 0; trial < TRIALS; trial++) {
        struct situation situation = random_situation();
        assert_true(trigger(situation) > 0);
        assert_int_equal(urgency(situation, 0, 0), SWEEP_NOT_DUE);
        assert_int_equal(urgency(situation, trigger(situation) - 1, 0), SWEEP_NOT_DUE);
        assert_int_not_equal(urgency(situation, trigger(situation), 0), SWEEP_NOT_DUE);
        if (trigger(situation) > PAGE_BYTES)
            assert_int_equal(urgency(situation, trigger(situation), 0), SWEEP_DUE);
    }
}

TEST(urgency_never_falls_as_the_backlog_grows_and_ends_in_a_pause) {
    for (int trial = 0; trial < TRIALS; trial++) {
        struct situation situation = random_situation();
        size_t mapped = random_bytes(), unmapped = random_bytes(), more = random_bytes();
        enum urgency before = urgency(situation, mapped, unmapped);
        assert_true(urgency(situation, mapped + more, unmapped) >= before);
        assert_true(urgency(situation, mapped, unmapped + more) >= before);
        assert_int_equal(urgency(situation, 64 * trigger(situation), 0), SWEEP_OVERDUE);
        assert_int_equal(urgency(situation, 0, SIZE_MAX / 1024), SWEEP_OVERDUE);
    }
}

TEST(more_memory_cost_threshold_floor_or_headroom_never_hastens_a_sweep) {
    for (int trial = 0; trial < TRIALS; trial++) {
        struct situation before = random_situation(), after[7];
        for (size_t i = 0; i < COUNT_OF(after); i++) after[i] = before;
        after[0].process.heap_bytes += random_bytes();
        after[1].settings.threshold += random_below(9001 - before.settings.threshold);
        after[2].settings.floor += random_bytes() / 16;
        after[3].process.headroom = SIZE_MAX;
        after[4].process.resident_bytes += random_bytes();
        after[5].process.listing_ns += random_bytes() / 1024;
        after[6].process.break_even_bytes *= 2;
        for (size_t i = 0; i < COUNT_OF(after); i++)
            assert_true(trigger(after[i]) >= trigger(before));
    }
}

TEST(without_a_memory_limit_the_floor_holds) {
    for (int trial = 0; trial < TRIALS; trial++) {
        struct situation situation = random_situation();
        situation.process.headroom = SIZE_MAX;
        assert_true(trigger(situation) >= situation.settings.floor);
    }
}

static struct situation by_default(size_t resident_bytes, size_t break_even_bytes) {
    return (struct situation){{.threshold = 1500, .floor = MIB, .pacing = true},
                              {.heap_bytes = resident_bytes,
                               .resident_bytes = resident_bytes,
                               .break_even_bytes = break_even_bytes,
                               .headroom = SIZE_MAX}};
}

TEST(a_near_memory_limit_hastens_sweeps) {
    struct situation roomy = by_default(GIB, 0), tight = roomy;
    tight.process.headroom = 100 * MIB;
    assert_true(trigger(roomy) > tight.process.headroom);
    assert_true(trigger(tight) < tight.process.headroom / 2);
}

TEST(unpaced_the_threshold_is_the_quarantines_share_of_the_heap) {
    for (int trial = 0; trial < TRIALS; trial++) {
        struct situation situation = random_situation();
        situation.settings = (struct policy_settings){.threshold = situation.settings.threshold};
        situation.process.headroom = SIZE_MAX;
        situation.process.heap_bytes += GIB;
        double share = (double)trigger(situation) /
                       (double)(trigger(situation) + situation.process.heap_bytes);
        assert_float_equal(share * WHOLE_IN_BASIS_POINTS, situation.settings.threshold, 1);
    }
}

TEST(costly_sweeps_keep_a_large_heap_within_the_threshold) {
    for (int trial = 0; trial < TRIALS; trial++)
        assert_true(trigger(by_default(GIB, random_bytes())) <= trigger(by_default(GIB, 0)));
}

TEST(memory_that_was_never_touched_does_not_count) {
    struct situation small = by_default(4 * MIB, GIB), reserving = small;
    reserving.process.heap_bytes = 8 * GIB;
    assert_int_equal(trigger(reserving), trigger(small));
}

TEST(a_slow_listing_postpones_a_sweep) {
    struct situation quick = by_default(4 * MIB, GIB), slow = quick;
    slow.process.listing_ns = 100000000;
    assert_true(trigger(slow) > 8 * trigger(quick));
}

TEST(vast_blocks_gather_unless_addresses_are_scarce) {
    struct situation situation = by_default(100 * MIB, 0);
    struct policy_backlog backlog = {.unmapped_bytes = 16 * GIB, .unmapped_blocks = 16};
    assert_int_equal(policy_urgency(situation.settings, situation.process, backlog), SWEEP_NOT_DUE);
    situation.process.addresses_are_scarce = true;
    assert_int_equal(policy_urgency(situation.settings, situation.process, backlog), SWEEP_OVERDUE);
}

TEST(the_example_in_the_manual) {
    assert_int_equal(trigger(by_default(236 * MIB, 4 * MIB)) / (100 * KIB), 204);
    assert_int_equal(trigger(by_default(236 * MIB, 16 * MIB)) / (100 * KIB), 409);
    assert_int_equal(trigger(by_default(236 * MIB, 400 * MIB)) / MIB, 41);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sweep_falls_due_exactly_at_the_trigger_and_before_any_pause),
        cmocka_unit_test(urgency_never_falls_as_the_backlog_grows_and_ends_in_a_pause),
        cmocka_unit_test(more_memory_cost_threshold_floor_or_headroom_never_hastens_a_sweep),
        cmocka_unit_test(without_a_memory_limit_the_floor_holds),
        cmocka_unit_test(a_near_memory_limit_hastens_sweeps),
        cmocka_unit_test(unpaced_the_threshold_is_the_quarantines_share_of_the_heap),
        cmocka_unit_test(costly_sweeps_keep_a_large_heap_within_the_threshold),
        cmocka_unit_test(memory_that_was_never_touched_does_not_count),
        cmocka_unit_test(a_slow_listing_postpones_a_sweep),
        cmocka_unit_test(vast_blocks_gather_unless_addresses_are_scarce),
        cmocka_unit_test(the_example_in_the_manual),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
