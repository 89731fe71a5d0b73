#include "sweep/marking.h"

#include "barrier/barrier.h"
#include "barrier/requests.h"
#include "config/options.h"
#include "crew/crew.h"
#include "crew/work.h"
#include "elf/libc.h"
#include "os/sandbox.h"
#include "pacing/footprint.h"
#include "pacing/process_limits.h"
#include "pacing/whole_stop.h"
#include "poison/poison.h"
#include "proc/tasks.h"
#include "registry/audit.h"
#include "stop/world.h"
#include "sweep/fallbacks.h"
#include "sweep/mark.h"
#include "sweep/trace.h"
#include "sweep/tracker.h"
#include "telemetry/counters.h"

/* About what can be scanned in the time that a stop takes anyway. */
#define SMALL_ENOUGH_FOR_STOP (4 * MIB)
enum { MOST_RESCANS = 16, MOST_SETBACKS = 2, NS_PER_FAULT = 1700 };

/* What the rounds of one sweep share. */
struct marking {
    struct roots roots;
    struct reader reader;
    struct sweep_cost *cost;
    bool program_waits, demanded;
    bool request_failed, stop_failed;
};

struct round {
    struct marking *marking;
    bool program_waits; /* Always, during a stop. */
};

static bool mark_listed(bool is_whole_listing, void *context) {
    const struct round *round = context;
    struct marking *marking = round->marking;
    bool is_only_round = marking->roots.narrow == NULL;
    uint64_t began = os_thread_time_ns(), scanning_before = marking->cost->scanning_ns;
    bool complete = mark_work(&marking->reader, &marking->roots,
                              process_limits_workers(work_effort(), round->program_waits),
                              is_only_round && is_whole_listing);
    marking->cost->scanning_ns = scanning_before + os_thread_time_ns() - began;
    return complete;
}

static bool trace(struct marking *marking, bool program_waits) {
    if (options.freed != FREED_KEEP) return true;
    /* The roots have been read, and free erases no candidate: the barrier has done its work. */
    if (barrier_is_on()) barrier_end_marking();
    uint64_t began = os_thread_time_ns();
    bool complete =
        trace_open_marks(&marking->reader, &marking->roots.residency,
                         process_limits_workers(counter_get(quarantined_bytes), program_waits));
    marking->cost->scanning_ns += os_thread_time_ns() - began;
    return complete;
}

static bool run_round(struct marking *marking, bool program_waits) {
    return roots_scan(&marking->roots, mark_listed, &(struct round){marking, program_waits}) &&
           trace(marking, program_waits);
}

/* A round that lists every root, and so shows how large they are. */
static bool run_whole_round(struct marking *marking, bool program_waits) {
    uint64_t began = os_thread_time_ns(), scanning_before = marking->cost->scanning_ns;
    uint64_t helpers_before = crew_helpers_time();
    bool complete = run_round(marking, program_waits);
    uint64_t own_scans = marking->cost->scanning_ns - scanning_before;
    uint64_t scans = own_scans + crew_helpers_time() - helpers_before;
    uint64_t listing = os_thread_time_ns() - began - own_scans;
    marking->cost->listing_ns = listing - smaller(listing, marking->roots.heap_ns);
    /* A tracker's listing is slower than a stop's would be. */
    if (marking->roots.narrow != NULL) listing = 0;
    footprint_note_roots(marking->roots.heap_bytes, marking->roots.private_bytes,
                         marking->roots.shared_bytes);
    whole_stop_note_round(listing +
                          scans / process_limits_workers(roots_bytes(&marking->roots), true));
    return complete;
}

/* The program took a fault for each page that the round found written. */
static void charge_for_faults(struct marking *marking) {
    size_t written = marking->roots.heap_bytes + marking->roots.private_bytes;
    marking->cost->tracking_ns += written / PAGE_BYTES * NS_PER_FAULT;
}

/* A round rescans the pages written during the round before. While each is shorter than the last,
 * the program has less time to write, and less is left to scan during the stop. A round that was
 * held up would leave more, so it is not the last. */
static bool rescan_while_it_shrinks(struct marking *marking) {
    size_t least_bytes = SIZE_MAX / 2;
    for (int round = 0, setbacks = 0; round < MOST_RESCANS && tracker_can_repeat(); round++) {
        size_t last_bytes = marking->roots.heap_bytes + marking->roots.private_bytes;
        bool shrank = last_bytes < least_bytes / 8 * 7;
        bool grew = last_bytes > least_bytes / 8 * 9;
        if (last_bytes <= SMALL_ENOUGH_FOR_STOP || (!shrank && !grew) ||
            (setbacks += grew) > MOST_SETBACKS)
            break;
        least_bytes = smaller(least_bytes, last_bytes);
        if (!run_round(marking, marking->program_waits)) return false;
        charge_for_faults(marking);
    }
    return true;
}

/* Only a thread of the program starts threads, and this one has its signals blocked. */
static bool only_this_thread_runs(void) {
    return !crew_is_own_thread() && !tasks_may_share_memory() && !crew_is_starting() &&
           libc_thread_count() == crew_size() + 1 && tasks_count_quickly() == crew_size() + 1;
}

/* Tracking costs a small process more than a whole scan during the stop, and its own stop is not
 * much shorter. */
static bool tracking_pays(const struct marking *marking) {
    return marking->demanded || !options.pacing || options.tracker != TRACKER_AUTOMATIC ||
           !whole_stop_is_short();
}

/* A stop needs /proc to show that it is whole, and leaves other processes running. A write of ours
 * could wait for ever for a stopped thread that serves a userfaultfd. */
static bool can_poison(void) {
    return options.dangling == DANGLING_POISON && !tracker_program_has_userfaultfd() &&
           !tasks_may_share_memory() && tasks_count_quickly() != 0;
}

static void poison_if_safe(const struct marking *marking) {
    if (marking->roots.will_poison && marking->roots.program_is_still && can_poison())
        poison_replace();
}

static bool mark_mostly_concurrently(struct marking *marking) {
    if (world_is_only_this_thread()) {
        counter_set(tracker, MINESWEEPER_TRACKER_FULL_SCAN);
        marking->roots.program_is_still = only_this_thread_runs();
        bool complete = run_whole_round(marking, true);
        if (complete) poison_if_safe(marking);
        return complete;
    }
    enum minesweeper_tracker tracker =
        tracking_pays(marking) ? tracker_begin(&marking->roots) : tracker_do_without();
    counter_set(tracker, tracker);
    bool tracked = tracker != MINESWEEPER_TRACKER_FULL_SCAN;
    bool complete = !tracked || (run_whole_round(marking, marking->program_waits) &&
                                 rescan_while_it_shrinks(marking));
    marking->stop_failed =
        complete &&
        !world_stop((struct exempt_threads){crew_has_thread, crew_size, crew_is_starting});
    complete &= !marking->stop_failed;
    if (complete) {
        uint64_t stopped_at = os_now_ns();
        tracker_enter_last_round(&marking->roots);
        marking->roots.program_is_still = !tasks_may_share_memory() && tasks_count_quickly() != 0;
        complete = tracked ? run_round(marking, true) : run_whole_round(marking, true);
        if (complete) poison_if_safe(marking);
        marking->cost->tracking_ns += os_now_ns() - stopped_at;
        if (tracked) charge_for_faults(marking);
        world_resume();
    }
    tracker_end();
    return complete;
}

static void serve_request(struct span pages, void *context) {
    struct marking *marking = context;
    uint64_t began = os_thread_time_ns();
    marking->request_failed |= !mark_range(&marking->reader, &marking->roots, pages);
    marking->cost->scanning_ns += os_thread_time_ns() - began;
}

static void serve_requests(void *marking) {
    requests_serve(serve_request, marking);
}

static uint64_t estimate_copying_ns(const struct marking *marking) {
    enum { READS_PER_COPY = 3 };
    const struct roots *roots = &marking->roots;
    size_t reads =
        roots->heap_bytes + READS_PER_COPY * (roots->private_bytes + roots->shared_bytes);
    size_t saved = roots->program_is_still ? 0 : (READS_PER_COPY - 1) * roots->fileless_bytes;
    return marking->cost->scanning_ns * (saved / KIB) / (reads / KIB + 1);
}

static bool mark_fully_concurrently(struct marking *marking) {
    marking->roots.attendant = (struct attendant){serve_requests, marking};
    marking->roots.program_is_still = only_this_thread_runs();
    bool complete = run_whole_round(marking, marking->program_waits);
    marking->cost->copying_ns = estimate_copying_ns(marking);
    return complete && !marking->request_failed;
}

static void publish_fallbacks(const struct marking *marking) {
    uint64_t fallbacks = 0;
    if (marking->roots.source == MAPS_PROBED ||
        (marking->reader.route == READER_NONE && !maps_can_be_opened()))
        fallbacks |= MINESWEEPER_FALLBACK_NO_PROC_MAPS;
    if (marking->roots.residency.pagemap < 0) fallbacks |= MINESWEEPER_FALLBACK_NO_PAGEMAP;
    if (marking->reader.route != READER_SYSTEM_CALL)
        fallbacks |= MINESWEEPER_FALLBACK_NO_PROCESS_VM_READV;
    if (sandbox_has_unseen_filter()) fallbacks |= MINESWEEPER_FALLBACK_UNSEEN_SECCOMP;
    if (audit_is_unavailable()) fallbacks |= MINESWEEPER_FALLBACK_NO_FDINFO;
    fallbacks_publish(~(uint64_t)MINESWEEPER_FALLBACK_NO_THREADS, fallbacks);
    counter_set(skipped_bytes, marking->roots.skipped_bytes);
}

static bool mark_once(struct marking *marking, bool stops) {
    roots_open(&marking->roots);
    reader_open(&marking->reader, libc_thread_is_alone());
    marking->roots.will_poison = stops && can_poison();
    if (marking->roots.will_poison) poison_begin();
    if (options.freed == FREED_KEEP) trace_forget();
    /* With no reader the marking must fail, and a listing could take a tenth of a second. */
    bool complete = marking->reader.route != READER_NONE && barrier_begin_marking(stops);
    if (complete) {
        audit_mark_registered(marking->demanded);
        complete = stops ? mark_mostly_concurrently(marking) : mark_fully_concurrently(marking);
    }
    barrier_end_marking();
    if (options.freed == FREED_KEEP) trace_forget();
    if (marking->roots.will_poison) poison_end();
    publish_fallbacks(marking);
    reader_close(&marking->reader);
    roots_close(&marking->roots);
    return complete;
}

bool marking_run(bool program_waits, bool demanded, struct sweep_cost *cost) {
    struct marking marking = {.cost = cost, .program_waits = program_waits, .demanded = demanded};
    process_limits_review();
    if (options.mode == MINESWEEPER_MOSTLY_CONCURRENT) return mark_once(&marking, true);
    if (can_poison()) {
        bool complete = mark_once(&marking, true);
        /* Only poisoning needs the stop. */
        if (!marking.stop_failed) return complete;
    }
    counter_set(tracker, MINESWEEPER_TRACKER_NONE);
    return mark_once(&marking, false);
}
