/* The savings that could cost the guarantee: unread freed pages, and pages that change blocks. */
#include <sys/resource.h>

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

enum { SLOTS = 16, STEPS = 300, THREADS = 3 };

static char *resize(char *block, size_t *size, int byte, uint64_t *random) {
    size_t new_size = *size / 2 + next_random(random) % *size;
    CHECK((block = realloc(block, new_size)) != NULL);
    CHECK(is_filled(block, byte, new_size < *size ? new_size : *size));
    return memset(block, byte, *size = new_size);
}

static void *replace_large_blocks(void *seed) {
    uint64_t random = (uintptr_t)seed;
    char *blocks[SLOTS] = {0};
    size_t sizes[SLOTS] = {0};
    for (int step = 0; step < STEPS; step++) {
        int slot = (int)(next_random(&random) % SLOTS), byte = 1 + slot;
        char *old = blocks[slot];
        if (old != NULL && step % 7 == 0) {
            blocks[slot] = resize(old, &sizes[slot], byte, &random);
            continue;
        }
        CHECK(is_filled(old, byte, sizes[slot]));
        release(old);
        size_t size = 256 * KIB + next_random(&random) % MIB;
        char *block = step % 2 ? malloc(size) : calloc(1, size);
        CHECK(block != NULL && is_filled(block, 0, size));
        if (sizes[slot] >= 128 * KIB)
            CHECK(!is_readable(old) && !is_readable(old + sizes[slot] - 8));
        blocks[slot] = memset(block, byte, sizes[slot] = size);
    }
    for (int slot = 0; slot < SLOTS; slot++) release(blocks[slot]);
    return NULL;
}

/* Prints the number of page faults. */
SCENARIO(large_blocks_pass_on_zeroed_pages) {
    pthread_t threads[THREADS];
    for (uintptr_t i = 0; i < THREADS; i++)
        threads[i] = start_thread(replace_large_blocks, (void *)(i + 1));
    for (int i = 0; i < THREADS; i++) join_thread(threads[i]);
    CHECK(count_lines("/proc/self/maps") < 300);
    struct rusage usage;
    CHECK(getrusage(RUSAGE_SELF, &usage) == 0);
    printf("%ld\n", usage.ru_minflt);

    hidden address = free_leaving_pointer(&kept, MIB, 0);
    CHECK(!is_reissued(address, MIB));
}

/* Run on one CPU, where sweeps displace the program and so move to its own thread. */
SCENARIO(crowded) {
    for (int i = 0; i < 6; i++) {
        churn(50 * MIB);
        check_guarantee();
    }
    CHECK(peak_resident_bytes() < 100 * MIB);
}
