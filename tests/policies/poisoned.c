/* What dangling=poison does with pointers that it may replace. */
#include "preload/support.h"

static void (*volatile release)(void *) = free;

static struct { char *volatile start, *volatile middle, *volatile end; } view;
/* Initialised, so that it lies in a mapping of the program's file. */
static char *volatile in_data = (char *)1;

static size_t size(void) {
    return strtoul(arguments[0], NULL, 10);
}

static NOINLINE hidden free_viewed_block(size_t bytes) {
    keep_slab_of(bytes);
    char *block = malloc(bytes); /* at: allocation */
    in_data = view.start = memset(block, 1, bytes);
    view.middle = block + bytes / 2 + 1;
    view.end = block + bytes;
    volatile hidden address = HIDE(block);
    release(block); /* at: free */
    return address;
}

static hidden poison_viewed_block(size_t bytes) {
    volatile hidden address = free_viewed_block(bytes);
    scrub();
    CHECK(sweep() == 0);
    return address;
}

/* redirected SIZE */
SCENARIO(redirected) {
    hidden address = poison_viewed_block(size());
    CHECK(HIDE(view.start) != address && view.start == in_data);
    CHECK(view.middle == view.start + size() / 2 + 1 && view.end == view.start + size());
    CHECK(counters().poisoned_pointers >= 4 && counters().poisoned_blocks >= 1);
    CHECK(is_reissued(address, size()));
    CHECK(!is_readable(view.start) && !is_readable(view.middle) && !is_readable(view.end));
    char *page = view.start - (uintptr_t)view.start % PAGE;
    CHECK(mmap(page, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != page);
}

SCENARIO(many_pointers_are_counted) {
    enum { BLOCKS = 100000, COPIES = 3 };
    static void *volatile table[COPIES][BLOCKS];
    for (int i = 0; i < BLOCKS; i++) table[0][i] = table[1][i] = table[2][i] = malloc(100);
    for (int i = 0; i < BLOCKS; i++) release(table[0][i]);
    for (int i = 0; i < 2; i++) {
        scrub();
        CHECK(sweep() == 0);
    }
    struct minesweeper_counters seen = counters();
    CHECK(seen.poisoned_blocks > BLOCKS - 20 && seen.poisoned_blocks < BLOCKS + 20);
    CHECK(seen.poisoned_pointers > COPIES * (BLOCKS - 20));
    CHECK(seen.poisoned_pointers < COPIES * (BLOCKS + 20) && seen.quarantined_bytes < 64 * KIB);
    for (int i = 0; i < BLOCKS; i++)
        CHECK(table[0][i] == table[1][i] && table[0][i] == table[2][i]);
}

SCENARIO(live_blocks_are_left_alone) {
    enum { BLOCKS = 2000 };
    static char *volatile starts[BLOCKS], *volatile ends[BLOCKS];
    static hidden addresses[BLOCKS];
    for (size_t i = 0; i < BLOCKS; i++) {
        size_t bytes = 1 + i / 8 * 79;
        addresses[i] = HIDE(starts[i] = malloc(bytes));
        ends[i] = starts[i] + bytes;
    }
    for (size_t i = 0; i < BLOCKS; i += 2) release(starts[i]);
    CHECK(sweep() == 0 && counters().poisoned_blocks > BLOCKS / 4);
    for (size_t i = 0; i < BLOCKS; i++) {
        CHECK(i % 2 == 0 || HIDE(starts[i]) == addresses[i]);
        CHECK(ends[i] == starts[i] + 1 + i / 8 * 79);
    }
}

/* Every other block is freed. The rest are known only by a pointer to just before them. */
SCENARIO(pointers_to_just_before_live_blocks_stay) {
    enum { BLOCKS = 1200 };
    static char *volatile biased[BLOCKS], *volatile blocks[BLOCKS];
    for (size_t i = 0; i < BLOCKS; i++) {
        size_t bytes = 1 + i / 8 * (i / 8);
        blocks[i] = memset(i / 8 % 2 == 0 ? malloc(bytes) : aligned_alloc(64, bytes), 7, bytes);
    }
    for (size_t i = 0; i < BLOCKS; i++) {
        if (i % 2 == 0) release(blocks[i]);
        if (i % 2 == 1) biased[i] = blocks[i] - (1 + i / 2 % 16);
    }
    CHECK(sweep() == 0 && counters().pinned_bytes > 0);
    for (size_t i = 1; i < BLOCKS; i += 2) CHECK(biased[i] + (1 + i / 2 % 16) == blocks[i]);
}

/* Under a limit on addresses the mirror is not mapped, so the program can put something there. */
SCENARIO(pointers_never_lead_to_a_mapping) {
    poison_viewed_block(3000);
    char *page = view.start - (uintptr_t)view.start % PAGE;
    CHECK(mmap(page, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) ==
          page);
    volatile hidden address = poison_viewed_block(3000);
    CHECK(HIDE(view.start) == address);
}

/* The rest end in a report. */

static hidden reissue_viewed_block(void) {
    hidden address = poison_viewed_block(3000);
    CHECK(is_reissued(address, 3000));
    return address;
}

SCENARIO(use) {
    reissue_viewed_block();
    view.start[40] = 1;
}

SCENARIO(free_again) {
    reissue_viewed_block();
    char *owned[200];
    for (size_t i = 0; i < 200; i++) owned[i] = memset(malloc(3000), 7, 3000);
    release(view.start);
    CHECK(realloc(view.start, 10) == NULL && counters().bad_frees == 2);
    for (size_t i = 0; i < 200; i++) CHECK(is_filled(owned[i], 7, 3000));
}
