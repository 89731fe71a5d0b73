/* A fork child shares its parent's pages for as long as it leaves them alone. */
#include <sys/resource.h>

#include "shapes.h"

#define PARENT_BYTES (96 * MIB)
enum { SIZE = 100, BLOCKS = PARENT_BYTES / 112 };

static size_t unshared_mebibytes(void) {
    return kibibytes_in("/proc/self/smaps_rollup", "Private_Dirty:") / KIB;
}

static void leave_holes(size_t spacing) {
    hidden *blocks = (hidden *)map_anonymous(BLOCKS * sizeof *blocks, MAP_PRIVATE);
    for (size_t i = 0; i < BLOCKS; i++) blocks[i] = HIDE(memset(opaque(malloc(SIZE)), 1, SIZE));
    for (size_t i = 0; i < BLOCKS; i += spacing) free(REVEAL(blocks[i]));
    munmap(blocks, BLOCKS * sizeof *blocks);
}

static void run_in_child(void (*work)(void)) {
    pid_t child = fork();
    if (child != 0) {
        check_child_succeeds(child);
        return;
    }
    work();
    _exit(0);
}

static void work_and_print_unshared(void) {
    for (int i = 0; i < 600000; i++) free(memset(opaque(malloc(SIZE)), 2, SIZE));
    CHECK(sweep() == 0);
    print_figure(unshared_mebibytes());
}

/* SPACING swept|unswept: prints the child's own MiB. */
SCENARIO(child_among_holes) {
    leave_holes(number_argument(0));
    if (argument_is(1, "swept")) CHECK(sweep() == 0);
    run_in_child(work_and_print_unshared);
}

static void sweep_and_print_unshared(void) {
    check_guarantee();
    print_figure(unshared_mebibytes());
}

static char *arena;

static void write_and_print_unshared(void) {
    memset(arena, 2, PARENT_BYTES);
    sweep_and_print_unshared();
}

/* reads|writes: prints the child's own MiB. */
SCENARIO(child_sweeps_an_arena) {
    arena = memset(map_anonymous(PARENT_BYTES, MAP_PRIVATE), 1, PARENT_BYTES);
    run_in_child(argument_is(0, "writes") ? write_and_print_unshared : sweep_and_print_unshared);
}

static void allocate_until_refused(void) {
    size_t mapped = kibibytes_in("/proc/self/status", "VmSize:") * KIB, count = 0;
    CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){mapped, mapped}) == 0);
    while (opaque(malloc(SIZE)) != NULL) count++;
    CHECK(count >= BLOCKS / 2 - BLOCKS / 100);
}

SCENARIO(child_takes_the_holes_when_nothing_else_is_left) {
    leave_holes(2);
    CHECK(sweep() == 0);
    run_in_child(allocate_until_refused);
}

/* Allocates as much as the holes would hold, and prints by how many MiB the process grew. */
static void fill_and_print_growth(size_t blocks) {
    size_t before = resident_bytes();
    for (size_t i = 0; i < blocks; i++) opaque(memset(opaque(malloc(SIZE)), 2, SIZE));
    size_t after = resident_bytes();
    print_figure(after > before ? (after - before) / MIB : 0);
}

SCENARIO(a_daemon_takes_the_holes) {
    leave_holes(2);
    CHECK(sweep() == 0);
    pid_t parent = getpid();
    if (fork() != 0) return;
    while (getppid() == parent) usleep(1000);
    fill_and_print_growth(BLOCKS / 2);
    _exit(0);
}

static char *written_by_child[BLOCKS];

static void copy_and_fill(void) {
    for (size_t i = 0; i < BLOCKS; i++) {
        if (written_by_child[i] != NULL) *(volatile char *)written_by_child[i] = 2;
    }
    size_t before = unshared_mebibytes();
    for (size_t i = 0; i < BLOCKS / 2; i++) opaque(memset(opaque(malloc(SIZE)), 2, SIZE));
    print_figure(unshared_mebibytes() - before);
}

/* The list of blocks stays shared. Prints by how many MiB the child's own memory grew. */
SCENARIO(a_child_that_has_copied_takes_the_holes) {
    for (size_t i = 0; i < BLOCKS; i++) written_by_child[i] = memset(opaque(malloc(SIZE)), 1, SIZE);
    for (size_t i = 0; i < BLOCKS; i += 2) {
        free(written_by_child[i]);
        written_by_child[i] = NULL;
    }
    CHECK(sweep() == 0);
    run_in_child(copy_and_fill);
}

SCENARIO(a_growing_heap_takes_scattered_holes) {
    leave_holes(5);
    CHECK(sweep() == 0);
    fill_and_print_growth(BLOCKS / 5);
}

/* Each generation frees less than would start a sweep. The last prints its MiB in quarantine. */
SCENARIO(a_chain_of_forks) {
    load_heap(16 * MIB);
    for (int generation = 0; generation < 60; generation++) {
        churn(1200 * KIB);
        if (fork() != 0) _exit(0);
    }
    print_figure(counters().quarantined_bytes / MIB);
    _exit(0);
}
