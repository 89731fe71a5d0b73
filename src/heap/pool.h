/* Small blocks that are safe to issue, waiting for a thread. A sweep adds them in address order,
 * which is the order that makes programs fastest. Call inside the gate. */
#pragma once

#include "heap/batch.h"

/* The most blocks of a class that one batch should hold, to bound what an idle thread keeps. */
size_t pool_batch_blocks(unsigned size_class);

/* A batch with at least one block, from the backend if need be. NULL if out of memory. */
struct batch *pool_take(unsigned size_class);
void pool_add(unsigned size_class, struct batch *batch);

/* Returns every block to the backend. */
void pool_drain(void);
