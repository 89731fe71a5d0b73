#include "inspect/trace_report.h"

#include "inspect/subject.h"

void trace_add_location(struct text *line, const char *file, uintptr_t offset) {
    text_add_escaped(line, slice_of(*file != '\0' ? file : "(program)"));
    text_add(line, "+");
    text_add_hex(line, offset);
}

static void report_frame(size_t number, uintptr_t address) {
    struct text line;
    bool has_more = true;
    for (size_t depth = 0; has_more; depth++) {
        report_begin(&line, "    #");
        text_add_decimal(&line, number);
        text_add(&line, " ");
        has_more = subject_add_frame(address, depth, &line);
        report_send(&line);
    }
}

void trace_report_frames(const char *heading, const uintptr_t *frames, size_t most) {
    struct text line;
    report_begin(&line, "  ");
    text_add(&line, heading);
    report_send(&line);
    for (size_t i = 0; i < most && (i == 0 || frames[i] != 0); i++) report_frame(i, frames[i]);
}

void trace_report(const char *heading, trace_id id) {
    struct trace trace = trace_of(id);
    if (trace.frames[0] != 0) trace_report_frames(heading, trace.frames, TRACE_FRAMES);
}

void trace_report_origin(struct origin origin) {
    trace_report("allocated at:", origin.allocated);
    trace_report("freed at:", origin.freed);
}
