#include "heap/prefault.h"

#include <sys/mman.h>

#include "config/options.h"
#include "os/linux.h"
#include "os/memory.h"
#include "os/syscall.h"
#include "os/thread_state.h"
#include "space/block.h"

#define SHORTEST_BLOCK (64 * KIB)
#define MOST_OUTSTANDING_BYTES (64 * MIB)
enum {
    /* Blocks in a row that were found full. */
    ENOUGH_EVIDENCE = 3,
    /* A block that we fill shows nothing, so one in this many is left to the program. */
    BLOCKS_PER_TRIAL = 16,
    /* A block that is never freed is never checked, so only so many may be out at once. */
    MOST_OUTSTANDING = 20,
};

/* For the whole process, by size. */
static atomic_uint outstanding[FILLED_SIZES];

static size_t size_index(size_t usable) {
    return WORD_BITS - 1 - __builtin_clzll(usable / SHORTEST_BLOCK | 1);
}

/* NULL for a size that is never filled. */
static struct fill_record *record_for(size_t usable) {
    return usable >= larger(options.unmap, SHORTEST_BLOCK) && size_index(usable) < FILLED_SIZES
               ? &this_thread.fill_records[size_index(usable)]
               : NULL;
}

/* Steps of the golden ratio fall evenly, but never in time with a loop of the program's. */
static bool is_trial(uint8_t blocks) {
    enum { TURN = 256, GOLDEN_STEP = 159 };
    return blocks * GOLDEN_STEP % TURN < TURN / BLOCKS_PER_TRIAL;
}

static bool will_fill(size_t usable) {
    const struct fill_record *record = record_for(usable);
    return record != NULL && record->evidence == ENOUGH_EVIDENCE && !is_trial(record->blocks) &&
           outstanding[size_index(usable)] <
               smaller(MOST_OUTSTANDING, MOST_OUTSTANDING_BYTES / usable);
}

/* A last huge page may overhang by half of the block's size. */
static size_t huge_bytes(size_t usable) {
    if (usable < HUGE_PAGE_BYTES / 2 ||
        (!options.huge_pages && options_was_given(&options, "huge_pages")))
        return 0;
    size_t rounded = align_up(usable, HUGE_PAGE_BYTES);
    return rounded - usable <= usable / 2 ? rounded : align_down(usable, HUGE_PAGE_BYTES);
}

struct placement prefault_placement(size_t usable) {
    if (huge_bytes(usable) == 0 || !will_fill(usable)) return (struct placement){0};
    return (struct placement){HUGE_PAGE_BYTES,
                              larger(huge_bytes(usable), usable + 1) - (usable + 1)};
}

void prefault_block(heap_offset block, size_t usable) {
    struct fill_record *record = record_for(usable);
    bool fills = will_fill(usable);
    if (record != NULL) record->blocks++;
    if (!fills) return;
    outstanding[size_index(usable)]++;
    large_at(block)->filled_as = 1 + size_index(usable);
    uintptr_t start = heap.base + block, end = start + align_up(usable, PAGE_BYTES);
    size_t huge = huge_bytes(usable);
    if (huge != 0 && block >= SMALL_HEAP_BYTES && start % HUGE_PAGE_BYTES == 0 &&
        huge <= large_at(block)->span && memory_advise(start, huge, MADV_HUGEPAGE))
        start += huge;
    if (start < end) memory_advise(start, end - start, LINUX_MADV_POPULATE_WRITE);
}

static bool is_full(heap_offset block, size_t usable) {
    unsigned char in_core[256];
    size_t pages = usable / PAGE_BYTES, resident = 0;
    for (size_t page = 0, count; page < pages; page += count) {
        count = smaller(pages - page, sizeof in_core);
        if (os_call(SYS_mincore, (long)(heap.base + block + page * PAGE_BYTES),
                    (long)(count * PAGE_BYTES), (long)in_core) != 0)
            return false;
        for (size_t i = 0; i < count; i++) resident += in_core[i] & 1;
        if (page + count - resident > pages / 16) return false;
    }
    return true;
}

void prefault_learn(heap_offset block, size_t usable) {
    struct fill_record *record = record_for(usable);
    size_t filled_as = large_at(block)->filled_as;
    if (filled_as != 0)
        outstanding[filled_as - 1]--;
    else if (record != NULL)
        record->evidence =
            is_full(block, usable) ? smaller(record->evidence + 1, ENOUGH_EVIDENCE) : 0;
}
