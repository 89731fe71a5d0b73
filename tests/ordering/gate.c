/* Whoever closes the gate is alone inside, and nobody sleeps at it for ever. */
#include "os/gate.h"

#include "model.h"
#include "os/deferral.h"
#include "os/shard.h"

/* Any two accesses that the gate fails to order are a data race. */
static unsigned guarded;

/* The closing thread has the first shard, so the other one brings a new shard into use. */
static void join_first_shard(void) {
    shard_join();
}

static void close_and_open(void) {
    gate_close();
    guarded++;
    gate_open();
}

static void join_and_pass(void) {
    shard_join();
    gate_enter();
    guarded++;
    gate_leave();
}

MODEL(closing, join_first_shard, {close_and_open, join_and_pass}, .preemptions = 5)
MODEL(closing_twice, join_first_shard, {close_and_open, join_and_pass, close_and_open},
      .preemptions = 3)

/* A thread that a handler could interrupt must not be inside together with the sweep. */
static void pass_with_handlers(void) {
    gate_enter();
    if (!signals_are_blocked()) guarded++;
    gate_leave();
    CHECK(!signals_are_blocked());
}

static void sweep_among_threads(void) {
    CHECK(gate_try_shielding_all());
    guarded++;
    CHECK(gate_try_ending_shielding());
}

MODEL(shielding_all, join_first_shard, {pass_with_handlers, sweep_among_threads}, .preemptions = 4)

static void have_handler_and_sweeper(void) {
    shard_join();
    deferral_note_handler();
    model_become(1);
    this_thread.is_crew = true;
}

static void sweep_as_sweeper(void) {
    gate_enter_to_sweep();
    guarded++;
    gate_leave_after_sweeping();
}

MODEL(shielding_for_sweeper, have_handler_and_sweeper, {pass_with_handlers, sweep_as_sweeper},
      .preemptions = 3)
