#include "os/syscall.h"
#include "pacing/cpu_contention.h"
#include "proc/tasks.h"
#include "unit.h"

#define SHORT_NS NS_PER_MS
#define LONG_NS (20 * NS_PER_MS)

static struct task_waits waits;

struct task_waits __wrap_tasks_waits(void) {
    return waits;
}

static uint64_t copying_ns;

/* Returns whether the last sweep counted as a delay of the program. */
static bool sweep_in_background(int times, uint64_t sweep_ns, uint64_t wait_ns) {
    uint64_t delay_ns = 0;
    for (int i = 0; i < times; i++) {
        waits.first_ns += wait_ns;
        delay_ns = cpu_contention_note_sweep(sweep_ns, copying_ns, true);
    }
    return delay_ns != 0;
}

TEST(one_long_wait_is_not_contention) {
    sweep_in_background(20, SHORT_NS, 0);
    assert_false(sweep_in_background(1, SHORT_NS, NS_PER_S) || cpu_contention_favours_caller());
}

TEST(long_sweeps_stay_in_the_background) {
    assert_true(sweep_in_background(20, LONG_NS, LONG_NS));
    assert_false(cpu_contention_favours_caller());
}

TEST(a_sweep_that_is_mostly_copying_moves_to_the_caller_unless_it_is_very_long) {
    copying_ns = LONG_NS / 4 * 3;
    sweep_in_background(20, LONG_NS, LONG_NS);
    assert_true(cpu_contention_favours_caller());
    copying_ns *= 10;
    sweep_in_background(20, 10 * LONG_NS, 10 * LONG_NS);
    assert_false(cpu_contention_favours_caller());
    copying_ns = 0;
    sweep_in_background(20, LONG_NS, LONG_NS);
}

TEST(short_sweeps_move_to_the_caller_and_come_back) {
    sweep_in_background(20, SHORT_NS, SHORT_NS);
    int sweeps = 0;
    for (; cpu_contention_favours_caller() && sweeps < 1000; sweeps++)
        cpu_contention_note_sweep(SHORT_NS, 0, false);
    assert_in_range(sweeps, 10, 999);
    assert_false(sweep_in_background(20, SHORT_NS, 0) || cpu_contention_favours_caller());
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_long_wait_is_not_contention),
        cmocka_unit_test(long_sweeps_stay_in_the_background),
        cmocka_unit_test(a_sweep_that_is_mostly_copying_moves_to_the_caller_unless_it_is_very_long),
        cmocka_unit_test(short_sweeps_move_to_the_caller_and_come_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
