/* A thread that asks for pages to be read gets its answer, and no move that a marking has not seen
 * overlaps that marking. */
#include "barrier/barrier.h"

#include <sched.h>

#include "barrier/requests.h"
#include "support.h"

/* Too long for a thread to read by itself. Nothing is mapped there. */
#define RANGE_BYTES (64 * MIB)

enum { MOVERS = 4, MARKINGS = 2000 };

/* A mover writes its word as it moves. A marking reads the word, unless it has served that mover,
 * whose move is then accounted for. */
static volatile unsigned positions[MOVERS];
static atomic_bool finished, served[MOVERS];
static atomic_uint moves, requests;

static void serve(struct span pages, void *unused) {
    (void)unused;
    CHECK(pages.end - pages.start == RANGE_BYTES);
    served[pages.start / RANGE_BYTES] = true;
    requests++;
}

static void keep_moving(unsigned mover) {
    while (!finished) {
        if (mover == 0) barrier_before_erasing_unknown();
        struct move move = {0};
        if (!is_control) move = barrier_begin_move(mover * RANGE_BYTES, RANGE_BYTES);
        positions[mover]++;
        if (!is_control) barrier_end_move(move);
        atomic_fetch_add_explicit(&moves, 1, memory_order_relaxed);
        sched_yield();
    }
}

static void keep_marking(void) {
    for (unsigned marking = 0; marking < MARKINGS || (requests == 0 && !is_control); marking++) {
        for (unsigned mover = 0; mover < MOVERS; mover++) served[mover] = false;
        CHECK(barrier_begin_marking(false));
        unsigned first_seen[MOVERS];
        for (unsigned mover = 0; mover < MOVERS; mover++) first_seen[mover] = positions[mover];
        sched_yield();
        requests_serve(serve, NULL);
        for (unsigned mover = 0; mover < MOVERS; mover++)
            CHECK(served[mover] || positions[mover] == first_seen[mover]);
        barrier_end_marking();
        sched_yield();
    }
    finished = true;
}

static void take_part(unsigned thread) {
    thread < MOVERS ? keep_moving(thread) : keep_marking();
}

void run_test(void) {
    run_threads(MOVERS + 1, take_part);
    CHECK(moves > 0 && requests > 0);
}
