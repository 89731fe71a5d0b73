/* Addresses are spent to save time only while they cost nothing. */
#include <malloc.h>
#include <sys/resource.h>

#include "shapes.h"

static size_t mapped_mebibytes(void) {
    return kibibytes_in("/proc/self/status", "VmSize:") / KIB;
}

static void limit_if_asked(void) {
    if (argument_is(0, "limited"))
        CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){16 * GIB, 16 * GIB}) == 0);
}

/* limited|unlimited: prints the MiB that 100 blocks of about a MiB take, each grown by steps. */
SCENARIO(room_before_any_sweep) {
    limit_if_asked();
    size_t before = mapped_mebibytes();
    for (int i = 0; i < 100; i++) {
        char *block = NULL;
        for (size_t size = 704 * KIB; size <= 1000 * KIB; size += 74 * KIB) {
            CHECK((block = realloc(block, size)) != NULL);
            /* A neighbour, so that the block must move to grow. */
            opaque(malloc(16 * KIB));
        }
        memset(opaque(block), 1, 1000 * KIB);
    }
    CHECK(sweep() == 0);
    print_figure(mapped_mebibytes() - before);
}

enum { SIZE = 1000, BLOCKS_PER_MIB = 1024 };
static void *blocks[200 * BLOCKS_PER_MIB];

static void free_and_settle(size_t from_mebibytes, size_t to_mebibytes) {
    for (size_t i = from_mebibytes * BLOCKS_PER_MIB; i < to_mebibytes * BLOCKS_PER_MIB; i++) {
        free(blocks[i]);
        blocks[i] = NULL;
    }
    for (int i = 0; i < 4; i++) CHECK(sweep() == 0);
}

/* limited|emptied|unlimited: prints the MiB of addresses that were left for a trim to give back. */
SCENARIO(parked_pages) {
    for (size_t i = 0; i < sizeof blocks / sizeof *blocks; i++) blocks[i] = malloc(SIZE);
    free_and_settle(165, 200);
    limit_if_asked();
    free_and_settle(0, argument_is(0, "emptied") ? 165 : 0);
    size_t before = mapped_mebibytes();
    malloc_trim(0);
    print_figure(before - mapped_mebibytes());
}

enum { PINNED_BLOCKS = 40000 };

static size_t count_resident(char *volatile *blocks) {
    size_t resident = 0;
    for (size_t i = 0; i < PINNED_BLOCKS; i++)
        resident += resident_pages_of(blocks[i] - (uintptr_t)blocks[i] % PAGE, PAGE);
    return resident;
}

/* Blocks of this size leave room at a slab's end. A read brings a page back, and shows whether
 * later sweeps spend a system call on it again. */
SCENARIO(pinned_pages_are_given_back_once) {
    static char *volatile blocks[PINNED_BLOCKS];
    for (size_t i = 0; i < PINNED_BLOCKS; i++) blocks[i] = memset(malloc(40), 1, 40);
    for (size_t i = 0; i < PINNED_BLOCKS; i++) free(blocks[i]);
    CHECK(sweep() == 0 && count_resident(blocks) < PINNED_BLOCKS / 10);
    for (size_t i = 0; i < PINNED_BLOCKS; i++) CHECK(*(volatile char *)blocks[i] == 0);
    CHECK(sweep() == 0 && count_resident(blocks) == PINNED_BLOCKS);
}
