/* Each item of a job is done once, before crew_run returns, while waiting threads join in. */
#include "crew/volunteers.h"

#include <sched.h>

#include "config/options.h"
#include "crew/work.h"
#include "space/layout.h"
#include "support.h"

/* More threads than seats, and enough bytes for a job to be offered. */
enum { THREADS = MOST_VOLUNTEERS + 3, JOBS = 300, ITEMS = 32 };

static volatile unsigned times_done[ITEMS], seat_uses[1 + MOST_HELPERS + MOST_VOLUNTEERS];
static atomic_bool helped, finished;

/* ThreadSanitizer cannot follow a change of stack. */
void __wrap_cpu_call_on_stack(void (*function)(void), uintptr_t stack_top) {
    CHECK(stack_top != 0);
    function();
}

static void job(unsigned seat, void *number) {
    for (struct work_item *item; (item = work_take()) != NULL;) {
        CHECK(item->span.end - item->span.start == MIB + *(unsigned *)number);
        times_done[item->span.start]++;
        seat_uses[is_control ? 0 : seat]++;
        if (seat != SWEEPER_SEAT) store_relaxed(&helped, true);
        if (item->span.start % 8 == 0) sched_yield();
    }
}

static void wake_nobody(void) {}

static void run_jobs(void) {
    volunteers_wake_with(wake_nobody);
    for (unsigned number = 0; number < JOBS; number++) {
        work_clear();
        for (size_t i = 0; i < ITEMS; i++) {
            times_done[i] = 0;
            CHECK(work_add_whole((struct span){i, i + MIB + number}, WORK_IN_PLACE));
        }
        crew_run_with_volunteers(job, &number, 1);
        for (size_t i = 0; i < ITEMS; i++) CHECK(times_done[i] == 1);
    }
    store_relaxed(&finished, true);
}

static void take_part(unsigned thread) {
    if (thread == 0) run_jobs();
    while (!load_relaxed(&finished))
        if (!volunteers_join()) sched_yield();
}

void run_test(void) {
    CHECK(work_start());
    run_threads(THREADS, take_part);
    CHECK(helped);
}
