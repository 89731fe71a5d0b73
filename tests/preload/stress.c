/* stress SEED: threads swap blocks through a table. Every block is filled with a byte that its
 * header names, so a block that is damaged, or overlaps another, is caught. Each thread also keeps
 * some dangling pointers, whose addresses no thread may be given. */
#include <stdatomic.h>

#include "support.h"

enum { THREADS = 6, SLOTS = 4096, TURNS = 360000, DANGLING = 4 };

struct header {
    uint32_t size, fill;
};

static _Atomic(struct header *) table[SLOTS];
static void *_Atomic dangling[THREADS][DANGLING];

static void verify(const struct header *block) {
    CHECK(block->size >= sizeof *block && block->fill != 0);
    CHECK(is_filled(block + 1, (int)block->fill, block->size - sizeof *block));
}

static struct header *fill(struct header *block, size_t size, uint64_t *seed) {
    CHECK(block != NULL);
    *block = (struct header){size, 1 + next_random(seed) % 255};
    memset(block + 1, (int)block->fill, size - sizeof *block);
    for (int i = 0; i < THREADS * DANGLING; i++)
        CHECK((uintptr_t)dangling[i / DANGLING][i % DANGLING] - (uintptr_t)block >= size);
    return block;
}

static struct header *make_block(uint64_t *seed, struct header *old) {
    unsigned most_bits = next_random(seed) % 200 == 0 ? 21 : 11;
    size_t size = sizeof *old + next_random(seed) % ((size_t)1 << next_random(seed) % most_bits);
    uint64_t way = next_random(seed) % 8;
    if (way == 0 && old != NULL) {
        struct header before = *old, *block = realloc(old, size);
        CHECK(block != NULL);
        CHECK(is_filled(block + 1, (int)before.fill,
                        (size < before.size ? size : before.size) - sizeof before));
        return fill(block, size, seed);
    }
    free(old);
    if (way == 1) return fill(aligned_alloc((size_t)32 << next_random(seed) % 9, size), size, seed);
    if (way != 2) return fill(malloc(size), size, seed);
    struct header *block = calloc(1, size);
    CHECK(block != NULL && is_filled(block, 0, size));
    return fill(block, size, seed);
}

static void *work(void *argument) {
    uintptr_t index = (uintptr_t)argument;
    uint64_t seed = strtoull(arguments[0], NULL, 10) * THREADS + index;
    struct header *held = NULL;
    for (int turn = 0; turn < TURNS; turn++) {
        held = atomic_exchange(&table[next_random(&seed) % SLOTS], make_block(&seed, held));
        if (held == NULL) continue;
        verify(held);
        if (turn % 10000 != 0) continue;
        dangling[index][turn / 10000 % DANGLING] = held;
        free(held);
        held = NULL;
    }
    free(held);
    return NULL;
}

SCENARIO(stress) {
    pthread_t threads[THREADS];
    for (uintptr_t i = 0; i < THREADS; i++) threads[i] = start_thread(work, (void *)i);
    for (int i = 0; i < THREADS; i++) join_thread(threads[i]);
    for (int i = 0; i < SLOTS; i++)
        if (table[i] != NULL) verify(table[i]);
}
