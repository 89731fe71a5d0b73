/* Only what any tuning must keep. */
#include "config/values.h"
#include "pacing/policy.h"
#include "unit.h"

enum { TRIALS = 50000 };

struct situation {
    struct policy_settings settings;
    struct policy_process surroundings;
    size_t in_use;
};

/* Of any magnitude up to a terabyte. */
static size_t random_bytes(void) {
    return random_word() >> (24 + random_below(40));
}

static struct situation random_situation(void) {
    struct situation situation = {.in_use = random_bytes()};
    situation.settings.threshold = 10 + random_below(8991);
    situation.settings.floor = random_bytes() / 16;
    situation.settings.pacing = random_below(2);
    situation.settings.stops_world = random_below(2);
    situation.surroundings.crowded = random_below(2);
    situation.surroundings.paced_bytes = random_below(2) ? random_bytes() : 0;
    situation.surroundings.resident_bytes = random_bytes();
    situation.surroundings.root_bytes = random_bytes();
    situation.surroundings.headroom = random_below(2) ? random_bytes() : SIZE_MAX;
    return situation;
}

static size_t trigger(struct situation situation) {
    return policy_trigger(situation.settings, situation.surroundings, situation.in_use);
}

static enum urgency urgency(struct situation situation, size_t mapped, size_t unmapped) {
    struct policy_backlog backlog = {.mapped_bytes = mapped, .unmapped_bytes = unmapped};
    return policy_urgency(situation.settings, situation.surroundings, situation.in_use, backlog);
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

TEST(more_heap_threshold_floor_or_headroom_never_hastens_a_sweep) {
    for (int trial = 0; trial < TRIALS; trial++) {
        struct situation before = random_situation();
        struct situation after[] = {before, before, before, before};
        after[0].in_use += random_bytes();
        after[1].settings.threshold += random_below(9001 - before.settings.threshold);
        after[2].settings.floor += random_bytes() / 16;
        after[3].surroundings.headroom = SIZE_MAX;
        for (size_t i = 0; i < COUNT_OF(after); i++)
            assert_true(trigger(after[i]) >= trigger(before));
    }
}

TEST(without_a_memory_limit_the_floor_holds) {
    for (int trial = 0; trial < TRIALS; trial++) {
        struct situation situation = random_situation();
        situation.surroundings.headroom = SIZE_MAX;
        assert_true(trigger(situation) >= situation.settings.floor);
    }
}

TEST(a_near_memory_limit_hastens_sweeps) {
    struct situation roomy = {
        .settings = {.threshold = 1500}, .surroundings = {.headroom = SIZE_MAX}, .in_use = GIB};
    struct situation tight = roomy;
    tight.surroundings.headroom = 100 * MIB;
    assert_true(trigger(roomy) > tight.surroundings.headroom);
    assert_true(trigger(tight) < tight.surroundings.headroom / 2);
}

TEST(unpaced_the_threshold_is_the_quarantines_share_of_the_heap) {
    for (int trial = 0; trial < TRIALS; trial++) {
        struct situation situation = random_situation();
        situation.settings = (struct policy_settings){.threshold = situation.settings.threshold};
        situation.surroundings.headroom = SIZE_MAX;
        situation.in_use += GIB;
        double share = (double)trigger(situation) / (double)(trigger(situation) + situation.in_use);
        assert_float_equal(share * WHOLE_IN_BASIS_POINTS, situation.settings.threshold, 1);
    }
}

static struct situation paced_large_heap(size_t paced_bytes) {
    return (struct situation){.settings = {.threshold = 1500, .pacing = true},
                              .surroundings = {.headroom = SIZE_MAX, .paced_bytes = paced_bytes},
                              .in_use = GIB};
}

TEST(busy_cpus_and_stops_of_the_world_each_postpone_a_sweep) {
    struct situation calm = paced_large_heap(32 * MIB), crowded = calm, stopping = calm;
    crowded.surroundings.crowded = stopping.settings.stops_world = true;
    assert_true(trigger(crowded) > trigger(calm));
    assert_true(trigger(stopping) > trigger(calm));
}

TEST(busy_cpus_keep_a_large_heap_within_the_threshold) {
    for (int trial = 0; trial < TRIALS; trial++) {
        struct situation crowded = paced_large_heap(random_bytes());
        crowded.surroundings.crowded = true;
        assert_true(trigger(crowded) <= trigger(paced_large_heap(0)));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sweep_falls_due_exactly_at_the_trigger_and_before_any_pause),
        cmocka_unit_test(urgency_never_falls_as_the_backlog_grows_and_ends_in_a_pause),
        cmocka_unit_test(more_heap_threshold_floor_or_headroom_never_hastens_a_sweep),
        cmocka_unit_test(without_a_memory_limit_the_floor_holds),
        cmocka_unit_test(a_near_memory_limit_hastens_sweeps),
        cmocka_unit_test(unpaced_the_threshold_is_the_quarantines_share_of_the_heap),
        cmocka_unit_test(busy_cpus_and_stops_of_the_world_each_postpone_a_sweep),
        cmocka_unit_test(busy_cpus_keep_a_large_heap_within_the_threshold),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
