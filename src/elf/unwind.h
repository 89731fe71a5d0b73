/* Captures call stacks, safely from inside malloc.
 *
 * Correct programs have stacks that their tables do not describe, such as a coroutine's. libgcc's
 * unwinder faults on those. This one asks the kernel before it reads a page, and just stops. */
#pragma once

#include "arch/registers.h"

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

/* Fills in a zeroed backtrace. */
void unwind_from(const struct registers *registers, struct backtrace *backtrace);
/* Only the innermost frame that is not in that code. Zero if there is none. The kernel is not
 * asked about the part of the stack that is known to be `readable`. */
uintptr_t unwind_first_outside(const struct registers *registers, struct span code,
                               struct span readable);
