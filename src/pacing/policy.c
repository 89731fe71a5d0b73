#include "pacing/policy.h"

#include "config/values.h"

enum {
    /* How many percent of CPU time one percent of memory is worth. */
    MEMORY_WEIGHT = 3,
    /* About how fast one CPU scans. */
    BYTES_PER_NS = 4,
    /* While a sweep runs, the next backlog may grow to this many triggers. */
    OVERDUE_FACTOR = 2,
    /* Two backlogs, each overdue, must fit in half of the room under a memory limit. */
    HEADROOM_PER_TRIGGER = 4 * OVERDUE_FACTOR,
    /* Sweeping more often would stall a process that is at its limit for other reasons. */
    MOST_HURRY = 8,
    /* An unmapped block keeps two bytes of our tables for each page. */
    UNMAPPED_PER_TABLE_BYTE = 2048,
    /* The paper's bound on the addresses of unmapped blocks. */
    UNMAPPED_PER_RESIDENT = 9,
    LEAST_UNMAPPED_BLOCKS = 64,
};

/* Also for each unmapped block: a page in each of the sparse tables that note where it starts. */
#define RECORD_BYTES (16 * KIB)
/* Memory is priced as if every process had this much more: a few MiB matter little to anyone. */
#define NOTIONAL_BYTES (64 * MIB)
#define LEAST_CEILING (8 * MIB)
#define LEAST_RESIDENT (4 * MIB)
/* Addresses need tables of a twenty-fifth of their length, mapped though never touched. */
#define SPARE_ADDRESS_BYTES (32 * GIB)

static size_t square_root(size_t value) {
    size_t root = value;
    if (value != 0) root = (size_t)1 << (64 - __builtin_clzll(value) + 1) / 2;
    while (root != 0 && value / root < root) root = (root + value / root) / 2;
    return root;
}

size_t policy_weight(struct policy_backlog backlog) {
    return backlog.mapped_bytes + backlog.unmapped_bytes / UNMAPPED_PER_TABLE_BYTE +
           backlog.unmapped_blocks * RECORD_BYTES;
}

size_t policy_sweep_size(struct policy_process process) {
    return smaller(process.heap_bytes + process.root_bytes, process.resident_bytes) +
           process.listing_ns * BYTES_PER_NS;
}

/* Sweeps add break_even / trigger to the time, and the backlog adds trigger / size to the memory:
 * their weighted sum is least at the root of the product. */
static size_t cheapest_trigger(size_t break_even_bytes, size_t size) {
    return square_root(break_even_bytes / KIB / MEMORY_WEIGHT * ((size + NOTIONAL_BYTES) / KIB)) *
           KIB;
}

size_t policy_trigger(struct policy_settings settings, struct policy_process process) {
    size_t size = !settings.pacing             ? process.heap_bytes
                  : settings.has_own_threshold ? process.heap_bytes + process.root_bytes
                                               : policy_sweep_size(process);
    size_t trigger = size / (WHOLE_IN_BASIS_POINTS - settings.threshold) * settings.threshold;
    if (settings.pacing && process.break_even_bytes != 0)
        trigger = smaller(cheapest_trigger(process.break_even_bytes, size),
                          larger(trigger, LEAST_CEILING));
    trigger = larger(larger(trigger, settings.floor), 1);
    return larger(smaller(trigger, process.headroom / HEADROOM_PER_TRIGGER),
                  (trigger + MOST_HURRY - 1) / MOST_HURRY);
}

/* A few vast blocks pass the paper's bound at once, and each would then cost a whole sweep. */
static size_t address_limit(struct policy_settings settings, struct policy_process process,
                            struct policy_backlog backlog) {
    size_t limit = UNMAPPED_PER_RESIDENT * larger(process.resident_bytes, LEAST_RESIDENT);
    if (!settings.pacing || process.addresses_are_scarce) return limit;
    size_t mean_block = backlog.unmapped_bytes / larger(backlog.unmapped_blocks, 1);
    return larger(limit, smaller(mean_block, SPARE_ADDRESS_BYTES / LEAST_UNMAPPED_BLOCKS) *
                             LEAST_UNMAPPED_BLOCKS);
}

enum urgency policy_urgency(struct policy_settings settings, struct policy_process process,
                            struct policy_backlog backlog) {
    size_t trigger = policy_trigger(settings, process);
    size_t weight = settings.pacing ? policy_weight(backlog) : backlog.mapped_bytes;
    /* Without this, each sweep would let the heap grow by one more backlog. */
    if (backlog.in_sweep_bytes > 0 && (backlog.in_sweep_bytes + weight) / trigger > OVERDUE_FACTOR)
        return SWEEP_OVERDUE;
    size_t times_over = larger(weight / trigger,
                               backlog.unmapped_bytes / address_limit(settings, process, backlog));
    return times_over >= OVERDUE_FACTOR ? SWEEP_OVERDUE
           : times_over > 0             ? SWEEP_DUE
                                        : SWEEP_NOT_DUE;
}
