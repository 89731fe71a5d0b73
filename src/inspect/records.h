/* Where blocks were allocated and freed: how that is stored, and how to look it up. */
#pragma once

#include "elf/unwind.h"
#include "inspect/description.h"

typedef uint32_t trace_id;
enum { NO_TRACE = 0 };

/* STORE_TRACES. Entries never change once a bucket leads to them. */
enum { DEPOT_BUCKET_BITS = 16, MOST_TRACES = 1 << 20 };
struct depot {
    _Atomic trace_id buckets[1 << DEPOT_BUCKET_BITS];
    struct depot_entry {
        struct trace trace;
        trace_id next;
    } entries[];
};

struct origin {
    trace_id allocated, freed;
};

/* STORE_ORIGINS is an array of records. The blocks that start in one stretch of the heap form a
 * chain, whose first number is in STORE_ORIGIN_CHAINS. */
#define CHAIN_SPAN_BYTES (4 * KIB)
typedef uint32_t record_id;
enum { NO_RECORD = 0 };

struct origin_record {
    _Atomic record_id next;
    /* Longer than a chain needs, because a reader without the lock can stray into another. */
    _Atomic uint32_t granule;
    _Atomic trace_id allocated, freed;
};

static inline uint32_t record_granule(heap_offset block) {
    return (uint32_t)(block / GRANULE_BYTES);
}

static inline bool origins_are_on(void) {
    return description.origins_period != 0;
}

static inline bool origins_are_sampled(void) {
    return description.origins_period > 1;
}

/* NO_TRACE for what is not known. Any offset may be asked about. */
struct origin origins_of(heap_offset block);
/* Empty if it is not known. */
struct trace trace_of(trace_id id);
