#include "space/layout.h"

#include <limits.h>
#include <sys/mman.h>

#include "config/options.h"
#include "os/deferral.h"
#include "os/lock.h"
#include "os/memory.h"
#include "os/syscall.h"
#include "space/candidates.h"
#include "space/placement.h"
#include "space/slots.h"

#define TABLE_STEP (32 * MIB)
#define SURELY_GRANTED_BYTES (256 * MIB)

_Static_assert(TABLE_STEP % REGION_BYTES == 0, "the heap is whole regions");
_Static_assert((int)SLOT_COUNT <= (int)MOST_OWN_SPANS, "a span a slot");

static size_t table_bytes(enum heap_table table, size_t heap_bytes) {
    switch (table) {
    case TABLE_SHAPES:
        return heap_bytes / FRAME_BYTES * sizeof(slab_shape);
    case TABLE_SLABS:
        return heap_bytes / FRAME_BYTES * SLAB_RECORD_BYTES;
    case TABLE_DIRECT_LIVE:
    case TABLE_UNBATCHED:
    case TABLE_LOOSE:
    case TABLE_CANDIDATES:
    case TABLE_MARKS:
        return heap_bytes / GRANULE_BYTES / CHAR_BIT;
    case TABLE_LARGE:
        return heap_bytes / LARGE_TABLE_STRIDE * sizeof(struct large_block);
    case TABLE_REGIONS:
        return heap_bytes / REGION_BYTES * sizeof *heap.regions;
    case TABLE_BLOCK_STARTS:
        return candidates_are_indexed() ? heap_bytes / PAGE_BYTES * sizeof *heap.block_starts : 0;
    case TABLE_TRACED:
        return options.freed == FREED_KEEP ? heap_bytes / GRANULE_BYTES / CHAR_BIT : 0;
    default:
        return heap_bytes / PAGE_BYTES;
    }
}

struct heap_layout heap;

/* Neither is held while another lock is taken. A store's lock is its own, because a sweep grows
 * its stores while other threads are stopped. */
static struct lock heap_lock, store_locks[STORE_COUNT];
static size_t heap_end;
static _Atomic size_t slot_sizes[SLOT_COUNT];

static bool grow_slot(size_t slot, size_t size) {
    size_t mapped = slot_sizes[slot];
    if (size <= mapped) return true;
    uintptr_t end = (uintptr_t)slot_start(slot) + mapped;
    if (size > slot_bytes() || memory_map_at(end, size - mapped, MEMORY_FOR_TABLES) != 0)
        return false;
    /* Sparse, so a huge page would be mostly waste. */
    if (size >= HUGE_PAGE_BYTES) memory_advise((uintptr_t)slot_start(slot), size, MADV_NOHUGEPAGE);
    slot_sizes[slot] = size;
    return true;
}

static bool cover(size_t end) {
    if (end <= heap_size()) return true;
    size_t size = align_up(end, TABLE_STEP);
    for (size_t table = 0; table < TABLE_COUNT; table++)
        if (!grow_slot(table, align_up(table_bytes(table, size), PAGE_BYTES))) return false;
    atomic_store_explicit(&heap.size, size, memory_order_release);
    return true;
}

bool layout_start(void) {
    enum { ATTEMPTS = 8 };
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        slots_place(
            placement_choose_base(machine_usual_address_end(), (uintptr_t)&heap, os_random()));
        if (cover(1)) return true;
        for (size_t table = 0; table < TABLE_COUNT && slot_sizes[table] > 0; table++)
            memory_unmap((uintptr_t)slot_start(table), atomic_exchange(&slot_sizes[table], 0));
    }
    return false;
}

/* jemalloc keeps addresses rounded down to a gibibyte in each thread's storage, where they would
 * pin the block at that address for good. So where the gap is affordable, no block lies there. */
static heap_offset place(heap_offset from, size_t length, size_t alignment) {
    uintptr_t start = align_up(heap.base + from, alignment), boundary = align_up(start, GIB);
    if (boundary < start + length && length <= GIB / 4) start = boundary + alignment;
    return align_up(start, alignment) - heap.base;
}

/* A trial mapping finds both strangers in the way and requests that could never be met. */
static heap_offset find_room(size_t length, size_t alignment) {
    enum memory_use use = length <= SURELY_GRANTED_BYTES ? MEMORY_FOR_TRIAL : MEMORY_FOR_PROGRAM;
    heap_offset from = heap_end;
    for (size_t leap = 2 * MIB; from < heap.capacity; from += leap, leap *= 2) {
        heap_offset start = place(from, length, alignment);
        if (start > heap.capacity - length) break;
        int error = memory_map_at(heap.base + start, length, use);
        if (error == 0) return memory_unmap(heap.base + start, length) ? start : NO_OFFSET;
        if (error != -EEXIST) break;
    }
    return NO_OFFSET;
}

heap_offset layout_extend_heap(size_t length, size_t alignment) {
    if (length > heap.capacity || alignment > heap.capacity) return NO_OFFSET;
    lock_acquire(&heap_lock);
    heap_offset start = find_room(length, alignment);
    if (start != NO_OFFSET && cover(start + length))
        heap_end = start + length;
    else
        start = NO_OFFSET;
    lock_release(&heap_lock);
    return start;
}

void layout_advise_heap(heap_offset start, heap_offset end) {
    if (start < SMALL_HEAP_BYTES)
        memory_advise(heap.base + start, smaller(end, SMALL_HEAP_BYTES) - start, MADV_NOHUGEPAGE);
}

void *layout_extend_store(enum store store, size_t length) {
    size_t slot = TABLE_COUNT + store;
    uint64_t mask = deferral_begin();
    lock_acquire(&store_locks[store]);
    size_t mapped = slot_sizes[slot];
    bool grown = grow_slot(slot, mapped + align_up(length, PAGE_BYTES));
    lock_release(&store_locks[store]);
    deferral_end(mask);
    return grown ? (char *)slot_start(slot) + mapped : NULL;
}

size_t layout_own_spans(struct span spans[MOST_OWN_SPANS], struct span near) {
    if (near.end <= (uintptr_t)slot_start(0) || near.start >= heap.base) return 0;
    for (size_t slot = 0; slot < SLOT_COUNT; slot++) {
        uintptr_t start = (uintptr_t)slot_start(slot);
        spans[slot] = (struct span){start, start + slot_sizes[slot]};
    }
    return SLOT_COUNT;
}

bool layout_has_mapped(uintptr_t address, size_t length) {
    size_t distance = address - slots_span().start;
    return span_holds(slots_span(), address) &&
           distance % slot_bytes() + length <= slot_sizes[distance / slot_bytes()];
}

void layout_reset_in_child(void) {
    lock_reset(&heap_lock);
    for (size_t store = 0; store < STORE_COUNT; store++) {
        /* A sweep grows its stores outside the gate: drop what was mapped and not yet recorded. */
        size_t slot = TABLE_COUNT + store;
        if (!lock_try(&store_locks[store]))
            memory_unmap((uintptr_t)slot_start(slot) + slot_sizes[slot], SWEEP_STORE_STEP);
        lock_reset(&store_locks[store]);
    }
}
