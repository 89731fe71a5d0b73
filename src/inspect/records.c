#include "inspect/records.h"

#include "inspect/subject.h"
#include "space/live.h"
#include "space/slots.h"

struct origin origins_of(heap_offset block) {
    const record_id *chains = store_start(STORE_ORIGIN_CHAINS);
    const struct origin_record *records = store_start(STORE_ORIGINS);
    record_id id = NO_RECORD;
    if (origins_are_on() && could_be_block(block))
        subject_read((uintptr_t)&chains[block / CHAIN_SPAN_BYTES], &id, sizeof id);
    for (size_t left = CHAIN_SPAN_BYTES / GRANULE_BYTES; left > 0 && id != NO_RECORD; left--) {
        struct origin_record record;
        if (!subject_read((uintptr_t)&records[id], &record, sizeof record)) break;
        if (record.granule == record_granule(block))
            return (struct origin){record.allocated, record.freed};
        id = record.next;
    }
    return (struct origin){NO_TRACE, NO_TRACE};
}

struct trace trace_of(trace_id id) {
    const struct depot *depot = store_start(STORE_TRACES);
    struct trace trace;
    bool known =
        id != NO_TRACE && subject_read((uintptr_t)&depot->entries[id].trace, &trace, sizeof trace);
    return known ? trace : (struct trace){0};
}
