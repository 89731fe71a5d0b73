/* swap SCENARIO keep|drop SWEEPS PLACE unconfined|setuid|chroot: the only pointer to a freed block
 * lies in a page that goes to swap. It needs the machine that checks.py prepares. */
#include <fcntl.h>
#include <grp.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/stat.h>

#include "paging.h"
#include "verdict.h"

#define SMALL_BYTES (3 * PAGE)
enum { LARGE_BYTES = 32 * KIB, NOBODY = 65534 };

/* The pointer is this page's first word. */
static char *page;
static atomic_bool disturbing;
static atomic_long page_outs;

static char *map_file_in(const char *folder) {
    int file = open(folder, O_TMPFILE | O_RDWR, 0);
    /* MADV_PAGEOUT and mincore work only for a user who may write to the file. */
    CHECK(fchmod(file, 0666) == 0 && ftruncate(file, PAGE) == 0);
    char *memory = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    CHECK(memory != MAP_FAILED);
    return memory;
}

static char *first_whole_page(char *block) {
    CHECK(block != NULL);
    return block + (-(uintptr_t)block & (PAGE - 1));
}

static char *make_page(const char *place) {
    if (strcmp(place, "small_block") == 0) return first_whole_page(malloc(SMALL_BYTES));
    if (strcmp(place, "large_block") == 0) return aligned_alloc(PAGE, LARGE_BYTES);
    if (strcmp(place, "private") == 0) return map_anonymous(PAGE, MAP_PRIVATE);
    if (strcmp(place, "shared") == 0) return map_anonymous(PAGE, MAP_SHARED);
    if (strcmp(place, "tmpfs_file") == 0) return map_file_in("/tmpfs");
    CHECK(strcmp(place, "dev_shm_file") == 0);
    return map_file_in("/dev/shm");
}

static void confine(const char *confinement) {
    if (strcmp(confinement, "setuid") == 0)
        CHECK(setgroups(0, NULL) == 0 && setgid(NOBODY) == 0 && setuid(NOBODY) == 0);
    if (strcmp(confinement, "chroot") == 0) CHECK(chroot("/empty") == 0 && chdir("/") == 0);
    bool has_pagemap = access("/proc/self/pagemap", R_OK) == 0;
    CHECK(has_pagemap == (strcmp(confinement, "unconfined") == 0));
}

static void plant_in_page(void) {
    page = make_page(SCENARIO_ARGUMENTS[0]);
    confine(SCENARIO_ARGUMENTS[1]);
    plant_pointer(page);
}

/* A page that is out of core, and later holds the pointer still, can only have been in swap. */
static void insist_on_page_out(void) {
    CHECK(page_out(page));
}

SCENARIO(stays_in_swap) {
    plant_in_page();
    report_verdict(insist_on_page_out);
    check_still_planted(page);
}

/* From 16 microseconds to 8 ms, so that some pauses suit a race's window whatever its length. */
static void pause_at_random(void) {
    static uint64_t state;
    usleep(16 << next_random(&state) % 10);
}

static void (*disturb)(void);

static void *page_out_and_disturb(void *unused) {
    /* Without /proc, the library can stop only the threads that have allocated. */
    free(opaque(malloc(1)));
    while (disturbing) {
        page_outs += page_out(page);
        pause_at_random();
        disturb();
        scrub();
        pause_at_random();
    }
    return unused;
}

static void wait_for_page_out(void) {
    enum { PATIENCE_SECONDS = 20 };
    static long seen;
    alarm(PATIENCE_SECONDS);
    while (page_outs == seen) usleep(100);
    seen = page_outs;
    alarm(0);
}

static void report_while_disturbed(void (*disturbance)(void)) {
    plant_in_page();
    disturb = disturbance;
    disturbing = true;
    pthread_t thread = start_thread(page_out_and_disturb, NULL);
    report_verdict(wait_for_page_out);
    disturbing = false;
    join_thread(thread);
    check_still_planted(page);
}

/* Not the first word: that would put the pointer in a register. */
static void touch(void) {
    (void)*(volatile char *)(page + PAGE - 1);
}

SCENARIO(paged_in_and_out) {
    report_while_disturbed(touch);
}

/* Another process keeps swapping, and the memory is mostly holes. */
SCENARIO(beside_a_neighbour) {
    enum { PAGES = 1024 };
    pid_t neighbour = fork();
    if (neighbour == 0)
        for (page = map_anonymous(PAGE, MAP_PRIVATE);; page_out(page)) ++*(volatile char *)page;
    char *sparse = map_anonymous(PAGES * PAGE, MAP_SHARED);
    plant_pointer(sparse);
    /* So that swap is in use throughout. */
    CHECK(page_out(memset(map_anonymous(PAGE, MAP_PRIVATE), 1, PAGE)));
    report_verdict(NULL);
    CHECK(kill(neighbour, SIGKILL) == 0);
    for (size_t index = 1; index < PAGES; index++) CHECK(is_out_of_core(sparse + index * PAGE));
}

static void move_mapping(void) {
    enum { PLACES = 64, STRIDE = 7 };
    /* Far below where the kernel places mappings, so that nothing else moves into the holes. */
    char *area = (char *)((uintptr_t)1 << 40);
    static size_t place;
    place = (place + PLACES - STRIDE) % PLACES;
    page = mremap(page, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, area + place * PAGE);
    CHECK(page != MAP_FAILED);
}

SCENARIO(moved_by_mremap) {
    report_while_disturbed(move_mapping);
}

/* Growing may leave a block where it is, but shrinking it this far does not. */
static void move_block(void) {
    char *grown = realloc(page, 32 * LARGE_BYTES);
    CHECK(grown != NULL);
    volatile hidden before = HIDE(grown);
    page_out(grown);
    page = realloc(grown, LARGE_BYTES);
    CHECK(page != NULL && HIDE(page) != before && (uintptr_t)page % PAGE == 0);
}

SCENARIO(moved_by_realloc) {
    report_while_disturbed(move_block);
}
