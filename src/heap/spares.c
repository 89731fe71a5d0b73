#include "heap/spares.h"

#include <string.h>

#include "heap/pages.h"
#include "os/lock.h"
#include "os/memory.h"

#define MOST_BYTES (32 * MIB)
#define SHORTEST_SPARE (64 * KIB)
#define LONGEST_SPARE (8 * MIB)
#define SLOT_BYTES (2 * LONGEST_SPARE)

enum {
    MOST_SPARES = 64,
    /* Moved pages never merge with their neighbours, so each loan costs up to two mappings. */
    MOST_LOANS = 512,
    /* A program must allocate this many times what we keep for it, within two sweeps. */
    DEMAND_PER_SPARE_BYTE = 16,
    /* Zeroing fills in the pages that the program left untouched. */
    MOST_BYTES_PER_USED_BYTE = 4,
};

/* Held around the pages' lock. */
static struct lock lock;
/* Each is a single mapping in a slot of its own, with one untouched page after its end. */
static struct span spares[MOST_SPARES];
static struct span loans[MOST_LOANS]; /* As heap offsets. */
static size_t loan_count, kept_bytes, demand_bytes, earlier_demand_bytes;
static _Atomic size_t capacity;
/* For sweeps: where each slot's mapping ends, for as long as that is surely ours. */
static _Atomic uintptr_t mapping_ends[MOST_SPARES];

static size_t length_of(struct span span) {
    return span.end - span.start;
}

static void drop(struct span *spare) {
    mapping_ends[spare - spares] = 0;
    memory_unmap(spare->start, length_of(*spare) + PAGE_BYTES);
    kept_bytes -= length_of(*spare);
    *spare = (struct span){0, 0};
}

/* NULL if none is that long. */
static struct span *shortest_spare(size_t least) {
    struct span *best = NULL;
    for (struct span *spare = spares; spare < spares + MOST_SPARES; spare++)
        if (length_of(*spare) >= least && (best == NULL || length_of(*spare) < length_of(*best)))
            best = spare;
    return best;
}

static struct span *longest_spare(void) {
    struct span *best = spares;
    for (struct span *spare = spares; spare < spares + MOST_SPARES; spare++)
        if (length_of(*spare) > length_of(*best)) best = spare;
    return best;
}

/* Short spares make way for longer ones, which save more. */
static struct span *make_room(size_t length) {
    for (;;) {
        struct span *slot = shortest_spare(0), *shortest = shortest_spare(1);
        if (length_of(*slot) == 0 && kept_bytes + length <= capacity) return slot;
        if (shortest == NULL || length_of(*shortest) >= length || length > capacity) return NULL;
        drop(shortest);
    }
}

static bool keep(heap_offset block, size_t length) {
    struct span *slot = make_room(length);
    if (slot == NULL) return false;
    uintptr_t start = layout_store_address(STORE_SPARES) + (slot - spares) * SLOT_BYTES;
    /* The trial keeps us off a stranger's mapping. Growing by a page refuses a source that is in
     * pieces, which would only ever be cut smaller. */
    if (memory_map_at(start, length + PAGE_BYTES, MEMORY_FOR_TRIAL) != 0) return false;
    if (!pages_move_out(block, length, start, length + PAGE_BYTES)) {
        memory_unmap(start, length + PAGE_BYTES);
        return false;
    }
    *slot = (struct span){start, start + length};
    mapping_ends[slot - spares] = slot->end + PAGE_BYTES;
    kept_bytes += length;
    return true;
}

static void end_loan(heap_offset block, size_t moved_bytes) {
    for (struct span *loan = loans; loan < loans + loan_count; loan++) {
        if (loan->start != block) continue;
        if (moved_bytes < length_of(*loan)) pages_renew(block, length_of(*loan));
        *loan = loans[--loan_count];
        return;
    }
}

static bool is_worth_keeping(heap_offset block, size_t bytes) {
    heap_offset open_end;
    return bytes >= SHORTEST_SPARE && bytes <= smaller(capacity, LONGEST_SPARE) &&
           pages_run(block, block + bytes, &open_end) == PAGE_OPEN && open_end == block + bytes &&
           memory_resident_within(heap.base + block, bytes) >= bytes / MOST_BYTES_PER_USED_BYTE;
}

void spares_collect(heap_offset block, size_t bytes) {
    bool wanted = is_worth_keeping(block, bytes);
    if (wanted) memset(heap_pointer(block), 0, bytes);
    lock_acquire(&lock);
    end_loan(block, wanted && keep(block, bytes) ? bytes : 0);
    lock_release(&lock);
}

void spares_forget(heap_offset block) {
    spares_collect(block, 0);
}

static bool lend(heap_offset block, size_t bytes) {
    struct span *spare = shortest_spare(bytes);
    if (spare == NULL) spare = longest_spare();
    size_t length = smaller(length_of(*spare), bytes);
    if (length == 0 || loan_count == MOST_LOANS) return true;
    if (!pages_move_in(spare->start, length, block, bytes)) {
        drop(spare);
        return false;
    }
    loans[loan_count++] = (struct span){block, block + bytes};
    spare->start += length;
    kept_bytes -= length;
    if (length_of(*spare) < SHORTEST_SPARE) drop(spare);
    return true;
}

bool spares_supply(heap_offset block, size_t bytes) {
    if (bytes > LONGEST_SPARE) return true;
    lock_acquire(&lock);
    demand_bytes += bytes;
    bool intact = lend(block, bytes);
    lock_release(&lock);
    return intact;
}

bool spares_own(struct span mapping) {
    size_t slot = (mapping.start - layout_store_address(STORE_SPARES)) / SLOT_BYTES;
    return slot < MOST_SPARES && mapping_ends[slot] == mapping.end;
}

static void shrink_to(size_t bytes) {
    capacity = bytes;
    while (kept_bytes > bytes) drop(shortest_spare(1));
}

void spares_review(void) {
    lock_acquire(&lock);
    shrink_to(smaller((earlier_demand_bytes + demand_bytes) / DEMAND_PER_SPARE_BYTE, MOST_BYTES));
    earlier_demand_bytes = demand_bytes;
    demand_bytes = 0;
    lock_release(&lock);
}

void spares_drop(void) {
    lock_acquire(&lock);
    shrink_to(0);
    lock_release(&lock);
}
