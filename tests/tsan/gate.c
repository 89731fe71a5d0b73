/* A thread that has closed the gate is alone inside it. Threads that block signals there never meet
 * ones that do not. */
#include "os/gate.h"

#include <sched.h>
#include <signal.h>
#include <stdatomic.h>

#include "os/shard.h"
#include "support.h"

/* The visitors that join no shard share the first. */
enum { VISITORS = 8, JOINERS = 4, CLOSERS = 2, VISITS = 20000, CLOSINGS = 1000 };

static volatile unsigned steps[VISITORS], closings;
/* By whether signals are blocked. Relaxed, so that they order nothing for the sanitizer. */
static atomic_uint visitors_inside[2], shielded_visits;

static void check_company(void) {
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    bool blocks = sigismember(&mask, SIGUSR1);
    atomic_fetch_add_explicit(&shielded_visits, blocks, memory_order_relaxed);
    atomic_fetch_add_explicit(&visitors_inside[blocks], 1, memory_order_relaxed);
    sched_yield();
    CHECK(load_relaxed(&visitors_inside[!blocks]) == 0);
    atomic_fetch_sub_explicit(&visitors_inside[blocks], 1, memory_order_relaxed);
}

static void visit(unsigned thread) {
    for (unsigned round = 0; round < VISITS; round++) {
        gate_enter();
        steps[thread]++;
        /* From inside the gate, and at different times, so that closers meet new shards. */
        if (thread < JOINERS && round == thread) shard_join();
        gate_enter();
        if (round % 100 == 0) check_company();
        gate_leave();
        steps[thread]++;
        gate_leave();
        CHECK(!gate_is_entered());
    }
}

static void inspect(void) {
    for (unsigned round = 0; round < CLOSINGS; round++) {
        is_control ? gate_enter() : gate_close();
        gate_enter();
        closings++;
        gate_leave();
        for (unsigned thread = 0; thread < VISITORS; thread++) CHECK(steps[thread] % 2 == 0);
        is_control ? gate_leave() : gate_open();
    }
}

static void shield_all(void) {
    for (unsigned round = 0; round < CLOSINGS; round++) {
        while (!gate_try_shielding_all()) continue;
        gate_enter();
        check_company();
        gate_leave();
        while (!gate_try_ending_shielding()) continue;
    }
}

static void take_part(unsigned thread) {
    if (thread < VISITORS)
        visit(thread);
    else
        thread == VISITORS ? shield_all() : inspect();
}

void run_test(void) {
    run_threads(VISITORS + 1 + CLOSERS, take_part);
    CHECK(shielded_visits >= CLOSINGS);
    CHECK(closings == CLOSERS * CLOSINGS);
    CHECK(shards_in_use() == JOINERS);
}
