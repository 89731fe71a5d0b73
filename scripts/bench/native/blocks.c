#include "blocks.h"

#include <err.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

struct block {
    uint32_t size, tag;
    struct lane *owner; /* Gives the sweep a pointer to find in every block. */
};

static void *checked(void *memory) {
    if (!memory) errx(EXIT_FAILURE, "out of memory");
    return memory;
}

/* Knuth's MMIX generator; its high half is the good one. */
static uint32_t next_random(struct lane *lane) {
    lane->random = lane->random * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(lane->random >> 32);
}

static size_t random_below(struct lane *lane, size_t limit) {
    return (size_t)next_random(lane) * limit >> 32;
}

size_t parse_count(const char *text) {
    char *end = NULL;
    long count = strtol(text, &end, 10);
    if (*end || count <= 0) errx(EXIT_FAILURE, "%s is not a positive whole number", text);
    return (size_t)count;
}

struct lane *new_lanes(size_t count, struct sizes sizes, size_t slots, size_t steps) {
    if (slots < count) errx(EXIT_FAILURE, "%zu threads are too many", count);
    struct lane *lanes = checked(aligned_alloc(CACHE_LINE, count * sizeof *lanes));
    for (size_t i = 0; i < count; i++)
        lanes[i] = (struct lane){
            .random = i + 1,
            .sizes = sizes,
            .slots = checked(calloc(slots / count, sizeof(void *))),
            .slot_count = slots / count,
            .steps = steps / count,
        };
    return lanes;
}

uint64_t finish_lanes(struct lane *lanes, size_t count) {
    uint64_t sum = 0;
    for (struct lane *lane = lanes; lane < lanes + count; lane++) {
        for (size_t i = 0; i < lane->slot_count; i++) drop_block(lane, &lane->slots[i]);
        free(lane->slots);
        sum += lane->sum;
    }
    free(lanes);
    return sum;
}

void run_lanes(struct lane *lanes, size_t count, void *(*work)(void *lane)) {
    pthread_t *threads = checked(calloc(count, sizeof *threads));
    for (size_t i = 0; i < count; i++) {
        int error = pthread_create(&threads[i], NULL, work, &lanes[i]);
        if (error) errx(EXIT_FAILURE, "cannot start a thread: %s", strerror(error));
    }
    for (size_t i = 0; i < count; i++) pthread_join(threads[i], NULL);
    free(threads);
}

/* Writes all of the block, as a program would: untouched pages cost an allocator nothing. */
struct block *new_block(struct lane *lane) {
    size_t size = lane->sizes.smallest << random_below(lane, lane->sizes.doublings);
    size += random_below(lane, size);
    uint32_t tag = next_random(lane);
    struct block *block = checked(malloc(size));
    memset(block, (unsigned char)tag, size);
    *block = (struct block){.size = (uint32_t)size, .tag = tag, .owner = lane};
    return block;
}

void drop_block(struct lane *lane, struct block **slot) {
    struct block *block = *slot;
    if (!block) return;
    *slot = NULL;
    lane->sum += block->tag;
    if (block->size > sizeof *block) lane->sum += ((unsigned char *)block)[block->size - 1];
    lane->freed_bytes += block->size;
    free(block);
}

void *fill_slots(void *lane_pointer) {
    struct lane *lane = lane_pointer;
    for (size_t i = 0; i < lane->slot_count; i++) lane->slots[i] = new_block(lane);
    return NULL;
}

void *replace_at_random(void *lane_pointer) {
    struct lane *lane = lane_pointer;
    for (size_t step = 0; step < lane->steps; step++) {
        struct block **slot = &lane->slots[random_below(lane, lane->slot_count)];
        drop_block(lane, slot);
        *slot = new_block(lane);
    }
    return NULL;
}
