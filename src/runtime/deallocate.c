#include "runtime/deallocate.h"

#include <errno.h>

#include "arch/registers.h"
#include "backend/backend.h"
#include "diagnose/bad_free.h"
#include "diagnose/origins.h"
#include "diagnose/write_report.h"
#include "heap/direct.h"
#include "heap/large.h"
#include "os/gate.h"
#include "os/thread_state.h"
#include "quarantine/list.h"
#include "runtime/bootstrap.h"
#include "runtime/bypass.h"
#include "runtime/thread.h"
#include "space/pages.h"
#include "sweep/sweeper.h"
#include "telemetry/counters.h"

/* How far below the program's frame our calls reach, alone and under a stop's signal frame. */
#define DEEPEST_CALL_BYTES (4 * KIB)
#define DEEPEST_STOP_BYTES (DEEPEST_CALL_BYTES + SIGNAL_FRAME_BYTES)

void erase_small_slow(void *block, size_t size) {
    if (options.freed == FREED_KEEP) return;
    if (barrier_is_on()) barrier_mark_block(heap_offset_of(block), size);
    if (size >= PAGE_BYTES) pages_restore(heap_offset_of(block), size);
    if (study_zeroes()) zero_small(block, size);
}

/* Returns whether the block's physical pages are gone. */
static NOINLINE bool erase(const struct block *block) {
    if (block->size_class != NOT_SMALL) {
        erase_small(heap_pointer(block->start), block->zeroed);
        return false;
    }
    if (barrier_is_on() && !large_keeps_contents(block->start))
        barrier_mark_block(block->start, block->usable);
    gate_enter();
    bool unmapped = large_erase(block->start);
    gate_leave();
    return unmapped;
}

/* The study's stages without a quarantine. */
static void reissue_at_once(const struct block *block) {
    if (direct_has_room(block->size_class)) {
        batch_add(this_thread.stacks[block->size_class], block->start);
        return;
    }
    gate_enter();
    counter_subtract(heap_bytes, block->bytes);
    if (block->size_class == NOT_SMALL) {
        backend_return_large(block->start, block->span);
    } else {
        backend_return_small(block->start, block->span, NO_RUN);
        direct_shrink(block->size_class, BATCH_BLOCKS / 2);
    }
    gate_leave();
}

/* Returns whether the backlog has changed. */
static bool add_and_flush(const struct block *block, bool unmapped, bool keep_buffer) {
    bool changed = !buffer_accepts(block->start) && buffer_flush();
    if (!buffer_accepts(block->start)) {
        quarantine_add_without_batch(block->start, unmapped ? 0 : block->bytes,
                                     unmapped ? block->bytes : 0);
        return true;
    }
    (unmapped ? buffer_add_unmapped : buffer_add)(block->start, block->bytes);
    if (!keep_buffer) return buffer_close() || changed;
    return (!buffer_stays_light(0) && buffer_flush()) || changed;
}

static void add_to_buffer(const struct block *block, bool unmapped) {
    bool will_see_exit = thread_note_free();
    /* Diagnostics must see every block, and none that the fast path has yet to zero. */
    bool keep_buffer =
        will_see_exit && !options.origins && !options.pins && !options.write_after_free;
    if (keep_buffer && !unmapped && buffer_accepts(block->start) &&
        buffer_stays_light(block->bytes)) {
        buffer_add(block->start, block->bytes);
        return;
    }
    gate_enter();
    bool changed_backlog = add_and_flush(block, unmapped, keep_buffer);
    gate_leave();
    if (changed_backlog) will_see_exit ? sweeper_consider() : sweeper_consider_elsewhere();
}

void quarantine_claimed(heap_offset start) {
    int saved_errno = errno;
    if (origins_may_have(start)) origins_note_free(start);
    if (options.write_after_free) write_report_waiting();
    struct block block = block_at(start);
    this_thread.freed_bytes += block.usable;
    bool unmapped = erase(&block);
    if (block.size_class == NOT_SMALL) cpu_scrub_stack();
    if (study_reaches(STAGE_QUARANTINE))
        add_to_buffer(&block, unmapped);
    else
        reissue_at_once(&block);
    errno = saved_errno;
}

/* Under freed=keep, one stray pointer to an entry of a queue would keep every later entry. The
 * scrub is a tail call, so it also erases the gaps in our own frames. */
static NOINLINE void quarantine_and_scrub(heap_offset block) {
    quarantine_claimed(block);
    cpu_scrub_stack_to_depth(options.needs_stops ? DEEPEST_STOP_BYTES : DEEPEST_CALL_BYTES);
}

/* By tail calls, so that no callee saves the pointer on the stack, where it would pin the block. */
__attribute__((used)) static void deallocate_checked(void *pointer) {
    heap_offset block = heap_offset_of(pointer);
    if (could_be_block(block) && live_clear(block))
        options.freed == FREED_KEEP ? quarantine_and_scrub(block) : quarantine_claimed(block);
    else if (bypass_is_on())
        bypass_free(pointer);
    else if (bootstrap_usable_size(pointer) == 0)
        bad_free("free", pointer);
}

HIDDEN void deallocate_slow(void *pointer);
DEFINE_SAVING_REGISTERS(deallocate_slow, deallocate_checked);

FAST_PATH bool has_room_for(heap_offset block, unsigned size_class) {
    if (!study_reaches(STAGE_QUARANTINE)) return direct_has_room(size_class);
    return buffer_accepts(block) && buffer_stays_light(class_sizes[size_class]);
}

/* This is the fast path of small direct blocks. */
void deallocate_general(void *pointer) {
    heap_offset block = heap_offset_of(pointer);
    unsigned size_class = !options.reuse && could_be_block(block) ? class_at(block) : NOT_SMALL;
    if (size_class == NOT_SMALL || !has_room_for(block, size_class) || origins_may_have(block) ||
        !direct_live_clear(block)) {
        deallocate_slow(pointer);
        return;
    }
    this_thread.freed_bytes += class_sizes[size_class] - 1U;
    if (study_reaches(STAGE_QUARANTINE))
        buffer_add(block, class_sizes[size_class]);
    else
        batch_add(this_thread.stacks[size_class], block);
    erase_small(pointer, class_sizes[size_class]);
}
