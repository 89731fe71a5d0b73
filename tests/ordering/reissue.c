/* A block's zeroing happens before its next owner gets it. The threads have a shard each, so that
 * they share no lock by accident. */
#include "heap/pool.h"
#include "model.h"
#include "os/shard.h"
#include "quarantine/list.h"
#include "runtime/deallocate.h"
#include "space/live.h"
#include "sweep/release_slab.h"

/* Long enough that a slab with one of them ready is not sparse. */
enum { REQUEST_BYTES = 200 };

static unsigned size_class;
static uintptr_t *block;

/* The slab has no ready block, so the only ones that can be taken are those that are freed. */
static void use_up_slab(void) {
    heap.size = FRAME_BYTES;
    for (unsigned thread = MOST_THREADS; thread-- > 0;) {
        model_become(thread);
        shard_join();
    }
    size_class = class_for_request(REQUEST_BYTES);
    block = heap_pointer(take_block(size_class, 0));
    *block = UINTPTR_MAX;
    while (slab_at(0)->ready_blocks > 0) take_block(size_class, 0);
    buffer_flush();
}

static void free_and_flush(void) {
    deallocate(block);
    buffer_flush();
}

static void sweep(void) {
    quarantine_lock_in();
    release_slab(0, 0, &(struct release_tally){0});
}

static void allocate_again(void) {
    if (pool_take(size_class, NULL, 0) == heap_offset_of(block)) CHECK(*block == 0);
}

MODEL(reissue, use_up_slab, {free_and_flush, sweep, allocate_again}, .preemptions = 1)

/* An earlier block sends the lock-in to the table, where it may find ours with no lock between. */
static void run_out_of_batches(void) {
    use_up_slab();
    heap_offset neighbour = class_sizes[size_class];
    CHECK(live_clear(neighbour));
    quarantine_add_without_batch(neighbour, class_sizes[size_class], 0);
}

static void free_without_batch(void) {
    CHECK(live_clear(heap_offset_of(block)));
    erase_small(block, class_sizes[size_class]);
    quarantine_add_without_batch(heap_offset_of(block), class_sizes[size_class], 0);
}

static void sweep_and_allocate(void) {
    sweep();
    allocate_again();
}

MODEL(reissue_without_batch, run_out_of_batches, {free_without_batch, sweep_and_allocate},
      .preemptions = 1)

/* Wrong on purpose: shows that the block is reissued, and that its zeroing is watched. */
static void flush_before_zeroing(void) {
    CHECK(live_clear(heap_offset_of(block)));
    buffer_add(heap_offset_of(block), class_sizes[size_class]);
    buffer_flush();
    erase_small(block, class_sizes[size_class]);
}

MODEL(reissue_with_late_zeroing, use_up_slab, {flush_before_zeroing, sweep, allocate_again},
      .preemptions = 1)
