/* Where a saving could cost the guarantee. */
#include <fcntl.h>

#include "support.h"

static void *volatile kept;
static void (*volatile release)(void *) = free;

/* The links lie far apart among other freed blocks. Each leads on from its last word, against the
 * direction of the scan. */
static NOINLINE void write_chain_after_free(size_t size, size_t links, bool ends_in_target) {
    size_t spacing = 256 * KIB / size + 1, count = (links + 1) * spacing;
    char **blocks = (char **)map_anonymous(count * sizeof *blocks, MAP_PRIVATE);
    char *next = malloc(16 * MIB);
    for (size_t i = 0; i < count; i++) blocks[i] = malloc(size);
    for (size_t i = 0; i < count; i++) release(blocks[i]);
    release(next);
    if (!ends_in_target) next = NULL;
    for (size_t link = 1; link <= links; link++) {
        char *block = blocks[link * spacing];
        *(char *volatile *)(block + size - sizeof next) = next;
        next = block;
    }
    kept = next;
    munmap(blocks, count * sizeof *blocks);
}

/* SIZE LINKS keep|drop */
SCENARIO(pointer_in_freed_block) {
    write_chain_after_free(strtoul(arguments[0], NULL, 10), strtoul(arguments[1], NULL, 10),
                           strcmp(arguments[2], "keep") == 0);
    scrub();
    CHECK(sweep() == 0);
    puts(counters().pinned_bytes >= 16 * MIB ? "withheld" : "released");
}

SCENARIO(freed_pages_are_not_read) {
    churn(32 * MIB);
    CHECK(sweep() == 0);
    printf("%zu\n", (size_t)counters().scanned_bytes / MIB);
}

/* The pipe holds on to the block's physical pages, so these must not go to another block either. */
SCENARIO(pages_in_a_pipe_are_not_shared) {
    enum { SIZE = 512 * KIB, SPLICED = 16 * KIB };
    static char received[SPLICED];
    int ends[2];
    CHECK(pipe(ends) == 0);
    if (vmsplice(ends[1], NULL, 0, 0) != 0) skip("no vmsplice");
    for (int round = 0; round < 300; round++) {
        char *block = kept = memset(malloc(SIZE), 1, SIZE);
        CHECK(vmsplice(ends[1], &(struct iovec){block, SPLICED}, 1, 0) == SPLICED);
        release(block);
        char *next = memset(malloc(SIZE), 2, SIZE);
        CHECK(read(ends[0], received, SPLICED) == SPLICED);
        release(next);
        if (memchr(received, 2, SPLICED) == NULL) continue;
        puts("shared");
        return;
    }
    puts("apart");
}

/* Run on one CPU, where sweeps displace the program and so move to its own thread. */
SCENARIO(crowded) {
    for (int i = 0; i < 6; i++) {
        churn(50 * MIB);
        check_guarantee();
    }
    CHECK(peak_resident_bytes() < 100 * MIB);
}
