/* Threads that store, copy and compare pointers while sweeps poison them. */
#include <signal.h>
#include <stdatomic.h>
#include <sys/syscall.h>

#include "preload/support.h"

enum { PAIRS = 4096, SIZE = 200, SWEEPS = 60 };

/* Both halves are given the same dangling pointer. They lie far apart, to be reached at different
 * moments. */
static char *volatile firsts[PAIRS], *volatile seconds[PAIRS], *volatile copies[PAIRS];
static void (*volatile release)(void *) = free;
static atomic_bool is_over;

static void *keep_sweeping(void *unused) {
    while (!is_over) sweep();
    return unused;
}

/* A dangling pointer reaches zeros or nothing. Only a later owner writes anything else. */
static void check_harmless(const char *pointer) {
    CHECK(pointer == NULL || !is_readable(pointer) || *pointer == 0);
}

SCENARIO(copies_stay_harmless_and_equal) {
    static char *owned[PAIRS];
    pthread_t thread = start_thread(keep_sweeping, NULL);
    uint64_t seed = 1;
    while (counters().sweeps < SWEEPS || counters().poisoned_blocks < PAIRS) {
        size_t pair = next_random(&seed) % PAIRS, other = next_random(&seed) % PAIRS;
        char *held = firsts[pair];
        CHECK(held == seconds[pair]);
        /* Now and then it stays in a register, or on the stack, for several sweeps. */
        if (next_random(&seed) % 4000 == 0)
            for (uint64_t until = counters().sweeps + 3; counters().sweeps < until;) continue;
        check_harmless(copies[other]);
        check_harmless(copies[other] = held);
        release(owned[other]);
        owned[other] = memset(malloc(SIZE), 1, SIZE);
        release(firsts[other] = seconds[other] = malloc(SIZE));
    }
    is_over = true;
    join_thread(thread);
}

/* Each slot holds a dangling pointer for a while, and then a number, which must stay. */
SCENARIO(stores_are_never_lost) {
    pthread_t thread = start_thread(keep_sweeping, NULL);
    for (uintptr_t round = 1; counters().sweeps < SWEEPS || counters().poisoned_blocks == 0;
         round++) {
        for (size_t i = 0; i < PAIRS; i++) {
            CHECK((uintptr_t)firsts[i] == round - 1);
            release(firsts[i] = malloc(SIZE));
        }
        for (size_t i = 0; i < PAIRS; i++) firsts[i] = (char *)round;
    }
    is_over = true;
    join_thread(thread);
}

static atomic_bool blocks_signals;

static void *block_every_signal(void *unused) {
    uint64_t mask = UINT64_MAX;
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);
    for (blocks_signals = true; !is_over;) usleep(1000);
    return unused;
}

/* For the default mode, which needs no stop to release what nothing points to. */
SCENARIO(without_a_stop_pointers_pin) {
    pthread_t thread = start_thread(block_every_signal, NULL);
    while (!blocks_signals) usleep(100);
    check_guarantee();
    CHECK(counters().failed_stops > 0 && counters().incomplete_sweeps == 0);
    CHECK(counters().poisoned_pointers == 0);
    is_over = true;
    join_thread(thread);
}
