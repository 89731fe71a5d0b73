/* A call and a read each count themselves and then look for the other, so one of them gives way. */
#include "proc/new_mappings.h"

#include <stdatomic.h>

#include "os/syscall.h"

/* Bounded, because a read can wait for the calling thread to serve a userfaultfd. */
#define PATIENCE_NS (50 * NS_PER_MS)
#define POLL_NS (10 * NS_PER_US)

static atomic_int calls, reads;
/* The least span that holds them all. */
static _Atomic uintptr_t lowest = UINTPTR_MAX, highest;

void new_mappings_begin_call(void) {
    calls++;
    if (reads == 0) return;
    uint64_t began = os_now_ns();
    for (uint64_t slept = 0; reads > 0 && larger(slept, os_now_ns() - began) < PATIENCE_NS;
         slept += POLL_NS)
        os_sleep_ns(POLL_NS);
}

void new_mappings_end_call(struct span mapped) {
    if (mapped.start < mapped.end) {
        for (uintptr_t seen = lowest; mapped.start < seen;)
            if (atomic_compare_exchange_weak(&lowest, &seen, mapped.start)) break;
        for (uintptr_t seen = highest; mapped.end > seen;)
            if (atomic_compare_exchange_weak(&highest, &seen, mapped.end)) break;
    }
    /* In the child of a signal handler's fork, this call is no longer counted. */
    for (int seen = calls; seen > 0;)
        if (atomic_compare_exchange_weak(&calls, &seen, seen - 1)) break;
}

/* A mapping whose bounds are lost here was made already, and so the listing shows it. */
void new_mappings_forget(void) {
    lowest = UINTPTR_MAX;
    highest = 0;
}

bool new_mappings_begin_read(struct span span) {
    reads++;
    if (calls == 0 && (span.end <= lowest || span.start >= highest)) return true;
    reads--;
    return false;
}

void new_mappings_end_read(void) {
    reads--;
}

void new_mappings_reset_in_child(void) {
    if (calls != 0 || reads != 0) calls = reads = 0;
}
