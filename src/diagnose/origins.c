#include "diagnose/origins.h"

#include "diagnose/traces.h"
#include "os/gate.h"
#include "os/lock.h"
#include "poison/poison.h"
#include "space/block.h"
#include "space/shadow.h"
#include "space/slots.h"

#define GROWTH_BYTES (256 * KIB)

/* For every change to a chain, and to the rest of these. */
static struct lock lock;
static _Atomic size_t covered; /* The heap has chains up to here. */
static size_t mapped_records;
static record_id last_used, first_spare;

static _Atomic record_id *chain_of(heap_offset block) {
    return (_Atomic record_id *)store_start(STORE_ORIGIN_CHAINS) + block / CHAIN_SPAN_BYTES;
}

static struct origin_record *record_at(record_id id) {
    return (struct origin_record *)store_start(STORE_ORIGINS) + id;
}

bool origins_have_any_near(heap_offset block) {
    return block < covered && load_relaxed(chain_of(block)) != NO_RECORD;
}

static bool cover(heap_offset block) {
    if (block < covered) return true;
    size_t size = heap_size(), length = (size - covered) / CHAIN_SPAN_BYTES * sizeof(record_id);
    if (layout_extend_store(STORE_ORIGIN_CHAINS, length) != NULL) covered = size;
    return block < covered;
}

static record_id take_record(void) {
    record_id id = first_spare;
    if (id != NO_RECORD) {
        first_spare = load_relaxed(&record_at(id)->next);
        return id;
    }
    if (last_used == UINT32_MAX) return NO_RECORD;
    if (last_used + 1 >= mapped_records) {
        if (layout_extend_store(STORE_ORIGINS, GROWTH_BYTES) == NULL) return NO_RECORD;
        mapped_records += GROWTH_BYTES / sizeof(struct origin_record);
    }
    return ++last_used;
}

static bool add_record(heap_offset block, trace_id allocated) {
    lock_acquire(&lock);
    record_id id = cover(block) ? take_record() : NO_RECORD;
    if (id != NO_RECORD) {
        struct origin_record *record = record_at(id);
        store_relaxed(&record->granule, record_granule(block));
        store_relaxed(&record->allocated, allocated);
        store_relaxed(&record->freed, NO_TRACE);
        store_relaxed(&record->next, load_relaxed(chain_of(block)));
        /* Release, for the reports, which read without the lock. */
        atomic_store_explicit(chain_of(block), id, memory_order_release);
    }
    lock_release(&lock);
    return id != NO_RECORD;
}

/* The record stays where it is for as long as the caller owns the block. */
static struct origin_record *find_record(heap_offset block) {
    gate_enter();
    lock_acquire(&lock);
    record_id id = *chain_of(block);
    while (id != NO_RECORD && record_at(id)->granule != record_granule(block))
        id = record_at(id)->next;
    lock_release(&lock);
    gate_leave();
    return id != NO_RECORD ? record_at(id) : NULL;
}

void origins_note_allocation(heap_offset block) {
    struct trace trace;
    unwind_capture(&trace);
    gate_enter();
    trace_id allocated = traces_intern(&trace);
    bool added = allocated != NO_TRACE && add_record(block, allocated);
    gate_leave();
    if (added) live_watch(block);
}

void origins_note_free(heap_offset block) {
    struct origin_record *record = find_record(block);
    if (record == NULL) return;
    struct trace trace;
    unwind_capture(&trace);
    gate_enter();
    record->freed = traces_intern(&trace);
    gate_leave();
}

void origins_copy_to_poison_history(void) {
    static size_t copied;
    struct poison_history *history = poison_history();
    if (history == NULL) return;
    copied = larger(copied, history->count - smaller(history->count, POISON_HISTORY_BLOCKS));
    for (; copied < history->count; copied++) {
        struct poisoned_block *block = &history->blocks[copied % POISON_HISTORY_BLOCKS];
        const struct origin_record *record =
            origins_have_any_near(block->start) ? find_record(block->start) : NULL;
        if (record == NULL) continue;
        block->allocated = record->allocated;
        block->freed = record->freed;
    }
}

/* Marks are only ever added before the release, so a block that it frees has lost its record. */
static void forget_in_chain(heap_offset stretch) {
    lock_acquire(&lock);
    _Atomic record_id *link = chain_of(stretch);
    for (record_id id; (id = *link) != NO_RECORD;) {
        struct origin_record *record = record_at(id);
        heap_offset block = stretch + record->granule * GRANULE_BYTES % CHAIN_SPAN_BYTES;
        if (!shadow_is_candidate(block) || shadow_is_marked(block, block_at(block).span)) {
            link = &record->next;
            continue;
        }
        *link = record->next;
        store_relaxed(&record->next, first_spare);
        first_spare = id;
    }
    lock_release(&lock);
}

void origins_forget_unmarked(void) {
    for (heap_offset page = 0, end = covered; (page = shadow_next_page(page, end)) < end;
         page += PAGE_BYTES)
        for (heap_offset from = page; from < page + PAGE_BYTES; from += CHAIN_SPAN_BYTES)
            if (origins_have_any_near(from)) forget_in_chain(from);
}
