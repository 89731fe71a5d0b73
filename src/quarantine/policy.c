#include "quarantine/policy.h"

#include "support/values.h"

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
};

#define LEAST_RESIDENT (4 * MIB)

size_t policy_trigger(struct policy_settings settings, struct policy_surroundings surroundings,
                      size_t in_use_bytes) {
    /* A sweep costs what it scans, so with pacing the other roots count like the heap. */
    size_t base = in_use_bytes + (settings.pacing ? surroundings.root_bytes : 0);
    size_t share = base / (WHOLE_IN_BASIS_POINTS - settings.threshold) * settings.threshold;
    size_t trigger = larger(larger(share, settings.floor), 1);
    return larger(smaller(trigger, surroundings.headroom / HEADROOM_PER_TRIGGER),
                  (trigger + MOST_HURRY - 1) / MOST_HURRY);
}

enum urgency policy_urgency(struct policy_settings settings,
                            struct policy_surroundings surroundings, size_t in_use_bytes,
                            struct policy_backlog backlog) {
    size_t mapped_limit = policy_trigger(settings, surroundings, in_use_bytes);
    size_t unmapped_limit =
        UNMAPPED_PER_RESIDENT * larger(surroundings.resident_bytes, LEAST_RESIDENT);
    size_t times_over =
        larger(backlog.mapped_bytes / mapped_limit, backlog.unmapped_bytes / unmapped_limit);
    return times_over >= OVERDUE_FACTOR ? SWEEP_OVERDUE
           : times_over > 0             ? SWEEP_DUE
                                        : SWEEP_NOT_DUE;
}
