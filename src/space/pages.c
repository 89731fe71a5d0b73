#include "space/pages.h"

#include <string.h>
#include <sys/mman.h>

#include "base/byte_table.h"
#include "os/linux.h"
#include "os/lock.h"
#include "os/memory.h"
#include "os/syscall.h"
#include "telemetry/counters.h"

/* An eighth of the kernel's default limit on mappings. */
enum { MOST_MAPPED_RUNS = 8192 };

#define SPARED_BYTES_PER_REVIEW (8 * MIB)
#define LEAST_PARKED_BYTES (8 * MIB)
enum { HEAP_PER_PARKED_BYTE = 4 };

static struct lock lock;
static long mapped_runs;
/* All parked pages lie in this range. */
static struct {
    heap_offset start, end;
    size_t bytes;
} parked;
static _Atomic enum mapping_cost mapping_cost;

/* The first page in the upper half, and the page after the last in the lower. */
static struct { _Alignas(CACHE_LINE_BYTES) _Atomic uint64_t pages; } claims[MOST_READERS];
static atomic_uint readers_seen;

void pages_claim(unsigned reader, heap_offset start, heap_offset end) {
    for (unsigned seen = readers_seen; seen <= reader;)
        if (atomic_compare_exchange_weak(&readers_seen, &seen, reader + 1)) break;
    atomic_store(&claims[reader].pages, start / PAGE_BYTES << 32 | end / PAGE_BYTES);
    atomic_thread_fence(memory_order_seq_cst);
}

void pages_unclaim(unsigned reader) {
    atomic_store(&claims[reader].pages, 0);
}

/* This fence pairs with the one in pages_claim: either a reader sees the new state, or we see its
 * claim. A claim ends in a release, which we acquire, so its reads come before the unmapping. */
static void await_readers(heap_offset start, heap_offset end) {
    enum { SPINS = 2000, NAP_NS = 20000 };
    atomic_thread_fence(memory_order_seq_cst);
    for (unsigned reader = 0; reader < readers_seen; reader++) {
        uint64_t claim = claims[reader].pages;
        if (claim >> 32 >= end / PAGE_BYTES || (uint32_t)claim <= start / PAGE_BYTES) continue;
        for (unsigned spin = 0; claims[reader].pages == claim; spin++)
            spin < SPINS ? cpu_relax() : os_sleep_ns(NAP_NS);
    }
}

enum page_state pages_run(heap_offset start, heap_offset end, heap_offset *run_end) {
    enum page_state state = page_state_at(start);
    *run_end =
        PAGE_BYTES * byte_table_skip(heap.page_state, start / PAGE_BYTES + 1,
                                     align_up(end, PAGE_BYTES) / PAGE_BYTES, UINT8_MAX, state);
    /* Pairs with set_state, so that pages seen open are read only after they were mapped. */
    atomic_thread_fence(memory_order_acquire);
    return state;
}

static void set_state(heap_offset start, heap_offset end, enum page_state state) {
    atomic_thread_fence(memory_order_release);
    byte_table_fill(heap.page_state, start / PAGE_BYTES, end / PAGE_BYTES, state);
}

static int mapped_neighbours(heap_offset start, heap_offset end) {
    return (start > 0 && page_state_at(start - PAGE_BYTES) != PAGE_UNMAPPED) +
           (end < heap_size() && page_state_at(end) != PAGE_UNMAPPED);
}

static bool open_run(heap_offset start, heap_offset end) {
    if (page_state_at(start) == PAGE_PARKED) {
        parked.bytes -= end - start;
        set_state(start, end, PAGE_OPEN);
        return true;
    }
    if (page_state_at(start) == PAGE_GUARDED) {
        if (!memory_unguard(heap.base + start, end - start)) return false;
    } else {
        if (memory_map_at(heap.base + start, end - start, MEMORY_FOR_PROGRAM) != 0) return false;
        mapped_runs += 1 - mapped_neighbours(start, end);
    }
    layout_advise_heap(start, end);
    set_state(start, end, PAGE_OPEN);
    return true;
}

bool pages_open(heap_offset start, size_t length, size_t zeroed) {
    heap_offset end = start + length, zeroed_end = start + zeroed;
    for (heap_offset run_end; start < end; start = run_end) {
        lock_acquire(&lock);
        enum page_state state = pages_run(start, end, &run_end);
        bool opened = state >= PAGE_OPEN || open_run(start, run_end);
        lock_release(&lock);
        if (!opened) return false;
        if (state < PAGE_PARKED || start >= zeroed_end) continue;
        if (run_end - start > LONGEST_MEMSET && run_end <= zeroed_end)
            memory_discard(heap.base + start, run_end - start);
        else
            memset(heap_pointer(start), 0, smaller(run_end, zeroed_end) - start);
    }
    return true;
}

/* A failure may be this range's own, as when it is locked, and may leave some of it guarded. */
static bool try_guard(heap_offset start, heap_offset end) {
    if (memory_guard(heap.base + start, end - start)) return true;
    memory_advise(heap.base + start, end - start, LINUX_MADV_GUARD_REMOVE);
    return false;
}

static bool try_unmap(heap_offset start, heap_offset end) {
    int more_runs = mapped_neighbours(start, end) - 1;
    if (more_runs > 0 && mapped_runs >= MOST_MAPPED_RUNS) return false;
    if (!memory_unmap(heap.base + start, end - start)) return false;
    set_state(start, end, PAGE_UNMAPPED);
    mapped_runs += more_runs;
    return true;
}

/* Guards come second, because a debugger gives up on the rest of a mapping at the first one. */
static void seal_run(heap_offset start, heap_offset end) {
    if (page_state_at(start) == PAGE_PARKED) parked.bytes -= end - start;
    set_state(start, end, PAGE_GUARDED);
    await_readers(start, end);
    if (try_unmap(start, end) || try_guard(start, end)) return;
    set_state(start, end, PAGE_OPEN);
    memory_discard(heap.base + start, end - start);
}

void pages_seal(heap_offset start, size_t length) {
    pages_restore(start, length);
    lock_acquire(&lock);
    for (heap_offset end = start + length, run_end; start < end; start = run_end) {
        enum page_state state = pages_run(start, end, &run_end);
        if (state == PAGE_OPEN || state == PAGE_PARKED) seal_run(start, run_end);
    }
    lock_release(&lock);
}

void pages_review_cost_of_mappings(void) {
    mapping_cost = memory_mappings_are_costly() ? MAPPINGS_COSTLY : MAPPINGS_FREE;
}

void pages_notice_new_limit(void) {
    if (mapping_cost == MAPPINGS_FREE && memory_mappings_are_limited())
        mapping_cost = MAPPINGS_COSTLY;
}

enum mapping_cost pages_mapping_cost(void) {
    return load_relaxed(&mapping_cost);
}

/* A heap whose blocks have room may never sweep, and so never review the cost that way. */
bool pages_may_spare_addresses(size_t bytes) {
    static _Atomic size_t spared_bytes;
    if (pages_mapping_cost() == MAPPINGS_COSTLY) return false;
    size_t before = atomic_fetch_add(&spared_bytes, bytes);
    if ((before + bytes) / SPARED_BYTES_PER_REVIEW != before / SPARED_BYTES_PER_REVIEW)
        pages_review_cost_of_mappings();
    return pages_mapping_cost() != MAPPINGS_COSTLY;
}

static size_t most_parked_bytes(void) {
    return larger(counter_get(heap_bytes) / HEAP_PER_PARKED_BYTE, LEAST_PARKED_BYTES);
}

bool pages_try_park(heap_offset start, size_t length) {
    heap_offset end = start + length, run_end;
    lock_acquire(&lock);
    bool parks = pages_mapping_cost() == MAPPINGS_FREE &&
                 parked.bytes + length <= most_parked_bytes() &&
                 pages_run(start, end, &run_end) == PAGE_OPEN && run_end == end;
    if (parks) {
        set_state(start, end, PAGE_PARKED);
        memory_discard(heap.base + start, length);
        parked.start = parked.bytes == 0 ? start : smaller(parked.start, start);
        parked.end = parked.bytes == 0 ? end : larger(parked.end, end);
        parked.bytes += length;
    }
    lock_release(&lock);
    return parks;
}

void pages_seal_parked(void) {
    lock_acquire(&lock);
    for (heap_offset start = parked.start, run_end; parked.bytes > 0 && start < parked.end;
         start = run_end)
        if (pages_run(start, parked.end, &run_end) == PAGE_PARKED) seal_run(start, run_end);
    lock_release(&lock);
}

void pages_review_parked(void) {
    lock_acquire(&lock);
    size_t bytes = parked.bytes;
    lock_release(&lock);
    if (bytes > LEAST_PARKED_BYTES) pages_notice_new_limit();
    /* Twice the bound, so that a heap that only wavers keeps them. */
    if (bytes > (pages_mapping_cost() == MAPPINGS_FREE ? 2 * most_parked_bytes() : 0))
        pages_seal_parked();
}

/* Takes no lock: mprotect is called from signal handlers. */
void pages_note_altered(uintptr_t address, size_t length) {
    heap_offset start = align_down(address, PAGE_BYTES) - heap.base;
    size_t size = heap_size();
    if (start >= size) return;
    heap_offset end = start + align_up(smaller(length, size - start), PAGE_BYTES);
    for (size_t page = start / PAGE_BYTES; page < end / PAGE_BYTES; page++) {
        uint8_t expected = PAGE_OPEN;
        atomic_compare_exchange_strong(&heap.page_state[page], &expected, PAGE_ALTERED);
    }
    await_readers(start, end);
}

void pages_restore(heap_offset block, size_t length) {
    heap_offset start = align_up(block, PAGE_BYTES), end = align_down(block + length, PAGE_BYTES);
    for (heap_offset run_end; start < end; start = run_end) {
        if (pages_run(start, end, &run_end) != PAGE_ALTERED) continue;
        /* A new mapping drops every attribute at once, as glibc's munmap would. */
        if (memory_replace(heap.base + start, run_end - start)) {
            layout_advise_heap(start, run_end);
            set_state(start, run_end, PAGE_OPEN);
            continue;
        }
        /* At a limit on mappings or addresses, undo them one by one. */
        static const int undoing[] = {LINUX_MADV_GUARD_REMOVE, MADV_DOFORK, MADV_KEEPONFORK,
                                      MADV_DODUMP};
        for (size_t i = 0; i < COUNT_OF(undoing); i++)
            memory_advise(heap.base + start, run_end - start, undoing[i]);
        const int protection = PROT_READ | PROT_WRITE, default_key = 0;
        if (os_call(SYS_pkey_mprotect, (long)(heap.base + start), (long)(run_end - start),
                    protection, default_key) == 0 ||
            memory_protect(heap.base + start, run_end - start, protection))
            set_state(start, run_end, PAGE_OPEN);
    }
}

void pages_reset_in_child(void) {
    lock_reset(&lock);
    for (unsigned reader = 0; reader < readers_seen; reader++) pages_unclaim(reader);
}
