#include "os/gate.h"

#include "os/lock.h"

#define CLOSED (UINT32_C(1) << 31)

/* The number of threads inside, and CLOSED. */
static _Alignas(CACHE_LINE_BYTES) futex_word gate;
PRIVATE_THREAD_LOCAL unsigned depth;

static void step_out(void) {
    if (atomic_fetch_sub(&gate, 1) & CLOSED) futex_wake_all(&gate);
}

static void wait_until_open(void) {
    for (uint32_t state; (state = atomic_load(&gate)) & CLOSED;) futex_wait(&gate, state);
}

void gate_enter(void) {
    if (depth++ > 0) return;
    while (atomic_fetch_add(&gate, 1) & CLOSED) {
        step_out();
        wait_until_open();
    }
}

void gate_leave(void) {
    if (depth == 1) step_out();
    depth--;
}

bool gate_is_entered(void) {
    return depth > 0;
}

void gate_close(void) {
    depth++;
    while (atomic_fetch_or(&gate, CLOSED) & CLOSED) wait_until_open();
    for (uint32_t state; (state = atomic_load(&gate)) != CLOSED;) futex_wait(&gate, state);
}

void gate_open(void) {
    atomic_fetch_and(&gate, ~CLOSED);
    futex_wake_all(&gate);
    depth--;
}

void gate_open_in_child(void) {
    atomic_store(&gate, 0);
    depth--;
}
