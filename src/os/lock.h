/* Futexes, and a lock on them. Zero is unlocked, so a fork child resets a lock by clearing it. */
#pragma once

#include <stdatomic.h>

#include "arch/cpu.h"

typedef _Atomic uint32_t futex_word;

/* Both may return early: callers loop on their condition. The kernel fences before it compares the
 * word and before it looks for sleepers, so a change that is followed by a wake is never missed. */
void futex_wait(futex_word *word, uint32_t expected);
void futex_wait_for(futex_word *word, uint32_t expected, uint64_t timeout_ns);
void futex_wake(futex_word *word, int waiters);
void futex_wake_all(futex_word *word);

struct lock {
    futex_word state;
};

/* Callers may rely on acquire and release order, and not on a full fence. */
void lock_acquire(struct lock *lock);
bool lock_try(struct lock *lock);
void lock_release(struct lock *lock);
void lock_reset(struct lock *lock);
