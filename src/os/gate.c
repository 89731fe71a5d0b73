#include "os/gate.h"

#include "os/deferral.h"
#include "os/lock.h"
#include "os/shard.h"
#include "os/syscall.h"
#include "os/thread.h"

/* Others wait at the gate for this long, and a collector may be waiting for the caller. */
enum { PATIENCE_TO_SHIELD_MS = 10 };

/* Where the threads are counted that no handler can interrupt. The others count in their shards. */
enum { SHIELDED = SHARD_COUNT };

/* A thread counts itself in and then reads `gate`; whoever sets a field of that then reads the
 * counts. All of it is sequentially consistent, so at least one sees the other. Stepping out
 * releases a thread's work to whoever closes the gate, and reopening does the reverse. */
static struct { _Alignas(CACHE_LINE_BYTES) futex_word count; } inside[SHARD_COUNT + 1];
static struct {
    _Alignas(CACHE_LINE_BYTES) futex_word closed;
    atomic_bool needs_shield;
    atomic_bool shields_all; /* Changes only while the gate is closed. */
} gate;
/* The sweeper holds this while it works inside, provided that it has set `needs_shield`. */
static struct lock sweeper_lock;

static void step_out(futex_word *count) {
    atomic_fetch_sub(count, 1);
    if (gate.closed || gate.needs_shield) futex_wake_all(count);
}

static void wait_until_open(void) {
    while (gate.closed) futex_wait(&gate.closed, true);
}

static void wait_until_empty(futex_word *count) {
    for (uint32_t seen; (seen = *count) != 0;) futex_wait(count, seen);
}

static void wait_for_unshielded(void) {
    for (unsigned shard = 0; shard < shards_in_use(); shard++)
        wait_until_empty(&inside[shard].count);
}

/* The thread is counted twice for a moment, and gate_close reads the shielded count last. */
static NOINLINE void shield(uint64_t mask_outside) {
    this_thread.mask_outside_gate = mask_outside;
    inside[SHIELDED].count++;
    step_out(&inside[this_thread.gate_shard].count);
    this_thread.gate_shard = SHIELDED;
}

static bool is_shielded(void) {
    return this_thread.gate_shard == SHIELDED;
}

static void unshield(void) {
    this_thread.gate_shard = 0;
    deferral_end(this_thread.mask_outside_gate);
}

static void step_in(void) {
    /* The thread may join another shard while it is inside. */
    this_thread.gate_shard = shard_own();
    futex_word *count = &inside[this_thread.gate_shard].count;
    for (atomic_fetch_add(count, 1); gate.closed; atomic_fetch_add(count, 1)) {
        step_out(count);
        wait_until_open();
    }
}

/* gate_try_ending_shielding waits only for those that are counted as shielded. So a thread looks
 * again once it is, and starts over if it has come too late. */
static NOINLINE void shield_with_all(void) {
    while (gate.shields_all && !this_thread.is_crew) {
        shield(thread_block_signals_but_faults());
        if (!gate.closed && gate.shields_all) return;
        step_out(&inside[SHIELDED].count);
        unshield();
        step_in();
    }
}

void gate_enter(void) {
    if (this_thread.gate_depth++ > 0) return;
    step_in();
    if (gate.shields_all) shield_with_all();
    if (gate.needs_shield && !is_shielded()) shield(deferral_begin());
}

void gate_leave(void) {
    if (this_thread.gate_depth == 1) step_out(&inside[this_thread.gate_shard].count);
    if (--this_thread.gate_depth == 0 && is_shielded()) unshield();
}

bool gate_is_entered(void) {
    return this_thread.gate_depth > 0;
}

void gate_enter_to_sweep(void) {
    gate_enter();
    if (!this_thread.is_crew || !deferral_is_needed()) return;
    gate.needs_shield = true;
    shield(deferral_begin());
    wait_for_unshielded();
    lock_acquire(&sweeper_lock);
}

void gate_leave_after_sweeping(void) {
    bool locked = this_thread.is_crew && gate.needs_shield;
    if (locked) gate.needs_shield = false;
    gate_leave();
    if (locked) lock_release(&sweeper_lock);
}

static void reopen(void) {
    gate.closed = false;
    futex_wake_all(&gate.closed);
}

void gate_close(void) {
    this_thread.gate_depth++;
    while (atomic_exchange(&gate.closed, true)) wait_until_open();
    wait_for_unshielded();
    wait_until_empty(&inside[SHIELDED].count);
}

void gate_open(void) {
    reopen();
    this_thread.gate_depth--;
}

/* Counts the waits that change nothing, since a filter may forbid reading the clock. */
static bool becomes_zero(futex_word *word, unsigned *patience_ms) {
    for (uint32_t seen; (seen = *word) != 0; *patience_ms -= *word == seen) {
        if (*patience_ms == 0) return false;
        futex_wait_for(word, seen, NS_PER_MS);
    }
    return true;
}

static bool try_close_to_newcomers(unsigned *patience_ms) {
    while (atomic_exchange(&gate.closed, true))
        if (!becomes_zero(&gate.closed, patience_ms)) return false;
    return true;
}

static bool becomes_empty(unsigned *patience_ms) {
    for (unsigned shard = 0; shard < shards_in_use(); shard++)
        if (!becomes_zero(&inside[shard].count, patience_ms)) return false;
    return becomes_zero(&inside[SHIELDED].count, patience_ms);
}

bool gate_try_shielding_all(void) {
    unsigned patience_ms = PATIENCE_TO_SHIELD_MS;
    if (!try_close_to_newcomers(&patience_ms)) return false;
    bool shields = gate.shields_all || becomes_empty(&patience_ms);
    gate.shields_all = shields;
    reopen();
    return shields;
}

bool gate_try_ending_shielding(void) {
    unsigned patience_ms = PATIENCE_TO_SHIELD_MS;
    if (!gate.shields_all) return true;
    if (!try_close_to_newcomers(&patience_ms)) return false;
    bool ends = becomes_zero(&inside[SHIELDED].count, &patience_ms);
    gate.shields_all = !ends;
    reopen();
    return ends;
}

static void forget_sweeper(void) {
    inside[SHIELDED].count = is_shielded();
    gate.needs_shield = gate.shields_all = false;
    gate.closed = false;
    lock_reset(&sweeper_lock);
}

void gate_open_in_child(void) {
    for (unsigned shard = 0; shard < shards_in_use(); shard++) inside[shard].count = 0;
    forget_sweeper();
    this_thread.gate_depth--;
}

/* A shielded thread that forks may hold a lock that the sweeper is waiting for. */
void gate_exclude_sweeper(void) {
    this_thread.mask_before_fork = is_shielded() ? NOT_DEFERRED : deferral_begin();
    if (this_thread.mask_before_fork != NOT_DEFERRED) lock_acquire(&sweeper_lock);
}

void gate_admit_sweeper(bool in_child) {
    if (in_child) forget_sweeper();
    if (this_thread.mask_before_fork == NOT_DEFERRED) return;
    lock_release(&sweeper_lock);
    deferral_end(this_thread.mask_before_fork);
}
