#include "diagnose/write_report.h"

#include <stdlib.h>

#include "config/options.h"
#include "diagnose/write_check.h"
#include "inspect/trace_report.h"
#include "sweep/sweeper.h"
#include "telemetry/counters.h"
#include "telemetry/message.h"
#include "telemetry/rate_limit.h"

static NOINLINE void report(const struct late_write *finding) {
    static struct rate_limit limit;
    bool fatal = options.write_after_free == ON_ERROR_ABORT;
    if (!fatal && !rate_limit_allows(&limit)) return;
    struct text line;
    message_begin(&line, "write after free at byte ");
    text_add_decimal(&line, finding->first_byte);
    text_add(&line, " of the ");
    text_add_decimal(&line, finding->block.bytes);
    text_add(&line, "-byte block at ");
    text_add_hex(&line, heap.base + finding->block.start);
    text_add(&line, fatal ? "; aborting (" : " (");
    text_add_decimal(&line, counter_get(writes_after_free));
    text_add(&line, " so far)");
    message_send(&line);
    trace_report_origin(finding->origin);
    if (fatal) abort();
}

void write_report_waiting(void) {
    if (sweeper_reentered()) return;
    for (struct late_write finding; write_check_take(&finding);) report(&finding);
}

void write_report_at_exit(void) {
    if (sweeper_reentered()) return;
    sweeper_flush_and_sweep();
    enum suspension suspension = sweeper_suspend();
    if (suspension != NOT_SUSPENDED) write_check_all();
    sweeper_resume(suspension);
    write_report_waiting();
}
