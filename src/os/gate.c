#include "os/gate.h"

#include "os/lock.h"
#include "os/thread_state.h"

#define CLOSED (UINT32_C(1) << 31)

/* The number of threads inside, and CLOSED. */
static _Alignas(CACHE_LINE_BYTES) futex_word gate;

static void step_out(void) {
    if (atomic_fetch_sub(&gate, 1) & CLOSED) futex_wake_all(&gate);
}

static void wait_until_open(void) {
    for (uint32_t state; (state = atomic_load(&gate)) & CLOSED;) futex_wait(&gate, state);
}

void gate_enter(void) {
    if (this_thread.gate_depth++ > 0) return;
    while (atomic_fetch_add(&gate, 1) & CLOSED) {
        step_out();
        wait_until_open();
    }
}

void gate_leave(void) {
    if (this_thread.gate_depth == 1) step_out();
    this_thread.gate_depth--;
}

bool gate_is_entered(void) {
    return this_thread.gate_depth > 0;
}

void gate_close(void) {
    this_thread.gate_depth++;
    while (atomic_fetch_or(&gate, CLOSED) & CLOSED) wait_until_open();
    for (uint32_t state; (state = atomic_load(&gate)) != CLOSED;) futex_wait(&gate, state);
}

void gate_open(void) {
    atomic_fetch_and(&gate, ~CLOSED);
    futex_wake_all(&gate);
    this_thread.gate_depth--;
}

void gate_open_in_child(void) {
    atomic_store(&gate, 0);
    this_thread.gate_depth--;
}
