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

struct unwound_frame {
    uintptr_t address;
    uint64_t own_registers; /* A bit for each that the function has saved, to use it itself. */
    struct registers registers;
};
/* Returns whether to go on. */
typedef bool frame_visitor(const struct unwound_frame *frame, void *context);

/* For the calling thread, innermost first. The stack is known to be readable up to that address.
 * It takes no lock, and ends early if it would need one. */
void unwind_visit(uintptr_t readable_end, frame_visitor *visit, void *context);
