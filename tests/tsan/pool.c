/* Each block has one owner at a time, none is lost, and every slab returns to the backend. */
#include "heap/pool.h"

#include <sched.h>
#include <string.h>

#include "fake_backend.h"
#include "heap/cache.h"
#include "heap/review.h"
#include "os/shard.h"
#include "support.h"

/* The users that join no shard share the first, with one that does. */
enum { USERS = 6, JOINERS = 4, REVIEWERS = 2, ROUNDS = 400, MOST_HELD = 100 };

static const size_t requests[] = {8, 40, 1000, 5000};
static atomic_uint rounds_done;

/* ThreadSanitizer would not see the kernel erase the pages. */
void __wrap_memory_discard(uintptr_t address, size_t length) {
    memset((void *)address, 0, length);
}

/* Checks whose stamp is at both ends of the block, and replaces it. Zero is nobody's. */
static void restamp(heap_offset block, uint64_t before, uint64_t after) {
    volatile uint64_t *first = heap_pointer(block);
    volatile uint64_t *last = first + class_sizes[class_at(block)] / sizeof *first - 1;
    CHECK(*first == before && *last == before);
    *first = *last = after;
}

static heap_offset allocate(unsigned size_class, bool may_keep, uint64_t stamp) {
    heap_offset block = cache_has_block(size_class) || cache_advance(size_class)
                            ? heap_offset_of(cache_take(size_class))
                            : cache_refill(size_class, (struct refill){may_keep, .may_grow = true});
    CHECK(block != NO_OFFSET && class_at(block) == size_class);
    restamp(block, 0, stamp);
    return block;
}

static void release(heap_offset start, uint64_t stamp) {
    struct slab_block block;
    CHECK(slab_block_find(start, &block));
    CHECK(slab_block_claim(block));
    CHECK(!slab_block_claim(block));
    restamp(start, stamp, 0);
    uint64_t blocks[MOST_SLAB_WORDS] = {0};
    blocks[shape_block_number(block.shape, start) / WORD_BITS] = UINT64_C(1) << block.bit;
    CHECK(pool_release(slab_at(start), blocks) == block.size);
    if (is_control) *(volatile uint64_t *)heap_pointer(start) = 0;
}

/* One block outlives each round, so that reviews find slabs that are partly in use. */
static void use_blocks(unsigned thread) {
    if (thread < JOINERS) shard_join();
    uint64_t stamp = thread + 1;
    heap_offset held[MOST_HELD], survivor = allocate(FIRST_CLASS, true, stamp);
    for (unsigned round = 0; round < ROUNDS; round++) {
        unsigned size_class =
            class_for_request(requests[(thread + round / 3) % COUNT_OF(requests)]);
        size_t count = 1 + (round * 37 + thread * 11) % MOST_HELD;
        for (size_t i = 0; i < count; i++) held[i] = allocate(size_class, round % 5 != 0, stamp);
        sched_yield();
        release(survivor, stamp);
        survivor = held[0];
        for (size_t i = 1; i < count; i++) release(held[i], stamp);
        if (round % 7 == thread) cache_drain();
        atomic_fetch_add_explicit(&rounds_done, 1, memory_order_relaxed);
    }
    release(survivor, stamp);
    cache_drain();
}

static void review_until_done(void (*review)(void)) {
    for (unsigned seen = 0; seen < USERS * ROUNDS; sched_yield()) {
        if (load_relaxed(&rounds_done) == seen) continue;
        seen = load_relaxed(&rounds_done);
        review();
    }
}

static void take_part(unsigned thread) {
    if (thread < USERS)
        use_blocks(thread);
    else
        review_until_done(thread % 2 ? review_slabs : review_slabs_strictly);
}

void run_test(void) {
    run_threads(USERS + REVIEWERS, take_part);
    CHECK(shards_in_use() == JOINERS);
    /* A slab returns only when all its blocks are ready. */
    review_slabs_strictly();
    CHECK(slabs_taken > 0 && slabs_returned == slabs_taken);
}
