#include "os/gate.h"

#include "os/lock.h"
#include "os/shard.h"

/* A thread counts itself in and then reads `closed`; the closer sets that and then reads the
 * counts. All of it is sequentially consistent, so at least one sees the other. */
static struct { _Alignas(CACHE_LINE_BYTES) futex_word count; } inside[SHARD_COUNT];
static struct { _Alignas(CACHE_LINE_BYTES) futex_word closed; } gate;

static void step_out(futex_word *count) {
    atomic_fetch_sub(count, 1);
    if (gate.closed) futex_wake_all(count);
}

static void wait_until_open(void) {
    while (gate.closed) futex_wait(&gate.closed, true);
}

void gate_enter(void) {
    if (this_thread.gate_depth++ > 0) return;
    /* The thread may join another shard while it is inside. */
    this_thread.gate_shard = shard_own();
    futex_word *count = &inside[this_thread.gate_shard].count;
    for (atomic_fetch_add(count, 1); gate.closed; atomic_fetch_add(count, 1)) {
        step_out(count);
        wait_until_open();
    }
}

void gate_leave(void) {
    if (this_thread.gate_depth == 1) step_out(&inside[this_thread.gate_shard].count);
    this_thread.gate_depth--;
}

bool gate_is_entered(void) {
    return this_thread.gate_depth > 0;
}

void gate_close(void) {
    this_thread.gate_depth++;
    while (atomic_exchange(&gate.closed, true)) wait_until_open();
    for (unsigned shard = 0; shard < shards_in_use(); shard++)
        for (uint32_t count; (count = inside[shard].count) != 0;)
            futex_wait(&inside[shard].count, count);
}

void gate_open(void) {
    gate.closed = false;
    futex_wake_all(&gate.closed);
    this_thread.gate_depth--;
}

void gate_open_in_child(void) {
    for (unsigned shard = 0; shard < shards_in_use(); shard++) inside[shard].count = 0;
    gate.closed = false;
    this_thread.gate_depth--;
}
