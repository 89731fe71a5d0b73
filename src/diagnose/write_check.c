#include "diagnose/write_check.h"

#include "config/options.h"
#include "crew/crew.h"
#include "os/gate.h"
#include "os/lock.h"
#include "space/block.h"
#include "space/pages.h"
#include "space/shadow.h"
#include "telemetry/counters.h"

/* Reports are rate-limited anyway. What does not fit is only counted. */
enum { MOST_WAITING = 8 };

static struct lock lock;
static struct late_write waiting[MOST_WAITING];
static _Atomic size_t added, taken;

static void add_finding(struct block_extent block, size_t first_byte) {
    counter_add(writes_after_free, 1);
    gate_enter();
    lock_acquire(&lock);
    if (added - taken < MOST_WAITING)
        waiting[added++ % MOST_WAITING] =
            (struct late_write){block, first_byte, origins_of(block.start)};
    lock_release(&lock);
    gate_leave();
}

bool write_check_take(struct late_write *finding) {
    if (added == taken) return false;
    gate_enter();
    lock_acquire(&lock);
    bool any = added != taken;
    if (any) *finding = waiting[taken++ % MOST_WAITING];
    lock_release(&lock);
    gate_leave();
    return any;
}

static heap_offset first_written(heap_offset start, heap_offset end) {
    for (; start < end; start += sizeof(uint64_t)) {
        uint64_t word = __atomic_load_n((const uint64_t *)heap_pointer(start), __ATOMIC_RELAXED);
        if (word != 0) return start + __builtin_ctzll(word) / 8;
    }
    return NO_OFFSET;
}

/* Pages that are not open need no check: a write to one faults. */
static heap_offset find_write(heap_offset start, heap_offset end) {
    heap_offset found = NO_OFFSET, pages_end = align_up(end, PAGE_BYTES);
    pages_claim(SWEEPER_SEAT, start, pages_end);
    for (heap_offset run_end; start < end && found == NO_OFFSET; start = run_end)
        if (pages_run(align_down(start, PAGE_BYTES), pages_end, &run_end) == PAGE_OPEN)
            found = first_written(start, smaller(run_end, end));
    pages_unclaim(SWEEPER_SEAT);
    return found;
}

static bool check(struct block_extent block) {
    heap_offset written = find_write(block.start, block.start + block_at(block.start).zeroed);
    if (written != NO_OFFSET) add_finding(block, written - block.start);
    return written == NO_OFFSET;
}

static void check_if_unmarked(struct block_extent block, void *unused) {
    (void)unused;
    if (shadow_is_marked(block.start, block_at(block.start).span) || check(block)) return;
    /* The program runs on for a moment, and must not be given this block meanwhile. */
    if (options.write_after_free == ON_ERROR_ABORT) shadow_mark(block.start);
}

static void check_regardless(struct block_extent block, void *unused) {
    (void)unused;
    check(block);
}

void write_check_unmarked(void) {
    survey_candidates(check_if_unmarked, NULL);
}

void write_check_all(void) {
    survey_candidates(check_regardless, NULL);
}
