#include "pacing/policy.h"

#include "config/values.h"

enum {
    /* Unmapped quarantine costs only page tables and records, hence the generous multiple. */
    UNMAPPED_PER_RESIDENT = 9,
    /* While a sweep runs, the next backlog may grow to this many triggers. */
    OVERDUE_FACTOR = 2,
    /* Two backlogs, each overdue, must fit in half of the room under a memory limit. */
    HEADROOM_PER_TRIGGER = 4 * OVERDUE_FACTOR,
    /* Sweeping more often than this would stall a process that is at its limit for other reasons.
     */
    MOST_HURRY = 8,
    /* A small process may quarantine up to NEGLIGIBLE_BYTES, until marking takes one part in this
       many of its CPU time. */
    TIME_PER_NEGLIGIBLE_MARKING = 24,
    /* Growth of this part of the trigger shows that the ready blocks are of the wrong sizes. */
    TRIGGER_PER_DEMAND = 8,
    /* A program that frees this many times what it allocates is tearing something down. */
    BACKLOG_PER_TAKEN = 8,
    /* How many percent of CPU time one percent of memory is worth. */
    MEMORY_WEIGHT = 6,
    /* With no idle CPU, a sweep delays the program by all of its time. */
    CROWDED_FACTOR = 2,
    /* Tracking costs the program a fault for each page that it writes during a sweep. */
    STOPPING_FACTOR = 2,
};

#define LEAST_RESIDENT (4 * MIB)
#define NEGLIGIBLE_BYTES (4 * MIB)

static size_t square_root(size_t value) {
    size_t root = 0;
    for (size_t bit = (size_t)1 << 31; bit != 0; bit >>= 1)
        if ((root | bit) * (root | bit) <= value) root |= bit;
    return root;
}

/* Marking adds break_even / trigger to the CPU time, and the backlog adds trigger / resident to the
 * memory: their weighted sum is least at the root of the product. */
size_t policy_pace(size_t break_even_bytes, size_t resident_bytes) {
    size_t balanced = square_root(break_even_bytes / MEMORY_WEIGHT) * square_root(resident_bytes);
    size_t cheap = smaller(break_even_bytes, NEGLIGIBLE_BYTES) * TIME_PER_NEGLIGIBLE_MARKING;
    return larger(larger(balanced, smaller(cheap, NEGLIGIBLE_BYTES)), 1);
}

size_t policy_trigger(struct policy_settings settings, struct policy_process process,
                      size_t in_use_bytes) {
    /* A sweep costs what it scans, so with pacing the other roots count like the heap. */
    size_t base = in_use_bytes + (settings.pacing ? process.root_bytes : 0);
    size_t share = base / (WHOLE_IN_BASIS_POINTS - settings.threshold) * settings.threshold;
    if (settings.pacing && process.paced_bytes != 0) {
        size_t factor = process.crowded ? CROWDED_FACTOR : 1;
        share = smaller(larger(process.paced_bytes, share / MOST_HURRY) * factor,
                        larger(share, NEGLIGIBLE_BYTES * factor));
        if (settings.stops_world) share *= STOPPING_FACTOR;
    }
    size_t trigger = larger(larger(share, settings.floor), 1);
    return larger(smaller(trigger, process.headroom / HEADROOM_PER_TRIGGER),
                  (trigger + MOST_HURRY - 1) / MOST_HURRY);
}

/* Freeing makes a process no larger. While that is nearly all that it does, one later
 * sweep does the work of several, until half of the heap is waiting. */
static bool can_wait(struct policy_backlog backlog, size_t trigger, size_t in_use_bytes) {
    return backlog.ready_bytes > trigger / 2 &&
           backlog.demand_bytes < trigger / TRIGGER_PER_DEMAND &&
           backlog.taken_bytes < backlog.mapped_bytes / BACKLOG_PER_TAKEN &&
           backlog.mapped_bytes < in_use_bytes;
}

bool policy_wants_rebalance(size_t trigger, struct policy_backlog backlog) {
    return backlog.ready_bytes > trigger / 2 &&
           backlog.demand_bytes >= trigger / TRIGGER_PER_DEMAND;
}

enum urgency policy_urgency(struct policy_settings settings, struct policy_process process,
                            size_t in_use_bytes, struct policy_backlog backlog) {
    size_t mapped_limit = policy_trigger(settings, process, in_use_bytes);
    size_t unmapped_limit = UNMAPPED_PER_RESIDENT * larger(process.resident_bytes, LEAST_RESIDENT);
    size_t mapped_bytes =
        settings.pacing && can_wait(backlog, mapped_limit, in_use_bytes) ? 0 : backlog.mapped_bytes;
    /* Without this, each sweep would let the heap grow by one more backlog. */
    if (backlog.in_sweep_bytes > 0 &&
        (backlog.in_sweep_bytes + backlog.mapped_bytes) / mapped_limit > OVERDUE_FACTOR)
        return SWEEP_OVERDUE;
    size_t times_over =
        larger(mapped_bytes / mapped_limit, backlog.unmapped_bytes / unmapped_limit);
    return times_over >= OVERDUE_FACTOR ? SWEEP_OVERDUE
           : times_over > 0             ? SWEEP_DUE
                                        : SWEEP_NOT_DUE;
}
