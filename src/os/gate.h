/* Every slow path that changes shared state or calls jemalloc does so inside the gate, and fork
 * closes it. So a child inherits no lock held and nothing half done.
 *
 * Lock order: the crew's, the cycle's, the sweep's update lock, the gate, jemalloc's, the pages',
 * the layout's. The pool's, the batches' and the quarantine's are taken last, and singly.
 * Nothing waits for a sweep from inside the gate. */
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
