/* Starts and ends our own threads, in ways that the program should not notice. */
#pragma once

#include <pthread.h>
#include <signal.h>

#include "base/compiler.h"

#define SIGNAL_BIT(number) (UINT64_C(1) << ((number)-1))
/* The two signals that glibc keeps for itself, as a mask in the kernel's form: one word. */
#define GLIBC_SIGNALS (UINT64_C(3) << (__SIGRTMIN - 1))

/* Blocks all but glibc's internal signals, which setuid needs. Returns the mask to restore. */
uint64_t thread_block_signals(void);
uint64_t thread_block_signals_except(int number);
/* Spares those that the thread's own work can raise, which are fatal if they are blocked: a fault
 * on a stack or a page that the program's handler would open, and a seccomp filter's SIGSYS. */
uint64_t thread_block_signals_but_faults(void);
/* glibc's too, and so the one that stops the world. For short stretches only. */
uint64_t thread_block_every_signal(void);
void thread_restore_signals(uint64_t mask);

/* Starts a thread with signals blocked. It calls malloc. One caller at a time. */
bool thread_start(pthread_t *thread, struct span stack, void *(*run)(void *), void *argument);
void thread_join(pthread_t thread);
/* Returns when the kernel, too, has forgotten a joined thread, which takes a moment longer. */
void thread_await_removal(int thread_id);

void thread_set_name(const char *name);
/* Gives this thread an empty descriptor table of its own, so that what it opens takes no number
 * from the program and cannot be closed by it. */
bool thread_isolate_descriptors(void);
bool thread_has_own_descriptors(void);
