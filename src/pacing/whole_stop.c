#include "pacing/whole_stop.h"

#include "os/syscall.h"
#include "pacing/footprint.h"
#include "telemetry/counters.h"

#define SHORT_STOP_NS (5 * NS_PER_MS)

static uint64_t expected_ns;
static size_t kibibytes_then;

/* Untouched blocks count too, since without /proc nothing else shows growth. */
static size_t process_kibibytes(void) {
    return (footprint_get(false).resident_bytes + counter_get(heap_bytes) + MIB) / KIB;
}

void whole_stop_note_round(uint64_t stop_ns) {
    expected_ns = larger(stop_ns, expected_ns / 2 + stop_ns / 2);
    kibibytes_then = process_kibibytes();
}

bool whole_stop_is_short(void) {
    /* A fork may have come between the two stores. */
    return expected_ns != 0 && kibibytes_then != 0 &&
           expected_ns * process_kibibytes() / kibibytes_then <= SHORT_STOP_NS;
}
