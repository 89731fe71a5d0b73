#include "step.h"

#include <malloc.h>

#include "ledger.h"

/* Each doubling within a band is equally likely, so no size class is assumed or left out. */
static size_t random_size(uint64_t *random) {
    size_t band = next_random(random) % 16;
    size_t most = band == 0  ? LARGEST_REQUEST >> next_random(random) % 4
                  : band < 5 ? 32 * KIB >> next_random(random) % 5
                             : KIB >> next_random(random) % 8;
    return most - next_random(random) % (most / 2);
}

static void check_intact(struct block block) {
    CHECK(malloc_usable_size(block.start) == block.usable);
    CHECK(is_filled(block.start, block.filling, block.usable));
}

static struct block adopt(void *start, size_t size, uint64_t *random) {
    struct block block = {start, malloc_usable_size(start), 1 + next_random(random) % 255};
    CHECK((uintptr_t)start % 16 == 0 && block.usable >= size);
    memset(start, block.filling, block.usable);
    return block;
}

static bool allocate(struct block *block, uint64_t *random) {
    size_t size = random_size(random), way = next_random(random) % 4;
    size_t alignment = way == 0 ? (size_t)32 << next_random(random) % 12 : 1;
    errno = 0;
    void *start = way == 0 ? memalign(alignment, size) : way == 1 ? calloc(1, size) : malloc(size);
    if ((start = opaque(start)) == NULL) return false;
    CHECK((uintptr_t)start % alignment == 0);
    CHECK(way != 1 || is_filled(start, 0, size));
    *block = adopt(start, size, random);
    return true;
}

static bool resize(struct block *block, uint64_t *random) {
    /* Half are small changes, which may be made in place. */
    size_t nearby = 1 + block->usable / 2 + next_random(random) % block->usable;
    size_t size =
        next_random(random) % 2 && nearby < LARGEST_REQUEST ? nearby : random_size(random);
    errno = 0;
    void *start = opaque(realloc(opaque(block->start), size));
    if (start == NULL) return false;
    CHECK(is_filled(start, block->filling, size < block->usable ? size : block->usable));
    *block = adopt(start, size, random);
    return true;
}

static void release(struct block *block, uint64_t *random) {
    if (next_random(random) % 8 == 0) ledger_pin(*block, next_random(random) % block->usable);
    free(block->start);
    *block = (struct block){0};
}

bool take_step(uint64_t *random, size_t slots) {
    size_t slot = next_random(random) % slots;
    struct block block = ledger_take(&slot, slots);
    bool granted = true;
    if (block.start != NULL) check_intact(block);
    if (block.start == NULL)
        granted = allocate(&block, random);
    else if (next_random(random) % 3 == 0)
        granted = resize(&block, random);
    else
        release(&block, random);
    CHECK(granted || errno == ENOMEM);
    if (!granted && block.start != NULL) check_intact(block);
    ledger_put(slot, block);
    return granted;
}

void free_all_slots(size_t slots) {
    for (size_t slot = 0; slot < slots; slot++) {
        struct block block = ledger_take(&slot, slots);
        if (block.start != NULL) check_intact(block);
        free(block.start);
        ledger_put(slot, (struct block){0});
    }
}
