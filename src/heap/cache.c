#include "heap/cache.h"

#include "config/options.h"
#include "heap/direct.h"
#include "heap/pool.h"
#include "heap/usage.h"

/* A thread that seldom uses a class strands little of it. */
#define FIRST_REFILL_BYTES (2 * KIB)
enum { MOST_DOUBLINGS = 3 };

_Static_assert((int)CLASS_COUNT <= (int)MOST_CLASSES, "a bin for each class");

static size_t blocks_to_keep(unsigned size_class, struct refill refill) {
    if (refill.most_kept == 0) return 0;
    uint8_t *doublings = &this_thread.refill_doublings[size_class];
    size_t blocks = (FIRST_REFILL_BYTES << *doublings) / class_sizes[size_class];
    if (*doublings == MOST_DOUBLINGS) return smaller(larger(blocks, 2) - 1, refill.most_kept);
    ++*doublings;
    return smaller(larger(blocks, 1) - 1, refill.most_kept);
}

static heap_offset take_direct(unsigned size_class, struct refill refill) {
    if (direct_has_block(size_class)) return direct_pop(size_class);
    if (!refill.may_grow) return NO_OFFSET;
    heap_offset block = direct_take(size_class, blocks_to_keep(size_class, refill));
    cpu_scrub_stack();
    return block;
}

heap_offset cache_refill(unsigned size_class, struct refill refill) {
    if (!options.reuse) return take_direct(size_class, refill);
    size_t more = blocks_to_keep(size_class, refill);
    /* The bin is looked at each time, because the backend may have called malloc. */
    while (!cache_has_block(size_class) && !cache_advance(size_class)) {
        heap_offset block = pool_take(size_class, &this_thread.bins[size_class], more);
        if (block != NO_OFFSET || !refill.may_grow) return block;
        bool grew = pool_grow(size_class);
        cpu_scrub_stack();
        if (!grew) return pool_take(size_class, NULL, 0);
    }
    return heap_offset_of(cache_take(size_class));
}

size_t cache_count(unsigned size_class) {
    if (direct_has_block(size_class)) return this_thread.stacks[size_class]->count;
    const struct cache_bin *bin = &this_thread.bins[size_class];
    size_t count = count_bits(bin->blocks);
    for (uint64_t words = bin->later_words; words != 0; words &= words - 1)
        count += count_bits(load_relaxed(&bin->word[lowest_bit(words) + 1].unissued));
    return count;
}

void cache_drain(void) {
    size_t bytes = 0;
    for (unsigned size_class = FIRST_CLASS; size_class < CLASS_COUNT; size_class++) {
        while (cache_has_block(size_class) || cache_advance(size_class))
            bytes += pool_put_back(&this_thread.bins[size_class]);
        direct_drain(size_class);
        this_thread.refill_doublings[size_class] = 0;
    }
    usage_put_back(bytes);
}
