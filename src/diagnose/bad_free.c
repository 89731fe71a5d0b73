#include "diagnose/bad_free.h"

#include <stdlib.h>

#include "config/options.h"
#include "diagnose/origins.h"
#include "inspect/poison_history.h"
#include "inspect/trace_report.h"
#include "space/layout.h"
#include "telemetry/counters.h"
#include "telemetry/message.h"
#include "telemetry/rate_limit.h"

static const char *fault_of(const void *pointer) {
    heap_offset offset = heap_offset_of(pointer);
    if (is_poisoned(offset)) return "it is already free (a double free), and was poisoned";
    if (offset >= heap_size()) return "it is not a heap address";
    if (offset % GRANULE_BYTES != 0) return "it is not the start of a block";
    if (origins_of(offset).freed != NO_TRACE) return "it is already free (a double free)";
    return "it is already free (a double free), or is not the start of a block";
}

void bad_free(const char *function, const void *pointer) {
    static struct rate_limit limit;
    uint64_t total = counter_add(bad_frees, 1);
    if (options.bad_free == ON_ERROR_IGNORE) return;
    if (options.bad_free == ON_ERROR_REPORT && !rate_limit_allows(&limit)) return;
    struct text line;
    message_begin(&line, "bad ");
    text_add(&line, function);
    text_add(&line, " of ");
    text_add_hex(&line, (uintptr_t)pointer);
    text_add(&line, ": ");
    text_add(&line, fault_of(pointer));
    text_add(&line, options.bad_free == ON_ERROR_ABORT ? "; aborting (" : "; ignored (");
    text_add_decimal(&line, total);
    text_add(&line, " so far)");
    message_send(&line);
    if (origins_are_on()) {
        heap_offset offset = heap_offset_of(pointer);
        trace_report_origin(is_poisoned(offset) ? poison_history_find(offset).origin
                                                : origins_of(offset));
        struct trace trace;
        unwind_capture(&trace);
        trace_report_frames("this call is at:", trace.frames, TRACE_FRAMES);
    }
    if (options.bad_free == ON_ERROR_ABORT) abort();
}
