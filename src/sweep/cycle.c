#include "sweep/cycle.h"

#include "backend/backend.h"
#include "config/study.h"
#include "crew/crew.h"
#include "heap/review.h"
#include "heap/slab.h"
#include "heap/usage.h"
#include "os/gate.h"
#include "os/lock.h"
#include "os/sandbox.h"
#include "pacing/pacing.h"
#include "pacing/process_limits.h"
#include "poison/poison.h"
#include "quarantine/list.h"
#include "space/candidates.h"
#include "space/pages.h"
#include "space/shadow.h"
#include "sweep/marking.h"
#include "sweep/release.h"
#include "telemetry/counters.h"

static struct lock update_lock;
static void (*inspector)(void);

void cycle_inspect_with(void (*inspect)(void)) {
    inspector = inspect;
}

void cycle_hold_updates(void) {
    lock_acquire(&update_lock);
}

void cycle_allow_updates(void) {
    lock_release(&update_lock);
}

void cycle_reset_in_child(void) {
    lock_reset(&update_lock);
}

static void begin_update(void) {
    cycle_hold_updates();
    gate_enter_to_sweep();
}

static void end_update(void) {
    gate_leave_after_sweeping();
    cycle_allow_updates();
}

static void finish(bool complete, struct cycle_request request) {
    unsigned workers =
        process_limits_workers(counter_get(quarantined_bytes), request.program_waits);
    begin_update();
    bool purges = options.purge == PURGE_EACH_SWEEP;
    usage_settle();
    /* Before the release, so that its blocks have until the next sweep to be taken. */
    review_slabs();
    if (purges && options.reuse) backend_purge(BACKEND_LARGE);
    if (complete && inspector != NULL) inspector();
    if (complete) release_unmarked(workers);
    if (complete) slabs_end_sweep();
    quarantine_end_sweep();
    request.progressed();
    shadow_clear_marks();
    /* Giving a page back would erase what it keeps, or what was written to it. */
    if (options.freed != FREED_KEEP && !options.write_after_free) release_withheld_pages();
    if (purges)
        backend_purge(options.reuse ? BACKEND_SMALL : BACKEND_WHOLE);
    else
        backend_decay();
    pages_review_parked();
    end_update();
}

bool cycle_run(struct cycle_request request) {
    uint64_t began = os_now_ns(), time_at_start = os_thread_time_ns();
    uint64_t helpers_at_start = crew_helpers_time();
    sandbox_survey();
    begin_update();
    struct sweep_cost cost = {.freed_bytes = pacing_begin_sweep(),
                              .in_background = crew_is_own_thread()};
    quarantine_lock_in();
    if (!options.reuse) backend_forget_blocks();
    if (options.dangling == DANGLING_POISON) poison_reserve();
    end_update();
    request.progressed();
    if (candidates_are_indexed()) candidates_index();

    uint64_t time_before_marking = os_thread_time_ns();
    bool complete =
        !study_reaches(STAGE_MARK) || marking_run(request.program_waits, request.demanded, &cost);
    cost.marking_ns = os_thread_time_ns() - time_before_marking;
    finish(complete, request);
    cost.whole_ns = os_thread_time_ns() - time_at_start;
    cost.helpers_ns = crew_helpers_time() - helpers_at_start;
    cost.complete = complete;
    pacing_end_sweep(cost);

    /* A program whose malloc is not ours can still cause sweeps, as through mallocx. */
    if (counter_get(protection) != MINESWEEPER_PROTECTION_OFF)
        counter_set(protection,
                    complete ? MINESWEEPER_PROTECTION_ACTIVE : MINESWEEPER_PROTECTION_WITHHOLDING);
    if (complete)
        counter_add(sweeps, 1);
    else
        counter_add(incomplete_sweeps, 1);
    counter_add(sweep_total_ns, os_now_ns() - began);
    return complete;
}

void cycle_trim(void) {
    gate_enter_to_sweep();
    review_slabs_strictly();
    if (!options.reuse) backend_forget_blocks();
    backend_purge(BACKEND_WHOLE);
    pages_seal_parked();
    gate_leave_after_sweeping();
}

void cycle_rebalance(void) {
    gate_enter_to_sweep();
    review_slabs();
    gate_leave_after_sweeping();
}
