/* Small blocks with reuse=no: each comes from the backend and goes back to it, as in the paper.
 * A thread takes several at a time, and keeps them in a stack for each class. */
#pragma once

#include "heap/batch.h"
#include "os/thread_state.h"
#include "space/live.h"

/* Makes each class as large as the block that the backend gives for it. Call before
 * size_classes_start. False if the backend's sizes do not suit. */
bool direct_fit_classes(void);

FAST_PATH bool direct_has_block(unsigned size_class) {
    return this_thread.stacks[size_class] != NULL && this_thread.stacks[size_class]->count > 0;
}

FAST_PATH heap_offset direct_pop(unsigned size_class) {
    struct batch *stack = this_thread.stacks[size_class];
    size_t top = --stack->count;
    heap_offset block = batch_block(stack, top);
    direct_live_set(block);
    const char *soon = heap_pointer(batch_block(stack, top - smaller(top, 2)));
    cpu_prefetch_to_write(soon);
    cpu_prefetch_to_write(soon + CACHE_LINE_BYTES - 1);
    return block;
}

/* For the study build, which puts a freed block back on the stack. */
FAST_PATH bool direct_has_room(unsigned size_class) {
    const struct batch *stack = this_thread.stacks[size_class];
    return stack != NULL && stack->count < BATCH_BLOCKS;
}

/* The rest is called inside the gate. */

/* Returns one live block, and stacks at most `more` others. NO_OFFSET if out of memory. */
heap_offset direct_take(unsigned size_class, size_t more);
/* Returns blocks from the top of the stack to the backend, until at most `kept` are left. */
void direct_shrink(unsigned size_class, size_t kept);
/* Returns all of them, and the stack itself. */
void direct_drain(unsigned size_class);
