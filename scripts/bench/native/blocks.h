/* Blocks with checkable contents, and threads that replace them at random.
 * Sums depend only on the seeds, never on addresses or on the order in which threads run. */
#ifndef BENCH_BLOCKS_H
#define BENCH_BLOCKS_H

#include <stddef.h>
#include <stdint.h>

enum { KIB = 1024, MIB = 1024 * KIB, CACHE_LINE = 64 };

/* Sizes fall in [smallest, smallest << doublings), each doubling as likely as the next. */
struct sizes {
    size_t smallest;
    unsigned doublings;
};

/* One thread's work. Aligned so that neighbours share no cache line. */
struct lane {
    _Alignas(CACHE_LINE) uint64_t random;
    uint64_t sum, freed_bytes;
    struct sizes sizes;
    struct block **slots;
    size_t slot_count, steps;
    void *shared;
};

size_t parse_count(const char *text);

/* The slots and the steps are shared out equally. */
struct lane *new_lanes(size_t count, struct sizes sizes, size_t slots, size_t steps);

/* Frees the blocks that are left, and returns the sum of all that the lanes have freed. */
uint64_t finish_lanes(struct lane *lanes, size_t count);

/* Runs `work` on a new thread for each lane, and waits for them. */
void run_lanes(struct lane *lanes, size_t count, void *(*work)(void *lane));

struct block *new_block(struct lane *lane);

/* Frees the block, if any, and forgets it. */
void drop_block(struct lane *lane, struct block **slot);

void *fill_slots(void *lane);
void *replace_at_random(void *lane);

#endif
