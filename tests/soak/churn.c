#include "churn.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

enum { SLOTS = 1 << 16 };

struct block {
    uint64_t length, stamp, words[];
};

static _Atomic(struct block *) table[SLOTS];

void fail(const char *problem) {
    fprintf(stderr, "soak: %s\n", problem);
    abort();
}

static uint64_t below(struct churner *churner, uint64_t bound) {
    churner->random = churner->random * 6364136223846793005U + 1442695040888963407U;
    return (churner->random >> 24) % bound;
}

/* The slot fixes the range of sizes, so that the live bytes stay level. */
static size_t length_for(struct churner *churner, size_t slot) {
    size_t most_bytes = slot % 4096 == 0  ? 4 << 20
                        : slot % 256 == 0 ? 256 << 10
                        : slot % 16 == 0  ? 16 << 10
                                          : 256;
    return below(churner, most_bytes / sizeof(uint64_t));
}

static size_t bytes_for(size_t length) {
    return sizeof(struct block) + length * sizeof(uint64_t);
}

static void check(const struct block *block, size_t length) {
    for (size_t i = 0; i < length; i++)
        if (block->words[i] != block->stamp + i) fail("a live block was changed");
}

static struct block *stamp(struct churner *churner, struct block *block, size_t length) {
    for (size_t i = 0; i < DANGLING_POINTERS; i++)
        if (churner->dangling[i] - (uintptr_t)block < bytes_for(length))
            fail("a block was reissued under a dangling pointer");
    block->length = length;
    /* The top bit keeps the contents from looking like pointers. */
    block->stamp = churner->random | UINT64_C(1) << 63;
    for (size_t i = 0; i < length; i++) block->words[i] = block->stamp + i;
    return block;
}

static struct block *create(struct churner *churner, size_t length) {
    size_t bytes = bytes_for(length), alignment = 16;
    uint64_t choice = below(churner, 8);
    bool zeroed = choice == 0;
    if (choice == 1) alignment <<= below(churner, 5);
    struct block *block = zeroed        ? calloc(1, bytes)
                          : choice == 1 ? aligned_alloc(alignment, bytes)
                                        : malloc(bytes);
    if (block == NULL) fail("out of memory");
    if ((uintptr_t)block % alignment != 0) fail("a block is misaligned");
    for (size_t i = 0; zeroed && i < length; i++)
        if (block->words[i] != 0) fail("calloc's block is not zero");
    return stamp(churner, block, length);
}

static struct block *resize(struct churner *churner, struct block *block, size_t length) {
    check(block, block->length);
    block = realloc(block, bytes_for(length));
    if (block == NULL) fail("out of memory");
    check(block, length < block->length ? length : block->length);
    return stamp(churner, block, length);
}

static void destroy(struct block *block) {
    if (block != NULL) check(block, block->length);
    free(block);
}

void churn_fill_table(struct churner *churner) {
    for (size_t slot = 0; slot < SLOTS; slot++)
        table[slot] = create(churner, length_for(churner, slot));
}

void churn_round(struct churner *churner) {
    for (int operation = 0; operation < OPERATIONS_PER_ROUND; operation++) {
        size_t slot = below(churner, SLOTS), length = length_for(churner, slot);
        struct block *block = atomic_exchange(&table[slot], NULL);
        if (block != NULL && below(churner, 4) == 0) {
            block = resize(churner, block, length);
        } else {
            if (operation == 0)
                churner->dangling[below(churner, DANGLING_POINTERS)] = (uintptr_t)block;
            destroy(block);
            block = create(churner, length);
        }
        destroy(atomic_exchange(&table[slot], block));
    }
}

void churn_empty_table(void) {
    for (size_t slot = 0; slot < SLOTS; slot++) destroy(atomic_exchange(&table[slot], NULL));
}
