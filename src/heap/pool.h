/* Small blocks that are safe to issue, waiting for a thread. A sweep adds them in address order,
 * which is the order that makes programs fastest. Call inside the gate. */
#pragma once

#include "heap/batch.h"

/* The most blocks of a class that one batch should hold, to bound what an idle thread keeps. */
size_t pool_batch_blocks(unsigned size_class);

/* A batch with at least one block, from the backend if need be. NULL if out of memory. */
struct batch *pool_take(unsigned size_class);
void pool_add(unsigned size_class, struct batch *batch);
/* Straight to the backend. */
void pool_return(unsigned size_class, struct batch *batch);

/* These need no gate. */
bool pool_is_empty(unsigned size_class);
size_t pool_ready_bytes(void);
/* Since the last rebalancing: what threads took, and what had to come from the backend. */
size_t pool_taken_bytes(void);
size_t pool_demand_bytes(void);
void pool_note_demand(size_t bytes);

/* Each class keeps as much as threads have taken from it since the last call. The rest goes back to
 * the backend, whose pages can then serve other sizes. */
void pool_rebalance(void);
/* Returns every block to the backend. */
void pool_drain(void);
