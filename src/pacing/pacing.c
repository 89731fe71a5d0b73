#include "pacing/pacing.h"

#include "config/options.h"
#include "heap/usage.h"
#include "os/syscall.h"
#include "pacing/cpu_contention.h"
#include "pacing/footprint.h"
#include "pacing/process_limits.h"
#include "quarantine/list.h"
#include "space/pages.h"
#include "telemetry/counters.h"

enum {
    /* Time that the program loses counts this many times as much as time on an idle CPU. */
    DELAY_WEIGHT = 4,
    /* A sweep that is not due must stand to give back this part of what it reads. */
    READ_PER_WORTHWHILE_BYTE = 32,
    /* Growth of this part of the trigger shows that the ready blocks are of the wrong sizes. */
    TRIGGER_PER_DEMAND = 8,
};

/* A process that frees less is never measured. */
#define LEAST_MEASURED_BACKLOG MIB
#define LEAST_IDLE_BACKLOG (64 * KIB)

/* Written by the sweeping thread, and read by all. struct policy_process explains them. */
static _Atomic size_t break_even_bytes;
static _Atomic uint64_t listing_ns;
/* The sweeping thread's own. */
static uint64_t process_time_before, last_listing_ns;

static bool has_own_threshold, trigger_is_fixed;

void pacing_start(void) {
    has_own_threshold = options_was_given(&options, "threshold");
    trigger_is_fixed = has_own_threshold || options_was_given(&options, "floor");
}

static struct policy_backlog backlog_now(void) {
    struct quarantine_backlog freed = quarantine_backlog();
    return (struct policy_backlog){freed.mapped_bytes, freed.unmapped_bytes, freed.unmapped_blocks,
                                   freed.in_sweep_bytes};
}

static struct policy_settings settings(void) {
    return (struct policy_settings){options.threshold, options.floor, options.pacing,
                                    has_own_threshold};
}

static struct policy_process process_now(void) {
    bool may_measure = policy_weight(backlog_now()) >= LEAST_MEASURED_BACKLOG;
    struct footprint footprint = footprint_get(may_measure);
    /* Under freed=keep, pinned blocks hold their pages and are read by each sweep, as if in use. */
    size_t kept_bytes = options.freed == FREED_KEEP
                            ? smaller(counter_get(pinned_bytes), footprint.resident_bytes)
                            : 0;
    return (struct policy_process){counter_get(heap_bytes) + kept_bytes,
                                   footprint.root_bytes,
                                   footprint.resident_bytes,
                                   load_relaxed(&listing_ns),
                                   load_relaxed(&break_even_bytes),
                                   process_limits_headroom(may_measure),
                                   pages_mapping_cost() != MAPPINGS_FREE};
}

enum urgency pacing_urgency(void) {
    return policy_urgency(settings(), process_now(), backlog_now());
}

bool pacing_wants_idle_sweep(void) {
    struct policy_process process = process_now();
    process.listing_ns = 0;
    size_t worthwhile = policy_sweep_size(process) / READ_PER_WORTHWHILE_BYTE;
    return options.pacing && !trigger_is_fixed &&
           quarantine_backlog().mapped_bytes >= larger(worthwhile, LEAST_IDLE_BACKLOG);
}

bool pacing_wants_trim_sweep(size_t backlog_bytes) {
    return backlog_bytes > policy_sweep_size(process_now()) / READ_PER_WORTHWHILE_BYTE;
}

bool pacing_wants_rebalance(void) {
    size_t trigger = policy_trigger(settings(), process_now());
    struct usage usage = usage_now();
    return usage.ready_bytes > trigger / 2 && usage.demand_bytes >= trigger / TRIGGER_PER_DEMAND;
}

size_t pacing_begin_sweep(void) {
    return policy_weight(backlog_now());
}

static void update_break_even(struct sweep_cost cost, uint64_t delay_ns) {
    uint64_t process_time = os_process_time_ns(), used = process_time - process_time_before;
    /* The first interval includes start-up. */
    bool usable = process_time_before != 0 && cost.freed_bytes > 0;
    process_time_before = process_time;
    if (!usable) return;
    /* Lock-in and release cost the same for each block, however often sweeps come. */
    uint64_t cost_ns = cost.marking_ns + cost.helpers_ns +
                       (DELAY_WEIGHT - 1) * (smaller(delay_ns, cost.marking_ns) + cost.tracking_ns);
    uint64_t sweep_ns = cost.whole_ns + cost.helpers_ns;
    uint64_t program_ns = larger(used - smaller(used, sweep_ns), cost.marking_ns / 64 + 1);
    double exact = (double)cost.freed_bytes * (double)cost_ns / (double)program_ns;
    size_t sample = exact < (double)MOST_HEAP_CAPACITY ? (size_t)exact + 1 : MOST_HEAP_CAPACITY;
    size_t before = load_relaxed(&break_even_bytes);
    store_relaxed(&break_even_bytes, before == 0 ? sample : (3 * before + sample) / 4);
}

void pacing_end_sweep(struct sweep_cost cost) {
    process_limits_end_sweep();
    if (!options.pacing) return;
    uint64_t delay_ns =
        cpu_contention_note_sweep(cost.whole_ns, cost.copying_ns, cost.in_background);
    if (trigger_is_fixed) return;
    /* What is withheld is walked again by each sweep, so it is all a cost of sweeping often. */
    if (!cost.complete) cost.marking_ns = cost.whole_ns;
    update_break_even(cost, delay_ns);
    /* A sweep that failed does not show what listing costs. */
    if (!cost.complete) return;
    /* The lesser of two, so that one slow listing does not raise the trigger. */
    uint64_t sample = cost.listing_ns;
    store_relaxed(&listing_ns, last_listing_ns != 0 ? smaller(sample, last_listing_ns) : sample);
    last_listing_ns = sample;
}

void pacing_reset_in_child(void) {
    process_time_before = 0;
    footprint_reset_in_child();
}
