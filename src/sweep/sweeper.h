/* Who sweeps, and when: the sweeper thread if there can be one, else the thread that calls.
 * Call these outside the gate. */
#pragma once

#include "base/compiler.h"

bool sweeper_start(void);

/* After a flush: gets a sweep going if one is due. */
void sweeper_consider(void);
/* Before taking more from the backend: the same, and waits if sweeps have fallen behind. */
void sweeper_before_growth(void);

/* Starts any threads that are wanted. Only malloc calls this, since glibc calls free with the lock
 * held that pthread_create needs; and only in a thread that will retire them if it is the last. */
void sweeper_tend(void);
void sweeper_want_threads(void);

/* Waits for a sweep that begins after this call. Returns whether it was complete. */
bool sweeper_sweep_now(void);

/* Between these two, the process has no thread of ours and no sweep runs. Threads come back when
 * they are next needed, with whatever rights the program has by then. */
enum suspension { NOT_SUSPENDED, SUSPENDED, SUSPENDED_AFTER_RETIRING };
enum suspension sweeper_suspend(void);
void sweeper_resume(enum suspension suspension);

/* False in a child that ran no fork handlers. */
bool sweeper_belongs_here(void);
/* True in a vfork child, which shares our memory and none of our threads. */
bool sweeper_is_borrowed(void);
/* True in our own threads, and in one that is starting or retiring them. */
bool sweeper_is_busy_here(void);

/* Threads are safe only in a child that glibc knows about. */
void sweeper_reset_in_child(bool glibc_knows);
