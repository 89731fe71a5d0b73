#include "runtime/deallocate.h"

#include <errno.h>

#include "backend/backend.h"
#include "diagnose/bad_free.h"
#include "diagnose/origins.h"
#include "diagnose/write_report.h"
#include "heap/cache.h"
#include "heap/large.h"
#include "os/gate.h"
#include "os/thread_state.h"
#include "runtime/bootstrap.h"
#include "runtime/bypass.h"
#include "runtime/thread.h"
#include "space/pages.h"
#include "sweep/sweeper.h"
#include "telemetry/counters.h"

static void flush(heap_offset block, bool keep_buffer) {
    gate_enter();
    keep_buffer ? buffer_flush(block) : buffer_close();
    gate_leave();
}

/* Returns whether the block's physical pages are gone. */
static NOINLINE bool erase(heap_offset block, size_t small_size) {
    if (small_size == 0) {
        gate_enter();
        bool unmapped = large_erase(block);
        gate_leave();
        return unmapped;
    }
    if (small_size >= PAGE_BYTES) pages_restore(block, small_size);
    if (study_zeroes()) memset(heap_pointer(block), 0, small_size);
    return false;
}

/* The study's stages without a quarantine. */
static void reissue_at_once(heap_offset block) {
    unsigned size_class = class_at(block);
    if (size_class != NOT_SMALL && cache_put_back(size_class, block)) return;
    counter_subtract(heap_bytes,
                     size_class != NOT_SMALL ? class_sizes[size_class] : block_at(block).bytes);
    gate_enter();
    if (size_class != NOT_SMALL)
        backend_return_small(size_class, &block, 1);
    else
        backend_return_large(block, large_at(block)->span);
    gate_leave();
}

static void add_to_buffer(heap_offset block, size_t bytes, bool unmapped) {
    bool keep_buffer = thread_note_free(), flushed = !buffer_accepts(block);
    /* Diagnostics must see every block, and none that the fast path has yet to zero. */
    if (options.origins || options.pins || options.write_after_free) keep_buffer = false;
    if (flushed) flush(block, true);
    /* Out of memory, a sweep frees batches. Failing that the block is lost, which is safe. */
    if (!buffer_accepts(block) && sweeper_flush_and_sweep()) flush(block, true);
    if (!buffer_accepts(block)) return;
    unmapped ? buffer_add_unmapped(block, bytes) : buffer_add(block, bytes);
    if (buffer_is_heavy() || !keep_buffer) {
        flush(block, keep_buffer);
        flushed = true;
    }
    if (flushed) sweeper_consider();
}

void quarantine_claimed(heap_offset block) {
    int saved_errno = errno;
    if (options.origins) origins_note_free(block);
    if (options.write_after_free) write_report_waiting();
    size_t small_size = class_sizes[class_at(block)];
    bool unmapped = erase(block, small_size);
    if (small_size == 0) cpu_scrub_stack();
    if (study_reaches(STAGE_QUARANTINE))
        add_to_buffer(block, small_size != 0 ? small_size : block_at(block).bytes, unmapped);
    else
        reissue_at_once(block);
    errno = saved_errno;
}

__attribute__((used)) static void deallocate_checked(void *pointer) {
    heap_offset block = heap_offset_of(pointer);
    if (could_be_block(block) && live_clear(block))
        quarantine_claimed(block);
    else if (bypass_is_on())
        bypass_free(pointer);
    else if (bootstrap_usable_size(pointer) == 0)
        bad_free("free", pointer);
}

DEFINE_SAVING_REGISTERS(deallocate_slow, deallocate_checked);
