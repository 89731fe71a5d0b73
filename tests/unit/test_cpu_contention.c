#include "config/options.h"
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

static void sweep_in_background(int times, uint64_t sweep_ns, uint64_t wait_ns) {
    options.pacing = true;
    for (int i = 0; i < times; i++) {
        waits.first_ns += wait_ns;
        cpu_contention_note_sweep(sweep_ns, true);
    }
}

TEST(one_long_wait_is_not_contention) {
    sweep_in_background(20, SHORT_NS, 0);
    sweep_in_background(1, SHORT_NS, NS_PER_S);
    assert_false(cpu_contention_is_felt() || cpu_contention_favours_caller());
}

TEST(long_sweeps_stay_in_the_background) {
    sweep_in_background(20, LONG_NS, LONG_NS);
    assert_true(cpu_contention_is_felt());
    assert_false(cpu_contention_favours_caller());
}

TEST(short_sweeps_move_to_the_caller_and_come_back) {
    sweep_in_background(20, SHORT_NS, SHORT_NS);
    int sweeps = 0;
    for (; cpu_contention_favours_caller() && sweeps < 1000; sweeps++)
        cpu_contention_note_sweep(SHORT_NS, false);
    assert_in_range(sweeps, 10, 999);
    sweep_in_background(20, SHORT_NS, 0);
    assert_false(cpu_contention_is_felt() || cpu_contention_favours_caller());
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_long_wait_is_not_contention),
        cmocka_unit_test(long_sweeps_stay_in_the_background),
        cmocka_unit_test(short_sweeps_move_to_the_caller_and_come_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
