/* Each item of a job is done once, before crew_run returns, while helpers come and go. */
#include "crew/crew.h"

#include <sched.h>

#include "crew/work.h"
#include "space/layout.h"
#include "support.h"

enum { WORKERS = 4, JOBS = 600, JOBS_PER_CREW = 100, MOST_ITEMS = 64 };

static volatile unsigned times_done[MOST_ITEMS], shared_without_care;
static atomic_uint helped;

static void job(unsigned seat, void *number) {
    for (struct work_item *item; (item = work_take()) != NULL; item->span.start = item->span.end) {
        CHECK(item->span.end - item->span.start == *(unsigned *)number);
        times_done[item->span.start]++;
        if (is_control) shared_without_care++;
        if (seat != SWEEPER_SEAT) store_relaxed(&helped, 1);
        if (item->span.start == 0) sched_yield();
    }
}

void run_test(void) {
    CHECK(work_start());
    for (unsigned number = 1; number <= JOBS; number++) {
        size_t items = number % MOST_ITEMS;
        work_clear();
        for (size_t i = 0; i < MOST_ITEMS; i++) times_done[i] = 0;
        for (size_t i = 0; i < items; i++)
            CHECK(work_add_whole((struct span){i, i + number}, WORK_IN_PLACE));
        crew_run(job, &number, 1 + number % WORKERS);
        for (size_t i = 0; i < MOST_ITEMS; i++) CHECK(times_done[i] == (i < items));
        work_rewind();
        for (const struct work_item *item; (item = work_take()) != NULL;)
            CHECK(item->span.start == item->span.end);
        number % JOBS_PER_CREW == 0 ? crew_retire_helpers() : crew_start_helpers();
    }
    CHECK(helped);
}
