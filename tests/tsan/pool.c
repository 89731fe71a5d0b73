/* Batches and their blocks have one owner at a time, and none is lost. */
#include "heap/pool.h"

#include "backend/backend.h"
#include "space/size_class.h"
#include "support.h"

enum { THREADS = 5, ROUNDS = 3000, CLASSES = 3 };

static _Atomic size_t heap_end, blocks_out;

size_t backend_take_small(unsigned size_class, size_t wanted,
                          heap_offset blocks[MOST_SLAB_BLOCKS]) {
    /* More than wanted, as from a whole slab. */
    size_t count = smaller(2 * wanted + 1, MOST_SLAB_BLOCKS), size = class_sizes[size_class];
    heap_offset start = atomic_fetch_add_explicit(&heap_end, align_up(count * size, PAGE_BYTES),
                                                  memory_order_relaxed);
    for (size_t i = 0; i < count; i++) blocks[i] = start + i * size;
    atomic_fetch_add_explicit(&blocks_out, count, memory_order_relaxed);
    return count;
}

static void use(const heap_offset *blocks, size_t count) {
    for (size_t i = 0; i < count; i++) ++*(volatile long *)heap_pointer(blocks[i]);
}

void backend_return_small(unsigned size_class, const heap_offset *blocks, size_t count) {
    for (size_t i = 0; i < count; i++) CHECK(class_at(blocks[i]) == size_class);
    use(blocks, count);
    atomic_fetch_sub_explicit(&blocks_out, count, memory_order_relaxed);
}

static void take_and_give_back(unsigned thread) {
    for (unsigned round = 0; round < ROUNDS; round++) {
        unsigned size_class = FIRST_CLASS + (thread + round) % CLASSES;
        struct batch *taken = pool_take(size_class), *given = batch_new();
        CHECK(taken->count > 0 && given->count == 0);
        heap_offset first = batch_block(taken, 0);
        for (size_t i = 0; i < taken->count; i++) use(&(heap_offset){batch_block(taken, i)}, 1);
        *given = *taken;
        batch_delete(taken);
        pool_add(size_class, given);
        if (is_control) use(&first, 1);
        if (thread == 0 && round % 50 == 0) pool_drain();
        if (thread == 1 && round % 50 == 0) pool_rebalance();
    }
}

void run_test(void) {
    run_threads(THREADS, take_and_give_back);
    pool_drain();
    CHECK(heap_end > 0 && blocks_out == 0);
}
