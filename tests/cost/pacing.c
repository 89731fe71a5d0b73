/* Sweeps follow what they cost, and the memory that is really there. */
#include <malloc.h>
#include <sys/resource.h>

#include "shapes.h"

static void *volatile kept;

/* malloc|calloc|small|late: prints the peak in MiB. */
SCENARIO(untouched) {
    if (argument_is(0, "late")) churn(16 * MIB);
    if (argument_is(0, "small"))
        for (size_t done = 0; done < GIB; done += 14000) kept = malloc(14000);
    else
        kept = argument_is(0, "calloc") ? calloc(1, GIB) : malloc(GIB);
    if (kept == NULL) skip("no room for a gibibyte");
    for (int i = 0; i < 200000; i++) free(opaque(malloc(1000)));
    print_figure(peak_resident_bytes() / MIB);
}

/* COUNT: prints the sweeps. */
SCENARIO(many_mappings) {
    size_t count = number_argument(0);
    char *pages = map_anonymous((count + 1) * PAGE, MAP_PRIVATE);
    for (size_t page = 0; page < count; page += 2)
        CHECK(mprotect(pages + page * PAGE, PAGE, PROT_READ) == 0);
    churn(80 * MIB);
    print_figure(counters().sweeps);
}

/* limited|late|unlimited: prints the sweeps. */
SCENARIO(vast_blocks) {
    if (argument_is(0, "late")) CHECK(sweep() == 0);
    if (!argument_is(0, "unlimited")) CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){GIB, GIB}) == 0);
    load_heap(20 * MIB);
    for (int i = 0; i < 100; i++) {
        char *block = malloc(256 * MIB);
        CHECK(block != NULL);
        *(volatile char *)block = 1;
        free(block);
    }
    print_figure(counters().sweeps);
}

/* private|shared MIB: prints the sweeps. */
SCENARIO(trims) {
    size_t size = number_argument(1) * MIB + PAGE;
    memset(map_anonymous(size, argument_is(0, "shared") ? MAP_SHARED : MAP_PRIVATE), 1, size);
    for (int i = 0; i < 8; i++) {
        churn(80 * KIB);
        malloc_trim(0);
    }
    print_figure(counters().sweeps);
}

/* Blocks beyond 64 GiB, after stretches that hold nothing. */
SCENARIO(far_addresses) {
    enum { BLOCKS = 260 };
    const size_t size = 256 * MIB;
    static hidden blocks[BLOCKS];
    for (int i = 0; i < BLOCKS; i++)
        if ((blocks[i] = HIDE(malloc(size))) == HIDE(NULL)) skip("no room for 65 GiB of addresses");
    load_heap(24 * MIB);
    for (int i = 1; i < BLOCKS; i++) free(REVEAL(blocks[i]));
    churn(24 * MIB);
    check_guarantee();
    scrub();
    CHECK(sweep() == 0);
    size_t pinned_before = counters().pinned_bytes;
    kept = REVEAL(blocks[0]) + size / 2;
    free(REVEAL(blocks[0]));
    scrub();
    CHECK(sweep() == 0 && sweep() == 0);
    size_t pinned = counters().pinned_bytes;
    kept = NULL;
    scrub();
    CHECK(sweep() == 0);
    CHECK(pinned_before < pinned && counters().pinned_bytes + size / 2 < pinned);
}

static void churn_until_two_sweeps(hidden withheld) {
    for (uint64_t wanted = counters().sweeps + 2; counters().sweeps < wanted;) {
        void *block = malloc(3000);
        CHECK(HIDE(block) != withheld);
        free(block);
    }
}

/* A process that was small enough to be stopped for a whole scan grows without freeing. */
SCENARIO(growth_brings_the_tracker_back) {
    /* The first sweep may come before the sweeper, which alone can track writes. */
    churn(4 * MIB);
    CHECK(sweep() == 0);
    uint64_t best_tracker = counters().tracker;
    if (best_tracker == MINESWEEPER_TRACKER_FULL_SCAN) skip("no write tracker");
    hidden address = free_leaving_pointer(&kept, 3000, 0);
    churn_until_two_sweeps(address);
    CHECK(sweep() == 0);
    load_heap(400 * MIB);
    for (uint64_t sweeps = counters().sweeps; counters().sweeps == sweeps;) churn(64 * KIB);
    CHECK(counters().tracker == best_tracker);
}
