#include "diagnose/sampling.h"

#include "heap/cache.h"
#include "inspect/records.h"
#include "os/syscall.h"
#include "space/block.h"

/* Marsaglia's xorshift. The bound is below 2^32. */
static size_t random_below(size_t bound) {
    uint32_t state = this_thread.sampling_state;
    if (state == 0) state = (uint32_t)os_random() | 1;
    state ^= state << 13;
    state ^= state >> 17;
    state ^= state << 5;
    this_thread.sampling_state = state;
    return state * (uint64_t)bound >> 32;
}

static size_t period_for(size_t block_bytes) {
    return larger(description.origins_period * KIB / larger(block_bytes, KIB), 1);
}

/* Random, so that no rhythm of the program's can hide a site. Its mean is the period. */
static uint32_t random_gap(unsigned size_class) {
    return 1 + random_below(2 * period_for(class_sizes[size_class]) - 1);
}

/* The place of the next chosen block, counting from 1 after those in the cache. A thread starts
 * part of the way through a gap, so that its first blocks have the same chance as any. */
static uint32_t *countdown_of(unsigned size_class) {
    uint32_t *countdown = &this_thread.blocks_to_sample[size_class];
    if (*countdown == 0) *countdown = smaller(random_gap(size_class), random_gap(size_class));
    return countdown;
}

size_t sampling_room(unsigned size_class) {
    if (!origins_are_on() || size_class == NOT_SMALL) return SIZE_MAX;
    return larger(*countdown_of(size_class), 2) - 2;
}

bool sampling_chooses(heap_offset start) {
    struct block block = block_at(start);
    if (block.size_class == NOT_SMALL) return random_below(period_for(block.bytes)) == 0;
    uint32_t *countdown = countdown_of(block.size_class);
    size_t counted = 1 + cache_count(block.size_class);
    bool is_chosen = *countdown <= counted;
    *countdown = is_chosen ? random_gap(block.size_class) : *countdown - counted;
    return is_chosen;
}
