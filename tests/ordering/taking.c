/* A ready block goes to one thread, and is live exactly when that thread has issued it. */
#include "heap/cache.h"
#include "heap/pool.h"
#include "heap/shelves.h"
#include "model.h"
#include "os/shard.h"
#include "space/live.h"

enum { LARGEST_CLASS = CLASS_COUNT - 1 };

static heap_offset issued[5];

/* The first thread has one block left in its bin, in a word that has more ready. */
static void share_a_word(void) {
    issued[0] = take_block(FIRST_CLASS, 1);
}

/* The bin's last block is issued with no lock, and that frees the word for either thread's bin. */
static void empty_bin_and_refill(void) {
    issued[1] = heap_offset_of(cache_take(FIRST_CLASS));
    issued[2] = take_block(FIRST_CLASS, 1);
}

static void refill_and_issue(void) {
    issued[3] = take_block(FIRST_CLASS, 2);
    issued[4] = heap_offset_of(cache_take(FIRST_CLASS));
}

static void only_issued_blocks_are_live(void) {
    size_t size = class_sizes[FIRST_CLASS];
    for (heap_offset block = 0; block < 3 * WORD_BITS * size; block += size) {
        unsigned owners = 0;
        for (size_t i = 0; i < COUNT_OF(issued); i++) owners += issued[i] == block;
        CHECK(owners == live_test(block));
    }
}

MODEL(two_bins, share_a_word, {empty_bin_and_refill, refill_and_issue}, only_issued_blocks_are_live,
      2)

static void release(heap_offset start) {
    struct slab_block block;
    CHECK(slab_block_find(start, &block));
    uint64_t blocks = UINT64_C(1) << block.bit;
    CHECK(pool_release(slab_at(start), &blocks) == block.size);
}

/* The first shard has a partial slab, which the release of its second block would empty. */
static void leave_partial_slab(void) {
    shard_join();
    do take_block(LARGEST_CLASS, 0);
    while (slab_at(0)->ready_blocks > 0);
    for (size_t number = 0; number < slab_at(0)->blocks; number++) {
        CHECK(live_clear(number * class_sizes[LARGEST_CLASS]));
        if (number != 1) release(number * class_sizes[LARGEST_CLASS]);
    }
    model_become(1);
    shard_join();
}

static void release_second_block(void) {
    release(class_sizes[LARGEST_CLASS]);
}

/* The search may miss a slab that is changing shelves, which only costs a new one. */
static void adopt_slab(void) {
    issued[0] = pool_take(LARGEST_CLASS, NULL, 0);
}

static void second_block_is_on_offer(void) {
    bool adopted = issued[0] != NO_OFFSET;
    CHECK(slab_at(0)->ready_blocks == slab_at(0)->blocks - adopted);
    CHECK(slab_at(0) == (adopted ? shelves_first(1, SHELF_CURRENT, LARGEST_CLASS)
                                 : shelves_first(0, SHELF_EMPTY, LARGEST_CLASS)));
}

MODEL(release_during_adoption, leave_partial_slab, {release_second_block, adopt_slab},
      second_block_is_on_offer, 2)
