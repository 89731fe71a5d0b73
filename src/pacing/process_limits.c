#include "pacing/process_limits.h"

#include <stdatomic.h>

#include "config/options.h"
#include "os/syscall.h"
#include "pacing/cpu_contention.h"
#include "proc/cgroup.h"
#include "proc/cpus.h"
#include "space/pages.h"
#include "telemetry/counters.h"

/* Several times what a thread scans while another wakes. */
#define BYTES_PER_WORKER (4 * MIB)
#define REVIEW_INTERVAL_NS NS_PER_S
#define NOT_MEASURED SIZE_MAX

static unsigned cpus = 1;
static uint64_t next_review;
/* The headroom as last measured, and the heap bytes that were in use at the time. */
static _Atomic size_t headroom = SIZE_MAX, heap_bytes_then = NOT_MEASURED;

static void measure_headroom(void) {
    store_relaxed(&headroom, cgroup_memory_headroom(&cgroup_own_files));
    store_relaxed(&heap_bytes_then, counter_get(heap_bytes));
}

void process_limits_review(void) {
    uint64_t now = os_now_ns();
    if (now < next_review) return;
    next_review = now + REVIEW_INTERVAL_NS;
    cpus = options.cpus != 0 ? options.cpus : cpus_usable();
    pages_review_cost_of_mappings();
    measure_headroom();
}

void process_limits_end_sweep(void) {
    if (load_relaxed(&headroom) != SIZE_MAX) measure_headroom();
}

/* A heap can grow most of the way to a limit with no sweep to measure it. */
size_t process_limits_headroom(bool may_measure) {
    size_t in_use = counter_get(heap_bytes), then = load_relaxed(&heap_bytes_then);
    if (then == NOT_MEASURED && may_measure &&
        atomic_compare_exchange_strong(&heap_bytes_then, &then, in_use))
        measure_headroom();
    size_t room = load_relaxed(&headroom), growth = in_use - smaller(in_use, then);
    return room - smaller(room, growth);
}

unsigned process_limits_workers(size_t bytes, bool program_waits) {
    if (cpu_contention_favours_caller()) return 1;
    return larger(1, smaller(bytes / BYTES_PER_WORKER, cpus - !program_waits));
}
