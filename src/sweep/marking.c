#include "sweep/marking.h"

#include "config/options.h"
#include "os/sandbox.h"
#include "pacing/pacing.h"
#include "pacing/process_limits.h"
#include "stop/world.h"
#include "sweep/crew.h"
#include "sweep/mark.h"
#include "sweep/tracker.h"
#include "sweep/work.h"
#include "telemetry/counters.h"

/* About what can be scanned in the time that a stop takes anyway. */
#define SMALL_ENOUGH_FOR_STOP (2 * MIB)

enum { MOST_RESCANS = 16 };

struct marking {
    struct roots roots;
    struct reader reader;
    bool program_waits;
};

static bool run_round(struct marking *marking, bool program_waits) {
    return roots_collect(&marking->roots) &&
           mark_work(&marking->reader, &marking->roots.residency,
                     process_limits_workers(work_bytes(), program_waits),
                     marking->roots.narrow == NULL);
}

/* The round that sees every page is the one that measures the process. */
static bool run_whole_round(struct marking *marking, bool program_waits) {
    bool complete = run_round(marking, program_waits);
    pacing_note_roots(marking->roots.heap_bytes, marking->roots.private_bytes,
                      marking->roots.shared_bytes);
    return complete;
}

/* Each round takes less time than the last, so less is written during it, down to a limit. */
static bool rescan_while_it_shrinks(struct marking *marking) {
    size_t before = SIZE_MAX;
    for (int round = 0; round < MOST_RESCANS && tracker_can_repeat(); round++) {
        size_t last = work_bytes();
        if (last <= SMALL_ENOUGH_FOR_STOP || last > before / 8 * 7) break;
        before = last;
        if (!run_round(marking, marking->program_waits)) return false;
    }
    return true;
}

static bool mark_mostly_concurrently(struct marking *marking) {
    if (world_is_only_this_thread()) {
        counter_set(tracker, MINESWEEPER_TRACKER_FULL_SCAN);
        return run_whole_round(marking, true);
    }
    enum minesweeper_tracker tracker = tracker_begin(&marking->roots);
    counter_set(tracker, tracker);
    bool tracked = tracker != MINESWEEPER_TRACKER_FULL_SCAN;
    bool complete = (!tracked || (run_whole_round(marking, marking->program_waits) &&
                                  rescan_while_it_shrinks(marking))) &&
                    world_stop((struct exempt_threads){crew_has_thread, crew_size});
    if (complete) {
        tracker_enter_last_round(&marking->roots);
        complete = tracked ? run_round(marking, true) : run_whole_round(marking, true);
        world_resume();
    }
    tracker_end();
    return complete;
}

static void publish_fallbacks(const struct marking *marking) {
    uint64_t fallbacks = counter_get(fallbacks) & MINESWEEPER_FALLBACK_NO_THREADS;
    if (marking->roots.source == MAPS_PROBED) fallbacks |= MINESWEEPER_FALLBACK_NO_PROC_MAPS;
    if (marking->roots.residency.pagemap < 0) fallbacks |= MINESWEEPER_FALLBACK_NO_PAGEMAP;
    if (marking->reader.route != READER_SYSTEM_CALL)
        fallbacks |= MINESWEEPER_FALLBACK_NO_PROCESS_VM_READV;
    if (sandbox_has_unseen_filter()) fallbacks |= MINESWEEPER_FALLBACK_UNSEEN_SECCOMP;
    counter_set(fallbacks, fallbacks);
}

bool marking_run(bool program_waits) {
    struct marking marking = {.program_waits = program_waits};
    process_limits_review();
    roots_open(&marking.roots);
    reader_open(&marking.reader);
    bool complete = options.mode == MINESWEEPER_MOSTLY_CONCURRENT
                        ? mark_mostly_concurrently(&marking)
                        : run_whole_round(&marking, program_waits);
    publish_fallbacks(&marking);
    reader_close(&marking.reader);
    roots_close(&marking.roots);
    return complete;
}
