/* Who sweeps, and when: the sweeper thread if there can be one, else the thread that calls.
 * Call these outside the gate. */
#pragma once

#include "base/compiler.h"

/* `repair` is called in a child that turns out to have been forked without our knowing. */
typedef void fork_repair(bool glibc_knows);
bool sweeper_start(fork_repair *repair);

/* After a flush: gets a sweep going if one is due. */
void sweeper_consider(void);
/* The same, but it never sweeps on this thread, which may be too near its end for the backend. */
void sweeper_consider_elsewhere(void);
/* Before taking more from the backend: the same, and waits if sweeps have fallen behind. */
void sweeper_before_growth(void);

/* Starts any threads that are wanted. Only malloc calls this, since glibc calls free with the lock
 * held that pthread_create needs; and only in a thread that will retire them if it is the last. */
void sweeper_tend(void);
void sweeper_want_threads(void);

/* Puts this thread's frees where the next sweep will find them, and waits for that sweep.
 * Returns whether it was complete. */
bool sweeper_flush_and_sweep(void);

/* Between these two, the process has no thread of ours and no sweep runs. Threads come back when
 * they are next needed, with whatever rights the program has by then. */
enum suspension { NOT_SUSPENDED, SUSPENDED, SUSPENDED_AFTER_RETIRING };
enum suspension sweeper_suspend(void);
void sweeper_resume(enum suspension suspension);

/* False in a child that ran no fork handlers. */
bool sweeper_owned_by_this_process(void);
/* True in a vfork child, which shares our memory and none of our threads. */
bool sweeper_in_vfork_child(void);
/* True in our own threads, and in a thread that is already sweeping, inside the gate, or starting
 * or retiring threads. None of those may wait for a sweep. */
bool sweeper_reentered(void);

/* Threads are safe only in a child that glibc knows about. */
void sweeper_reset_in_child(bool glibc_knows);
