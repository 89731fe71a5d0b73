#include "diagnose/traces.h"

#include <string.h>

#include "os/lock.h"
#include "space/layout.h"

static struct depot *_Atomic depot;
static struct lock lock;
static size_t mapped_bytes;
static trace_id last_id;

static size_t bucket_of(const struct trace *trace) {
    const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t hash = 0;
    for (size_t i = 0; i < TRACE_FRAMES; i++) hash = (hash ^ trace->frames[i]) * golden_ratio;
    return hash >> (64 - DEPOT_BUCKET_BITS);
}

static trace_id find(size_t bucket, const struct trace *trace) {
    trace_id id = depot != NULL ? depot->buckets[bucket] : NO_TRACE;
    while (id != NO_TRACE && memcmp(&depot->entries[id].trace, trace, sizeof *trace) != 0)
        id = depot->entries[id].next;
    return id;
}

static bool make_room(trace_id id) {
    if (sizeof(struct depot) + (id + 1) * sizeof(struct depot_entry) <= mapped_bytes) return true;
    void *more = layout_extend_store(STORE_TRACES, MIB);
    if (more == NULL) return false;
    if (depot == NULL) depot = more;
    mapped_bytes += MIB;
    return true;
}

trace_id traces_intern(const struct trace *trace) {
    size_t bucket = bucket_of(trace);
    trace_id id = find(bucket, trace);
    if (id != NO_TRACE) return id;
    lock_acquire(&lock);
    id = find(bucket, trace);
    if (id == NO_TRACE && last_id < MOST_TRACES && make_room(last_id + 1)) {
        id = ++last_id;
        depot->entries[id] = (struct depot_entry){*trace, depot->buckets[bucket]};
        depot->buckets[bucket] = id;
    }
    lock_release(&lock);
    return id;
}
