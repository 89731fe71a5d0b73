/* Captures call stacks, safely from inside malloc.
 *
 * We link a private copy of libgcc's unwinder. The shared one allocates, under a lock, for the
 * frames that JIT compilers register with it; nobody registers any with ours. */
#pragma once

#include "base/compiler.h"

enum { TRACE_FRAMES = 12 };

/* Addresses inside the calling instructions, innermost first, then zeros. Our own frames are
 * left out. */
struct trace {
    uintptr_t frames[TRACE_FRAMES];
};

void unwind_capture(struct trace *trace);

/* The same for a crash: longer, and with our frames. */
enum { BACKTRACE_FRAMES = 32 };
struct backtrace {
    uintptr_t frames[BACKTRACE_FRAMES];
};

/* In a signal handler: fills in a zeroed backtrace of the code that was interrupted. It faults if
 * that code's stack is corrupt. */
void unwind_interrupted(struct backtrace *backtrace);
