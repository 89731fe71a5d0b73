/* Where a thread that cannot run has left its stacks and our state. */
#pragma once

#include <ucontext.h>

#include "base/compiler.h"

struct thread_place {
    uintptr_t stack_pointer;  /* Any address in the stack that the thread was on. */
    struct span signal_stack; /* Empty if it has none. */
    uintptr_t descriptor;
    bool has_first_stack; /* The one that the kernel made, far from the descriptor. */
    struct span state;
};

/* At start-up. */
void thread_place_start(void);

/* For the calling thread, as of this signal handler. */
struct thread_place thread_place_in_handler(const ucontext_t *context);
/* For a thread of the program's that is sweeping, on a stack of ours. */
struct thread_place thread_place_while_sweeping(void);
