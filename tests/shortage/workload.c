/* A seeded workload that checks itself, and that any allocation may fail in.
 * usage: workload SCENARIO SEED THREADS SLOTS STEPS [the scenario's own arguments] */
#include <stdatomic.h>

#include "footprint.h"
#include "ledger.h"
#include "marker.h"
#include "step.h"

enum { MOST_THREADS = 8, SWEEPS_ASKED_FOR = 4, RECOVERY_STEPS = 64 };
/* Each refusal costs a sweep, so the work ends early after this many. */
enum { MOST_REFUSALS = 60 };
/* Stale copies on stacks and in registers may pin a few blocks. */
#define MOST_PINNED_BY_ACCIDENT (4 * LARGEST_REQUEST)

static size_t seed, threads, slots, steps;
static bool seeks_pinned_blocks;
static pthread_t others[MOST_THREADS];
static pthread_barrier_t starting_line;
static atomic_size_t refusals, steps_taken;

static void *work(void *argument) {
    size_t index = (size_t)argument, share = steps / threads;
    uint64_t random = seed * MOST_THREADS + index;
    pthread_barrier_wait(&starting_line);
    for (size_t step = 1; step <= share && refusals < MOST_REFUSALS; step++) {
        refusals += !take_step(&random, slots);
        /* Counted over all threads, so that sweeps are spread out however the threads run. */
        if (++steps_taken % (steps / SWEEPS_ASKED_FOR) == 0) CHECK(sweep() == 0);
    }
    scrub();
    return NULL;
}

/* Comes before any shortage: the program's own threads are not under test. */
static void prepare(void) {
    seed = number_argument(0), threads = number_argument(1);
    slots = number_argument(2), steps = number_argument(3);
    CHECK(is_protected() && threads <= MOST_THREADS && threads <= slots && slots <= MOST_SLOTS);
    CHECK(pthread_barrier_init(&starting_line, NULL, threads) == 0);
    for (size_t index = 1; index < threads; index++)
        others[index] = start_thread(work, (void *)index);
}

static void work_and_free_everything(void) {
    work(NULL);
    for (size_t index = 1; index < threads; index++) join_thread(others[index]);
    free_all_slots(slots);
    if (seeks_pinned_blocks) ledger_seek_pinned_blocks();
    ledger_unpin_all();
    scrub();
    CHECK(sweep() == 0);
}

static void check_quarantine_drains(void) {
    scrub();
    CHECK(sweep() == 0);
    struct minesweeper_counters now = counters();
    CHECK(now.quarantined_bytes <= now.pinned_bytes);
    CHECK(now.pinned_bytes <= MOST_PINNED_BY_ACCIDENT);
}

static void check_malloc_works(void) {
    uint64_t random = seed;
    for (int step = 0; step < RECOVERY_STEPS; step++) CHECK(take_step(&random, slots));
    free_all_slots(slots);
    void *largest = opaque(malloc(LARGEST_REQUEST));
    CHECK(largest != NULL);
    free(memset(largest, 1, LARGEST_REQUEST));
}

static void report(void) {
    printf("refusals=%zu reissued=%zu peak=%zu\n", (size_t)refusals, ledger_reissued(),
           status_bytes("VmHWM"));
}

static void run_in_phases(void) {
    prepare();
    announce_phase(PHASE_WORKING);
    work_and_free_everything();
    announce_phase(PHASE_RECOVERING);
    check_quarantine_drains();
    check_malloc_works();
    report();
}

SCENARIO(plain) {
    run_in_phases();
}

SCENARIO(visible_pointers) {
    seeks_pinned_blocks = true;
    run_in_phases();
}

SCENARIO(hidden_pointers) {
    seeks_pinned_blocks = true;
    ledger_hide_pins();
    run_in_phases();
}

/* Then "as" or "data", the room in bytes, and whether that is room enough to recover in. */
SCENARIO(limited) {
    prepare();
    limit_growth(arguments[4], number_argument(5));
    work_and_free_everything();
    check_quarantine_drains();
    if (!number_argument(6)) lift_limit();
    check_malloc_works();
    report();
}

static void *do_nothing(void *unused) {
    return unused;
}

/* For the test of fail_calls itself: makes each kind of call three times, and prints the errors. */
SCENARIO(bare_calls) {
    char *page = map_anonymous(PAGE, MAP_PRIVATE);
    /* glibc keeps this thread's stack, so the later ones need only a clone. */
    join_thread(start_thread(do_nothing, NULL));
    announce_phase(PHASE_WORKING);
    for (int turn = 0; turn < 3; turn++) {
        void *mapped = mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        printf("mmap%d=%d ", turn, mapped == MAP_FAILED ? errno : 0);
        printf("mprotect%d=%d ", turn, mprotect(page, PAGE, PROT_READ) != 0 ? errno : 0);
        printf("madvise%d=%d ", turn, madvise(page, PAGE, MADV_DONTNEED) != 0 ? errno : 0);
    }
    for (int turn = 0; turn < 3; turn++) {
        pthread_t thread;
        int error = pthread_create(&thread, NULL, do_nothing, NULL);
        printf("clone%d=%d ", turn, error);
        if (error == 0) join_thread(thread);
    }
}
