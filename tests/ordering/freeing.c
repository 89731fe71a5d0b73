/* Of any number of frees of a block one wins, and none wins unless the program owns the block. */
#include "heap/cache.h"
#include "heap/pool.h"
#include "model.h"
#include "space/block.h"
#include "space/live.h"

static heap_offset block;
static bool has_won[2];

static void free_first(void) {
    has_won[0] = live_clear(block);
}

static void free_second(void) {
    has_won[1] = live_clear(block);
}

static void one_has_won(void) {
    CHECK(has_won[0] != has_won[1]);
}

static void allocate_in_slab(void) {
    block = take_block(FIRST_CLASS, 0);
}

static void allocate_direct(void) {
    direct_live_set(block);
}

MODEL(double_free, allocate_in_slab, {free_first, free_second}, one_has_won, ANY_PREEMPTIONS)
MODEL(double_free_direct, allocate_direct, {free_first, free_second}, one_has_won, ANY_PREEMPTIONS)

static void free_in_vain(void) {
    CHECK(!live_clear(block));
}

/* The refill issues the slab's second block, and puts the third in the bin. */
static void choose_ready_block(void) {
    block = take_block(FIRST_CLASS, 0) + 2 * class_sizes[FIRST_CLASS];
}

static void refill(void) {
    CHECK(take_block(FIRST_CLASS, 1) + class_sizes[FIRST_CLASS] == block);
}

MODEL(free_during_refill, choose_ready_block, {refill, free_in_vain}, .preemptions = 3)

static void choose_block_in_bin(void) {
    block = take_block(FIRST_CLASS, 1) + class_sizes[FIRST_CLASS];
}

static void put_back(void) {
    CHECK(pool_put_back(&this_thread.bins[FIRST_CLASS]) == class_sizes[FIRST_CLASS]);
}

MODEL(free_during_put_back, choose_block_in_bin, {put_back, free_in_vain}, .preemptions = 3)

static void start_empty(void) {}

static void create_slab(void) {
    CHECK(slab_create(CLASS_COUNT - 1) == slab_at(block));
}

static void find_it_dead(void) {
    CHECK(!live_test(block));
}

MODEL(lookup_in_new_slab, start_empty, {create_slab, find_it_dead}, .preemptions = 3)

/* As large_allocate ends. */
static void allocate_large(void) {
    large_at(block)->usable = FRAME_BYTES;
    direct_live_set(block);
}

static void read_its_record(void) {
    if (live_test(block)) CHECK(large_at(block)->usable == FRAME_BYTES);
}

MODEL(lookup_of_new_large_block, start_empty, {allocate_large, read_its_record},
      .preemptions = ANY_PREEMPTIONS)
