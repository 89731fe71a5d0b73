/* Blocks that grow, and large blocks that are filled. */
#include <malloc.h>

#include "shapes.h"

/* FROM TO STEP: prints how often the block moved. */
SCENARIO(creeping) {
    size_t size = number_argument(0), step = number_argument(2), moves = 0;
    char *block = memset(opaque(malloc(size)), 1, size);
    for (; size + step <= number_argument(1); size += step) {
        hidden before = HIDE(block);
        errno = 0;
        CHECK((block = realloc(block, size + step)) != NULL && errno == 0);
        memset(block + size, 1, step);
        CHECK(malloc_usable_size(block) <= 2 * (size + step) + 64);
        if (HIDE(block) == before) continue;
        moves++;
        /* A neighbour, so that there is no growing in place but into the block's own room. */
        if (size > 16 * KIB) opaque(malloc(size));
    }
    CHECK(is_filled(block, 1, size));
    print_figure(moves);
}

/* Prints the usable size after moves that are each a half. */
SCENARIO(leaping) {
    void *block = NULL;
    for (size_t size = 400; size <= 4556; size += size / 2) block = realloc(block, size);
    print_figure(malloc_usable_size(block));
    free(block);
}

static size_t count_prefilled(size_t size, int blocks, bool fills) {
    size_t prefilled = 0;
    for (int i = 0; i < blocks; i++) {
        char *block = calloc(1, size);
        CHECK(block != NULL);
        /* A huge page arrives at its first touch. */
        for (size_t at = 0; at < size; at += 2 * MIB) ((volatile char *)block)[at] = 0;
        prefilled += resident_pages_of(block, size) == size / PAGE;
        if (fills) CHECK(is_filled(block, 0, size));
        if (fills) memset(opaque(block), 1, size);
        volatile hidden address = HIDE(block);
        free(block);
        CHECK(!is_readable(REVEAL(address)) && !is_readable(REVEAL(address) + size - 8));
    }
    return prefilled;
}

/* KIB */
SCENARIO(filled_blocks_arrive_resident_until_the_filling_stops) {
    size_t size = number_argument(0) * KIB;
    char *trial = map_anonymous(PAGE, MAP_PRIVATE);
    const int populate_write = 23;
    if (madvise(trial, PAGE, populate_write) != 0) skip("no MADV_POPULATE_WRITE");
    CHECK(count_prefilled(size, 32, false) == 0);
    CHECK(count_prefilled(size, 32, true) > 16);
    count_prefilled(size, 32, false);
    CHECK(count_prefilled(size, 32, false) == 0);
}

/* Prints how many blocks were filled for nothing, when the program fills one in PERIOD. */
SCENARIO(filling_in_a_rhythm) {
    size_t period = number_argument(0), wasted = 0;
    count_prefilled(MIB / 2, 16, true);
    for (size_t i = 0; i < 1024; i++) {
        bool fills = i % period == 0;
        wasted += count_prefilled(MIB / 2, 1, fills) && !fills;
    }
    print_figure(wasted);
}

/* Prints the MiB that untouched blocks take, while filled ones keep renewing the evidence. */
SCENARIO(a_wrong_guess_is_bounded) {
    size_t before = resident_bytes();
    for (int i = 0; i < 300; i++) {
        count_prefilled(MIB / 2, 2, true);
        opaque(malloc(MIB / 2));
    }
    print_figure((resident_bytes() - before) / MIB);
}
