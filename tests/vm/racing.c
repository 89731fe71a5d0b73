/* racing SCENARIO keep|drop SWEEPS: threads change the address space while sweeps ask the kernel
 * about it, read it, and track writes to it. Only a guest runs this. */
#include <stdatomic.h>

#include "paging.h"
#include "verdict.h"

#define HUGE_PAGE (2 * MIB)
#define PART_BYTES (4 * HUGE_PAGE)
enum { THREADS = 4, NOBODY = 65534 };

/* One change to a thread's own part of the area. */
static void (*change)(char *part, size_t round);
static atomic_bool finished;
static atomic_long changes;

static void *keep_changing(void *part) {
    for (size_t round = 0; !finished; round++, changes++) change(part, round);
    return NULL;
}

static void await_a_change(void) {
    for (long before = changes; changes == before;) usleep(100);
}

static void race_sweeps(void (*chosen_change)(char *part, size_t round)) {
    change = chosen_change;
    char *area = map_anonymous(THREADS * PART_BYTES + 2 * HUGE_PAGE, MAP_PRIVATE);
    area += -(uintptr_t)area & (HUGE_PAGE - 1);
    /* Half of the threads get page tables, and the others huge pages. */
    CHECK(madvise(area, THREADS / 2 * PART_BYTES, MADV_NOHUGEPAGE) == 0);
    char *place = area + THREADS * PART_BYTES;
    plant_pointer(place);
    CHECK(!is_out_of_core(place + HUGE_PAGE - PAGE));

    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        threads[i] = start_thread(keep_changing, area + i * PART_BYTES);
    report_verdict(await_a_change);
    finished = true;
    for (int i = 0; i < THREADS; i++) join_thread(threads[i]);
    check_still_planted(place);
}

static void fill_and_discard(char *part, size_t round) {
    char *huge_page = part + round * HUGE_PAGE % PART_BYTES;
    *(volatile char *)huge_page = 1;
    CHECK(madvise(huge_page, HUGE_PAGE, MADV_DONTNEED) == 0);
}

/* Argument: unconfined or setuid. After setuid there is no pagemap, so sweeps ask mincore. */
SCENARIO(discards) {
    if (strcmp(SCENARIO_ARGUMENTS[0], "setuid") == 0)
        CHECK(setuid(NOBODY) == 0 && access("/proc/self/pagemap", R_OK) != 0);
    race_sweeps(fill_and_discard);
}

static void fork_and_exec(char *part, size_t round) {
    char *no_environment[] = {NULL};
    pid_t child = fork();
    *(volatile char *)part = (char)round;
    if (child == 0) {
        if (round % 2 == 0) execle("/bin/true", "true", NULL, no_environment);
        _exit(round % 2 == 0);
    }
    check_child_succeeds(child);
}

SCENARIO(forks_and_execs) {
    race_sweeps(fork_and_exec);
}

static void remap_and_truncate(char *part, size_t round) {
    const size_t file_bytes = 16 * PAGE;
    int file = memfd_create("racing", 0), sharing = round % 2 ? MAP_SHARED : MAP_PRIVATE;
    CHECK(ftruncate(file, file_bytes) == 0);
    char *memory = mmap(NULL, file_bytes, PROT_READ | PROT_WRITE, sharing, file, 0);
    CHECK(memory != MAP_FAILED);
    memset(memory, 1, file_bytes);
    CHECK(mremap(memory, file_bytes, file_bytes, MREMAP_MAYMOVE | MREMAP_FIXED, part) == part);
    CHECK(ftruncate(file, 0) == 0 && close(file) == 0);
}

SCENARIO(remaps_and_truncations) {
    race_sweeps(remap_and_truncate);
}
