/* moving WAY SWEEPS: threads keep moving the only pointers to freed blocks, while the main thread
 * sweeps. Prints how many of those blocks were reissued. */
#include <stdatomic.h>

#include "../arch/movers.h"
#include "../arch/registers.h"
#include "support.h"

enum { MOVERS = 2, BLOCK_BYTES = 7000, TABLE_BYTES = 8 * MIB };
enum { TABLE_SLOTS = TABLE_BYTES / sizeof(uintptr_t) };

static struct mover {
    volatile hidden address;
    volatile int ready;
    int index;
} movers[MOVERS];

static void in_heap_table(hidden address, volatile int *ready) {
    through_table(address, ready, calloc(TABLE_SLOTS, sizeof(uintptr_t)), TABLE_SLOTS - 1);
}

static void in_mapped_table(hidden address, volatile int *ready) {
    through_table(address, ready, (uintptr_t *)map_anonymous(TABLE_BYTES, MAP_PRIVATE),
                  TABLE_SLOTS - 1);
}

static void in_shared_table(hidden address, volatile int *ready) {
    through_table(address, ready, (uintptr_t *)map_anonymous(MIB, MAP_SHARED),
                  MIB / sizeof(uintptr_t) - 1);
}

static void by_mremap(hidden address, volatile int *ready) {
    enum { PLACES = 64 };
    /* Far below where the kernel places mappings, so that nothing else moves into the holes. */
    static _Atomic uintptr_t next_area = (uintptr_t)1 << 35;
    char *area = (char *)atomic_fetch_add(&next_area, 4 * PAGE * PLACES);
    CHECK(mmap(area, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == area);
    reveal_at(area, address);
    scrub();
    *ready = true;
    for (size_t from = 0, to; !moving_stops; from = to) {
        to = (from + PLACES - 7) % PLACES;
        CHECK(mremap(area + from * PAGE, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED,
                     area + to * PAGE) != MAP_FAILED);
    }
}

static void by_realloc(hidden address, volatile int *ready) {
    char *block = malloc(64);
    reveal_at(block, address);
    scrub();
    *ready = true;
    for (int turn = 0; !moving_stops; turn++)
        CHECK((block = realloc(block, turn % 2 ? 64 : 1000)) != NULL);
}

/* The kernel copies it to the next slot; then the last is wiped. */
static void by_the_kernel(hidden address, volatile int *ready) {
    uintptr_t *table = (uintptr_t *)map_anonymous(TABLE_BYTES, MAP_PRIVATE);
    int ends[2];
    CHECK(pipe(ends) == 0);
    reveal_at(table, address);
    scrub();
    *ready = true;
    for (size_t from = 0, to; !moving_stops; table[from] = 0, from = to) {
        to = (from - 100 * 513) % TABLE_SLOTS;
        CHECK(write(ends[1], table + from, 8) == 8 && read(ends[0], table + to, 8) == 8);
    }
}

static void *pass_to_new_thread(void *pointer) {
    while (!moving_stops) {
        pthread_t next;
        if (pthread_create(&next, NULL, pass_to_new_thread, pointer) != 0) continue;
        pthread_detach(next);
        break;
    }
    return NULL;
}

static void through_new_threads(hidden address, volatile int *ready) {
    pass_to_new_thread(REVEAL(address));
    *ready = true;
}

static void *move(void *argument) {
#define WAY(function)                                                                              \
    { #function, function }
    static const struct {
        const char *name;
        holder *hold;
    } ways[] = {WAY(in_general_register), WAY(in_vector_register), WAY(at_stack_edge),
                WAY(in_heap_table),       WAY(in_mapped_table),    WAY(in_shared_table),
                WAY(by_mremap),           WAY(by_realloc),         WAY(by_the_kernel),
                WAY(through_new_threads)};
    struct mover *mover = argument;
    const char *name = arguments[0];
    if (strcmp(name, "table_and_registers") == 0)
        name = mover->index == 0 ? "in_heap_table" : "in_general_register";
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++)
        if (strcmp(ways[i].name, name) == 0) ways[i].hold(mover->address, &mover->ready);
    mover->ready = true;
    return NULL;
}

static NOINLINE int count_reissued(void) {
    enum { TRIES = 64 };
    static hidden blocks[TRIES];
    int reissued = 0;
    for (int i = 0; i < TRIES; i++) {
        blocks[i] = HIDE(malloc(BLOCK_BYTES));
        for (int mover = 0; mover < MOVERS; mover++) reissued += blocks[i] == movers[mover].address;
    }
    for (int i = 0; i < TRIES; i++) free(REVEAL(blocks[i]));
    return reissued;
}

SCENARIO(moving) {
    require_movers();
    sweep();
    for (int i = 0; i < MOVERS; i++) {
        movers[i] = (struct mover){HIDE(malloc(BLOCK_BYTES)), .index = i};
        scrub();
        start_thread(move, &movers[i]);
        while (!movers[i].ready) usleep(1000);
        free(REVEAL(movers[i].address));
    }
    int reissued = 0;
    for (long sweeps = strtol(arguments[1], NULL, 10); sweeps > 0 && reissued == 0; sweeps--) {
        scrub();
        CHECK(sweep() == 0);
        reissued = count_reissued();
    }
    /* On a slow machine, pacing that rose with the quarantine would run away here. */
    if (strcmp(arguments[0], "by_realloc") == 0) CHECK(peak_resident_bytes() < 96 * MIB);
    puts(reissued > 0 ? "reissued" : "withheld");
    moving_stops = true;
}

SCENARIO(moving_in_child) {
    churn(24 * MIB);
    pid_t child = fork();
    child == 0 ? scenario_moving() : check_child_succeeds(child);
}
