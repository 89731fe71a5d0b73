#include "os/lock.h"

#include <sched.h>

#include "support.h"

enum { THREADS = 6, ROUNDS = 20000 };

static struct lock lock;
static unsigned total;

static void count(unsigned thread) {
    for (unsigned round = 0; round < ROUNDS; round++) {
        if (!is_control && (thread % 2 || !lock_try(&lock))) lock_acquire(&lock);
        total++;
        /* Sends the others to sleep. */
        if (round % 1000 == 0) sched_yield();
        if (!is_control) lock_release(&lock);
    }
}

void run_test(void) {
    run_threads(THREADS, count);
    CHECK(total == THREADS * ROUNDS);
}
