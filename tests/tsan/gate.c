/* A thread that has closed the gate is alone inside it. */
#include "os/gate.h"

#include <sched.h>

#include "os/shard.h"
#include "support.h"

/* The visitors that join no shard share the first. */
enum { VISITORS = 8, JOINERS = 4, CLOSERS = 2, VISITS = 20000, CLOSINGS = 1000 };

static volatile unsigned steps[VISITORS], closings;

static void visit(unsigned thread) {
    for (unsigned round = 0; round < VISITS; round++) {
        gate_enter();
        steps[thread]++;
        /* From inside the gate, and at different times, so that closers meet new shards. */
        if (thread < JOINERS && round == thread) shard_join();
        gate_enter();
        if (round % 1000 == 0) sched_yield();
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

static void take_part(unsigned thread) {
    thread < VISITORS ? visit(thread) : inspect();
}

void run_test(void) {
    run_threads(VISITORS + CLOSERS, take_part);
    CHECK(closings == CLOSERS * CLOSINGS);
    CHECK(shards_in_use() == JOINERS);
}
