#include "stop/stop_times.h"

#include "telemetry/counters.h"

/* A histogram with eight buckets to each doubling. */
enum { STEP_BITS = 3, STEPS = 1 << STEP_BITS, BUCKETS = 64 * STEPS };

static uint32_t histogram[BUCKETS];

static size_t bucket_of(uint64_t duration) {
    unsigned shift = 63 - __builtin_clzll(duration | STEPS) - STEP_BITS;
    return shift * STEPS + (duration >> shift);
}

static uint64_t top_of(size_t bucket) {
    return bucket < STEPS ? bucket
                          : ((uint64_t)(STEPS + bucket % STEPS + 1) << (bucket / STEPS - 1)) - 1;
}

void stop_times_record(uint64_t duration_ns) {
    histogram[bucket_of(duration_ns)]++;
    uint64_t stops = counter_add(stops, 1), longest = larger(counter_get(stop_max_ns), duration_ns);
    counter_add(stop_total_ns, duration_ns);
    counter_set(stop_max_ns, longest);
    size_t bucket = bucket_of(longest);
    for (uint64_t above = 0; bucket > 0 && (above += histogram[bucket]) <= stops / 100;) bucket--;
    counter_set(stop_p99_ns, smaller(top_of(bucket), longest));
}
