/* Every slow path that changes shared state or calls jemalloc does so inside the gate, and fork
 * closes it. So a child inherits no lock held and nothing half done.
 *
 * Locks are taken in this order, any of them skipped:
 *   1. The start-up lock, or in fork glibc's lock on its list of streams.
 *   2. The crew's, the cycle's, the stop's, the sweep's update lock.
 *   3. The gate, and then the lock that excludes the sweeper from it.
 *   4. The dlopen wrapper's, a shard's cache in the backend, the large arena's, jemalloc's own,
 *      the pages'.
 *   5. One of these: a shard's shelves, a part of the quarantine's list, the batches, the slab
 *      words, the spare blocks, the traces, the origins, the findings of the write check, a
 * reader's claim on pages, the growth of a table of the registry's, the records of inaccessible
 * pages.
 *   6. The heap's end, or one store's.
 * Nothing waits for a whole sweep from inside the gate. The barrier may wait there for the marking,
 * which never enters it. */
#pragma once

#include "base/compiler.h"

/* These nest, also in the thread that has closed the gate. */
void gate_enter(void);
void gate_leave(void);
bool gate_is_entered(void);

/* Waits until no other thread is inside. */
void gate_close(void);
void gate_open(void);
void gate_open_in_child(void);

/* A collector suspends threads by signal, and waits until all have stopped. So a thread that blocks
 * signals must not wait for a lock whose holder can be suspended. Between these two calls, every
 * program thread blocks signals while it is inside. Each call empties the gate first, so that those
 * threads never meet ones that do not. Each changes nothing if a thread stays inside, and then the
 * caller should take its signals. One caller at a time, outside the gate, with signals blocked. */
bool gate_try_shielding_all(void);
bool gate_try_ending_shielding(void);

/* A signal handler that forks cannot close the gate if its own thread is inside, or is closing it.
 * Where os/deferral applies, the child is consistent all the same. The sweeper enters with the
 * first pair of calls: it waits for the program's thread to come out, which then defers its
 * handlers whenever both are inside. So a handler never interrupts work that the sweeper has come
 * to depend on, and the second pair, around the fork, can wait for the sweeper to leave. */
void gate_enter_to_sweep(void);
void gate_leave_after_sweeping(void);
void gate_exclude_sweeper(void);
void gate_admit_sweeper(bool in_child);
