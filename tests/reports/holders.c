/* Processes for `minesweeper pins` to read. Each prints "ready", then waits for its input to end.
 */
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include "../preload/support.h"

/* NOLINTBEGIN(clang-analyzer-unix.Malloc): the bugs are planted. */
static void *volatile stale_table[40000];
static _Thread_local void *volatile stale_per_thread;
static atomic_bool is_holding;

static void *wait_for_input(void *unused) {
    char byte;
    scrub();
    CHECK(write(STDOUT_FILENO, "ready\n", 6) == 6);
    while (read(STDIN_FILENO, &byte, 1) > 0) continue;
    return unused;
}

static void *hold_pointers(void *unused) {
    void *volatile local;
    free_leaving_pointer(&local, 5000, 0);
    free_leaving_pointer(&stale_per_thread, 3000, 0);
    sweep();
    scrub();
    for (is_holding = true; is_holding;) pause();
    return unused;
}

static NOINLINE void register_freed_block(size_t size) {
    struct epoll_event event = {EPOLLIN, {.ptr = malloc(size)}};
    CHECK(epoll_ctl(epoll_create1(0), EPOLL_CTL_ADD, eventfd(0, 0), &event) == 0);
    free(event.data.ptr);
    explicit_bzero(&event, sizeof event);
}

SCENARIO(every_place) {
    void *volatile local;
    void *volatile *shared = (void *)map_anonymous(PAGE, MAP_SHARED);
    void *volatile *small = calloc(1, 100); /* at: holder */
    void *volatile *large = calloc(1, 4 * MIB);
    for (size_t i = 1; i <= 5; i++) free_leaving_pointer(&stale_table[i], 40000, 0);
    free_leaving_pointer(&small[3], 10000, 16);
    free_leaving_pointer(&large[400000], 300000, 200000);
    free_leaving_pointer(&local, 7000, 0);
    free_leaving_pointer(shared, 2000, 0);
    register_freed_block(600);
    start_thread(hold_pointers, NULL);
    while (!is_holding) usleep(1000);
    scrub();
    sweep();
    wait_for_input(NULL);
}

SCENARIO(never_swept) {
    free_leaving_pointer(&stale_table[0], 1000, 0);
    stale_table[1] = malloc(1000);
    CHECK(counters().sweeps == 0);
    wait_for_input(NULL);
}

SCENARIO(without_main_thread) {
    free_leaving_pointer(&stale_table[0], 1000, 0);
    pthread_detach(start_thread(wait_for_input, NULL));
    pthread_exit(NULL);
}

SCENARIO(sparse) {
    char *reserved = map_anonymous(64 * KIB * MIB, MAP_PRIVATE | MAP_NORESERVE);
    map_anonymous(256 * MIB, MAP_SHARED);
    free_leaving_pointer((void *volatile *)(reserved + 40 * KIB * MIB), 1000, 0);
    wait_for_input(NULL);
}

/* The table never holds a freed block's address, though the blocks in it keep being reissued. */
static void *replace_blocks(void *unused) {
    for (uint64_t random = 1;;) {
        size_t slot = 1 + next_random(&random) % 39999;
        void *old = stale_table[slot];
        stale_table[slot] = malloc(next_random(&random) % 64 == 0 ? 20000 : 200);
        free(old);
    }
    return unused;
}

SCENARIO(busy) {
    memset(opaque(malloc(64 * MIB)), 1, 64 * MIB);
    free_leaving_pointer(&stale_table[0], 1000, 0);
    start_thread(replace_blocks, NULL);
    while (counters().sweeps < 3) usleep(1000);
    wait_for_input(NULL);
}

enum { RECYCLED_BLOCKS = 512 };

static void *volatile *slot_for(const void *block) {
    return &stale_table[1 + (uintptr_t)block / 16 % 39999];
}

/* Neither the table nor the kernel ever holds a freed block's address. But each address keeps
 * coming back to the same slot, a sweep or two after it left. */
static void *recycle_blocks(void *unused) {
    int poller = epoll_create1(0), descriptors[RECYCLED_BLOCKS];
    void *volatile *slots[RECYCLED_BLOCKS];
    for (size_t i = 0; i < RECYCLED_BLOCKS; i++) {
        descriptors[i] = eventfd(0, 0);
        slots[i] = slot_for(NULL);
        CHECK(epoll_ctl(poller, EPOLL_CTL_ADD, descriptors[i], &(struct epoll_event){0}) == 0);
    }
    for (uint64_t random = 1, turn = 0;; turn++) {
        size_t i = next_random(&random) % RECYCLED_BLOCKS;
        struct epoll_event event = {EPOLLIN, {.ptr = malloc(200)}};
        CHECK(epoll_ctl(poller, EPOLL_CTL_DEL, descriptors[i], NULL) == 0);
        CHECK(epoll_ctl(poller, EPOLL_CTL_ADD, descriptors[i], &event) == 0);
        void *old = *slots[i];
        *slots[i] = NULL;
        free(old);
        slots[i] = slot_for(event.data.ptr);
        *slots[i] = event.data.ptr;
        if (turn % RECYCLED_BLOCKS == 0) sweep();
    }
    return unused;
}

SCENARIO(recycling) {
    free_leaving_pointer(&stale_table[0], 1000, 0);
    register_freed_block(600);
    sweep();
    start_thread(recycle_blocks, NULL);
    while (counters().sweeps < 10) usleep(1000);
    wait_for_input(NULL);
}

static void *sweep_for_ever(void *unused) {
    for (;;) sweep();
    return unused;
}

SCENARIO(registered_while_sweeping) {
    /* The more pins that a slab has, the longer a sweep is at work on it. */
    for (size_t i = 0; i < 20000; i++) {
        free_leaving_pointer(&stale_table[i], 8, 0);
        if (i % 1000 == 0) register_freed_block(8);
    }
    sweep();
    start_thread(sweep_for_ever, NULL);
    wait_for_input(NULL);
}

enum { NEIGHBOURS = 15000 };
static void *volatile neighbours[NEIGHBOURS];

static void *recycle_neighbours(void *unused) {
    for (;;) {
        for (size_t i = 0; i < NEIGHBOURS; i++) {
            void *old = neighbours[i];
            neighbours[i] = NULL;
            free(old);
        }
        sweep();
        for (size_t i = 0; i < NEIGHBOURS; i++) neighbours[i] = malloc(200);
    }
    return unused;
}

/* Blocks of this size lie across the boundaries of pages, and of the pages of the tables. */
SCENARIO(among_recycled_blocks) {
    for (size_t i = 0; i < NEIGHBOURS; i++) {
        if (i % 3 == 0) stale_table[i / 3] = malloc(200);
        neighbours[i] = malloc(200);
    }
    for (size_t i = 0; i < NEIGHBOURS / 3; i++) free(stale_table[i]);
    sweep();
    start_thread(recycle_neighbours, NULL);
    wait_for_input(NULL);
}

static void *resize_in_place(void *unused) {
    for (size_t turn = 0; stale_table[1] != NULL; turn++) {
        stale_table[1] = realloc(stale_table[1], turn % 2 ? 4 * MIB : MIB);
        stale_table[2] = realloc(stale_table[2], turn % 2 ? 100 : 90);
    }
    return unused;
}

SCENARIO(resizing) {
    free_leaving_pointer(&stale_table[0], 1000, 0);
    stale_table[1] = malloc(4 * MIB);
    stale_table[2] = malloc(100);
    start_thread(resize_in_place, NULL);
    wait_for_input(NULL);
}

static NOINLINE void free_early(void *block) {
    free(block); /* at: early free */
}

static NOINLINE void free_late(void *block) {
    free(block); /* at: late free */
}

/* SIZE COUNT: one site frees a quarter of the blocks, in a fixed rhythm. */
SCENARIO(two_sites) {
    size_t size = strtoul(arguments[0], NULL, 10), count = strtoul(arguments[1], NULL, 10);
    for (size_t i = 0; i < count; i++) {
        stale_table[i] = i % 2 == 0 ? calloc(1, size) : malloc(size);
        /* A block that realloc leaves in place keeps its record. */
        stale_table[i] = realloc(stale_table[i], size - 1);
        (i % 4 == 0 ? free_early : free_late)(stale_table[i]);
    }
    sweep();
    wait_for_input(NULL);
}

static void *free_a_few(void *first) {
    for (size_t i = 0; i < 20; i++) free_leaving_pointer(&stale_table[(size_t)first + i], 100, 0);
    return NULL;
}

SCENARIO(short_threads) {
    for (size_t i = 0; i < 40000; i += 20) join_thread(start_thread(free_a_few, (void *)i));
    wait_for_input(NULL);
}

/* Every address has been sampled and freed elsewhere before. */
SCENARIO(reused_addresses) {
    for (int round = 0; round < 8; round++) {
        for (size_t i = 0; i < 10000; i++) free_early(opaque(malloc(100)));
        sweep();
    }
    for (size_t i = 0; i < 10000; i++) free_late(stale_table[i] = malloc(100));
    wait_for_input(NULL);
}
/* NOLINTEND(clang-analyzer-unix.Malloc) */
