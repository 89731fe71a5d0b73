#include "elf/unwind.h"

#include <string.h>
#include <unwind.h>

/* The linker's names for the two ends of our code. */
extern HIDDEN const char __ehdr_start[], __etext[];

struct walk {
    uintptr_t *frames;
    size_t count, most;
    bool seeks_interrupted; /* Nothing counts until the frame that a signal interrupted. */
    struct span left_out;
};

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *frame, void *context) {
    struct walk *walk = context;
    int interrupted = 0;
    uintptr_t address = _Unwind_GetIPInfo(frame, &interrupted);
    if (address == 0) return _URC_END_OF_STACK;
    if (walk->seeks_interrupted && !interrupted) return _URC_NO_REASON;
    walk->seeks_interrupted = false;
    /* A return address may belong to the line after the call. */
    if (!span_holds(walk->left_out, address)) walk->frames[walk->count++] = address - !interrupted;
    return walk->count < walk->most ? _URC_NO_REASON : _URC_END_OF_STACK;
}

/* The unwinder leaves copies of the program's registers, which would pin blocks. */
static NOINLINE void scrub_unwinder_frames(void) {
    char area[3 * KIB];
    explicit_bzero(area, sizeof area);
}

void unwind_capture(struct trace *trace) {
    *trace = (struct trace){0};
    struct span own_code = {(uintptr_t)__ehdr_start, (uintptr_t)__etext};
    _Unwind_Backtrace(add_frame,
                      &(struct walk){trace->frames, .most = TRACE_FRAMES, .left_out = own_code});
    scrub_unwinder_frames();
}

void unwind_interrupted(struct backtrace *backtrace) {
    _Unwind_Backtrace(add_frame, &(struct walk){backtrace->frames, .most = BACKTRACE_FRAMES,
                                                .seeks_interrupted = true});
}
