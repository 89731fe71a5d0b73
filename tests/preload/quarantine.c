/* What free does, and what becomes of blocks afterwards. These need the library. */
#include <dlfcn.h>
#include <malloc.h>
#include <stdatomic.h>

#include "support.h"

static void *volatile kept;
static void (*volatile release)(void *) = free;

SCENARIO(free_zeroes) {
    for (size_t size = 1; size < 60 * KIB; size += 1 + size / 20) {
        char *block = malloc(size);
        size_t usable = malloc_usable_size(block);
        memset(block, 0xff, usable);
        release(kept = block);
        CHECK(!is_readable(block) || is_filled(block, 0, usable));
        CHECK(is_readable(block) || size > 14000);
    }
}

SCENARIO(large_blocks_become_inaccessible) {
    for (size_t size = MIB; size <= 16 * MIB; size *= 4) {
        char *block = kept = malloc(size);
        memset(block, 1, size);
        CHECK(is_readable(block));
        release(block);
        CHECK(!is_readable(block) && !is_readable(block + size - 8));
    }
}

SCENARIO(purged_pages_become_inaccessible) {
    enum { COUNT = 20000 };
    static hidden blocks[COUNT];
    for (int i = 0; i < COUNT; i++) blocks[i] = HIDE(memset(malloc(1000), 1, 1000));
    for (int i = 0; i < COUNT; i++) release(REVEAL(blocks[i]));
    CHECK(sweep() == 0);
    malloc_trim(0);
    int sealed = 0;
    for (int i = 0; i < COUNT; i++) sealed += !is_readable(REVEAL(blocks[i]));
    CHECK(sealed > COUNT * 9 / 10);
}

SCENARIO(calloc_ignores_writes_after_free) {
    for (size_t size = 48; size < 100 * KIB; size *= 6) {
        hidden address = free_leaving_pointer(&kept, size, 0);
        if (is_readable(kept)) memset(kept, 0xff, size);
        kept = NULL;
        scrub();
        CHECK(sweep() == 0);
        bool found = false;
        for (int i = 0; i < 5000 && !found; i++) {
            char *block = calloc(1, size);
            CHECK(is_filled(block, 0, size));
            found = HIDE(block) - address < size;
        }
        CHECK(found);
    }
}

static NOINLINE hidden free_ring(void) {
    enum { LINKS = 100 };
    void **links[LINKS];
    for (int i = 0; i < LINKS; i++) links[i] = malloc(200);
    for (int i = 0; i < LINKS; i++) links[i][20] = links[(i + 1) % LINKS];
    volatile hidden address = HIDE(links[LINKS / 2]);
    for (int i = 0; i < LINKS; i++) release(links[i]);
    /* The padding in later frames would keep some, out of the reach of scrub. */
    explicit_bzero(links, sizeof links);
    return address;
}

SCENARIO(cycles_are_reclaimed) {
    CHECK(is_reissued(free_ring(), 200));
}

static NOINLINE hidden move_by_realloc(size_t size) {
    kept = memset(malloc(size), 1, size);
    volatile hidden address = HIDE(kept);
    CHECK(HIDE(realloc(kept, size + 1)) == address);
    CHECK(HIDE(realloc(kept, size < MIB ? 30 * size : 10)) != address);
    return address;
}

SCENARIO(realloc_quarantines) {
    for (size_t size = 40; size < 2 * MIB; size *= 180) {
        keep_slab_of(size);
        hidden address = move_by_realloc(size);
        CHECK(!is_reissued(address, size));
        kept = NULL;
        CHECK(is_reissued(address, size));
    }
}

static NOINLINE hidden shrink_and_free(void) {
    char *block = memset(malloc(4 * MIB), 1, 4 * MIB);
    volatile hidden address = HIDE(block);
    kept = block + 3 * MIB;
    CHECK(realloc(block, MIB) == opaque(REVEAL(address)) && is_filled(kept, 0, MIB));
    release(REVEAL(address));
    return address;
}

SCENARIO(shrunk_tail_stays_pinned) {
    hidden address = shrink_and_free();
    CHECK(!is_reissued(address, 4 * MIB));
    kept = NULL;
    CHECK(is_reissued(address, 4 * MIB));
}

static void *free_one_and_exit(void *address) {
    keep_slab_of(500);
    *(hidden *)address = free_leaving_pointer(&kept, 500, 0);
    kept = NULL;
    scrub();
    return NULL;
}

SCENARIO(thread_exit_flushes) {
    hidden address;
    join_thread(start_thread(free_one_and_exit, &address));
    CHECK(is_reissued(address, 500));
}

SCENARIO(sized_frees) {
    void (*free_with_size)(void *, size_t) = dlsym(RTLD_DEFAULT, "free_sized");
    void (*free_aligned)(void *, size_t, size_t) = dlsym(RTLD_DEFAULT, "free_aligned_sized");
    free_with_size(kept = strdup("text"), 5);
    CHECK(is_filled(kept, 0, 5));
    free_aligned(kept = memset(aligned_alloc(64, 64), 1, 64), 64, 64);
    CHECK(is_filled(kept, 0, 64));
}

static void check_no_block_twice(size_t size) {
    enum { COUNT = 400 };
    size_t *blocks[COUNT];
    sweep();
    for (size_t i = 0; i < COUNT; i++) *(blocks[i] = malloc(size)) = i;
    for (size_t i = 0; i < COUNT; i++) CHECK(*blocks[i] == i);
}

static void *release_in_thread(void *block) {
    release(block);
    return NULL;
}

/* bad_free KIND SIZE: makes one bad call. */
SCENARIO(bad_free) {
    static char global[64];
    char local[64];
    const char *kind = arguments[0];
    size_t size = strtoul(arguments[1], NULL, 10);
    char *live = memset(malloc(size), 7, size);
    memset(global, 7, sizeof global);
    memset(local, 7, sizeof local);
    hidden freed = free_leaving_pointer(&kept, size, 0);
    kept = NULL;
    scrub();
    if (strcmp(kind, "released") == 0) sweep();
    if (strcmp(kind, "double") == 0 || strcmp(kind, "released") == 0) release(REVEAL(freed));
    if (strcmp(kind, "thread") == 0) join_thread(start_thread(release_in_thread, REVEAL(freed)));
    if (strcmp(kind, "realloc") == 0) CHECK(realloc(REVEAL(freed), 2 * size) == NULL);
    if (strcmp(kind, "interior") == 0) release(live + size / 32 * 16);
    if (strcmp(kind, "misaligned") == 0) release(live + 1);
    if (strcmp(kind, "stack") == 0) release(local);
    if (strcmp(kind, "global") == 0) release(global);
    if (strcmp(kind, "wild") == 0) release((void *)16);
    check_no_block_twice(size);
    CHECK(is_filled(live, 7, size) && is_filled(global, 7, 64) && is_filled(local, 7, 64));
}

enum { RACES = 100000 };
static void *contested[RACES];
static atomic_int racers;

static void *free_contested(void *unused) {
    for (racers++; racers < 2;) continue;
    for (int i = 0; i < RACES; i++) release(contested[i]);
    return unused;
}

SCENARIO(racing_double_frees) {
    for (int i = 0; i < RACES; i++) contested[i] = malloc(32);
    pthread_t other = start_thread(free_contested, NULL);
    free_contested(NULL);
    join_thread(other);
    CHECK(counters().bad_frees == RACES);
    memset(contested, 0, sizeof contested);
    check_no_block_twice(32);
}

SCENARIO(threads_start_at_first_sweep) {
    churn(100 * KIB);
    CHECK(count_entries("/proc/self/task") == 1 && counters().sweeps == 0);
    size_t size = 100 * MIB;
    kept = memset(malloc(size), 1, size);
    churn(300 * MIB);
    printf("%zu\n", count_entries("/proc/self/task") - 1);
}

/* trigger LIVE_MIB FREED_MIB SWEEPS_TO_AWAIT */
SCENARIO(trigger) {
    size_t size = strtoul(arguments[0], NULL, 10) * MIB;
    kept = malloc(size);
    churn(strtoul(arguments[1], NULL, 10) * MIB);
    while (counters().sweeps < strtoul(arguments[2], NULL, 10)) usleep(1000);
    usleep(200000);
}

SCENARIO(failed_frees_do_not_retrigger) {
    enum { COUNT = 40000 };
    static void *volatile dangling[COUNT];
    for (int i = 0; i < COUNT; i++) free_leaving_pointer(&dangling[i], 1000, 0);
    CHECK(sweep() == 0 && counters().pinned_bytes >= COUNT * 1000);
    uint64_t sweeps = counters().sweeps;
    churn(200 * KIB);
    usleep(100000);
    CHECK(counters().sweeps == sweeps);
    /* Their pages have been given back, too. */
    CHECK(resident_bytes() < 10 * MIB);
}

SCENARIO(unmapped_quarantine_triggers) {
    for (int i = 0; i < 3000; i++) release(malloc(8 * MIB));
    /* A gibibyte makes a sweep overdue. Until it ends, the next backlog may grow as large. */
    uint64_t finished = counters().sweeps;
    while (counters().quarantined_bytes > 1024 * MIB && counters().sweeps == finished) usleep(1000);
    CHECK(counters().sweeps > 0 && counters().quarantined_bytes < 2048 * MIB);
}

SCENARIO(allocation_pauses) {
    /* A root that is slow to scan, and that the trigger is told to ignore. */
    memset(map_anonymous(256 * MIB, MAP_PRIVATE), 1, 256 * MIB);
    for (int i = 0; i < 20; i++) {
        churn(MIB);
        CHECK(counters().quarantined_bytes < 6 * MIB);
    }
    CHECK(counters().pauses > 0);
}

SCENARIO(version) {
    const char *(*version)(void) = dlsym(RTLD_DEFAULT, "minesweeper_version");
    void (*read_counters)(void *, size_t) = dlsym(RTLD_DEFAULT, "minesweeper_read_counters");
    uint64_t words[100];
    memset(words, 0xff, sizeof words);
    read_counters(words, sizeof *words);
    CHECK(words[0] == MINESWEEPER_PROTECTION_ACTIVE && words[1] == UINT64_MAX);
    read_counters(words, sizeof words);
    CHECK(words[99] == 0);
    puts(version());
}
