#include "elf/unwind.h"

#include <string.h>
#include <unwind.h>

/* The linker's names for the two ends of our code. */
extern HIDDEN const char __ehdr_start[], __etext[];

struct walk {
    struct trace *trace;
    size_t count;
};

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *frame, void *context) {
    struct walk *walk = context;
    int interrupted = 0;
    uintptr_t address = _Unwind_GetIPInfo(frame, &interrupted);
    if (address == 0) return _URC_END_OF_STACK;
    /* A return address may belong to the line after the call. */
    if (!span_holds((struct span){(uintptr_t)__ehdr_start, (uintptr_t)__etext}, address))
        walk->trace->frames[walk->count++] = address - !interrupted;
    return walk->count < TRACE_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

/* The unwinder leaves copies of the program's registers, which would pin blocks. */
static NOINLINE void scrub_unwinder_frames(void) {
    char area[3 * KIB];
    explicit_bzero(area, sizeof area);
}

void unwind_capture(struct trace *trace) {
    *trace = (struct trace){0};
    _Unwind_Backtrace(add_frame, &(struct walk){trace, 0});
    scrub_unwinder_frames();
}
